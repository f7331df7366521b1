#include "tests/support/lab.h"

#include "core/backend.h"

Lab *lab_new(void) {
  Lab *lab = g_new(Lab, 1);
  *lab = (Lab){on_gpu() ? cf_open_cuda(NULL) : cf_open_cpu(),
               g_array_new(FALSE, FALSE, sizeof(CfBuffer)), g_ptr_array_new_with_free_func(g_free)};
  expect(lab->device, "no device");
  return lab;
}

void lab_free(Lab *lab) {
  for (guint i = 0; i < lab->buffers->len; i++)
    cf_buffer_release(lab->device, &g_array_index(lab->buffers, CfBuffer, i));
  cf_device_free(lab->device);
  g_array_unref(lab->buffers);
  g_ptr_array_unref(lab->copies);
  g_free(lab);
}

static void finish(Lab *lab) {
  GError *error = NULL;
  expect(cf_device_finish(lab->device, &error), "%s", error->message);
}

static CfPlane unpadded(CfPlane plane, const void *data) {
  plane.data = (uint8_t *)data;
  plane.stride = cf_row_bytes(&plane);
  return plane;
}

CfPlane lab_plane(Lab *lab, const void *data, int width, int height, CfSampleType type) {
  CfPlane plane = cf_plane_describe(width, height, 1, type);
  CfBuffer buffer = {0};
  cf_buffer_hold_planes(lab->device, &buffer, (CfPlane *[]){&plane}, 1, "a test");
  g_array_append_val(lab->buffers, buffer);
  const CfPlane source = unpadded(plane, data);
  lab->device->backend->clear(lab->device, &plane);
  if (data)
    lab->device->backend->copy(lab->device, &source, &plane);
  finish(lab);
  return plane;
}

void *lab_bytes(Lab *lab, const void *data, int size) {
  return lab_plane(lab, data, size, 1, CF_U8).data;
}

void *lab_fetch(Lab *lab, const CfPlane *plane) {
  const CfPlane copy = unpadded(*plane, g_malloc((size_t)cf_row_bytes(plane) * plane->height));
  g_ptr_array_add(lab->copies, copy.data);
  lab->device->backend->copy(lab->device, plane, &copy);
  finish(lab);
  return copy.data;
}

void *lab_fetch_bytes(Lab *lab, const void *data, int size) {
  const CfPlane plane = unpadded(cf_plane_describe(size, 1, 1, CF_U8), data);
  return lab_fetch(lab, &plane);
}
