/* The box blur of plain bytes, whose running sums fit 32 bits: down each column, then as totals
 * along the row, of which a window is the difference of two. */
#include "cpu/blur/operations.h"

#include <string.h>

typedef struct {
  CfPlane src, dst;
  CfRadius radius;
} Job;

CF_FORMULA void add_row(const uint8_t *row, uint32_t times, int count, uint32_t *restrict columns) {
  for (int i = 0; i < count; i++)
    columns[i] += times * row[i];
}

/* They begin with a pixel of zeros, and may wrap around. */
CF_FORMULA void total_along_row(ptrdiff_t channels, const uint32_t *columns, int width,
                                uint32_t *restrict totals) {
  for (int channel = 0; channel < channels; channel++) {
    uint32_t total = totals[channel] = 0;
    CF_UNROLL
    for (int x = 0; x < width; x++)
      totals[(x + 1) * channels + channel] = total += columns[x * channels + channel];
  }
}

/* The area is odd, so a mean lies at least 1 / (2 * area) from a half. Floats err by less than
 * 2^-15, and doubles serve any area. */
CF_FORMULA void write_means(const uint32_t *before, const uint32_t *after, int area, int count,
                            uint8_t *restrict out) {
  if (area < 1 << 14)
    for (int i = 0; i < count; i++)
      out[i] = (uint8_t)(int)((float)(int)(after[i] - before[i]) * (1.0F / (float)area) + 0.5F);
  else
    for (int i = 0; i < count; i++)
      out[i] = (uint8_t)(int)((int)(after[i] - before[i]) * (1.0 / area) + 0.5);
}

CF_VECTORISED static void box_rows(const void *data, const CfCpuPart *part) {
  const Job job = *(const Job *)data;
  const CfPlane *src = &job.src;
  const int count = cf_row_samples(src), reach = job.radius.x * src->channels;
  const int width = src->width + 2 * job.radius.x;
  uint32_t *columns = (uint32_t *)part->scratch + reach;
  uint32_t *totals = columns + count + reach;

  memset(columns, 0, count * sizeof *columns);
  const int top = part->begin - 1 - job.radius.y, bottom = part->begin - 1 + job.radius.y;
  add_row(cf_row(src, 0), cf_max(-top, 0), count, columns);
  for (int y = cf_max(top, 0); y <= cf_min(bottom, src->height - 1); y++)
    add_row(cf_row(src, y), 1, count, columns);
  add_row(cf_row(src, src->height - 1), cf_max(bottom - (src->height - 1), 0), count, columns);

  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    const uint8_t *entering = cf_nearest_row(src, y + job.radius.y);
    const uint8_t *leaving = cf_nearest_row(src, y - job.radius.y - 1);
    for (int i = 0; i < count; i++)
      columns[i] += (uint32_t)(entering[i] - leaving[i]);
    cf_cpu_continue_row(columns, src->width, src->channels * sizeof *columns, job.radius.x);
    src->channels == 1 ? total_along_row(1, columns - reach, width, totals)
                       : total_along_row(src->channels, columns - reach, width, totals);
    write_means(totals, totals + 2 * reach + src->channels, cf_window_area(job.radius), count,
                cf_row(&job.dst, y));
  }
}

void cf_cpu_box_bytes(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius) {
  const size_t samples = (2 * (size_t)(src->width + 2 * radius.x) + 1) * src->channels;
  cf_cpu_run(device, src->height, samples * sizeof(uint32_t), box_rows, &(Job){*src, *dst, radius});
}
