/* See filters/stereo/operations.h. */
#pragma once

#include "cpu/cpu.h"
#include "filters/stereo/operations.h"

void cf_cpu_cost_volume(CfDevice *device, const CfStereoPair *pair, CfCost cost,
                        const CfPlane *dst);
void cf_cpu_prepare_views(CfDevice *device, const CfSgmViews *views);
void cf_cpu_match(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm,
                  const CfPlane *disparity);
void cf_cpu_remove_speckles(CfDevice *device, const CfPlane *disparity, int largest);
void cf_cpu_fill_holes(CfDevice *device, const CfSgmViews *views, const CfPlane *disparity,
                       const CfPlane *filled);
void cf_cpu_render_disparity(CfDevice *device, const CfPlane *disparity,
                             const CfRendering *rendering, const CfPlane *dst);
