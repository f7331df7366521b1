/* What the stereo family asks of a back end. */
#pragma once

#include "core/filter.h"
#include "filters/stereo/output.h"
#include "filters/stereo/remap.h"
#include "filters/stereo/sgm.h"

CF_BEGIN_DECLS

typedef struct {
  void (*cost_volume)(CfDevice *device, const CfStereoPair *pair, CfCost cost, const CfPlane *dst);
  void (*remap)(CfDevice *device, const CfRemap *job);

  void (*smooth_views)(CfDevice *device, const CfSgmViews *views);
  void (*measure_rows)(CfDevice *device, const CfSgmViews *views);
  void (*copy_views)(CfDevice *device, const CfSgmViews *views);
  void (*match)(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm,
                const CfPlane *disparity, const CfPlane *margins);
  void (*remove_speckles)(CfDevice *device, const CfPlane *disparity, int largest, CfOrder order);
  /* Also counts the pixels below it that are matched. */
  void (*find_horizon)(CfDevice *device, const CfMatches *matches);
  void (*fill_holes)(CfDevice *device, const CfMatches *matches, const CfPlane *filled,
                     CfOrder order);
  void (*render)(CfDevice *device, const CfRendering *rendering);
} CfStereoOperations;

extern const CfFilterClass cf_stereo, cf_stereo_cost, cf_stereo_pack, cf_rectify;

static inline const CfStereoOperations *cf_stereo_operations(const CfDevice *device) {
  return (const CfStereoOperations *)device->operations_of(&cf_stereo);
}

CF_END_DECLS
