/* Between a caller's frames and those that the kernels can work on. A frame that they can use where
 * it lies is never copied. */
#pragma once

#include "core/device.h"

CF_BEGIN_DECLS

/* One for each direction. What it returns is valid until its next frame. */
typedef struct {
  CfBuffer moved, planar;
} CfDoor;

/* Lays a described frame out in the device's own memory. */
void cf_frame_place(CfFrame *frame, const CfDevice *device, uint8_t *data);

/* The frame, or a copy that the kernels can read. */
CfFrame cf_door_admit(CfDoor *door, CfDevice *device, const CfFrame *in);

/* An admitted frame, or if that is packed, its planar twin. */
CfFrame cf_door_unpack(CfDoor *door, CfDevice *device, const CfFrame *admitted);

/* Copies the frame into an unpacked one that the kernels can read. */
void cf_door_store(CfDoor *door, CfDevice *device, const CfFrame *in, const CfFrame *dst);

/* The frame, or a stand-in that the kernels can write, which is unpacked unless `as_packed`.
 * cf_door_deliver() then fills the frame. */
CfFrame cf_door_prepare(CfDoor *door, CfDevice *device, const CfFrame *out, bool as_packed);
void cf_door_deliver(CfDoor *door, CfDevice *device, const CfFrame *written, const CfFrame *out);

void cf_door_release(CfDoor *door, CfDevice *device);

CF_END_DECLS
