#include "filters/denoise/grain-table.h"

#include "core/backend.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <unistd.h>

static const double TICKS = 1e7; /* a second */

void cf_grain_table_close(CfGrainTable *table) {
  if (table->file)
    (void)fclose(table->file); /* all was flushed */
  g_free(table->frames);
  cf_text_replace(&table->location, NULL);
  *table = (CfGrainTable){0};
}

static GString *entry_text(const CfGrain *grain, int64_t start, int64_t end) {
  static const char *const names[] = {"Y", "Cb", "Cr"};
  const int seed = 7391; /* any will do, since the encoder changes it for each frame */
  GString *text = g_string_new(NULL);
  g_string_printf(text, "E %" PRId64 " %" PRId64 " %d %d 1\n", start, end, grain->apply_grain,
                  seed);
  /* Chroma has its own scaling, blocks of grain overlap, and luma alone indexes both of chroma. */
  g_string_append_printf(text, "\tp %d %d %d %d 0 1 128 192 256 128 192 256\n", CF_GRAIN_LAG,
                         grain->ar_coeff_shift, grain->grain_scale_shift, grain->scaling_shift);
  for (int c = 0; c < CF_GRAIN_CHANNELS; c++) {
    g_string_append_printf(text, "\ts%s %d", names[c], grain->num_points[c]);
    for (int i = 0; i < grain->num_points[c]; i++)
      g_string_append_printf(text, " %d %d", grain->points[c][i][0], grain->points[c][i][1]);
    g_string_append_c(text, '\n');
  }
  for (int c = 0; c < CF_GRAIN_CHANNELS; c++) {
    g_string_append_printf(text, "\tc%s", names[c]);
    for (int i = 0; i < CF_GRAIN_TAPS; i++)
      g_string_append_printf(text, " %d", grain->ar_coeffs[c][i]);
    g_string_append(text, c == 0 ? "\n" : " 0\n"); /* chroma takes none of luma's grain */
  }
  return text;
}

static int64_t ticks_of(const CfGrainTable *table, double time) {
  return llround((time - table->origin) * TICKS);
}

static bool write_entry(const CfGrainTable *table, int64_t end) {
  const CfGrain grain = cf_grain_fit(table->sums);
  g_autoptr(GString) text = entry_text(&grain, ticks_of(table, table->start), end);
  return fseek(table->file, table->entry_offset, SEEK_SET) == 0 &&
         fputs(text->str, table->file) >= 0 && fflush(table->file) == 0 &&
         ftruncate(fileno(table->file), ftell(table->file)) == 0;
}

static bool open_table(CfGrainTable *table, const char *location, double time) {
  cf_grain_table_close(table);
  cf_text_replace(&table->location, location);
  table->origin = table->start = time;
  table->file = fopen(location, "we");
  table->entry_offset = table->file ? fprintf(table->file, "filmgrn1\n") : -1;
  return table->entry_offset > 0;
}

/* The cut lies halfway between two frames, so that an encoder's rounding cannot move it. */
static bool begin_scene(CfGrainTable *table, double time) {
  const double cut = (table->latest + time) / 2;
  const bool is_written = write_entry(table, ticks_of(table, cut));
  table->entry_offset = ftell(table->file);
  table->start = cut;
  memset(table->sums, 0, sizeof table->sums);
  return is_written;
}

static void measure(CfGrainTable *table, const CfTask *task) {
  CfDevice *device = task->device;
  CfFrame frames[] = {task->in, task->out};
  for (int i = 0; i < 2 && !device->backend->on_host; i++) {
    const CfFrame on_device = frames[i];
    const size_t size = cf_frame_lay_out(&frames[i], NULL);
    if (!table->frames)
      table->frames = g_try_malloc(2 * size);
    if (!table->frames) {
      cf_device_fail(device, CF_ERROR_MEMORY, "Not enough memory to measure the grain.");
      return;
    }
    cf_frame_lay_out(&frames[i], table->frames + i * size);
    for (int plane = 0; plane < on_device.n_planes; plane++)
      device->backend->copy(device, &on_device.planes[plane], &frames[i].planes[plane]);
  }
  device->backend->wait(device);
  if (!device->error)
    cf_grain_measure(table->sums, &frames[0], &frames[1], task->number);
}

void cf_grain_table_add(CfGrainTable *table, const CfTask *task, const char *location, double rate,
                        const CfScene *earlier) {
  CfDevice *device = task->device;
  if (device->is_captured)
    cf_device_fail(device, CF_ERROR_SETTINGS, "A CUDA graph cannot write grain-table-location.");
  CfScene scene = {.kind = task->number > 0 ? CF_SCENE_SAME : CF_SCENE_OTHER};
  if (earlier && !device->error)
    cf_device_copy_bytes(device, &scene, earlier, sizeof scene);
  device->backend->wait(device);
  if (device->error)
    return;

  const double time = isnan(task->in.time) ? (double)task->number / rate : task->in.time;
  bool is_written = true;
  if (g_strcmp0(location, table->location) != 0 || (task->number == 0 && time <= table->latest))
    is_written = open_table(table, location, time);
  else if (scene.kind == CF_SCENE_OTHER && time > table->latest)
    is_written = begin_scene(table, time);
  table->latest = MAX(time, table->latest);
  if (is_written)
    measure(table, task);
  if (is_written && write_entry(table, INT64_MAX))
    return;
  cf_device_fail(device, CF_ERROR_FILE, "Cannot write the grain table to \"%s\": %s.", location,
                 g_strerror(errno));
  cf_grain_table_close(table);
}
