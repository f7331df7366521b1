/* The CUDA back end, as C sees it.
 *
 * Everything here works in the CUDA context that is current on the calling thread, and every later
 * use of what it returns needs that same context current. */
#pragma once

#include "core/device.h"

CF_BEGIN_DECLS

/* A stream of its own on the current device, or NULL if the kernels cannot run there. */
CfDevice *cf_cuda_device_new(GError **error);

/* No attribute tells. GTX 16xx, MX and Quadro T cards run the instructions, but slowly. */
bool cf_cuda_turing_has_tensor_cores(const char *name);

/* Its own cudaStream_t. */
void *cf_cuda_device_stream(CfDevice *device);

/* Queues later work on this cudaStream_t, behind all that the device has queued so far. The stream
 * must live until the next such call, or the device's end. */
void cf_cuda_device_use_stream(CfDevice *device, void *stream);

/* The same for a stream that may be gone once the device has returned it. */
void cf_cuda_device_borrow_stream(CfDevice *device, void *stream);
void cf_cuda_device_return_stream(CfDevice *device);

bool cf_cuda_stream_is_captured(void *stream);

/* Whether a CUDA graph that was captured from a borrowed stream is still alive, and uses the
 * device's memory. Until it is gone, the device must neither be freed nor do work outside a
 * capture. */
bool cf_cuda_device_is_in_graph(CfDevice *device);

/* Makes a card current on this thread. Returns the one that was, or -1. */
int cf_cuda_switch_card(int card, GError **error);

/* Holds the device's later work back until what is queued on another cudaStream_t is done. */
void cf_cuda_device_follow(CfDevice *device, void *stream);

/* Pinned host memory, with a fence that tells when a download into it is complete. */
typedef struct CfFence CfFence;
void *cf_cuda_pinned_new(size_t size, CfFence **fence);
void cf_cuda_pinned_free(void *data, CfFence *fence);
bool cf_cuda_fence_wait(CfFence *fence);

/* Waits for what is queued on a cudaStream_t so far, without spinning. The mark starts as NULL, and
 * is kept for the next time. */
bool cf_cuda_stream_sleep(void *stream, void **mark, GError **error);
void cf_cuda_mark_free(void *mark);

CF_END_DECLS
