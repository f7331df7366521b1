/* Noticing that a file which a parameter names has been saved again. */
#include "lib/handle.h"

#include <glib/gstdio.h>

/* A file system's clock is coarse, FAT's to two seconds. A file that was younger than that may have
 * changed again under the same time, so until then it is known by its contents. */
enum { COARSEST_TICK = 2 };

static char *checksum_of(const char *path, const GStatBuf *facts) {
  g_autoptr(GMappedFile) file =
      S_ISREG(facts->st_mode) ? g_mapped_file_new(path, FALSE, NULL) : NULL;
  g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
  return bytes ? g_compute_checksum_for_bytes(G_CHECKSUM_MD5, bytes) : NULL;
}

static bool has_changed(CfFileVersion *known, const char *path) {
  GStatBuf facts = {0};
  g_stat(path, &facts);
  const bool looks_the_same = facts.st_ino == known->inode && facts.st_ctime == known->time;
  if (looks_the_same && !known->checksum)
    return false;
  const bool is_young = g_get_real_time() / G_USEC_PER_SEC - facts.st_ctime <= COARSEST_TICK;
  g_autofree char *before = known->checksum;
  g_autofree char *now = is_young || looks_the_same ? checksum_of(path, &facts) : NULL;
  *known = (CfFileVersion){facts.st_ino, facts.st_ctime, is_young ? g_strdup(now) : NULL};
  return !looks_the_same || g_strcmp0(now, before) != 0;
}

void cf_handle_check_files(CudaFilters *self) {
  CfFileVersion *known = self->files;
  bool any_has_changed = false;
  for (const CfParam *param = self->klass->params; param->name && self->klass->forget_files;
       param++) {
    if (!g_str_has_suffix(param->name, "-location"))
      continue;
    g_assert(known < self->files + G_N_ELEMENTS(self->files));
    const char *path = cf_param_get_text(param, self->settings);
    any_has_changed |= path && has_changed(known, path);
    known++;
  }
  if (any_has_changed && self->filter)
    cf_filter_forget_files(self->filter);
}
