// A warp's product of a 16x8 and an 8x8 matrix of 16-bit floats, which every card since Turing has.
//
// Of the left factor and the result, a lane holds columns 2 * lane_pair() and the next, in row
// lane_line() and the one 8 below. Of the right factor, it holds those two rows of column
// lane_line(). So a result can be the next product's left factor as it is.
#pragma once

#include "cuda/samples.cuh"

#include <cuda_fp16.h>

namespace cf {

using Halves = uint32_t; // two 16-bit floats

struct LeftFactor {
  Halves upper, lower;
};

using Sums = Vector<float, 4>; // the upper two, then the lower

__device__ inline int lane_line() {
  return lane_index() / 4;
}
__device__ inline int lane_pair() {
  return lane_index() % 4;
}

__device__ inline Halves bits_of(const __half2 &both) {
  return reinterpret_cast<const Halves &>(both);
}

__device__ inline Halves halves_of(float low, float high) {
  return bits_of(__floats2half2_rn(low, high));
}

__device__ inline Sums multiply_add(LeftFactor left, Halves right, Sums in) {
  Sums out;
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%7, %8, %9, %10};"
      : "=f"(out[0]), "=f"(out[1]), "=f"(out[2]), "=f"(out[3])
      : "r"(left.upper), "r"(left.lower), "r"(right), "f"(in[0]), "f"(in[1]), "f"(in[2]),
        "f"(in[3]));
  return out;
}

// The same with sums of 16 bits.
__device__ inline LeftFactor multiply_add(LeftFactor left, Halves right, LeftFactor in) {
  LeftFactor out;
  asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%5, %6};"
      : "=r"(out.upper), "=r"(out.lower)
      : "r"(left.upper), "r"(left.lower), "r"(right), "r"(in.upper), "r"(in.lower));
  return out;
}

} // namespace cf
