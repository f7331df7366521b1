// See filters/stereo/operations.h.
#pragma once

#include "cuda/launch.cuh"
#include "filters/stereo/operations.h"

namespace cf {

void cost_volume(CfDevice *device, const CfStereoPair *pair, CfCost cost, const CfPlane *dst);
void remap(CfDevice *device, const CfRemap *job);
void smooth_views(CfDevice *device, const CfSgmViews *views);
void measure_rows(CfDevice *device, const CfSgmViews *views);
void copy_views(CfDevice *device, const CfSgmViews *views);
void match(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm, const CfPlane *disparity,
           const CfPlane *margins);
void remove_speckles(CfDevice *device, const CfPlane *disparity, int largest);
void find_horizon(CfDevice *device, const CfMatches *matches);
void fill_holes(CfDevice *device, const CfMatches *matches, const CfPlane *filled);
void render(CfDevice *device, const CfRendering *rendering);

} // namespace cf
