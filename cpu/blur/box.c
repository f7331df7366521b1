/* The box blur by running sums: down each column, then along each row. Plain bytes need fewer bits;
 * see box-bytes.c. */
#include "cpu/blur/operations.h"
#include "cpu/blur/rows.h"

#include <string.h>

typedef struct {
  CfPlane src, dst;
  CfRadius radius;
} Job;

/* Adds `times` row y to the column sums, colour multiplied by alpha. */
CF_VECTORISED static void add_row(const CfPlane *src, int y, int times, int64_t *restrict columns) {
  const CfPlane plane = *src;
  const uint8_t *row = cf_nearest_row(&plane, y);
  const int count = cf_row_samples(&plane);
  if (plane.alpha == CF_NO_ALPHA) {
    for (int i = 0; i < count; i++)
      columns[i] += (int64_t)(times * cf_code(&plane, ((const uint16_t *)row)[i]));
    return;
  }
  for (int i = 0; i < count; i += 4) {
    const int64_t alpha = (int64_t)cf_read(&plane, row, i + plane.alpha);
    for (int c = 0; c < 4; c++)
      columns[i + c] +=
          times * (int64_t)cf_read(&plane, row, i + c) * (c == plane.alpha ? 1 : alpha);
  }
}

static void sum_along_row(const Job *job, const int64_t *restrict columns, int64_t *restrict sums) {
  const int channels = job->src.channels;
  const int count = cf_row_samples(&job->src);
  const int reach = job->radius.x * channels;
  for (int channel = 0; channel < channels; channel++) {
    int64_t sum = 0;
    for (int i = channel - reach; i < channel + reach; i += channels)
      sum += columns[i];
    for (int i = channel; i < count; i += channels) {
      sums[i] = sum + columns[i + reach];
      sum += columns[i + reach] - columns[i - reach];
    }
  }
}

/* Exact below 2^52, and unlike a cast it vectorises. */
static inline double to_double(int64_t value) {
  const union {
    int64_t bits;
    double number;
  } biased = {value | INT64_C(0x4330000000000000)};
  return biased.number - 0x1p52;
}

/* The area is odd, so no mean lies near enough to a half for doubles to round it wrongly. */
CF_VECTORISED static void write_means(const Job *job, int y, const int64_t *restrict sums) {
  const CfPlane dst = job->dst;
  uint16_t *row = cf_u16_row(&dst, y);
  const int count = cf_row_samples(&dst);
  const double scale = 1.0 / cf_window_area(job->radius);
  for (int i = 0; i < count; i++)
    row[i] = (uint16_t)((int)(to_double(sums[i]) * scale + 0.5) << dst.shift);
}

static void write_weighted_means(const Job *job, int y, const int64_t *sums) {
  const CfPlane *dst = &job->dst;
  const int area = cf_window_area(job->radius);
  for (int i = 0; i < cf_row_samples(dst); i++) {
    const int64_t weight = i % 4 == dst->alpha ? area : sums[i - i % 4 + dst->alpha];
    const int64_t mean = weight > 0 ? (sums[i] + weight / 2) / weight
                                    : (int64_t)cf_read(&job->src, cf_row(&job->src, y), i);
    cf_write(dst, cf_row(dst, y), i, (float)mean);
  }
}

static void box_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfPlane *src = &job->src;
  const CfRadius radius = job->radius;
  int64_t *sums = part->scratch;
  int64_t *columns = sums + cf_row_samples(src) + (ptrdiff_t)radius.x * src->channels;

  memset(columns, 0, cf_row_samples(src) * sizeof *columns);
  const int top = part->begin - radius.y;
  const int bottom = part->begin + radius.y - 1;
  add_row(src, 0, cf_max(-top, 0), columns);
  for (int y = cf_max(top, 0); y <= cf_min(bottom, src->height - 1); y++)
    add_row(src, y, 1, columns);
  add_row(src, bottom, cf_max(bottom - (src->height - 1), 0), columns);

  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    add_row(src, y + radius.y, 1, columns);
    cf_cpu_continue_row(columns, src->width, src->channels * sizeof *columns, radius.x);
    sum_along_row(job, columns, sums);
    if (src->alpha == CF_NO_ALPHA)
      write_means(job, y, sums);
    else
      write_weighted_means(job, y, sums);
    add_row(src, y - radius.y, -1, columns);
  }
}

/* Sums of 2 * radius + 1 floats along a line, for outputs `first` to `first + 2 * radius`. Each is
 * a suffix of one block plus a prefix of the next: nothing is subtracted, so a huge value cannot
 * leave rounding behind it. Steps are in floats. */
static void sum_block(const float *in, ptrdiff_t in_step, float *out, ptrdiff_t out_step,
                      int length, int radius, int first) {
  const int size = 2 * radius + 1;
  const int count = cf_min(size, length - first);
  const float scale = 1.0F / (float)size;
  float sum = 0.0F;
  for (int i = size - 1; i >= 0; i--) {
    sum += scale * cf_finite(in[cf_clamp(first - radius + i, 0, length - 1) * in_step]);
    if (i < count)
      out[(first + i) * out_step] = sum;
  }
  sum = 0.0F;
  for (int i = 1; i < count; i++) {
    sum += scale * cf_finite(in[cf_min(first + radius + i, length - 1) * in_step]);
    out[(first + i) * out_step] += sum;
  }
}

static void float_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const int channels = job->src.channels;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int channel = 0; channel < channels; channel++)
      for (int x = 0; x < job->src.width; x += 2 * job->radius.x + 1)
        sum_block(cf_float_row(&job->src, y) + channel, channels,
                  cf_float_row(&job->dst, y) + channel, channels, job->src.width, job->radius.x, x);
}

static void float_columns(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  for (int y = 0; y < job->src.height && cf_cpu_has(part, part->begin); y += 2 * job->radius.y + 1)
    for (int i = part->begin; i < part->end; i++)
      sum_block(cf_float_row(&job->src, 0) + i, job->src.stride / 4, cf_float_row(&job->dst, 0) + i,
                job->dst.stride / 4, job->src.height, job->radius.y, y);
}

void cf_cpu_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius,
                CfOrder order G_GNUC_UNUSED) {
  if (src->type != CF_F32) {
    cf_device_chose(device, "running sums");
    const size_t samples = 2 * (size_t)(src->width + radius.x) * src->channels;
    if (cf_is_plain_bytes(src))
      cf_cpu_box_bytes(device, src, dst, radius);
    else
      cf_cpu_run(device, src->height, samples * sizeof(int64_t), box_rows,
                 &(Job){*src, *dst, radius});
    return;
  }
  cf_device_chose(device, "sums by blocks");
  CfPlane across = cf_plane_describe(src->width, src->height, src->channels, CF_F32);
  across.data = cf_device_scratch(device, cf_plane_bytes(&across));
  cf_cpu_run(device, src->height, 0, float_rows, &(Job){*src, across, radius});
  cf_cpu_run(device, cf_row_samples(src), 0, float_columns, &(Job){across, *dst, radius});
}
