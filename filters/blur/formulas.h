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

CF_FORMULA float cf_halve_taps(float a, float b, float c, float d, float e) {
  return (a + e) * 0.0625F + (b + d) * 0.25F + c * 0.375F;
}

/* Fine pixel x from coarse pixels x/2, x/2 + 1 and x/2 + 2. */
CF_FORMULA float cf_enlarge_taps(int x, float a, float b, float c) {
  const bool odd = x & 1;
  return (odd ? 0.0F : 0.125F) * a + (odd ? 0.5F : 0.75F) * b + (odd ? 0.5F : 0.125F) * c;
}

/* Below this blurred alpha the pixel comes out transparent, and keeps its colour. */
#define CF_LEAST_VISIBLE_ALPHA 0.5F

/* Sums of 2 * radius + 1 floats along a line, for outputs `first` to `first + 2 * radius`. Each is
 * a suffix of one block plus a prefix of the next: nothing is subtracted, so a huge value cannot
 * leave rounding behind it. Steps are in floats. */
CF_FORMULA void cf_box_block(const float *in, ptrdiff_t in_step, float *out, ptrdiff_t out_step,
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
