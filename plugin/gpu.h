/* All that the elements need of GStreamer's CUDA library. gpu.c has it; in a build without CUDA,
 * gpu-absent.c finds no GPU. */
#pragma once

#include "core/device.h"

#include <gst/gst.h>

GST_DEBUG_CATEGORY_EXTERN(cf_debug);
#undef GST_CAT_DEFAULT
#define GST_CAT_DEFAULT cf_debug

/* A GstCudaContext. */
typedef GstObject CfGpu;

/* A GstCudaStream. Before GStreamer 1.24 there is none. */
typedef GstMiniObject CfStream;

extern const bool cf_gpu_is_built_in;

/* The application's or a neighbour's context, else one that all our elements share. */
CfGpu *cf_gpu_find(GstElement *element, int device_id, GError **error);
bool cf_gpu_answer_query(CfGpu *gpu, GstElement *element, GstQuery *query);
int cf_gpu_device_id(CfGpu *gpu);
char *cf_gpu_describe(CfGpu *gpu);
CfDevice *cf_gpu_device_new(CfGpu *gpu, GError **error);

/* Makes the context current, within an NVTX range named after `element`. NULL does nothing. */
void cf_gpu_enter(CfGpu *gpu, void *element);
void cf_gpu_leave(CfGpu *gpu);

/* A pool of CUDAMemory, or of pinned system memory. */
GstBufferPool *cf_gpu_pool_new(CfGpu *gpu, bool on_device);
bool cf_gpu_owns_pool(CfGpu *gpu, GstBufferPool *pool);

/* The context of a buffer of CUDAMemory, else NULL. */
CfGpu *cf_gpu_of_buffer(GstBuffer *buffer);

/* The flag that maps the buffer on the device if it lives in `gpu`, and otherwise 0. */
GstMapFlags cf_gpu_map_flags(CfGpu *gpu, GstBuffer *buffer);

/* For a pool of CUDAMemory. If its configuration has a stream, that becomes the shared one.
 * Otherwise it gets the shared one, which is made on demand. */
void cf_gpu_share_stream(CfGpu *gpu, GstStructure *config, CfStream **shared);

/* The stream of a buffer that lives in `gpu`, or NULL. */
CfStream *cf_gpu_stream_of(CfGpu *gpu, GstBuffer *buffer);

/* NULL is the device's own. */
void cf_gpu_use_stream(CfDevice *device, CfStream *stream);

/* Waits for what is queued there so far. The mark starts as NULL, and is kept for the next time. */
bool cf_gpu_sleep_on(CfStream *stream, void **mark, GError **error);
void cf_gpu_mark_free(void *mark);

/* Orders the device's work after what is queued for a buffer of CUDAMemory. That must be mapped
 * already, since mapping may itself queue an upload. */
void cf_gpu_follow_buffer(CfDevice *device, GstBuffer *buffer);

/* For a mapped buffer of our pinned memory: its fence, which the next map will wait for. */
struct CfFence *cf_gpu_arm_fence(CfGpu *gpu, GstBuffer *buffer);
