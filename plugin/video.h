/* GStreamer's caps and buffers, as the filters see them. */
#pragma once

#include "core/device.h"
#include "plugin/gpu.h"

#include <gst/video/video.h>

bool cf_video_from_caps(const GstCaps *caps, GstVideoInfo *info, CfVideo *video, GError **error);

CfPacking cf_packing_from_structure(const GstStructure *structure);

typedef struct {
  GstVideoFrame mapping;
  CfFrame frame;
} CfMappedFrame;

/* Maps on the device what lives in `gpu`, and anything else on the host. Fails `device` if the
 * buffer does not hold the frame. */
bool cf_frame_map(CfMappedFrame *mapped, GstBuffer *buffer, GstMapFlags access,
                  const GstVideoInfo *info, const CfVideo *video, CfGpu *gpu, CfDevice *device);

/* Does nothing to one that is zeroed or failed to map. */
void cf_frame_unmap(CfMappedFrame *mapped);

/* Whether a reader needs the buffer's GstVideoMeta to find its pixels. */
bool cf_buffer_needs_video_meta(GstBuffer *buffer, const GstVideoInfo *info);
