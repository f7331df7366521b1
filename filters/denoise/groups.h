/* The filter in space, which is BM3D (Dabov, Foi, Katkovnik and Egiazarian 2007) with a variance
 * for each block and frequency. Each block and the seven most like it are transformed together.
 * Hard thresholds on Haar wavelets give a pilot picture, and that gives the gains of a Wiener
 * filter on the DCT. */
#pragma once

#include "filters/denoise/blocks.h"

#include <assert.h>

enum { CF_MATCH_REACH = 7, CF_GROUPS_IN_REACH = 2 * CF_MATCH_REACH / CF_STEP + 1 /* each way */ };
static_assert(CF_GROUPS_IN_REACH * CF_GROUPS_IN_REACH * CF_FULL_WEIGHT <= UINT16_MAX,
              "a block's weights fit");

/* The members' offsets, each in two nibbles. The first is the block itself. */
typedef struct {
  uint8_t offsets[CF_GROUP];
} CfGroup;

CF_FORMULA int cf_offset_code(int dx, int dy) {
  return (dy + CF_MATCH_REACH) * 16 + dx + CF_MATCH_REACH;
}
CF_FORMULA int cf_offset_x(int code) {
  return code % 16 - CF_MATCH_REACH;
}
CF_FORMULA int cf_offset_y(int code) {
  return code / 16 - CF_MATCH_REACH;
}

/* Finds the blocks inside the picture with the least sums of squared differences. */
typedef struct {
  CfPlane picture, variances;
  /* Blocks that overlap share their noise, which a group cannot then remove. So each sample that
   * they share costs this many variances. */
  float overlap_cost;
  bool is_sparse; /* only offsets whose dx + dy is odd are tried */
  CfPlane groups; /* a CfGroup for each block */
} CfMatching;

CF_FORMULA CfGroup *cf_group_at(const CfPlane *groups, int column, int row) {
  return (CfGroup *)cf_row(groups, row) + column;
}

CF_FORMULA float cf_overlap(int dx, int dy) {
  return (float)((CF_BLOCK - cf_abs(dx)) * (CF_BLOCK - cf_abs(dy)));
}

/* Sorts by cost, and carries the offset in the bits that matter least. */
CF_FORMULA uint32_t cf_match_key(float cost, int code) {
  return ((uint32_t)cf_float_bits(cost) & 0x7fffff00U) | (uint32_t)code;
}

/* dst = picture less the weighted mean of what the groups remove. It may be the picture itself. */
typedef struct {
  CfPlane picture;
  CfPlane pilot; /* without data for hard thresholds */
  CfPlane groups;
  CfBlockNoise noise;
  bool is_sparse;
  CfSums sums; /* working space */
  CfPlane dst;
} CfGroupFilter;

/* A sparse filter takes the black blocks of a chessboard for the thresholds, and the white ones for
 * the Wiener filter. The blocks at the edge cover samples that no other does. */
CF_FORMULA bool cf_filters_group(const CfGroupFilter *job, int column, int row) {
  return !job->is_sparse || (column + row) % 2 == (job->pilot.data != NULL) || column == 0 ||
         row == 0 || column == job->noise.variances.width - 1 ||
         row == job->noise.variances.height - 1;
}

CF_FORMULA const float *cf_group_shape(const CfGroupFilter *job) {
  const CfNoiseSpectrum *spectrum = job->noise.spectrum;
  return (job->pilot.data ? spectrum->boosted : spectrum->wavelets)[job->noise.scale];
}

/* In variances. The threshold is near the paper's 2.7 deviations. A pilot has lost some detail,
 * which the Wiener filter makes up for by taking the noise for less. */
#define CF_HARD_THRESHOLD (2.6F * 2.6F)
#define CF_WIENER_NOISE 0.8F

/* A group that keeps less noise counts for more. `kept` sums the squared gains times the shape,
 * whose first entry is always among them, since the mean is never filtered. */
CF_LANEWISE float cf_group_weight(float kept, float first) {
  return cf_maxf(rintf(cf_divide(CF_FULL_WEIGHT * first, kept)), 1.0F);
}
