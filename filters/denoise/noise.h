/* Measuring a picture's noise, and telling one scene from another.
 *
 * Blocks of the picture are high-pass filtered. The quietest of them hold little but noise, so a
 * low quantile of their energies gives its level. Compression and demosaicing move noise to lower
 * frequencies, so the same is done at half size. Texture shows there too, but unlike noise it is
 * uneven: the half-size level only counts as far as the blocks agree on it. */
#pragma once

#include "core/plane.h"

#include <string.h>

enum {
  CF_NOISE_SCALES = 2,
  CF_NOISE_BLOCK = 16,
  CF_NOISE_TAPS = (CF_NOISE_BLOCK - 2) * (CF_NOISE_BLOCK - 2), /* 3x3 positions in a block */
  CF_NOISE_MAX_BLOCKS = 48,                                    /* along each axis */
  CF_NOISE_BINS = 24 * 16, /* of variance: 16 for each octave from 2^-8 on */
};

/* Channels that share one noise level. */
typedef struct {
  int count;
  CfPlane planes[3]; /* each with its data at its channel */
  bool restarts;     /* forget the earlier frames' level */
} CfNoiseProbe;

typedef struct {
  float level; /* standard deviation, in 8-bit code values */
  int histogram[CF_NOISE_SCALES][CF_NOISE_BINS];
} CfNoiseState;

typedef struct {
  const float *estimate; /* on the device; if NULL, the level is */
  float given;
} CfNoiseLevel;

CF_FORMULA float cf_noise_level(CfNoiseLevel noise) {
  return noise.estimate ? *noise.estimate : noise.given;
}

/* What one 8-bit code value is in this plane's samples. */
CF_FORMULA float cf_code_unit(const CfPlane *plane) {
  return (float)cf_max_code(plane) / 255.0F;
}

CF_FORMULA float cf_read_at(const CfPlane *plane, int x, int y) {
  return cf_read(plane, cf_nearest_row(plane, y),
                 cf_clamp(x, 0, plane->width - 1) * plane->channels);
}

/* Blocks are spread evenly over a picture that has room for more of them than are needed. */
CF_FORMULA int cf_noise_blocks_along(int size, int scale) {
  return cf_min(size / (CF_NOISE_BLOCK << scale), CF_NOISE_MAX_BLOCKS);
}

CF_FORMULA int cf_noise_blocks(const CfNoiseProbe *probe, int scale) {
  return probe->count * cf_noise_blocks_along(probe->planes[0].width, scale) *
         cf_noise_blocks_along(probe->planes[0].height, scale);
}

typedef struct {
  float energy, brightness;
} CfNoiseSums;

/* Sums over a block's positions `first`, `first + step` and so on. */
CF_FORMULA CfNoiseSums cf_noise_sums(const CfNoiseProbe *probe, int scale, int block, int first,
                                     int step) {
  const CfPlane *plane = &probe->planes[block % probe->count];
  const int across = cf_noise_blocks_along(plane->width, scale);
  const int down = cf_noise_blocks_along(plane->height, scale);
  const int left = block / probe->count % across * plane->width / across & ~1;
  const int top = block / probe->count / across * plane->height / down & ~1;

  CfNoiseSums sums = {0.0F, 0.0F};
  for (int i = first; i < CF_NOISE_TAPS; i += step) {
    const int x = left + (i % (CF_NOISE_BLOCK - 2) << scale);
    const int y = top + (i / (CF_NOISE_BLOCK - 2) << scale);
    float residual = 0.0F;
    for (int dy = 0; dy < 3 << scale; dy++)
      for (int dx = 0; dx < 3 << scale; dx++)
        residual += (dx >> scale == 1 ? -2.0F : 1.0F) * (dy >> scale == 1 ? -2.0F : 1.0F) *
                    cf_read_at(plane, x + dx, y + dy);
    sums.energy += residual * residual;
    sums.brightness += cf_read_at(plane, x + 1, y + 1);
  }
  return sums;
}

/* A block's bin, or -1 if it says nothing: it is flat, like a letterbox, or its noise clips. */
CF_FORMULA int cf_noise_bin(const CfPlane *plane, int scale, CfNoiseSums sums) {
  const float unit = cf_code_unit(plane);
  const float variance = sums.energy / (unit * unit * (float)(CF_NOISE_TAPS * 36 << 2 * scale));
  const float mean = sums.brightness / (unit * CF_NOISE_TAPS);
  const float headroom = cf_minf(mean, 255.0F - mean);
  if (!(variance > 0.0F) || (plane->type != CF_F32 && headroom * headroom < 2.25F * variance))
    return -1;
  int32_t bits;
  memcpy(&bits, &variance, sizeof bits);
  return cf_clamp((bits >> 19) - (127 - 8) * 16, 0, CF_NOISE_BINS - 1);
}

/* The deviation that `share` of the blocks lie below; 0 without blocks. */
CF_FORMULA float cf_noise_quantile(const int *histogram, int total, float share) {
  if (total == 0)
    return 0.0F;
  float rest = share * (float)total;
  int bin = 0;
  for (; (float)histogram[bin] <= rest; bin++)
    rest -= (float)histogram[bin];
  const float mantissa = 1.0F + ((float)(bin % 16) + rest / (float)histogram[bin]) / 16.0F;
  return sqrtf(ldexpf(mantissa, bin / 16 - 8));
}

CF_FORMULA float cf_noise_measure(const int histogram[CF_NOISE_SCALES][CF_NOISE_BINS]) {
  const float share = 0.15F;
  const float white_quantile = 0.9F; /* of white noise with a deviation of 1 */
  int totals[CF_NOISE_SCALES] = {0, 0};
  for (int bin = 0; bin < CF_NOISE_BINS; bin++)
    for (int scale = 0; scale < CF_NOISE_SCALES; scale++)
      totals[scale] += histogram[scale][bin];

  const float fine = cf_noise_quantile(histogram[0], totals[0], share);
  const float coarse = cf_noise_quantile(histogram[1], totals[1], share);
  if (coarse <= fine)
    return fine / white_quantile;
  const float spread = cf_noise_quantile(histogram[1], totals[1], 0.4F) /
                       cf_noise_quantile(histogram[1], totals[1], 0.05F);
  const float agreement = cf_clampf((1.6F - spread) / 0.2F, 0.0F, 1.0F);
  /* A little more at half size is the picture's own detail. */
  const float excess = cf_clampf((coarse / fine - 1.3F) / 0.5F, 0.0F, 1.0F);
  return (fine + agreement * excess * (cf_minf(coarse, 3.0F * fine) - fine)) / white_quantile;
}

/* Follows small changes slowly, so that the filter does not flicker, and large ones at once. */
CF_FORMULA float cf_noise_follow(float level, float measured, bool restarts) {
  if (restarts || measured > 1.6F * level || 1.6F * measured < level)
    return measured;
  return level + 0.125F * (measured - level);
}

/* Two frames are compared by the means of a grid of small blocks. */
enum { CF_SCENE_GRID = 16, CF_SCENE_BLOCKS = CF_SCENE_GRID * CF_SCENE_GRID, CF_SCENE_BLOCK = 8 };

CF_FORMULA bool cf_scene_block_differs(const CfStack *stack, int frame, int block, float noise) {
  const CfPlane current = cf_stack_plane(stack, stack->current);
  const CfPlane other = cf_stack_plane(stack, frame);
  const int left = block % CF_SCENE_GRID * current.width / CF_SCENE_GRID;
  const int top = block / CF_SCENE_GRID * current.height / CF_SCENE_GRID;
  float difference = 0.0F;
  for (int y = top; y < top + CF_SCENE_BLOCK; y++)
    for (int x = left; x < left + CF_SCENE_BLOCK; x++)
      difference += cf_read_at(&current, x, y) - cf_read_at(&other, x, y);
  const float mean = fabsf(difference) / (CF_SCENE_BLOCK * CF_SCENE_BLOCK * cf_code_unit(&current));
  return mean > 4.0F + 0.4F * noise;
}

CF_FORMULA bool cf_is_other_scene(int differing_blocks) {
  return differing_blocks > CF_SCENE_BLOCKS * 5 / 8;
}
