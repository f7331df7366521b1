/* Tells in the log whether each side's frames cross the bus, and why. */
#include "plugin/engine.h"

static const char *route_on_cpu(const CfEngine *self, GstBuffer *buffer) {
  if (cf_gpu_of_buffer(buffer))
    return "crosses the bus, because it is CUDAMemory and the back end is the CPU";
  return self->host ? "stays in system memory, because this filter is quicker there than an upload"
                    : "stays in system memory, because the back end is the CPU";
}

static const char *route_of(const CfEngine *self, GstBuffer *buffer, GstPadDirection side) {
  const CfPort *port = side == GST_PAD_SINK ? &self->in : &self->out;
  const CfGpu *context = cf_gpu_of_buffer(buffer);
  if (!self->gpu || self->host)
    return route_on_cpu(self, buffer);
  if (context == self->gpu)
    return "stays on the device";
  if (context)
    return "crosses the bus twice, because it is in another CUDA context, and cuda-device-id or "
           "the frames that the element holds keep it from moving there";
  if (port->is_cuda)
    return "crosses the bus, because the buffer is not the CUDAMemory that its caps name";
  if (!cf_cuda_memory_has(port->video.format))
    return "crosses the bus, because CUDAMemory cannot carry this format";
  return side == GST_PAD_SINK
             ? "crosses the bus, because upstream chose system memory"
             : "crosses the bus, because downstream does not take CUDAMemory, or prefers system "
               "memory";
}

void cf_engine_log_route(CfEngine *self, GstBuffer *buffer, GstPadDirection side) {
  if (!buffer || gst_debug_category_get_threshold(cf_debug) < GST_LEVEL_INFO ||
      gst_buffer_n_memory(buffer) == 0)
    return;
  const char *route = route_of(self, buffer, side);
  const char **logged = &self->logged_routes[side == GST_PAD_SRC];
  GST_CAT_LEVEL_LOG(cf_debug, route == *logged ? GST_LEVEL_LOG : GST_LEVEL_INFO, self->owner,
                    "%s %s (%s)", side == GST_PAD_SINK ? "input" : "output", route,
                    gst_buffer_peek_memory(buffer, 0)->allocator->mem_type);
  *logged = route;
}
