/* See filters/blur/operations.h. */
#pragma once

#include "cpu/cpu.h"
#include "filters/blur/operations.h"

void cf_cpu_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius,
                CfOrder order);
void cf_cpu_box_bytes(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius);
void cf_cpu_convolve(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps,
                     CfBatch batch, CfOrder order);
void cf_cpu_convolve_bytes(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                           const CfTaps *taps);
void cf_cpu_halve(CfDevice *device, const CfPlane *src, const CfPlane *coarse, int steps);
void cf_cpu_enlarge(CfDevice *device, const CfPlane *coarse, const CfPlane *original,
                    const CfPlane *dst, int steps);
void cf_cpu_join_alpha(CfDevice *device, const CfAlphaJob *job);
void cf_cpu_part_alpha(CfDevice *device, const CfPlane *joined, const CfPlane *color);
