/* What the back ends need to know of blurs. */
#pragma once

#include "core/plane.h"

/* Taps on one side of the centre. Any plane takes the usual count. The maximum is for the chroma of
 * 4:2:2, which is blurred twice as far down as across, and for plain bytes. */
enum { CF_USUAL_TAPS = 16, CF_MAX_TAPS = 32 };

CF_FORMULA bool cf_is_plain_bytes(const CfPlane *plane) {
  return plane->type == CF_U8 && plane->alpha == CF_NO_ALPHA;
}

/* A separable, symmetric kernel. Weights past the radius are 0. */
typedef struct {
  CfRadius radius;
  float x[CF_MAX_TAPS + 1], y[CF_MAX_TAPS + 1];
  bool is_box; /* which is exact, whatever sums it */
} CfTaps;

/* Up to here a column's sum of bytes fits the 16-bit floats of the tensor cores. */
enum { CF_WIDEST_BYTE_BOX = 7 };

/* Up to here one trip through memory beats the two of running sums. */
enum { CF_WIDEST_FLOAT_BOX = 24 };

typedef struct {
  CfTaps luma, chroma;
  int width;      /* in pixels */
  int luma_place; /* of the first among a pair's four bytes */
} CfPackedTaps;

/* In the pyramid, coarse pixel i is centred on fine pixel 2i - 2, and both ways are filtered by
 * 1 4 6 4 1. The margin makes the outermost coarse pixels equal the fine edge pixels, so that a
 * replicated border stays exact at every level. */
CF_FORMULA int cf_coarse_size(int fine_size) {
  return fine_size / 2 + 3;
}

/* One operation takes one step or two, which spares the largest level its trip through memory. */
enum { CF_MOST_STEPS = 2 };

CF_FORMULA int cf_size_after(int fine_size, int steps) {
  return cf_coarse_size(steps == 1 ? fine_size : cf_coarse_size(fine_size));
}

/* Coarse pixel i covers the fine ones from (i << steps) less this many, up to i << steps. */
#define CF_PYRAMID_SPAN(steps) (4 * ((1 << (steps)) - 1))

/* Their weights, 0 outside the span. On the way up they count 1 << steps times as much. */
CF_FORMULA float cf_pyramid_tap(int steps, int tap) {
  static const float once[] = {6, 4, 1};
  static const float twice[] = {44, 40, 31, 20, 10, 4, 1};
  const int out = cf_abs(tap - CF_PYRAMID_SPAN(steps) / 2);
  return out > CF_PYRAMID_SPAN(steps) / 2 ? 0.0F : steps == 1 ? once[out] / 16 : twice[out] / 256;
}

/* The weight of coarse pixel i in fine pixel x. */
CF_FORMULA float cf_enlarging_tap(int steps, int i, int x) {
  return (float)(1 << steps) * cf_pyramid_tap(steps, x - (i << steps) + CF_PYRAMID_SPAN(steps));
}

/* Below this blurred alpha the pixel comes out transparent, and keeps its colour. */
#define CF_LEAST_VISIBLE_ALPHA 0.5F
