/* See filters/denoise/operations.h. */
#pragma once

#include "cpu/cpu.h"
#include "filters/denoise/operations.h"

void cf_cpu_reduce(CfDevice *device, const CfReduction *job);
void cf_cpu_search_motion(CfDevice *device, const CfMotionSearch *job);
void cf_cpu_compare_scenes(CfDevice *device, const CfSceneProbe *probe, CfScene *scenes);
void cf_cpu_measure_patches(CfDevice *device, const CfPatchMeasurement *job);
void cf_cpu_model_noise(CfDevice *device, const CfNoiseProbe *probe);
void cf_cpu_map_noise(CfDevice *device, const CfNoiseMapping *job);
void cf_cpu_nlm(CfDevice *device, const CfChannels *channels, const CfNlmJob *job);
void cf_cpu_merge(CfDevice *device, const CfMerge *job);
void cf_cpu_find_groups(CfDevice *device, const CfMatching *job);
void cf_cpu_filter_groups(CfDevice *device, const CfGroupFilter *job);
void cf_cpu_resolve(CfDevice *device, const CfResolution *job);
void cf_cpu_add_coarse_change(CfDevice *device, const CfCoarseChange *job);
void cf_cpu_write_channel(CfDevice *device, const CfChannelOutput *job);
void cf_cpu_recolour(CfDevice *device, const CfRecolouring *job);
