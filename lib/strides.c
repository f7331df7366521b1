/* From a caller's frames to those that a filter takes, and back. Rows of whole pixels are used
 * where they lie. Anything else is rearranged in the memory that it is in. */
#include "core/staging.h"
#include "filters/stereo/views.h"
#include "lib/handle.h"

static const CfFormat *format_for(const CudaFilters *self, const CfFrames *in) {
  /* Those filters only look at the intensity. */
  return in->format->type == CF_F32 && !self->klass->takes_floats ? cf_format_find("GRAY16_LE")
                                                                  : in->format;
}

CfVideo cf_frames_video(const CudaFilters *self, const CfFrames *in) {
  return (CfVideo){format_for(self, in), in->given.width * (in->right ? 2 : 1), in->given.height,
                   .color = cf_frames_color(in)};
}

static CfDevice *device_for(const CudaFilters *self, CudaFiltersMemory memory) {
  return memory == CUDAFILTERS_MEMORY_HOST ? self->host : self->device;
}

static void pass_error_on(CudaFilters *self) {
  if (self->host != self->device)
    cf_device_check(self->host, self->device->error ? NULL : &self->device->error);
}

static CfStrided strided(const CfFrames *frames, int plane, int index) {
  const CudaFiltersPlane *given = &frames->given.planes[plane];
  return (CfStrided){(uint8_t *)given->data + index * given->frame_stride, given->row_stride,
                     given->pixel_stride, given->channel_stride, frames->format->type};
}

/* Points the frame at the caller's memory, if that will do. */
static bool use_in_place(CfFrame *frame, const CfFrames *frames, int index) {
  for (int i = 0; i < frame->n_planes; i++) {
    CfPlane *plane = &frame->planes[i];
    const CfStrided given = strided(frames, i, index);
    const CfStrided tight = cf_strided_plane(plane);
    if (given.pixel != tight.pixel || (plane->channels > 1 && given.channel != tight.channel) ||
        given.row < cf_row_bytes(plane) || given.row > INT32_MAX)
      return false;
    plane->data = given.data;
    plane->stride = given.row;
  }
  return true;
}

static bool place_in_buffer(CudaFilters *self, CfConversion *conversion, CudaFiltersMemory memory,
                            CfFrame *frame) {
  CfDevice *device = device_for(self, memory);
  cf_frame_place(frame, device,
                 cf_buffer_reserve(device, &conversion->buffers[memory],
                                   cf_frame_lay_out(frame, NULL), "a copy of the frame"));
  pass_error_on(self);
  return !self->device->error;
}

static void rearrange(CudaFilters *self, CudaFiltersMemory memory, CfStrided given,
                      const CfPlane *plane, bool is_input) {
  if (((uintptr_t)given.data | given.row | given.pixel | given.channel) %
          cf_sample_bytes(given.type) !=
      0)
    cf_device_fail(self->device, CF_ERROR_SETTINGS,
                   "A plane's address and strides must be multiples of its samples' %d bytes.",
                   cf_sample_bytes(given.type));
  if (self->device->error || plane->width == 0)
    return;
  const CfStrided own = cf_strided_plane(plane);
  CfDevice *device = device_for(self, memory);
  device->backend->rearrange(device,
                             &(CfRearrangement){is_input ? given : own, is_input ? own : given,
                                                plane->width, plane->height, plane->channels,
                                                &self->device->readings[CF_READING_CLIPPED]});
  pass_error_on(self);
}

bool cf_frames_lie_as_batch(const CudaFilters *self, const CfFrames *frames, CfPlane *first) {
  CfFrame frame = cf_frames_describe(frames);
  if (frames->given.count < 2 || frame.n_planes > 1 || frame.format->planar_name ||
      frame.interlaced)
    return false;
  for (int index = 1; index >= 0; index--) /* the others are aligned if these two are */
    if (!use_in_place(&frame, frames, index) || !cf_frame_is_in_reach(self->device, &frame))
      return false;
  *first = frame.planes[0];
  return true;
}

CfFrame cf_frames_import(CudaFilters *self, const CfFrames *in, int index) {
  CfFrame frame = cf_frames_describe(in);
  if (!in->right && in->format == self->video.format && use_in_place(&frame, in, index))
    return frame;
  frame = cf_frame_describe(&self->video);
  frame.interlaced = in->given.is_interlaced;
  if (!place_in_buffer(self, &self->input, in->given.memory, &frame))
    return frame;
  for (int i = 0; i < frame.n_planes; i++) {
    for (int view = 0; view < (in->right ? 2 : 1); view++) {
      const CfPlane plane = in->right ? cf_half_of(&frame, i, false, view) : frame.planes[i];
      CfStrided from = strided(view ? in->right : in, i, index);
      if (in->format != frame.format)
        from.data += in->format->components[cf_format_intensity(in->format)].channel * from.channel;
      rearrange(self, in->given.memory, from, &plane, true);
    }
  }
  return frame;
}

CfFrame cf_frames_output(CudaFilters *self, const CfFrames *out, int index) {
  CfFrame frame = cf_frames_describe(out);
  if (!use_in_place(&frame, out, index))
    place_in_buffer(self, &self->output, out->given.memory, &frame);
  return frame;
}

void cf_frames_export(CudaFilters *self, const CfFrame *written, const CfFrames *out, int index) {
  if (written->planes[0].data != self->output.buffers[out->given.memory].data)
    return;
  if (out->given.memory == CUDAFILTERS_MEMORY_HOST)
    self->device->backend->wait(self->device);
  for (int i = 0; i < written->n_planes; i++)
    rearrange(self, out->given.memory, strided(out, i, index), &written->planes[i], false);
}

void cf_conversion_release(CudaFilters *self, CfConversion *conversion) {
  cf_buffer_release(self->host, &conversion->buffers[CUDAFILTERS_MEMORY_HOST]);
  cf_buffer_release(self->device, &conversion->buffers[CUDAFILTERS_MEMORY_DEVICE]);
}
