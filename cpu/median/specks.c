/* See filters/median/specks.h. Few samples stand out in space, so only those look into time. */
#include "cpu/median/selection.h"

static bool stands_out_in_time(const CfStack *src, CfSuspect suspect, int index, int y) {
  const int x = index / src->plane.channels;
  float alike = 0;
  for (int frame = 0; frame < src->count && alike <= cf_most_alike(src); frame++) {
    for (int i = 0; i < 9 && frame != src->current; i++) {
      const uint8_t *row = cf_nearest_row(&src->plane, y + i / 3 - 1) + cf_stack_offset(src, frame);
      const int step = cf_clamp(x + i % 3 - 1, 0, src->plane.width - 1) - x;
      alike +=
          (float)(suspect.side * cf_read(&src->plane, row, index + step * src->plane.channels) >
                  suspect.bound);
    }
  }
  return alike <= cf_most_alike(src);
}

static void keep_in_rows(const void *data, const CfCpuPart *part) {
  const CfSpecks job = *(const CfSpecks *)data;
  const CfPlane *dst = &job.medians.dst;
  const CfPlane current = cf_stack_plane(&job.src, job.src.current);
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    uint8_t *row = cf_row(dst, y);
    for (int i = 0; i < cf_row_samples(&current); i++) {
      const float sample = cf_read(&current, cf_row(&current, y), i);
      const CfSuspect suspect = cf_suspect(sample, cf_read(dst, row, i), job.threshold);
      if (!suspect.stands_out || !stands_out_in_time(&job.src, suspect, i, y))
        cf_write(dst, row, i, sample);
    }
  }
}

void cf_cpu_keep_all_but_specks(CfDevice *device, const CfSpecks *job) {
  cf_cpu_run(device, job->medians.dst.height, 0, keep_in_rows, job);
}
