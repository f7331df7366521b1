// Samples down a column of a picture that continues with its mirror image.
#pragma once

#include "cuda/launch.cuh"

namespace cf {

// One instruction, where the compiler would chain two additions from row to row.
__device__ inline uint8_t *row_from(const uint8_t *top, int row, int stride) {
  uint8_t *result = nullptr;
  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(result) : "r"(row), "r"(stride), "l"(top));
  return result;
}

// Element x of a row, in units of T.
template <class T>
__device__ T &at(const CfPlane &plane, int x, int y) {
  return reinterpret_cast<T *>(plane.data + int64_t(y) * int(plane.stride))[x];
}

template <int N>
struct MirroredRows {
  int rows[N];

  __device__ MirroredRows(int top, int height) {
#pragma unroll
    for (int i = 0; i < N; i++)
      rows[i] = top + i;
    if (top >= 0 && top + N <= height)
      return;
#pragma unroll
    for (int i = 0; i < N; i++)
      rows[i] = cf_mirror(rows[i], height);
  }

  // Calls `visit(i, sample)` for column x of a plane whose data points at its channel.
  template <class T, class Visit>
  __device__ void load(const CfPlane &plane, int x, Visit visit) const {
    const uint8_t *top = plane.data + x * plane.channels * int(sizeof(T));
#pragma unroll
    for (int i = 0; i < N; i++)
      visit(i, __ldg(reinterpret_cast<const T *>(row_from(top, rows[i], int(plane.stride)))));
  }
};

} // namespace cf
