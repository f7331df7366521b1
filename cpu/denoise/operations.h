/* See filters/denoise/operations.h. */
#pragma once

#include "cpu/cpu.h"
#include "filters/denoise/operations.h"

void cf_cpu_measure_patches(CfDevice *device, const CfPatchMeasurement *jobs, int count);
void cf_cpu_model_noise(CfDevice *device, const CfNoiseProbe *probe);
void cf_cpu_map_noise(CfDevice *device, const CfNoiseMapping *jobs, int count);
void cf_cpu_nlm(CfDevice *device, const CfChannels *channels, const CfNlmJob *job);
void cf_cpu_merge(CfDevice *device, const CfMerge *jobs, int count);
void cf_cpu_reduce(CfDevice *device, const CfReduction *jobs, int count);
void cf_cpu_find_groups(CfDevice *device, const CfMatching *jobs, int count);
void cf_cpu_filter_groups(CfDevice *device, const CfGroupFilter *jobs, int count);
void cf_cpu_add_coarse_change(CfDevice *device, const CfCoarseChange *jobs, int count);
void cf_cpu_write_channels(CfDevice *device, const CfChannelOutput *jobs, int count);
void cf_cpu_recolour(CfDevice *device, const CfRecolouring *job);
