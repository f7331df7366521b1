// Sums and minima across a warp, by one instruction where the card has it.
#pragma once

#include "cuda/launch.cuh"

namespace cf {

template <class T>
__device__ T warp_sum(T value) {
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  return value;
}

#if __CUDA_ARCH__ >= 800
__device__ inline uint32_t warp_sum(uint32_t value) {
  return __reduce_add_sync(ALL_LANES, value);
}
#endif

__device__ inline uint32_t warp_min(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(ALL_LANES, value);
#else
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    value = min(value, __shfl_xor_sync(ALL_LANES, value, distance));
  return value;
#endif
}

// The sum over this lane and those before it.
template <class T>
__device__ T warp_prefix_sum(T value) {
#pragma unroll
  for (int distance = 1; distance < WARP; distance *= 2) {
    const T before = __shfl_up_sync(ALL_LANES, value, distance);
    if (lane_index() >= distance)
      value += before;
  }
  return value;
}

// The sum over this lane and those after it.
template <class T>
__device__ T warp_suffix_sum(T value) {
#pragma unroll
  for (int distance = 1; distance < WARP; distance *= 2) {
    const T after = __shfl_down_sync(ALL_LANES, value, distance);
    if (lane_index() + distance < WARP)
      value += after;
  }
  return value;
}

} // namespace cf
