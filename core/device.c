#include "core/backend.h"

G_DEFINE_QUARK(cudafilters_error, cf_error)

void cf_device_free(CfDevice *device) {
  cf_buffer_release(device, &device->scratch);
  g_clear_error(&device->error);
  device->backend->close(device);
}

void cf_device_fail(CfDevice *device, CfError code, const char *format, ...) {
  if (device->error)
    return;
  va_list arguments;
  va_start(arguments, format);
  device->error = g_error_new_valist(CF_ERROR, code, format, arguments);
  va_end(arguments);
}

bool cf_device_goes_on(CfDevice *device) {
  if (cf_device_is_interrupted(device))
    cf_device_fail(device, CF_ERROR_INTERRUPTED, "The work was interrupted.");
  return !device->error;
}

bool cf_device_can_prepare(CfDevice *device) {
  if (device->is_captured)
    cf_device_fail(device, CF_ERROR_SETTINGS,
                   "This call cannot be captured in a CUDA graph yet. Run it once just before the "
                   "capture, with the same size and parameters.");
  return !device->error;
}

static bool is_listed(const char *list, const char *name) {
  const size_t length = strlen(name);
  for (const char *at = list; (at = strstr(at, name)); at++)
    if ((at == list || (at - list >= 2 && at[-2] == ';')) && (at[length] == ';' || !at[length]))
      return true;
  return false;
}

void cf_device_chose(CfDevice *device, const char *format, ...) {
  char name[CF_ALGORITHMS_SIZE];
  va_list arguments;
  va_start(arguments, format);
  g_vsnprintf(name, sizeof name, format, arguments);
  va_end(arguments);
  if (is_listed(device->algorithms, name))
    return;
  if (*device->algorithms)
    g_strlcat(device->algorithms, "; ", sizeof device->algorithms);
  g_strlcat(device->algorithms, name, sizeof device->algorithms);
}

bool cf_device_check(CfDevice *device, GError **error) {
  if (!device->error)
    return true;
  g_propagate_error(error, g_steal_pointer(&device->error));
  return false;
}

bool cf_device_finish(CfDevice *device, GError **error) {
  device->backend->wait(device);
  return cf_device_check(device, error);
}

static void refuse(CfDevice *device, size_t size, const char *purpose) {
  g_autofree char *needed = g_format_size_full(size, G_FORMAT_SIZE_IEC_UNITS);
  g_autofree char *available =
      g_format_size_full(device->backend->available_memory(device), G_FORMAT_SIZE_IEC_UNITS);
  cf_device_fail(device, CF_ERROR_MEMORY,
                 "Not enough memory for %s: it needs %s, and the %s back end has %s left. "
                 "Use a smaller picture or lighter settings.",
                 purpose, needed, device->backend->name, available);
}

uint8_t *cf_buffer_reserve(CfDevice *device, CfBuffer *buffer, size_t size, const char *purpose) {
  if (device->error)
    return NULL;
  if (buffer->data && buffer->size >= size)
    return buffer->data;
  if (!cf_device_can_prepare(device))
    return NULL;

  cf_buffer_release(device, buffer);
  if (size <= device->backend->available_memory(device) && !device->error)
    buffer->data = device->backend->allocate(device, MAX(size, 1));
  device->buffers += buffer->data != NULL;
  if (buffer->data)
    buffer->size = size;
  else
    refuse(device, size, purpose);
  return buffer->data;
}

void cf_buffer_release(CfDevice *device, CfBuffer *buffer) {
  if (buffer->data)
    device->backend->release(device, buffer->data);
  device->buffers -= buffer->data != NULL;
  *buffer = (CfBuffer){0};
}

bool cf_buffer_hold_planes(CfDevice *device, CfBuffer *buffer, CfPlane *const *planes, int count,
                           const char *purpose) {
  size_t size = 0;
  for (int i = 0; i < count; i++)
    size += cf_plane_bytes(planes[i]);
  uint8_t *next = cf_buffer_reserve(device, buffer, size, purpose);
  if (!next)
    return false;
  for (int i = 0; i < count; i++) {
    planes[i]->data = next;
    next += cf_plane_bytes(planes[i]);
  }
  return true;
}

void cf_device_copy_bytes(CfDevice *device, void *to, const void *from, size_t size) {
  const size_t longest_row = 1 << 30;
  for (size_t done = 0; done < size && cf_device_can_prepare(device); done += longest_row) {
    CfPlane src = cf_plane_describe((int)MIN(size - done, longest_row), 1, 1, CF_U8);
    CfPlane dst = src;
    src.data = (uint8_t *)from + done;
    dst.data = (uint8_t *)to + done;
    device->backend->copy(device, &src, &dst);
  }
}
