// See filters/blur/operations.h.
#pragma once

#include "cuda/launch.cuh"
#include "filters/blur/operations.h"

namespace cf {

void box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius, CfOrder order);
void convolve(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps,
              CfBatch batch, CfOrder order);
void halve(CfDevice *device, const CfPlane *src, const CfPlane *coarse, int steps);
void enlarge(CfDevice *device, const CfPlane *coarse, const CfPlane *original, const CfPlane *dst,
             int steps);
void join_alpha(CfDevice *device, const CfAlphaJob *job);
void part_alpha(CfDevice *device, const CfPlane *joined, const CfPlane *color);
void packed_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfPackedTaps *taps,
                CfOrder order);

// The special cases of box() and convolve().
void float_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius);
void convolve_bytes(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps,
                    CfBatch batch, CfOrder order);
void convolve_bytes_without_tensor_cores(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                                         const CfTaps *taps, CfBatch batch, CfOrder order);

} // namespace cf
