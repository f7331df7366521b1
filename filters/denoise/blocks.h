/* The pictures that cudadenoise works on, and how overlapping blocks become one again.
 *
 * A stage filters the blocks that lie CF_STEP apart, and adds what it removes from each to a plane
 * of sums. The sums are integers, so their order does not matter and a run repeats exactly. */
#pragma once

#include "filters/denoise/noise.h"

enum { CF_STEP = 1 << CF_COARSE_SHIFT };

/* A working picture, of floats, is mirrored out to whole steps and to room for a group. */
CF_FORMULA int cf_working_size(int size) {
  return cf_max(cf_round_up(size, CF_STEP), 2 * CF_BLOCK);
}

CF_FORMULA int cf_blocks_along(int working_size) {
  return (working_size - CF_BLOCK) / CF_STEP + 1;
}

/* Each sample of `dst` is the mean of a block of `src`. What it has beyond them is their mirror
 * image. Both hold floats. */
typedef struct {
  CfPlane src;
  CfShift shift;
  CfPlane dst;
} CfReduction;

/* The first sample of the block behind `position`. */
CF_FORMULA int cf_reduction_source(int position, int size, int shift) {
  return cf_mirror(position, cf_reduced_size(size, shift)) << shift;
}

/* The noise of a working picture. */
typedef struct {
  CfPlane variances;               /* of each block, with the strength in them */
  const CfNoiseSpectrum *spectrum; /* on the device */
  CfScale scale;
  float strength;
} CfBlockNoise;

/* Both have the size of the picture. */
typedef struct {
  CfPlane removed; /* of 32-bit integers */
  CfPlane weights; /* of 16 bits, each at its block's first sample */
} CfSums;

/* Blocks fade towards their edges by BM3D's Kaiser window, of beta = 2. */
CF_FORMULA float cf_block_window(int position) {
  const int inward = cf_min(position, CF_BLOCK - 1 - position);
  return inward == 0   ? 0.43867628F
         : inward == 1 ? 0.68132426F
         : inward == 2 ? 0.87683991F
                       : 0.98582251F;
}

enum { CF_FULL_WEIGHT = 1024 };

/* How much of the sums one code value makes at a weight of 1. The strongest noise at full weight
 * makes 2^16, which leaves cf_round_bits() room for 64 times that. */
CF_FORMULA float cf_sum_scale(const CfBlockNoise *noise) {
  const float deviation = sqrtf(noise->spectrum->ceiling) * noise->strength;
  return 0x1p16F / CF_FULL_WEIGHT / cf_maxf(deviation, 0x1p-60F);
}

/* Added to a float below 2^22, it leaves the nearest integer in the low bits. */
#define CF_ROUNDER 0x1.8p23F

CF_FORMULA uint32_t cf_round_bits(float value) {
  return (uint32_t)cf_float_bits(value + CF_ROUNDER) - (uint32_t)cf_float_bits(CF_ROUNDER);
}

/* Gives a picture the change that its coarse copy went through, by the share that the noise calls
 * for. In white noise the blocks do better alone. */
typedef struct {
  CfPlane picture, before, after;
  const CfNoiseSpectrum *spectrum;
} CfCoarseChange;

/* At one of the samples under the middle one of three coarse samples. */
CF_FORMULA float cf_between_coarse(float before, float middle, float after, int position) {
  const float offset = ((float)position + 0.5F) / CF_STEP - 0.5F;
  return middle + fabsf(offset) * ((offset < 0 ? before : after) - middle);
}

/* Of the 4x4 samples under a coarse one. */
CF_FORMULA void cf_coarse_changes(const CfCoarseChange *job, int column, int row,
                                  float changes[CF_STEP][CF_STEP]) {
  float rows[3][CF_STEP];
  CF_UNROLL
  for (int y = 0; y < 3; y++) {
    const float *before = (const float *)cf_nearest_row(&job->before, row + y - 1);
    const float *after = (const float *)cf_nearest_row(&job->after, row + y - 1);
    const int left = cf_max(column - 1, 0), right = cf_min(column + 1, job->before.width - 1);
    CF_UNROLL
    for (int x = 0; x < CF_STEP; x++)
      rows[y][x] = job->spectrum->coarse_share * cf_between_coarse(after[left] - before[left],
                                                                   after[column] - before[column],
                                                                   after[right] - before[right], x);
  }
  CF_UNROLL
  for (int i = 0; i < CF_STEP * CF_STEP; i++)
    changes[i / CF_STEP][i % CF_STEP] = cf_between_coarse(
        rows[0][i % CF_STEP], rows[1][i % CF_STEP], rows[2][i % CF_STEP], i / CF_STEP);
}

/* dst = zero + unit * the finished picture, or * what was removed to make it. */
typedef struct {
  CfPlane picture;
  CfSignal noisy;
  /* If it has variances, they limit what is removed: what goes further than noise does is part of
   * the picture, such as a faint star. */
  CfBlockNoise noise;
  float keep; /* the share that is put back */
  bool writes_removed;
  float zero, unit;
  CfPlane dst; /* with its data at its channel */
} CfChannelOutput;

/* For the 4x4 samples at which a block begins. */
CF_FORMULA float cf_removal_limit(const CfChannelOutput *job, int column, int row) {
  const float deviations = 3.5F; /* noise goes further in one sample of 2,000 */
  const CfPlane *map = &job->noise.variances;
  if (!map->data)
    return FLT_MAX;
  return deviations *
         sqrtf(job->noise.spectrum->boost *
               ((const float *)cf_nearest_row(map, row))[cf_min(column, map->width - 1)]);
}

CF_FORMULA float cf_channel_output(const CfChannelOutput *job, float noisy, float filtered,
                                   float limit) {
  const float removed = cf_clampf(noisy - filtered, -limit, limit) * (1.0F - job->keep);
  return job->zero + job->unit * (job->writes_removed ? removed : noisy - removed);
}

CF_FORMULA float cf_mid_gray(const CfPlane *plane) {
  return plane->type == CF_F32 ? 0.5F : (float)(1 << (plane->depth - 1));
}

/* Takes from red, green and blue what was removed from each opponent colour. Those writes may
 * have gone to `dst` itself. */
typedef struct {
  CfPlane removed[3], src[3], dst[3]; /* each with its data at its channel */
  float zero, unit;                   /* of `removed` */
  bool shows_removed;
} CfRecolouring;

CF_FORMULA void cf_recolour(const CfRecolouring *job, int x, int y) {
  float removed[3];
  CF_UNROLL
  for (int i = 0; i < 3; i++) {
    const CfPlane *from = &job->removed[i];
    removed[i] = (cf_read(from, cf_row(from, y), x * from->channels) - job->zero) *
                 (cf_code_unit(job->dst) / job->unit);
  }
  CF_UNROLL
  for (int i = 0; i < 3; i++) {
    const CfPlane *src = &job->src[i];
    const CfPlane *dst = &job->dst[i];
    const float own = cf_opponent_weight(0, i) * removed[0] +
                      cf_opponent_weight(1, i) * removed[1] + cf_opponent_weight(2, i) * removed[2];
    cf_write(dst, cf_row(dst, y), x * dst->channels,
             job->shows_removed ? cf_mid_gray(dst) + own
                                : cf_read(src, cf_row(src, y), x * src->channels) - own);
  }
}
