/* Small steps that need all of their data in one place, written once for both back ends. One block
 * of threads runs them on the GPU, and a single thread on the CPU. Their atomic sums are of
 * integers, so the order of the threads never shows. */
#pragma once

#include "core/plane.h"

#ifdef __CUDACC__
#define CF_COOPERATIVE static __device__ __forceinline__
/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument names a variable. */
#define CF_BLOCK_STRIDE_FOR(i, count)                                                              \
  for (int i = int(threadIdx.x); i < (count); i += int(blockDim.x))
/* NOLINTEND(bugprone-macro-parentheses) */
#define cf_sync_threads __syncthreads
#define cf_atomic_add atomicAdd
#define cf_atomic_max atomicMax
#else
#define CF_COOPERATIVE static inline
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` names a variable. */
#define CF_BLOCK_STRIDE_FOR(i, count) for (int i = 0; i < (count); i++)
static inline void cf_sync_threads(void) {}
static inline void cf_atomic_add(int *sum, int value) {
  *sum += value;
}
static inline void cf_atomic_max(int *most, int value) {
  *most = cf_max(*most, value);
}
#endif

#define CF_FIRST_THREAD() CF_BLOCK_STRIDE_FOR (first_thread, 1)

/* Where values[i] would come after a stable sort. */
CF_COOPERATIVE int cf_rank_of(const float *values, int count, int i) {
  const int32_t own = cf_float_order(values[i]);
  int rank = 0;
  for (int other = 0; other < count; other++)
    rank += cf_float_order(values[other]) - (int64_t)(other < i) < own;
  return rank;
}

/* The result is there after the next cf_sync_threads(). */
CF_COOPERATIVE void cf_cooperative_median(const float *values, int count, float *median) {
  CF_BLOCK_STRIDE_FOR (i, count)
    if (cf_rank_of(values, count, i) == count / 2)
      *median = values[i];
}
