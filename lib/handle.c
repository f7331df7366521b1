/* A handle's life, and the errors of the public library. */
#include "lib/handle.h"

#include "core/names.h"
#include "cuda/device.h"
#include "lib/config.h"

static GPrivate last_error = G_PRIVATE_INIT(g_free);

const char *cudafilters_last_error(void) {
  const char *message = g_private_get(&last_error);
  return message ? message : "";
}

const char *cudafilters_version(void) {
  return CF_VERSION;
}

CudaFiltersStatus cf_report(GError *error) {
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

CudaFiltersStatus cf_refuse(const char *message) {
  return cf_report(g_error_new_literal(CF_ERROR, CF_ERROR_SETTINGS, message));
}

#ifdef CF_HAVE_CUDA
static int switch_card(int card, GError **error) {
  return card == CF_CURRENT_CARD ? card : cf_cuda_switch_card(card, error);
}

int cf_handle_enter(CudaFilters *self, void *stream) {
  if (self->device == self->host)
    return CF_CURRENT_CARD;
  const int before = switch_card(self->card, &self->device->error);
  cf_cuda_device_borrow_stream(
      self->device, stream == CUDAFILTERS_WAIT ? cf_cuda_device_stream(self->device) : stream);
  return before;
}

static void leave_stream(CudaFilters *self) {
  if (self->device != self->host)
    cf_cuda_device_return_stream(self->device);
}

bool cf_handle_is_captured(const CudaFilters *self, void *stream) {
  return self->device != self->host && stream != CUDAFILTERS_WAIT &&
         cf_cuda_stream_is_captured(stream);
}

static bool is_in_graph(const CudaFilters *self) {
  return self->device != self->host && cf_cuda_device_is_in_graph(self->device);
}
#else
static int switch_card(int card G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
  return CF_CURRENT_CARD;
}

int cf_handle_enter(CudaFilters *self G_GNUC_UNUSED, void *stream G_GNUC_UNUSED) {
  return CF_CURRENT_CARD;
}

static void leave_stream(CudaFilters *self G_GNUC_UNUSED) {}

bool cf_handle_is_captured(const CudaFilters *self G_GNUC_UNUSED, void *stream G_GNUC_UNUSED) {
  return false;
}

static bool is_in_graph(const CudaFilters *self G_GNUC_UNUSED) {
  return false;
}
#endif

CudaFiltersStatus cf_handle_leave(CudaFilters *self, int entered, bool waits) {
  if ((waits || self->device->error) && !self->device->is_captured)
    self->device->backend->wait(self->device);
  leave_stream(self);
  switch_card(entered, NULL);
  GError *error = NULL;
  cf_device_check(self->device, &error);
  return cf_report(error);
}

static CudaFiltersStatus open_handle(CudaFilters **handle, const char *filter,
                                     CudaFiltersBackend backend, int card) {
  if (!handle)
    return cf_refuse("There is nowhere to put the handle.");
  *handle = NULL;
  GError *error = NULL;
  const CfFilterClass *klass = cf_filter_find(filter);
  if (!klass || klass->takes_pair) {
    g_autofree char *names = NULL;
    for (int i = 0; cudafilters_filter_name(i); i++)
      cf_names_add(&names, cudafilters_filter_name(i));
    g_set_error(&error, CF_ERROR, CF_ERROR_SETTINGS, "The filter must be one of %s, not '%s'.",
                names, filter ? filter : "");
    return cf_report(error);
  }
  if (backend > CUDAFILTERS_BACKEND_CPU || card < CF_CURRENT_CARD)
    return cf_refuse("There is no such back end or device.");

  CfDevice *device = NULL;
  const int before = switch_card(card, &error);
  if (backend != CUDAFILTERS_BACKEND_CPU && !error)
    device = cf_open_cuda(backend == CUDAFILTERS_BACKEND_CUDA ? &error : NULL);
  switch_card(before, NULL);
  if (error)
    return cf_report(error);
  CfDevice *host = cf_open_cpu();
  *handle = g_new(CudaFilters, 1);
  **handle =
      (CudaFilters){klass, cf_settings_new(klass), card, device ? device : host, .host = host};
  return CUDAFILTERS_OK;
}

CudaFiltersStatus cudafilters_open(CudaFilters **handle, const char *filter,
                                   CudaFiltersBackend backend) {
  return open_handle(handle, filter, backend, CF_CURRENT_CARD);
}

CudaFiltersStatus cudafilters_open_on(CudaFilters **handle, const char *filter, int device) {
  return open_handle(handle, filter, CUDAFILTERS_BACKEND_CUDA, device < 0 ? INT_MIN : device);
}

static void free_handle(CudaFilters *handle) {
  const int entered = cf_handle_enter(handle, CUDAFILTERS_WAIT);
  handle->device->backend->wait(handle->device);
  g_clear_pointer(&handle->filter, cf_filter_free);
  cf_conversion_release(handle, &handle->input);
  cf_conversion_release(handle, &handle->output);
  cf_array_memory_release(handle->device, &handle->arrays);
  if (handle->host != handle->device)
    cf_device_free(handle->host);
  cf_device_free(handle->device);
  switch_card(entered, NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(handle->files); i++)
    g_free(handle->files[i].checksum);
  cf_settings_free(handle->klass, handle->settings);
  g_free(handle);
}

/* A handle that a graph still uses waits for a later close. CUDA tells of the graph's end in a
 * callback, which may not free anything. */
void cudafilters_close(CudaFilters *handle) {
  static GMutex lock;
  static GQueue closed = G_QUEUE_INIT;
  if (!handle)
    return;
  g_autoptr(GSList) unused = NULL;
  g_mutex_lock(&lock);
  g_queue_push_tail(&closed, handle);
  for (guint left = closed.length; left > 0; left--) {
    CudaFilters *next = g_queue_pop_head(&closed);
    if (is_in_graph(next))
      g_queue_push_tail(&closed, next);
    else
      unused = g_slist_prepend(unused, next);
  }
  g_mutex_unlock(&lock);
  for (const GSList *link = unused; link; link = link->next)
    free_handle(link->data);
}

CudaFiltersStatus cf_handle_leave_graphs(CudaFilters *self, void *stream) {
  if (!is_in_graph(self) || cf_handle_is_captured(self, stream))
    return CUDAFILTERS_OK;
  CudaFilters *other = NULL;
  const CudaFiltersStatus status =
      open_handle(&other, self->klass->name, CUDAFILTERS_BACKEND_CUDA, self->card);
  if (!other)
    return status;
  cf_settings_copy(self->klass, other->settings, self->settings);
  const CudaFilters captured = *self;
  *self = *other;
  *other = captured;
  cudafilters_close(other);
  return CUDAFILTERS_OK;
}

CudaFiltersBackend cudafilters_backend(const CudaFilters *handle) {
  if (!handle) {
    cf_refuse("The handle is NULL.");
    return CUDAFILTERS_BACKEND_AUTO;
  }
  return handle->device->backend->on_host ? CUDAFILTERS_BACKEND_CPU : CUDAFILTERS_BACKEND_CUDA;
}
