// See filters/stereo/operations.h.
#pragma once

#include "cuda/launch.cuh"
#include "filters/stereo/operations.h"

namespace cf {

void cost_volume(CfDevice *device, const CfStereoPair *pair, CfCost cost, const CfPlane *dst);
void prepare_views(CfDevice *device, const CfSgmViews *views);
void match(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm, const CfPlane *disparity);
void remove_speckles(CfDevice *device, const CfPlane *disparity, int largest);
void fill_holes(CfDevice *device, const CfSgmViews *views, const CfPlane *disparity,
                const CfPlane *filled);
void render_disparity(CfDevice *device, const CfPlane *disparity, const CfRendering *rendering,
                      const CfPlane *dst);

} // namespace cf
