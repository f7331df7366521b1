// See filters/denoise/operations.h.
#pragma once

#include "cuda/launch.cuh"
#include "filters/denoise/operations.h"

namespace cf {

void estimate_noise(CfDevice *device, const CfNoiseProbe *probe, CfNoiseState *state);
void find_cuts(CfDevice *device, const CfStack *src, CfNoiseLevel noise, bool *other_scene);
void nlm(CfDevice *device, const CfChannels *channels, const CfNlmJob *job);

} // namespace cf
