/* See filters/denoise/operations.h. */
#pragma once

#include "cpu/cpu.h"
#include "filters/denoise/operations.h"

void cf_cpu_estimate_noise(CfDevice *device, const CfNoiseProbe *probe, CfNoiseState *state);
void cf_cpu_find_cuts(CfDevice *device, const CfStack *src, CfNoiseLevel noise, bool *other_scene);
void cf_cpu_nlm(CfDevice *device, const CfChannels *channels, const CfNlmJob *job);
