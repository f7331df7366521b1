/* What the blur family asks of a back end. */
#pragma once

#include "core/filter.h"
#include "filters/blur/alpha.h"
#include "filters/blur/formulas.h"

CF_BEGIN_DECLS

typedef struct {
  /* halve() and enlarge() go down and up the Gaussian's pyramid. */
  void (*box)(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius,
              CfOrder order);
  void (*convolve)(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps,
                   CfBatch batch, CfOrder order);
  void (*halve)(CfDevice *device, const CfPlane *src, const CfPlane *coarse, int steps);
  void (*enlarge)(CfDevice *device, const CfPlane *coarse, const CfPlane *original,
                  const CfPlane *dst, int steps);
  void (*join_alpha)(CfDevice *device, const CfAlphaJob *job);
  void (*part_alpha)(CfDevice *device, const CfPlane *joined, const CfPlane *color);
  /* With tensor cores: a box of taps on 4:2:2 that is packed in bytes. */
  void (*packed_box)(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                     const CfPackedTaps *taps, CfOrder order);
} CfBlurOperations;

extern const CfFilterClass cf_blur;

/* By whichever operation suits the plane. */
void cf_blur_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius,
                 CfOrder order);

static inline const CfBlurOperations *cf_blur_operations(const CfDevice *device) {
  return (const CfBlurOperations *)device->operations_of(&cf_blur);
}

CF_END_DECLS
