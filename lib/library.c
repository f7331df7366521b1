/* The public library: checks its arguments, and drives a CfFilter. */
#include "lib/cudafilters.h"

#include "core/backend.h"
#include "lib/filters.h"

struct CudaFilters {
  const CfFilterClass *klass;
  void *settings;
  CfDevice *device;
  CfFilter *filter; /* made for this video and span */
  CfVideo video;
  CfSpan span;
};

static GPrivate last_error = G_PRIVATE_INIT(g_free);

const char *cudafilters_last_error(void) {
  const char *message = g_private_get(&last_error);
  return message ? message : "";
}

/* Takes the error, which may be NULL. */
static CudaFiltersStatus report(GError *error) {
  static const CudaFiltersStatus statuses[] = {
      [CF_ERROR_SETTINGS] = CUDAFILTERS_ERROR_ARGUMENT,
      [CF_ERROR_MEMORY] = CUDAFILTERS_ERROR_MEMORY,
      [CF_ERROR_DEVICE] = CUDAFILTERS_ERROR_DEVICE,
      [CF_ERROR_FILE] = CUDAFILTERS_ERROR_FILE,
      [CF_ERROR_INTERRUPTED] = CUDAFILTERS_ERROR_DEVICE,
  };
  if (!error)
    return CUDAFILTERS_OK;
  const CudaFiltersStatus status = statuses[error->code];
  g_private_replace(&last_error, g_strdup(error->message));
  g_error_free(error);
  return status;
}

static CudaFiltersStatus refuse(const char *message) {
  return report(g_error_new_literal(CF_ERROR, CF_ERROR_SETTINGS, message));
}

CudaFiltersStatus cudafilters_open(CudaFilters **handle, const char *filter,
                                   CudaFiltersBackend backend) {
  if (!handle)
    return refuse("There is nowhere to put the handle.");
  *handle = NULL;
  const CfFilterClass *klass = cf_filter_find(filter);
  if (!klass || !klass->takes_floats)
    return refuse("The filter must be \"blur\", \"nlm\", \"denoise\" or \"flare\".");
  if (backend > CUDAFILTERS_BACKEND_CPU)
    return refuse("There is no such back end.");

  GError *error = NULL;
  CfDevice *device = NULL;
  if (backend != CUDAFILTERS_BACKEND_CPU)
    device = cf_open_cuda(backend == CUDAFILTERS_BACKEND_CUDA ? &error : NULL);
  if (error)
    return report(error);
  *handle = g_new(CudaFilters, 1);
  **handle = (CudaFilters){.klass = klass,
                           .settings = cf_settings_new(klass),
                           .device = device ? device : cf_open_cpu()};
  return CUDAFILTERS_OK;
}

void cudafilters_close(CudaFilters *handle) {
  if (!handle)
    return;
  g_clear_pointer(&handle->filter, cf_filter_free);
  cf_device_free(handle->device);
  cf_settings_free(handle->klass, handle->settings);
  g_free(handle);
}

CudaFiltersBackend cudafilters_backend(const CudaFilters *handle) {
  if (!handle) {
    refuse("The handle is NULL.");
    return CUDAFILTERS_BACKEND_AUTO;
  }
  return handle->device->backend->on_host ? CUDAFILTERS_BACKEND_CPU : CUDAFILTERS_BACKEND_CUDA;
}

CudaFiltersStatus cudafilters_set(CudaFilters *handle, const char *name, double value) {
  if (!handle || !name)
    return refuse("The handle or the name is NULL.");
  GError *error = NULL;
  cf_settings_set(handle->klass, handle->settings, name, value, &error);
  return report(error);
}

CudaFiltersStatus cudafilters_set_text(CudaFilters *handle, const char *name, const char *text) {
  if (!handle || !name)
    return refuse("The handle or the name is NULL.");
  GError *error = NULL;
  cf_settings_set_text(handle->klass, handle->settings, name, text, &error);
  return report(error);
}

static size_t row_bytes(const CudaFiltersImage *image) {
  return sizeof(float) * image->width * image->channels;
}

static size_t stride_of(const CudaFiltersImage *image) {
  return image->stride ? image->stride : row_bytes(image);
}

/* Row by row, since one image's rows may lie between the other's. */
static bool overlap(const CudaFiltersImage *a, const CudaFiltersImage *b) {
  for (int row_a = 0, row_b = 0; row_a < a->height && row_b < b->height;) {
    const uintptr_t start_a = (uintptr_t)a->data + row_a * stride_of(a);
    const uintptr_t start_b = (uintptr_t)b->data + row_b * stride_of(b);
    if (start_a + row_bytes(a) <= start_b)
      row_a++;
    else if (start_b + row_bytes(b) <= start_a)
      row_b++;
    else
      return true;
  }
  return false;
}

static const char *fault_of(const CudaFilters *handle, const CudaFiltersImage *image) {
  if (!image || !image->data)
    return "An image or its data is NULL.";
  if (MIN(image->width, image->height) < 1 || MAX(image->width, image->height) > CF_MAX_SIZE)
    return "An image's width and height must be from 1 to 16384.";
  if (image->channels != 1 && image->channels != 3 && image->channels != 4)
    return "An image must have 1, 3 or 4 channels.";
  if (stride_of(image) < row_bytes(image) || stride_of(image) > INT32_MAX)
    return "An image's stride, in bytes, must hold one row and be under 2 GiB.";
  if (image->memory > CUDAFILTERS_MEMORY_DEVICE)
    return "An image's memory must be the host's or the device's.";
  if (image->memory != CUDAFILTERS_MEMORY_HOST && handle->device->backend->on_host)
    return "The CPU back end cannot reach device memory.";
  return NULL;
}

static const char *fault_of_pair(const CudaFilters *handle, const CudaFiltersImage *in,
                                 const CudaFiltersImage *out) {
  const char *fault = fault_of(handle, in) ? fault_of(handle, in) : fault_of(handle, out);
  if (fault)
    return fault;
  if (in->width != out->width || in->height != out->height || in->channels != out->channels)
    return "The input and the output must have the same size and channels.";
  if (overlap(in, out))
    return "The input and the output must not overlap.";
  return NULL;
}

static CfFrame frame_of(const CfVideo *video, const CudaFiltersImage *image) {
  CfFrame frame = cf_frame_describe(video);
  frame.planes[0].data = (uint8_t *)image->data;
  frame.planes[0].stride = (ptrdiff_t)stride_of(image);
  frame.memory = image->memory == CUDAFILTERS_MEMORY_HOST ? CF_MEMORY_HOST : CF_MEMORY_DEVICE;
  return frame;
}

static bool prepare_filter(CudaFilters *self, const CudaFiltersImage *image, CfSpan span,
                           GError **error) {
  static const char *const formats[] = {[1] = "GRAY_F32", [3] = "RGB_F32", [4] = "RGBA_F32"};
  const CfFormat *format = cf_format_find(formats[image->channels]);
  if (self->filter && format == self->video.format && image->width == self->video.width &&
      image->height == self->video.height && span.frames == self->span.frames)
    return true;
  g_clear_pointer(&self->filter, cf_filter_free);
  self->video =
      (CfVideo){format, image->width, image->height, .color = {.kr = 0.2126, .kb = 0.0722}};
  self->span = span;
  self->filter = cf_filter_new(self->klass, self->device, &self->video, span, error);
  return self->filter != NULL;
}

CudaFiltersStatus cudafilters_run(CudaFilters *handle, const CudaFiltersImage *in,
                                  const CudaFiltersImage *out) {
  const char *fault = handle ? fault_of_pair(handle, in, out) : "The handle is NULL.";
  if (fault)
    return refuse(fault);
  const CfSpan span = cf_settings_span(handle->klass, handle->settings);
  if (span.lookahead > 0)
    return refuse("Each run puts out the image it takes, so 'lookahead' must be 0.");
  GError *error = NULL;
  if (!prepare_filter(handle, in, span, &error))
    return report(error);

  const CfFrame source = frame_of(&handle->video, in);
  const CfFrame result = frame_of(&handle->video, out);
  cf_filter_push(handle->filter, &source);
  cf_filter_pull(handle->filter, handle->settings, &result);
  /* Without a window in time, images have nothing to do with each other. */
  if (!cf_device_finish(handle->device, &error) || span.frames == 1)
    cf_filter_forget(handle->filter);
  return report(error);
}
