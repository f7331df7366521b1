/* The passes over whole pictures, a row at a time. */
#include "cpu/denoise/block.h"

enum { RUN = 64, MAX_SHIFT = 2 };

CF_FORMULA void reduce_run(const CfReduction *job, int frame, int x, int top, int count,
                           int shift_x, float *restrict out) {
  const int rows = 1 << job->shift.y;
  const float share = 1.0F / (float)(rows << shift_x);
  float sums[RUN << MAX_SHIFT] = {0};
  for (int y = top; y < top + rows; y++) {
    float row[RUN << MAX_SHIFT];
    cf_gather(&job->src, frame, x << shift_x, y, count << shift_x, 1, row);
    for (int i = 0; i < count << shift_x; i++)
      sums[i] += row[i];
  }
  for (int i = 0; i < count; i++) {
    float sum = 0.0F;
    for (int part = 0; part < 1 << shift_x; part++)
      sum += sums[(i << shift_x) + part];
    out[i] = sum * share;
  }
}

CF_VECTORISED static void reduce_rows(const void *data, const CfCpuPart *part) {
  const CfReduction *job = data;
  const int natural = cf_reduced_size(cf_signal_width(&job->src), job->shift.x);
  for (int item = part->begin; cf_cpu_has(part, item); item++) {
    const int frame = item / job->dst.plane.height;
    const int y = item % job->dst.plane.height;
    const CfPlane dst = cf_stack_plane(&job->dst, frame);
    const int top = cf_reduction_source(y, cf_signal_height(&job->src), job->shift.y);
    const int width = cf_min(natural, dst.width);
    float *out = cf_float_row(&dst, y);
    for (int x = 0; x < width; x += RUN) {
      CF_UNROLL
      for (int shift = 0; shift <= MAX_SHIFT; shift++)
        if (shift == job->shift.x)
          reduce_run(job, frame, x, top, cf_min(RUN, width - x), shift, out + x);
    }
    for (int x = width; x < dst.width; x++)
      out[x] = out[cf_mirror(x, natural)];
  }
}

void cf_cpu_reduce(CfDevice *device, const CfReduction *job) {
  cf_cpu_run(device, job->dst.count * job->dst.plane.height, 0, reduce_rows, job);
}

typedef struct {
  CfBlockRowFunc filter_row;
  const void *job;
  int rows, parity;
} Bands;

/* Rows of blocks. The groups of two bands with one between them never meet. */
enum { BAND = (2 * CF_MATCH_REACH + CF_BLOCK) / CF_STEP };

static void filter_bands(const void *data, const CfCpuPart *part) {
  const Bands *bands = data;
  for (int item = part->begin; cf_cpu_has(part, item); item++) {
    const int first = (2 * item + bands->parity) * BAND;
    for (int row = first; row < MIN(first + BAND, bands->rows) && cf_cpu_has(part, item); row++)
      bands->filter_row(bands->job, row);
  }
}

void cf_cpu_for_block_rows(CfDevice *device, int rows, CfBlockRowFunc filter_row, const void *job) {
  for (int parity = 0; parity < 2; parity++)
    cf_cpu_run(device, cf_ceil_div(rows, 2 * BAND), 0, filter_bands,
               &(Bands){filter_row, job, rows, parity});
}

CF_VECTORISED static void resolve_rows(const void *data, const CfCpuPart *part) {
  const CfResolution *job = data;
  const int width = job->dst.width;
  const float scale = cf_sum_scale(&job->noise);
  float *restrict down = (float *)part->scratch + CF_BLOCK;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    memset(down - CF_BLOCK, 0, sizeof *down * (width + CF_BLOCK));
    for (int i = 0; i < CF_BLOCK && i <= y; i++) {
      const uint16_t *weights = cf_u16_row(&job->sums.weights, y - i);
      const float window = cf_block_window(i);
      for (int x = 0; x < width; x++)
        down[x] += window * (float)weights[x];
    }
    const int32_t *removed = (const int32_t *)cf_row(&job->sums.removed, y);
    const float *src = cf_float_row(&job->src, y);
    float *dst = cf_float_row(&job->dst, y);
    for (int x = 0; x < width; x++) {
      float weight = 0.0F;
      CF_UNROLL
      for (int i = 0; i < CF_BLOCK; i++)
        weight += cf_block_window(i) * down[x - i];
      dst[x] = src[x] - (float)removed[x] / (weight * scale);
    }
  }
}

void cf_cpu_resolve(CfDevice *device, const CfResolution *job) {
  cf_cpu_run(device, job->dst.height, sizeof(float) * (job->dst.width + CF_BLOCK), resolve_rows,
             job);
}

CF_VECTORISED static void add_coarse_rows(const void *data, const CfCpuPart *part) {
  const CfCoarseChange job = *(const CfCoarseChange *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    float *restrict row = cf_float_row(&job.picture, y);
    for (int x = 0; x < job.picture.width; x++)
      row[x] += cf_coarse_change_at(&job, x, y);
  }
}

void cf_cpu_add_coarse_change(CfDevice *device, const CfCoarseChange *job) {
  cf_cpu_run(device, job->picture.height, 0, add_coarse_rows, job);
}

CF_VECTORISED static void write_rows(const void *data, const CfCpuPart *part) {
  const CfChannelOutput job = *(const CfChannelOutput *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int x = 0; x < job.dst.width; x++)
      cf_write_channel(&job, x, y);
}

void cf_cpu_write_channel(CfDevice *device, const CfChannelOutput *job) {
  cf_cpu_run(device, job->dst.height, 0, write_rows, job);
}

CF_VECTORISED static void recolour_rows(const void *data, const CfCpuPart *part) {
  const CfRecolouring job = *(const CfRecolouring *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int x = 0; x < job.dst[0].width; x++)
      cf_recolour(&job, x, y);
}

void cf_cpu_recolour(CfDevice *device, const CfRecolouring *job) {
  cf_cpu_run(device, job->dst[0].height, 0, recolour_rows, job);
}
