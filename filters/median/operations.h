/* What the median family asks of a back end. */
#pragma once

#include "core/filter.h"
#include "filters/median/keys.h"
#include "filters/median/specks.h"

G_BEGIN_DECLS

typedef struct {
  /* Of each window's samples in rising order, the one at index `rank`. */
  void (*select_rank)(CfDevice *device, const CfStack *src, const CfPlane *dst, CfRadius radius,
                      int rank);
  void (*replace_specks)(CfDevice *device, const CfSpecks *job);
} CfMedianOperations;

/* Whether it is the median of 3x3, 5x5 or 3x3x3, for which there are networks. */
static inline bool cf_has_network(int frames, CfRadius radius, int rank) {
  const bool fits = radius.x == 1 ? frames == 1 || frames == 3 : radius.x == 2 && frames == 1;
  return fits && radius.y == radius.x && rank == cf_window_area(radius) * frames / 2;
}

extern const CfFilterClass cf_median;

static inline const CfMedianOperations *cf_median_operations(const CfDevice *device) {
  return (const CfMedianOperations *)device->operations_of(&cf_median);
}

G_END_DECLS
