// See filters/denoise/operations.h.
#pragma once

#include "cuda/batch.cuh"
#include "filters/denoise/operations.h"

namespace cf {

template <class Job>
using Channels = Batch<Job, CF_NOISE_CHANNELS>;

void measure_patches(CfDevice *device, const CfPatchMeasurement *jobs, int count);
void model_noise(CfDevice *device, const CfNoiseProbe *probe);
void map_noise(CfDevice *device, const CfNoiseMapping *jobs, int count);
void nlm(CfDevice *device, const CfChannels *channels, const CfNlmJob *job);
void merge(CfDevice *device, const CfMerge *jobs, int count);
void reduce(CfDevice *device, const CfReduction *jobs, int count);
void find_groups(CfDevice *device, const CfMatching *jobs, int count);
void filter_groups(CfDevice *device, const CfGroupFilter *jobs, int count);
void add_coarse_change(CfDevice *device, const CfCoarseChange *jobs, int count);
void write_channels(CfDevice *device, const CfChannelOutput *jobs, int count);
void recolour(CfDevice *device, const CfRecolouring *job);

// The first and the last step of filter_groups().
void clear_sums(CfDevice *device, const CfGroupFilter *jobs, int count);
void resolve_sums(CfDevice *device, const CfGroupFilter *jobs, int count);

} // namespace cf
