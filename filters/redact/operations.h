/* What the redact family asks of a back end. See filters/redact/cover.h. */
#pragma once

#include "core/filter.h"
#include "filters/redact/cover.h"

CF_BEGIN_DECLS

typedef struct {
  void (*average_cells)(CfDevice *device, const CfRedaction *job);
  void (*smooth_cells)(CfDevice *device, const CfRedaction *job);
  /* Up to CF_FEW_REGIONS of a solid cover may come from the host instead, as `few`. */
  void (*cover)(CfDevice *device, const CfRedaction *job, const CfRegion *few);
  /* Adds the pixels that are wholly hidden to a count on the device. */
  void (*count_covered)(CfDevice *device, const CfRedaction *job, int *count);
  const struct CfMotionOperations *motion;
} CfRedactOperations;

extern const CfFilterClass cf_redact;

static inline const CfRedactOperations *cf_redact_operations(const CfDevice *device) {
  return (const CfRedactOperations *)device->operations_of(&cf_redact);
}

CF_END_DECLS
