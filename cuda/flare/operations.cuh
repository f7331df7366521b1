// See filters/flare/operations.h.
#pragma once

#include "cuda/launch.cuh"
#include "filters/flare/operations.h"

namespace cf {

void adapt(CfDevice *device, const CfAdaptation *job);
void extract_light(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                   const CfLight *bright);
void add_light(CfDevice *device, const CfLightCodec *codec, const CfFlareMix *mix,
               const CfFrame *src, const CfFrame *dst);
void add_ghosts(CfDevice *device, const CfGhosts *ghosts, const CfLight *flare);
void tent(CfDevice *device, const CfLightCodec *codec, const CfFrame *src, const CfLight *light);
void draw_kernel(CfDevice *device, const CfKernelShape *shape, const CfLight *canvas);
size_t fft_state_bytes(const CfSpectrum *kernel);
void fft_kernel(CfDevice *device, const CfLight *canvas, const CfSpectrum *kernel, bool normalise);
void fft_convolve(CfDevice *device, const CfLight *picture, const CfSpectrum *kernel, float *peak);

} // namespace cf
