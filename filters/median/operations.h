/* What the median family asks of a back end. */
#pragma once

#include "core/filter.h"
#include "filters/median/keys.h"
#include "filters/median/specks.h"

CF_BEGIN_DECLS

struct CfDust;

typedef struct {
  void (*select_rank)(CfDevice *device, const CfSelection *job, CfOrder order);
  void (*replace_specks)(CfDevice *device, const CfSpecks *job, CfOrder order);
  void (*remove_dust)(CfDevice *device, const struct CfDust *job);
  const struct CfMotionOperations *motion;
  const struct CfArrayOperations *array;
} CfMedianOperations;

extern const CfFilterClass cf_median;

static inline const CfMedianOperations *cf_median_operations(const CfDevice *device) {
  return (const CfMedianOperations *)device->operations_of(&cf_median);
}

CF_END_DECLS
