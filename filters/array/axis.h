/* A window along one axis of an array, and what lies beyond that axis's ends. */
#pragma once

#include "core/plane.h"

/* In the order of CudaFiltersMode. */
typedef enum { CF_REFLECT, CF_CONSTANT, CF_NEAREST, CF_MIRROR, CF_WRAP } CfMode;

#define CF_BEYOND INT64_C(-1)

typedef struct {
  int64_t length, stride; /* in samples */
  int size, before;       /* of the window, and of its part before the sample that it is for */
  CfMode mode;
} CfAxis;

/* For a position outside the axis, however far: the one that it repeats, or CF_BEYOND. */
#ifdef __CUDACC__
static __host__ __device__ __noinline__
#else
static __attribute__((noinline))
#endif
    __attribute__((unused)) int64_t
    cf_continued(int64_t position, int64_t length, CfMode mode) {
  if (mode == CF_CONSTANT)
    return CF_BEYOND;
  if (mode == CF_NEAREST || length == 1)
    return position < 0 ? 0 : length - 1;
  const int64_t period = mode == CF_WRAP      ? length
                         : mode == CF_REFLECT ? 2 * length
                                              : 2 * length - 2;
  int64_t phase = position + (position < 0 ? period : position >= period ? -period : 0);
  if (phase < 0 || phase >= period) /* seldom, and a GPU takes long to divide */
    phase = (position % period + period) % period;
  return phase < length ? phase : period - phase - (mode == CF_REFLECT);
}

CF_FORMULA int64_t cf_along(const CfAxis *axis, int64_t position) {
  return (uint64_t)position < (uint64_t)axis->length
             ? position
             : cf_continued(position, axis->length, axis->mode);
}
