/* Between a caller's frames and those that the kernels can work on. A frame that they can use where
 * it lies is never copied. */
#pragma once

#include "core/device.h"

CF_BEGIN_DECLS

/* One for each direction. What it returns is valid until its next frame. */
typedef struct {
  CfBuffer copy, planar;
} CfStaging;

/* Lays a described frame out in the device's own memory. */
void cf_frame_place(CfFrame *frame, const CfDevice *device, uint8_t *data);

/* Whether the kernels can use it where it lies. */
bool cf_frame_is_in_reach(const CfDevice *device, const CfFrame *frame);

/* The frame, or a copy that the kernels can read. */
CfFrame cf_staging_input(CfStaging *staging, CfDevice *device, const CfFrame *in);

/* What cf_staging_input() gave, unpacked into its planar format if it is packed. */
CfFrame cf_staging_unpack(CfStaging *staging, CfDevice *device, const CfFrame *staged);

/* Copies the frame into an unpacked one that the kernels can read. */
void cf_staging_store(CfStaging *staging, CfDevice *device, const CfFrame *in, const CfFrame *dst);

/* The frame, or a stand-in that the kernels can write, which is unpacked unless `as_packed`.
 * cf_staging_write_back() then fills the frame. */
CfFrame cf_staging_output(CfStaging *staging, CfDevice *device, const CfFrame *out, bool as_packed);
void cf_staging_write_back(CfStaging *staging, CfDevice *device, const CfFrame *written,
                           const CfFrame *out);

void cf_staging_release(CfStaging *staging, CfDevice *device);

CF_END_DECLS
