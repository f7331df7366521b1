#include "tests/support/device.h"

#include "core/backend.h"

TestDevice *test_device_new(void) {
  TestDevice *device = g_new(TestDevice, 1);
  *device = (TestDevice){on_gpu() ? cf_open_cuda(NULL) : cf_open_cpu(),
                         g_array_new(FALSE, FALSE, sizeof(CfBuffer)),
                         g_ptr_array_new_with_free_func(g_free)};
  expect(device->handle, "no device");
  return device;
}

void test_device_free(TestDevice *device) {
  for (guint i = 0; i < device->buffers->len; i++)
    cf_buffer_release(device->handle, &g_array_index(device->buffers, CfBuffer, i));
  cf_device_free(device->handle);
  g_array_unref(device->buffers);
  g_ptr_array_unref(device->copies);
  g_free(device);
}

static void finish(TestDevice *device) {
  GError *error = NULL;
  expect(cf_device_finish(device->handle, &error), "%s", error->message);
}

static CfPlane unpadded(CfPlane plane, const void *data) {
  plane.data = (uint8_t *)data;
  plane.stride = cf_row_bytes(&plane);
  return plane;
}

CfPlane test_device_plane(TestDevice *device, const void *data, int width, int height,
                          CfSampleType type) {
  CfPlane plane = cf_plane_describe(width, height, 1, type);
  CfBuffer buffer = {0};
  cf_buffer_hold_planes(device->handle, &buffer, (CfPlane *[]){&plane}, 1, "a test");
  g_array_append_val(device->buffers, buffer);
  const CfPlane source = unpadded(plane, data);
  device->handle->backend->clear(device->handle, &plane);
  if (data)
    device->handle->backend->copy(device->handle, &source, &plane);
  finish(device);
  return plane;
}

void *test_device_bytes(TestDevice *device, const void *data, int size) {
  return test_device_plane(device, data, size, 1, CF_U8).data;
}

void *test_device_fetch(TestDevice *device, const CfPlane *plane) {
  const CfPlane copy = unpadded(*plane, g_malloc((size_t)cf_row_bytes(plane) * plane->height));
  g_ptr_array_add(device->copies, copy.data);
  device->handle->backend->copy(device->handle, plane, &copy);
  finish(device);
  return copy.data;
}

void *test_device_fetch_bytes(TestDevice *device, const void *data, int size) {
  const CfPlane plane = unpadded(cf_plane_describe(size, 1, 1, CF_U8), data);
  return test_device_fetch(device, &plane);
}
