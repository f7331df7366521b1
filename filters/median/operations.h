/* What the median family asks of a back end. */
#pragma once

#include "core/filter.h"

G_BEGIN_DECLS

typedef struct {
  /* Of each window's samples in rising order, the one at index `rank`. */
  void (*select_rank)(CfDevice *device, const CfStack *src, const CfPlane *dst, CfRadius radius,
                      int rank);
} CfMedianOperations;

extern const CfFilterClass cf_median;

static inline const CfMedianOperations *cf_median_operations(const CfDevice *device) {
  return (const CfMedianOperations *)device->operations_of(&cf_median);
}

G_END_DECLS
