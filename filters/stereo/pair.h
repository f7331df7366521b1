/* Two rectified views in one frame, and what is compared between them. */
#pragma once

#include "core/plane.h"

enum { CF_LEFT, CF_RIGHT };
enum { CF_MAX_DISPARITIES = 512, CF_COST_OUTSIDE = 255 };

/* A view's intensities. Either step is negative if the view is mirrored that way. */
typedef struct {
  const uint8_t *data;
  ptrdiff_t stride;
  int step; /* bytes from one pixel to the next */
} CfView;

typedef struct {
  CfView views[2];
  CfPlane coding; /* the samples' type and depth */
  int width, height;
  int min_disparity, disparities;
} CfStereoPair;

typedef enum { CF_COST_AD, CF_COST_CENSUS, CF_COST_RANK } CfCostKind;

typedef struct {
  CfCostKind kind;
  int radius;
} CfCost;

/* Each view continues with its own edge pixels. */
CF_FORMULA int cf_intensity(const CfStereoPair *pair, int view, int x, int y) {
  const CfView *from = &pair->views[view];
  const uint8_t *sample = from->data + cf_clamp(y, 0, pair->height - 1) * from->stride +
                          (ptrdiff_t)(cf_clamp(x, 0, pair->width - 1) * from->step);
  return pair->coding.type == CF_U8 ? *sample : cf_code(&pair->coding, *(const uint16_t *)sample);
}

/* Shifts in, or adds, the bit "difference < 0". */
CF_FORMULA uint32_t cf_append_sign(uint32_t bits, int difference, bool adds) {
#ifdef __CUDA_ARCH__
  if (!adds)
    return __funnelshift_l(difference, bits, 1);
#endif
  return (adds ? bits : 2 * bits) + ((uint32_t)difference >> 31);
}

/* The bits "neighbour < centre", or their count. `pitch` samples lead from one row to the next. */
CF_FORMULA uint64_t cf_census(const uint16_t *centre, int pitch, int radius, bool counts) {
  uint32_t words[2] = {0, 0}; /* past 5x5, the neighbours after the centre need a second */
  for (int dy = -radius; dy <= radius; dy++) {
    for (int dx = -radius; dx <= radius; dx++) {
      uint32_t *word = &words[radius > 2 && !counts && dy * pitch + dx > 0];
      if (dx != 0 || dy != 0)
        *word = cf_append_sign(*word, centre[dy * pitch + dx] - *centre, counts);
    }
  }
  return (uint64_t)words[1] << 32 | words[0];
}

/* Costs are distances between features: Hamming for census, else absolute. `centre` lies among
 * intensities that reach the cost's radius each way. */
CF_FORMULA uint64_t cf_feature(const CfStereoPair *pair, CfCost cost, const uint16_t *centre,
                               int pitch) {
  if (cost.kind == CF_COST_AD)
    return *centre >> (pair->coding.depth - 8);
  return cf_census(centre, pitch, cost.radius, cost.kind == CF_COST_RANK);
}

/* Whether disparity number `index` exists and takes left pixel x into the right view. */
CF_FORMULA bool cf_has_match(const CfStereoPair *pair, int x, int index) {
  return (index < pair->disparities) &
         ((unsigned)(x - pair->min_disparity - index) < (unsigned)pair->width);
}
