// See filters/blur/operations.h.
#pragma once

#include "cuda/launch.cuh"
#include "filters/blur/operations.h"

namespace cf {

void box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius);
void convolve(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps);
void halve(CfDevice *device, const CfPlane *src, const CfPlane *coarse);
void enlarge(CfDevice *device, const CfPlane *coarse, const CfPlane *original, const CfPlane *dst);

// The special cases of box() and convolve().
void float_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius);
void convolve_bytes(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps);

} // namespace cf
