/* Filtering groups of blocks, one group at a time. */
#include "cpu/denoise/block.h"

typedef CfLanes Blocks[CF_GROUP][CF_BLOCK];

/* The orthonormal Haar transform down each column, or `back`, from coarse to fine. */
CF_FORMULA void haar_columns(CfLanes rows[CF_BLOCK], bool back) {
  const float root_half = 0.70710678F;
  CF_UNROLL
  for (int step = 0; step < 3; step++) {
    const int pairs = back ? 1 << step : 4 >> step;
    CfLanes in[CF_BLOCK];
    memcpy(in, rows, sizeof in);
    CF_UNROLL
    for (int i = 0; i < pairs; i++) {
      const CfLanes first = in[back ? i : 2 * i], second = in[back ? pairs + i : 2 * i + 1];
      rows[back ? 2 * i : i] = (first + second) * root_half;
      rows[back ? 2 * i + 1 : pairs + i] = (first - second) * root_half;
    }
  }
}

CF_FORMULA void transform_block(CfLanes block[CF_BLOCK], bool is_dct, bool back) {
  CF_UNROLL
  for (int pass = 0; pass < 2; pass++) {
    if (!is_dct)
      haar_columns(block, back);
    else
      back ? cf_inverse_dct_columns(block) : cf_dct_columns(block);
    if (pass == 0)
      cf_transpose(block);
  }
}

CF_FORMULA void transform(const CfPlane *picture, const CfGroup *group, int x, int y, bool is_dct,
                          Blocks blocks) {
  for (int i = 0; i < CF_GROUP; i++) {
    CfLanes block[CF_BLOCK];
    cf_load_block(picture, x + cf_offset_x(group->offsets[i]), y + cf_offset_y(group->offsets[i]),
                  block);
    transform_block(block, is_dct, false);
    memcpy(blocks[i], block, sizeof block);
  }
  cf_haar(blocks, false);
}

/* Turns the coefficients into what is removed of them, and returns the group's weight. */
CF_FORMULA float shrink(Blocks blocks, Blocks pilot, const CfLanes *shape, float variance) {
  const CfLanes one = {1, 1, 1, 1, 1, 1, 1, 1};
  CfLanes kept = {0};
  for (int i = 0; i < CF_GROUP; i++) {
    const float terms = cf_haar_terms(i);
    CF_UNROLL
    for (int v = 0; v < CF_BLOCK; v++) {
      const CfLanes noise =
          shape[v] * (variance * terms * (pilot ? CF_WIENER_NOISE : CF_HARD_THRESHOLD));
      CfLanes loss;
      if (pilot)
        loss = noise / (pilot[i][v] * pilot[i][v] + noise + FLT_MIN);
      else
        loss = (CfLanes)((CfWords)(blocks[i][v] * blocks[i][v] < noise) & (CfWords)one);
      if (i == 0 && v == 0)
        loss[0] = 0.0F;
      kept += (1.0F - loss) * (1.0F - loss) * shape[v];
      blocks[i][v] *= loss * (1.0F / terms);
    }
  }
  return cf_group_weight(cf_sum_lanes(&kept), shape[0][0]);
}

/* `scale` is cf_sum_scale(). */
CF_FORMULA void add_block(const CfSums *sums, int x, int y, const CfLanes removed[CF_BLOCK],
                          float weight, float scale) {
  CfLanes across;
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++)
    across[i] = cf_block_window(i);
  across *= weight * scale;
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++)
    *(CfWords *)(cf_float_row(&sums->removed, y + i) + x) +=
        (CfWords)(removed[i] * cf_block_window(i) * across + CF_ROUNDER) -
        (uint32_t)cf_float_bits(CF_ROUNDER);
  cf_u16_row(&sums->weights, y)[x] += (uint16_t)weight;
}

CF_FORMULA void filter_row(const CfGroupFilter *job, int row, bool has_pilot) {
  const CfLanes *shape = (const CfLanes *)cf_group_shape(job);
  const float scale = cf_sum_scale(&job->noise);
  const int y = row * CF_STEP;
  for (int column = 0; column < job->noise.variances.width; column++) {
    if (!cf_filters_group(job, column, row))
      continue;
    const CfGroup group = *cf_group_at(&job->groups, column, row);
    const float variance = cf_float_row(&job->noise.variances, row)[column];
    const int x = column * CF_STEP;
    _Alignas(sizeof(CfLanes)) Blocks blocks;
    _Alignas(sizeof(CfLanes)) Blocks pilot;
    transform(&job->picture, &group, x, y, has_pilot, blocks);
    if (has_pilot)
      transform(&job->pilot, &group, x, y, true, pilot);
    const float weight = shrink(blocks, has_pilot ? pilot : NULL, shape, variance);
    cf_haar(blocks, true);
    for (int i = 0; i < CF_GROUP; i++) {
      CfLanes block[CF_BLOCK];
      memcpy(block, blocks[i], sizeof block);
      transform_block(block, has_pilot, true);
      add_block(&job->sums, x + cf_offset_x(group.offsets[i]), y + cf_offset_y(group.offsets[i]),
                block, weight, scale);
    }
  }
}

/* Rows of blocks. The groups of two bands with one between them never meet. */
enum { BAND = (2 * CF_MATCH_REACH + CF_BLOCK) / CF_STEP };

typedef struct {
  const CfGroupFilter *job;
  int parity;
} Bands;

CF_VECTORISED static void filter_bands(const void *data, const CfCpuPart *part) {
  const Bands *bands = data;
  const CfGroupFilter job = *bands->job;
  for (int item = part->begin; cf_cpu_has(part, item); item++) {
    const int first = (2 * item + bands->parity) * BAND;
    const int end = MIN(first + BAND, job.noise.variances.height);
    for (int row = first; row < end && cf_cpu_has(part, item); row++)
      job.pilot.data ? filter_row(&job, row, true) : filter_row(&job, row, false);
  }
}

CF_VECTORISED static void resolve_rows(const void *data, const CfCpuPart *part) {
  const CfGroupFilter *job = data;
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
    const float *src = cf_float_row(&job->picture, y);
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

void cf_cpu_filter_groups(CfDevice *device, const CfGroupFilter *jobs, int count) {
  cf_device_chose(device, "groups of blocks in vectors");
  for (const CfGroupFilter *job = jobs; job < jobs + count; job++) {
    device->backend->clear(device, &job->sums.removed);
    device->backend->clear(device, &job->sums.weights);
    for (int parity = 0; parity < 2; parity++)
      cf_cpu_run(device, cf_ceil_div(job->noise.variances.height, 2 * BAND), 0, filter_bands,
                 &(Bands){job, parity});
    cf_cpu_run(device, job->dst.height, sizeof(float) * (job->dst.width + CF_BLOCK), resolve_rows,
               job);
  }
}
