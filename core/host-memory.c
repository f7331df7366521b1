#include "core/host-memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { KIB = 1024, LINE_SIZE = 4096 };

/* The number after `key` on the first line that starts with it. */
static size_t read_number(const char *folder, const char *name, const char *key, size_t otherwise) {
  g_autofree char *path = g_strconcat(folder, name, NULL);
  FILE *file = fopen(path, "re");
  if (!file)
    return otherwise;
  size_t number = otherwise;
  for (char line[LINE_SIZE]; fgets(line, sizeof line, file);) {
    if (!g_str_has_prefix(line, key))
      continue;
    char *end = NULL;
    const size_t value = strtoull(line + strlen(key), &end, 10);
    number = end > line + strlen(key) ? value : otherwise;
    break;
  }
  (void)fclose(file);
  return number;
}

static size_t less(size_t a, size_t b) {
  return a > b ? a - b : 0;
}

static size_t left_on_machine(const char *root) {
  const size_t available = read_number(root, "/proc/meminfo", "MemAvailable:", SIZE_MAX / KIB);
  return KIB * available;
}

static size_t left_to_process(const char *root, int resource, const char *usage_key) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  if (limit.rlim_cur == RLIM_INFINITY)
    return SIZE_MAX;
  return less(limit.rlim_cur, KIB * read_number(root, "/proc/self/status", usage_key, 0));
}

typedef struct {
  const char *mount, *limit, *usage, *cache_keys[2];
} Hierarchy;

static const Hierarchy V1 = {"/sys/fs/cgroup/memory",
                             "/memory.limit_in_bytes",
                             "/memory.usage_in_bytes",
                             {"total_active_file ", "total_inactive_file "}};
static const Hierarchy V2 = {
    "/sys/fs/cgroup", "/memory.max", "/memory.current", {"active_file ", "inactive_file "}};

/* A limit may be on any group above ours. In a container, only the top one may be visible. The page
 * cache counts as used, but can be reclaimed. */
static size_t left_in_groups(const char *root, const Hierarchy *hierarchy, const char *group) {
  g_autofree char *folder = g_strconcat(root, hierarchy->mount, group, NULL);
  const size_t top = strlen(root) + strlen(hierarchy->mount);
  size_t left = SIZE_MAX;
  for (; strlen(folder) >= top; *strrchr(folder, '/') = '\0') {
    const size_t limit = read_number(folder, hierarchy->limit, "", SIZE_MAX);
    if (limit == SIZE_MAX)
      continue;
    size_t used = read_number(folder, hierarchy->usage, "", 0);
    for (int i = 0; i < 2; i++)
      used = less(used, read_number(folder, "/memory.stat", hierarchy->cache_keys[i], 0));
    left = MIN(left, less(limit, used));
  }
  return left;
}

/* Each line is "number:controllers:group", with no controllers in version 2. */
static size_t left_in_all_groups(const char *root) {
  g_autofree char *path = g_strconcat(root, "/proc/self/cgroup", NULL);
  FILE *file = fopen(path, "re");
  if (!file)
    return SIZE_MAX;
  size_t left = SIZE_MAX;
  for (char line[LINE_SIZE]; fgets(line, sizeof line, file);) {
    const char *group = strchr(g_strchomp(line), '/');
    const Hierarchy *hierarchy = g_str_has_prefix(line, "0::") ? &V2
                                 : strstr(line, ":memory:")    ? &V1
                                                               : NULL;
    const size_t here = group && hierarchy ? left_in_groups(root, hierarchy, group) : SIZE_MAX;
    left = MIN(left, here);
  }
  (void)fclose(file);
  return left;
}

size_t cf_host_memory_left(const char *root) {
  const size_t limits[] = {left_on_machine(root), left_in_all_groups(root),
                           left_to_process(root, RLIMIT_AS, "VmSize:"),
                           left_to_process(root, RLIMIT_DATA, "VmData:")};
  size_t left = SIZE_MAX;
  for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
    left = MIN(left, limits[i]);
  /* A margin for GLib's and GStreamer's small allocations, which abort if they fail. */
  const size_t spare = (size_t)16 * KIB * KIB;
  return less(left, spare);
}

void cf_host_memory_claim(void *data, size_t size) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  for (size_t i = 0; i < size; i += page)
    ((volatile uint8_t *)data)[i] = 0;
}
