/* The pictures that cudadenoise works on, and how overlapping blocks become one again.
 *
 * A stage filters the blocks that lie CF_STEP apart, and adds what it removes from each to a plane
 * of sums. The sums are integers, so their order does not matter and a run repeats exactly. */
#pragma once

#include "filters/denoise/noise.h"

enum { CF_STEP = 4 };

/* A working picture, of floats, is mirrored out to whole steps and to room for a group. */
CF_FORMULA int cf_working_size(int size) {
  return cf_max(cf_round_up(size, CF_STEP), 2 * CF_BLOCK);
}

CF_FORMULA int cf_blocks_along(int working_size) {
  return (working_size - CF_BLOCK) / CF_STEP + 1;
}

/* The noise of a working picture. */
typedef struct {
  CfPlane variances;               /* of each block, with the strength in them */
  const CfNoiseSpectrum *spectrum; /* on the device */
  CfScale scale;
  float strength;
} CfBlockNoise;

/* Both have the size of the picture, and begin as 0. */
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

/* dst = src - removed / weights, where each weight spreads over its block by the window. They may
 * be the same plane. */
typedef struct {
  CfPlane src, dst;
  CfSums sums;
  CfBlockNoise noise;
} CfResolution;

/* Gives a picture the change that its coarse copy went through, by the share that the noise calls
 * for. In white noise the blocks do better alone. */
typedef struct {
  CfPlane picture, before, after;
  const CfNoiseSpectrum *spectrum;
} CfCoarseChange;

CF_FORMULA float cf_coarse_change_in_row(const CfCoarseChange *job, int row, float position) {
  const float inside = cf_clampf(position, 0.0F, (float)(job->before.width - 1));
  const int left = cf_min((int)inside, job->before.width - 2);
  const float *before = (const float *)cf_nearest_row(&job->before, row) + left;
  const float *after = (const float *)cf_nearest_row(&job->after, row) + left;
  const float first = after[0] - before[0];
  return first + (inside - (float)left) * (after[1] - before[1] - first);
}

CF_FORMULA float cf_coarse_position(int position) {
  return ((float)position + 0.5F) / (1 << CF_COARSE_SHIFT) - 0.5F;
}

CF_FORMULA float cf_coarse_change_at(const CfCoarseChange *job, int x, int y) {
  const float row = floorf(cf_coarse_position(y));
  const float upper = cf_coarse_change_in_row(job, (int)row, cf_coarse_position(x));
  const float lower = cf_coarse_change_in_row(job, (int)row + 1, cf_coarse_position(x));
  return job->spectrum->coarse_share * (upper + (cf_coarse_position(y) - row) * (lower - upper));
}

/* dst = zero + unit * the finished picture, or * what was removed to make it. */
typedef struct {
  CfPlane picture;
  CfSignal noisy;
  /* Of each block's noise. If it has data, they limit what is removed: what goes further than noise
   * does is part of the picture, such as a faint star. */
  CfPlane variances;
  float keep; /* the share that is put back */
  bool writes_removed;
  float zero, unit;
  CfPlane dst; /* with its data at its channel */
} CfChannelOutput;

CF_FORMULA void cf_write_channel(const CfChannelOutput *job, int x, int y) {
  const float deviations = 3.5F; /* noise goes further in one sample of 2,000 */
  const CfPlane *map = &job->variances;
  const float noisy = cf_signal_at(&job->noisy, cf_signal_current(&job->noisy), x, y);
  float removed = noisy - cf_float_row(&job->picture, y)[x];
  if (map->data) {
    const float *row = (const float *)cf_nearest_row(map, (y - CF_STEP / 2) / CF_STEP);
    const float limit =
        deviations * sqrtf(row[cf_min((x - CF_STEP / 2) / CF_STEP, map->width - 1)]);
    removed = cf_clampf(removed, -limit, limit);
  }
  removed *= 1.0F - job->keep;
  cf_write(&job->dst, cf_row(&job->dst, y), x * job->dst.channels,
           job->zero + job->unit * (job->writes_removed ? removed : noisy - removed));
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
