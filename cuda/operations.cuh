// The operations that belong to no filter. See core/backend.h.
#pragma once

#include "cuda/launch.cuh"

namespace cf {

void copy(CfDevice *device, const CfPlane *src, const CfPlane *dst);
void send_table(CfDevice *device, void *to, const void *from, int size);
void copy_aligned(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfOrder order);
void upload(CfDevice *device, const CfFrame *src, const CfFrame *dst);
void download(CfDevice *device, const CfFrame *src, const CfFrame *dst);
void await_download(CfDevice *device);

void rearrange(CfDevice *device, const CfRearrangement *job);
void unpack(CfDevice *device, const CfFrame *packed, const CfFrame *planar);
void pack(CfDevice *device, const CfFrame *planar, const CfFrame *packed);
void paint_border(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                  const CfBorderPaint *paint);

} // namespace cf
