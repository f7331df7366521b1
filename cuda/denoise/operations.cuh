// See filters/denoise/operations.h.
#pragma once

#include "cuda/launch.cuh"
#include "filters/denoise/operations.h"

namespace cf {

void reduce(CfDevice *device, const CfReduction *job);
void search_motion(CfDevice *device, const CfMotionSearch *job);
void compare_scenes(CfDevice *device, const CfSceneProbe *probe, CfScene *scenes);
void measure_patches(CfDevice *device, const CfPatchMeasurement *job);
void model_noise(CfDevice *device, const CfNoiseProbe *probe);
void map_noise(CfDevice *device, const CfNoiseMapping *job);
void nlm(CfDevice *device, const CfChannels *channels, const CfNlmJob *job);
void merge(CfDevice *device, const CfMerge *job);
void find_groups(CfDevice *device, const CfMatching *job);
void filter_groups(CfDevice *device, const CfGroupFilter *job);
void resolve(CfDevice *device, const CfResolution *job);
void add_coarse_change(CfDevice *device, const CfCoarseChange *job);
void write_channel(CfDevice *device, const CfChannelOutput *job);
void recolour(CfDevice *device, const CfRecolouring *job);

} // namespace cf
