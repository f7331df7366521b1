/* See filters/flare/operations.h. */
#pragma once

#include "cpu/cpu.h"
#include "filters/flare/operations.h"

void cf_cpu_adapt(CfDevice *device, const CfAdaptation *job);
void cf_cpu_extract_light(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                          const CfLight *bright);
void cf_cpu_add_light(CfDevice *device, const CfLightCodec *codec, const CfFlareMix *mix,
                      const CfFrame *src, const CfFrame *dst);
void cf_cpu_add_ghosts(CfDevice *device, const CfGhosts *ghosts, const CfLight *flare);
void cf_cpu_tent(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                 const CfLight *light);
void cf_cpu_draw_kernel(CfDevice *device, const CfKernelShape *shape, const CfLight *canvas);
size_t cf_cpu_fft_state_bytes(const CfSpectrum *kernel);
void cf_cpu_fft_kernel(CfDevice *device, const CfLight *canvas, const CfSpectrum *kernel,
                       bool normalise);
void cf_cpu_fft_convolve(CfDevice *device, const CfLight *picture, const CfSpectrum *kernel,
                         float *peak);
