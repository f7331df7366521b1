/* System memory that the GPU reads and writes by DMA.
 *
 * An element pushes such a buffer while its download is still running, and whoever maps it waits
 * for the rest. That overlaps one frame's download with the next one's upload, and delays neither.
 */
#pragma once

#include <gst/cuda/gstcudacontext.h>

GstBufferPool *cf_pinned_pool_new(GstCudaContext *context);

/* The fence that the next map will wait for, or NULL unless this is pinned memory of `context`. */
struct CfFence *cf_pinned_memory_arm(GstMemory *memory, GstCudaContext *context);
