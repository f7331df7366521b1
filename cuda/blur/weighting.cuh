// Weighting colour by alpha, and back.
#pragma once

#include "cuda/samples.cuh"
#include "filters/blur/formulas.h"

namespace cf {

// Alpha is the first or the last of four channels. Choosing, not indexing, keeps them in registers.
template <class Value>
__device__ Value alpha_of(const CfPlane &plane, const Value *pixel) {
  return plane.alpha == 0 ? pixel[0] : pixel[3];
}

__device__ inline bool is_alpha(const CfPlane &plane, int channel) {
  return (channel == 0 && plane.alpha == 0) || (channel == 3 && plane.alpha != 0);
}

template <class L, class Value>
__device__ void weight_by_alpha(const CfPlane &plane, Value *pixel) {
  if constexpr (L::HAS_ALPHA) {
    const Value alpha = alpha_of(plane, pixel);
#pragma unroll
    for (int c = 0; c < 4; c++)
      pixel[c] *= is_alpha(plane, c) ? Value(1) : alpha;
  }
}

// Undoes the weighting of a blurred pixel; a transparent one takes its colour from `original`.
template <class L>
__device__ void unweight(const CfPlane &original, int x, int y, float *pixel) {
  if constexpr (L::HAS_ALPHA) {
    const float alpha = alpha_of(original, pixel);
    Vector<float, 4> color;
    if (alpha >= CF_LEAST_VISIBLE_ALPHA) {
#pragma unroll
      for (int c = 0; c < 4; c++)
        color[c] = __fdividef(pixel[c], alpha);
    } else {
      color = read_pixel<L>(original, cf_row(&original, y), min(x, original.width - 1));
    }
#pragma unroll
    for (int c = 0; c < 4; c++)
      pixel[c] = is_alpha(original, c) ? alpha : color[c];
  }
}

} // namespace cf
