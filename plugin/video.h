/* GStreamer's caps and buffers, as the filters see them. */
#pragma once

#include "core/device.h"
#include "plugin/gpu.h"

#include <gst/video/video.h>

#define CF_CUDA_FEATURE "memory:CUDAMemory"

/* The frames on one side of an element. */
typedef struct {
  GstVideoInfo info;
  CfVideo video;
  bool is_cuda;
} CfPort;

bool cf_port_from_caps(CfPort *port, const GstCaps *caps, GError **error);
bool cf_caps_are_cuda(const GstCaps *caps);

/* All of a video but its format and colorimetry. What is not fixed yet is 0. */
CfVideo cf_shape_from_structure(const GstStructure *structure);
void cf_structure_set_camera(GstStructure *structure, const CfCamera *camera);

typedef struct {
  GstVideoFrame mapping;
  CfFrame frame;
} CfMappedFrame;

/* Maps on the device what lives in `gpu`, and anything else on the host. Fails `device` if the
 * buffer does not hold the frame. */
bool cf_frame_map(CfMappedFrame *mapped, GstBuffer *buffer, GstMapFlags access, const CfPort *port,
                  CfGpu *gpu, CfDevice *device);

/* Does nothing to one that is zeroed or failed to map. */
void cf_frame_unmap(CfMappedFrame *mapped);

/* Whether a reader needs the buffer's GstVideoMeta to find its pixels. */
bool cf_buffer_needs_video_meta(GstBuffer *buffer, const GstVideoInfo *info);
