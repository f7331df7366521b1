/* What the stereo family asks of a back end. */
#pragma once

#include "core/filter.h"
#include "filters/stereo/output.h"

G_BEGIN_DECLS

typedef struct {
  void (*cost_volume)(CfDevice *device, const CfStereoPair *pair, CfCost cost, const CfPlane *dst);
  void (*prepare_views)(CfDevice *device, const CfSgmViews *views);
  void (*match)(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm,
                const CfPlane *disparity);
  void (*remove_speckles)(CfDevice *device, const CfPlane *disparity, int largest);
  void (*fill_holes)(CfDevice *device, const CfSgmViews *views, const CfPlane *disparity,
                     const CfPlane *filled);
  void (*render_disparity)(CfDevice *device, const CfPlane *disparity, const CfRendering *rendering,
                           const CfPlane *dst);
} CfStereoOperations;

extern const CfFilterClass cf_stereo, cf_stereo_cost;

static inline const CfStereoOperations *cf_stereo_operations(const CfDevice *device) {
  return (const CfStereoOperations *)device->operations_of(&cf_stereo);
}

G_END_DECLS
