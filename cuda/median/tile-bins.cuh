// Bins that rise with a sample's key, and hold about equal shares of a tile whatever its histogram.
//
// They are fitted to a few samples drawn from the tile. Both kinds lie in shared memory, and leave
// the last bin empty.
#pragma once

#include "cuda/samples.cuh"
#include "cuda/warp.cuh"

namespace cf::tiles {

constexpr int WARPS = 16;
constexpr int THREADS = WARPS * WARP;
constexpr int BINS = 8192; // a few samples each, where a tile fits shared memory

// How many of N - 1 rising values are at most `value`. Counting bytes saves an instruction a step.
template <int N, class T>
__device__ int count_at_most(const T *values, T value) {
  unsigned bytes = 0;
#pragma unroll
  for (int step = N / 2; step > 0; step /= 2)
    if (reinterpret_cast<const T *>(reinterpret_cast<const char *>(values) + bytes)[step - 1] <=
        value)
      bytes += step * sizeof(T);
  return int(bytes / sizeof(T));
}

// Each value of the high byte has bins in proportion to its draws, up to one for each code.
struct CodeBins {
  static constexpr int DRAWN = THREADS;
  static constexpr int CODES = 256, LEAST = BINS / CODES / 4;
  static constexpr int COUNT_BITS = 9;

  // A code's bin is a line in it: its count of bins, under the bin that code 0 would have.
  int lines[CODES];

  __device__ void fit(uint32_t drawn) {
    if (threadIdx.x < CODES)
      lines[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&lines[drawn / CODES], 1);
    __syncthreads();
    if (threadIdx.x >= WARP)
      return;
    constexpr int EACH = CODES / WARP;
    int counts[EACH], total = 0;
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      const int draws = lines[lane_index() * EACH + i];
      total += counts[i] = min(LEAST + draws * (BINS - 1 - CODES * LEAST) / DRAWN, CODES);
    }
    int first = warp_prefix_sum(total) - total;
#pragma unroll
    for (int i = 0, high = lane_index() * EACH; i < EACH; first += counts[i++], high++)
      lines[high] = (first - high * counts[i]) * (1 << COUNT_BITS) + counts[i];
  }

  __device__ int of(uint32_t code) const {
    const int line = lines[code / CODES];
    return (line >> COUNT_BITS) + int(code * (line & ((1 << COUNT_BITS) - 1)) / CODES);
  }

  __device__ bool is_alone(uint32_t code) const {
    return lines[code / CODES] & CODES;
  }
};

// Floats may crowd anywhere. So splitters cut the draws into even intervals, as in a sample sort,
// and each interval has bins of equal width.
struct FloatBins {
  static constexpr int INTERVALS = WARP; // so that each splitter has a bank of its own
  static constexpr int DRAWN = 4 * INTERVALS;
  static constexpr int EACH = BINS / INTERVALS;

  uint32_t splitters[INTERVALS], scales[INTERVALS];
  uint32_t unsorted[DRAWN], sorted[DRAWN];

  __device__ void fit(uint32_t drawn) {
    const int thread = int(threadIdx.x);
    if (thread < DRAWN)
      unsorted[thread] = drawn;
    __syncthreads();
    if (thread < DRAWN) {
      int rank = 0;
#pragma unroll 16
      for (int i = 0; i < DRAWN; i++)
        rank += i < thread ? unsorted[i] <= drawn : unsorted[i] < drawn;
      sorted[rank] = drawn;
    }
    __syncthreads();
    const auto splitter = [&](int i) { // The outer intervals hold what is beyond all the draws.
      return i == 0          ? 0
             : i < INTERVALS ? sorted[(i - 1) * (DRAWN - 1) / (INTERVALS - 2)]
                             : UINT32_MAX;
    };
    if (thread < INTERVALS) {
      splitters[thread] = splitter(thread);
      scales[thread] = UINT32_MAX / ((splitter(thread + 1) - splitter(thread)) / (EACH - 2) + 1);
    }
  }

  // Rounding up gives each splitter a bin to itself, and so any key that is very common.
  __device__ int of(uint32_t key) const {
    const int interval = count_at_most<INTERVALS>(splitters + 1, key);
    const uint64_t within = uint64_t(key - splitters[interval]) * scales[interval];
    return interval * EACH + int((within + UINT32_MAX) >> 32);
  }

  __device__ bool is_alone(uint32_t key) const {
    return of(key) % EACH == 0;
  }
};

} // namespace cf::tiles
