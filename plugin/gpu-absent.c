/* In a build without CUDA no GPU is ever found, so nothing that takes one is reached. */
#include "plugin/gpu.h"

#define UNUSED G_GNUC_UNUSED

const bool cf_gpu_is_built_in = false;

CfGpu *cf_gpu_find(GstElement *element UNUSED, int device_id UNUSED, GError **error) {
  g_set_error(error, CF_ERROR, CF_ERROR_DEVICE,
              "This build has no CUDA back end. Rebuild with the CUDA toolkit installed, or set "
              "backend=cpu.");
  return NULL;
}

void cf_gpu_enter(CfGpu *gpu UNUSED, void *element UNUSED) {}
void cf_gpu_leave(CfGpu *gpu UNUSED) {}

/* clang-format off */
bool cf_gpu_answer_query(CfGpu *gpu UNUSED, GstElement *element UNUSED, GstQuery *query UNUSED) { return false; }
int cf_gpu_device_id(CfGpu *gpu UNUSED) { return -1; }
char *cf_gpu_describe(CfGpu *gpu UNUSED) { return NULL; }
CfDevice *cf_gpu_device_new(CfGpu *gpu UNUSED, GError **error UNUSED) { return NULL; }
GstBufferPool *cf_gpu_pool_new(CfGpu *gpu UNUSED, bool on_device UNUSED) { return NULL; }
bool cf_gpu_owns_pool(CfGpu *gpu UNUSED, GstBufferPool *pool UNUSED) { return false; }
CfGpu *cf_gpu_of_buffer(GstBuffer *buffer UNUSED) { return NULL; }
GstMapFlags cf_gpu_map_flags(CfGpu *gpu UNUSED, GstBuffer *buffer UNUSED) { return 0; }
void cf_gpu_share_stream(CfGpu *gpu UNUSED, GstStructure *config UNUSED, CfStream **shared UNUSED) {}
CfStream *cf_gpu_stream_of(CfGpu *gpu UNUSED, GstBuffer *buffer UNUSED) { return NULL; }
void cf_gpu_use_stream(CfDevice *device UNUSED, CfStream *stream UNUSED) {}
void cf_gpu_follow_buffer(CfDevice *device UNUSED, GstBuffer *buffer UNUSED) {}
struct CfFence *cf_gpu_arm_fence(CfGpu *gpu UNUSED, GstBuffer *buffer UNUSED) { return NULL; }
bool cf_gpu_sleep_on(CfStream *stream UNUSED, void **mark UNUSED, GError **error UNUSED) { return true; }
void cf_gpu_mark_free(void *mark UNUSED) {}
/* clang-format on */
