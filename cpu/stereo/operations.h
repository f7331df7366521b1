/* See filters/stereo/operations.h. */
#pragma once

#include "cpu/cpu.h"
#include "filters/stereo/operations.h"

void cf_cpu_cost_volume(CfDevice *device, const CfStereoPair *pair, CfCost cost,
                        const CfPlane *dst);
void cf_cpu_remap(CfDevice *device, const CfRemap *job);
void cf_cpu_count_spare_bits(CfDevice *device, const CfSgmViews *views);
void cf_cpu_narrow_views(CfDevice *device, const CfSteadying *job);
void cf_cpu_steady_views(CfDevice *device, const CfSteadying *job);
void cf_cpu_smooth_views(CfDevice *device, const CfSgmViews *views);
void cf_cpu_measure_mismatches(CfDevice *device, const CfSgmViews *views);
void cf_cpu_correct_views(CfDevice *device, const CfSgmViews *views);
void cf_cpu_match(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm,
                  const CfPlane *disparity, const CfPlane *margins);
void cf_cpu_remove_speckles(CfDevice *device, const CfPlane *disparity, int largest, CfOrder order);
void cf_cpu_find_horizon(CfDevice *device, const CfMatches *matches);
void cf_cpu_remove_too_far(CfDevice *device, const CfMatches *matches);
void cf_cpu_fill_holes(CfDevice *device, const CfMatches *matches, const CfPlane *filled);
void cf_cpu_render(CfDevice *device, const CfRendering *rendering);
