/* Two rectified views in one frame, and what is compared between them. */
#pragma once

#include "filters/plane.h"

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

CF_FORMULA int cf_intensity_byte(const CfStereoPair *pair, int view, int x, int y) {
  return cf_intensity(pair, view, x, y) >> (pair->coding.depth - 8);
}

/* The bits "neighbour < centre" for census, or their count for rank. */
CF_FORMULA uint64_t cf_darker_neighbours(const CfStereoPair *pair, int view, int x, int y,
                                         int radius, bool counts) {
  const int centre = cf_intensity(pair, view, x, y);
  uint64_t result = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++)
      if (dx != 0 || dy != 0)
        result =
            (counts ? result : 2 * result) + (cf_intensity(pair, view, x + dx, y + dy) < centre);
  return result;
}

/* Costs are distances between features: Hamming for census, else absolute. */
CF_FORMULA uint64_t cf_feature(const CfStereoPair *pair, CfCost cost, int view, int x, int y) {
  if (cost.kind == CF_COST_AD)
    return (uint64_t)cf_intensity_byte(pair, view, x, y);
  return cf_darker_neighbours(pair, view, x, y, cost.radius, cost.kind == CF_COST_RANK);
}

CF_FORMULA int cf_count_bits(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  /* Unlike the popcount instruction, this vectorises. */
  bits -= bits >> 1 & 0x55555555U;
  bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U);
  bits = (bits + (bits >> 4)) & 0x0f0f0f0fU;
  bits += bits >> 8;
  return (int)((bits + (bits >> 16)) & 0xff);
#endif
}

/* Whether disparity number `index` exists and takes left pixel x into the right view. */
CF_FORMULA bool cf_has_match(const CfStereoPair *pair, int x, int index) {
  return index < pair->disparities &&
         (unsigned)(x - pair->min_disparity - index) < (unsigned)pair->width;
}
