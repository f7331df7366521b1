/* Choosing the back end, and holding its device. */
#include "plugin/engine.h"

static void set_backend(CfEngine *self, CfGpu *gpu, CfDevice *device) {
  GST_OBJECT_LOCK(self->owner);
  self->gpu = gpu;
  self->is_on_cpu = device && !gpu;
  GST_OBJECT_UNLOCK(self->owner);
  self->device = device;
  if (device)
    device->interruption = &self->is_interrupted;
}

/* Takes the reference to `gpu`. */
static bool open_gpu(CfEngine *self, CfGpu *gpu, GError **error) {
  CfDevice *device = cf_gpu_device_new(gpu, error);
  if (!device) {
    gst_object_unref(gpu);
    return false;
  }
  cf_engine_close_backend(self);
  set_backend(self, gpu, device);
  g_autofree char *description = cf_gpu_describe(gpu);
  GST_INFO_OBJECT(self->owner, "back end: cuda, on %s", description);
  return true;
}

bool cf_engine_open_backend(CfEngine *self, GError **error) {
  GST_OBJECT_LOCK(self->owner);
  const CfBackendChoice choice = self->backend;
  const int device_id = self->device_id;
  GST_OBJECT_UNLOCK(self->owner);

  if (choice != CF_BACKEND_CPU) {
    g_autoptr(GError) reason = NULL;
    CfGpu *gpu = cf_gpu_find(self->owner, device_id, &reason);
    if (gpu && open_gpu(self, gpu, &reason))
      return true;
    if (choice == CF_BACKEND_CUDA || device_id >= 0) {
      g_propagate_error(error, g_steal_pointer(&reason));
      return false;
    }
    GST_ELEMENT_WARNING(self->owner, RESOURCE, NOT_FOUND,
                        ("Running on the CPU. %s", reason->message), (NULL));
  }
  set_backend(self, NULL, cf_open_cpu());
  GST_INFO_OBJECT(self->owner, "back end: cpu, on %u cores", g_get_num_processors());
  return true;
}

void cf_engine_close_backend(CfEngine *self) {
  cf_engine_close_filter(self);
  CfGpu *gpu = self->gpu;
  cf_gpu_enter(gpu, self->owner);
  g_clear_pointer(&self->device, cf_device_free);
  cf_gpu_leave(gpu);
  gst_clear_mini_object(&self->pools_stream);
  set_backend(self, NULL, NULL);
  gst_clear_object(&gpu);
}

bool cf_engine_answer_context_query(CfEngine *self, GstQuery *query) {
  GST_OBJECT_LOCK(self->owner);
  g_autoptr(GstObject) gpu = self->gpu ? gst_object_ref(self->gpu) : NULL;
  GST_OBJECT_UNLOCK(self->owner);
  return gpu && cf_gpu_answer_query(gpu, self->owner, query);
}

bool cf_engine_follow_context(CfEngine *self, GstBuffer *buffer, GError **error) {
  CfGpu *theirs = self->gpu ? cf_gpu_of_buffer(buffer) : NULL;
  if (!theirs || theirs == self->gpu || (self->filter && cf_filter_has_history(self->filter)))
    return true;
  GST_OBJECT_LOCK(self->owner);
  const int device_id = self->device_id;
  GST_OBJECT_UNLOCK(self->owner);
  if (device_id >= 0 && device_id != cf_gpu_device_id(theirs))
    return true;

  GST_INFO_OBJECT(self->owner, "moving to the input's CUDA context %" GST_PTR_FORMAT,
                  (void *)theirs);
  return open_gpu(self, gst_object_ref(theirs), error);
}
