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
#define CF_LAST_THREAD() if (threadIdx.x == blockDim.x - 1)
#define cf_sync_threads __syncthreads
#define cf_atomic_add atomicAdd
#define cf_atomic_max atomicMax
#else
#define CF_COOPERATIVE static inline
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` names a variable. */
#define CF_BLOCK_STRIDE_FOR(i, count) for (int i = 0; i < (count); i++)
#define CF_LAST_THREAD() CF_BLOCK_STRIDE_FOR (last_thread, 1)
static inline void cf_sync_threads(void) {}
static inline int cf_atomic_add(int *sum, int value) {
  *sum += value;
  return *sum - value;
}
static inline void cf_atomic_max(int *most, int value) {
  *most = cf_max(*most, value);
}
#endif

#define CF_FIRST_THREAD() CF_BLOCK_STRIDE_FOR (first_thread, 1)
