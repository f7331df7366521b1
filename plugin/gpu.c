#include "plugin/gpu.h"

#include "cuda/device.h"
#include "lib/filters.h"
#include "plugin/pinned.h"

#include <dlfcn.h>
#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudautils.h>

/* Not every packaging of the toolkit has NVTX, which only names ranges in a profile. */
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) (void)(name)
#define nvtxRangePop()
#endif

const bool cf_gpu_is_built_in = true;

/* From GStreamer 1.24 on, memory has a stream, on which its pixels may still be under way. A plugin
 * that was built on 1.22 loads there too, so these are looked up as it runs. */
static struct {
  CfStream *(*create)(CfGpu *gpu);
  CfStream *(*of_memory)(GstMemory *memory);
  CfStream *(*of_config)(GstStructure *config);
  void (*set_in_config)(GstStructure *config, CfStream *stream);
  void *(*handle)(CfStream *stream);
} streams;

/* Returns why there is no GPU, or NULL. GStreamer 1.22 aborts or hangs if it is asked for a context
 * without a working driver, so that is settled first, once. */
static void *start_driver(void *unused G_GNUC_UNUSED) {
  if (!gst_cuda_load_library())
    return "the NVIDIA driver's libcuda.so.1 is not installed";
  const CUresult result = CuInit(0);
  if (result != CUDA_SUCCESS) {
    const char *reason = "the driver does not start";
    CuGetErrorString(result, &reason);
    return (void *)reason;
  }
  gst_cuda_memory_init_once();
  streams.of_memory = dlsym(RTLD_DEFAULT, "gst_cuda_memory_get_stream");
  streams.create = dlsym(RTLD_DEFAULT, "gst_cuda_stream_new");
  streams.of_config = dlsym(RTLD_DEFAULT, "gst_buffer_pool_config_get_cuda_stream");
  streams.set_in_config = dlsym(RTLD_DEFAULT, "gst_buffer_pool_config_set_cuda_stream");
  streams.handle = dlsym(RTLD_DEFAULT, "gst_cuda_stream_get_handle");
  return NULL;
}

static bool check_device(int device_id, GError **error) {
  static GOnce driver = G_ONCE_INIT;
  const char *reason = g_once(&driver, start_driver, NULL);
  if (reason) {
    g_set_error(error, CF_ERROR, CF_ERROR_DEVICE,
                "There is no CUDA device: %s. Check the driver with nvidia-smi, or set "
                "backend=cpu.",
                reason);
    return false;
  }
  int count = 0;
  CuDeviceGetCount(&count);
  if (MAX(device_id, 0) < count)
    return true;
  g_set_error(error, CF_ERROR, CF_ERROR_DEVICE,
              "cuda-device-id=%d does not exist: there are %d CUDA devices, counted from 0.",
              device_id, count);
  return false;
}

static GstCudaContext *given_context(GstElement *element, int device_id) {
  g_autoptr(GstContext) given = gst_element_get_context(element, GST_CUDA_CONTEXT_TYPE);
  GstCudaContext *context = NULL;
  gst_cuda_handle_set_context(element, given, device_id, &context);
  return context;
}

static gboolean ask_next_pad(GstElement *element G_GNUC_UNUSED, GstPad *pad, void *query) {
  return !gst_pad_peer_query(pad, query);
}

static GstCudaContext *neighbours_context(GstElement *element, GstPadDirection side,
                                          int device_id) {
  g_autoptr(GstQuery) query = gst_query_new_context(GST_CUDA_CONTEXT_TYPE);
  GstContext *answer = NULL;
  GstCudaContext *context = NULL;
  (side == GST_PAD_SRC ? gst_element_foreach_src_pad
                       : gst_element_foreach_sink_pad)(element, ask_next_pad, query);
  gst_query_parse_context(query, &answer);
  gst_cuda_handle_set_context(element, answer, device_id, &context);
  return context;
}

/* One for each device, for as long as anything uses it. Separate contexts would take turns on the
 * GPU, and each would hold hundreds of megabytes. */
static GstCudaContext *shared_context(int device_id) {
  enum { MAX_DEVICES = 64 };
  static GWeakRef contexts[MAX_DEVICES];
  static GMutex lock;
  if (device_id >= MAX_DEVICES)
    return gst_cuda_context_new(device_id);
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
  GstCudaContext *context = g_weak_ref_get(&contexts[device_id]);
  if (!context) {
    context = gst_cuda_context_new(device_id);
    g_weak_ref_set(&contexts[device_id], context);
  }
  return context;
}

static GstCudaContext *found(GstElement *element, GstCudaContext *context, const char *source) {
  if (context)
    GST_DEBUG_OBJECT(element, "CUDA context %" GST_PTR_FORMAT " from %s", (void *)context, source);
  return context;
}

/* The search of gst_cuda_ensure_element_context(), but ending in the shared context. */
CfGpu *cf_gpu_find(GstElement *element, int device_id, GError **error) {
  if (!check_device(device_id, error))
    return NULL;
  GstCudaContext *context = found(element, given_context(element, device_id), "the pipeline");
  if (!context)
    context = found(element, neighbours_context(element, GST_PAD_SRC, device_id), "downstream");
  if (!context)
    context = found(element, neighbours_context(element, GST_PAD_SINK, device_id), "upstream");
  if (!context) {
    gst_element_post_message(
        element, gst_message_new_need_context(GST_OBJECT(element), GST_CUDA_CONTEXT_TYPE));
    context = found(element, given_context(element, device_id), "the application");
  }
  if (context)
    return GST_OBJECT(context);

  context = found(element, shared_context(MAX(device_id, 0)), "this plugin");
  if (!context) {
    g_set_error(error, CF_ERROR, CF_ERROR_DEVICE,
                "CUDA could not make a context on device %d. See with nvidia-smi whether it is "
                "full or in exclusive use, or set backend=cpu.",
                MAX(device_id, 0));
    return NULL;
  }
  gst_element_post_message(
      element,
      gst_message_new_have_context(GST_OBJECT(element), gst_context_new_cuda_context(context)));
  return GST_OBJECT(context);
}

bool cf_gpu_answer_query(CfGpu *gpu, GstElement *element, GstQuery *query) {
  return gst_cuda_handle_context_query(element, query, GST_CUDA_CONTEXT(gpu));
}

int cf_gpu_device_id(CfGpu *gpu) {
  guint id = 0;
  g_object_get(gpu, "cuda-device-id", &id, NULL);
  return (int)id;
}

char *cf_gpu_describe(CfGpu *gpu) {
  char name[256] = "";
  CUdevice device = 0;
  CuDeviceGet(&device, cf_gpu_device_id(gpu));
  CuDeviceGetName(name, sizeof name, device);
  return g_strdup_printf("device %d (%s), in %s", cf_gpu_device_id(gpu), name,
                         GST_OBJECT_NAME(gpu));
}

CfDevice *cf_gpu_device_new(CfGpu *gpu, GError **error) {
  cf_gpu_enter(gpu, gpu);
  CfDevice *device = cf_open_cuda(error);
  cf_gpu_leave(gpu);
  return device;
}

void cf_gpu_enter(CfGpu *gpu, void *element) {
  if (!gpu)
    return;
  nvtxRangePushA(GST_OBJECT_NAME(element));
  gst_cuda_context_push(GST_CUDA_CONTEXT(gpu));
}

void cf_gpu_leave(CfGpu *gpu) {
  if (!gpu)
    return;
  gst_cuda_context_pop(NULL);
  nvtxRangePop();
}

GstBufferPool *cf_gpu_pool_new(CfGpu *gpu, bool on_device) {
  return on_device ? gst_cuda_buffer_pool_new(GST_CUDA_CONTEXT(gpu))
                   : cf_pinned_pool_new(GST_CUDA_CONTEXT(gpu));
}

bool cf_gpu_owns_pool(CfGpu *gpu, GstBufferPool *pool) {
  return GST_IS_CUDA_BUFFER_POOL(pool) &&
         GST_CUDA_BUFFER_POOL(pool)->context == GST_CUDA_CONTEXT(gpu);
}

CfGpu *cf_gpu_of_buffer(GstBuffer *buffer) {
  GstMemory *memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
  return memory && gst_is_cuda_memory(memory) ? GST_OBJECT(GST_CUDA_MEMORY_CAST(memory)->context)
                                              : NULL;
}

GstMapFlags cf_gpu_map_flags(CfGpu *gpu, GstBuffer *buffer) {
  return cf_gpu_of_buffer(buffer) == gpu ? GST_MAP_CUDA : 0;
}

void cf_gpu_share_stream(CfGpu *gpu, GstStructure *config, CfStream **shared) {
  if (!streams.create)
    return;
  CfStream *own = streams.of_config(config);
  if (own || !*shared)
    gst_mini_object_take(shared, own ? own : streams.create(gpu));
  if (*shared)
    streams.set_in_config(config, *shared);
}

CfStream *cf_gpu_stream_of(CfGpu *gpu, GstBuffer *buffer) {
  return streams.of_memory && cf_gpu_of_buffer(buffer) == gpu
             ? streams.of_memory(gst_buffer_peek_memory(buffer, 0))
             : NULL;
}

void cf_gpu_use_stream(CfDevice *device, CfStream *stream) {
  cf_cuda_device_use_stream(device,
                            stream ? streams.handle(stream) : cf_cuda_device_stream(device));
}

bool cf_gpu_sleep_on(CfStream *stream, void **mark, GError **error) {
  return cf_cuda_stream_sleep(streams.handle(stream), mark, error);
}

void cf_gpu_mark_free(void *mark) {
  cf_cuda_mark_free(mark);
}

void cf_gpu_follow_buffer(CfDevice *device, GstBuffer *buffer) {
  CfStream *stream = cf_gpu_stream_of(cf_gpu_of_buffer(buffer), buffer);
  if (stream)
    cf_cuda_device_follow(device, streams.handle(stream));
}

struct CfFence *cf_gpu_arm_fence(CfGpu *gpu, GstBuffer *buffer) {
  return cf_pinned_memory_arm(gst_buffer_peek_memory(buffer, 0), GST_CUDA_CONTEXT(gpu));
}
