/* Driving a filter through a caller's frames. */
#include "core/detection.h"
#include "lib/handle.h"

typedef struct {
  CfFrames in, right, out;
  CfVideo video;
} Call;

static bool are_alike(const CudaFiltersFrames *a, const CudaFiltersFrames *b) {
  return g_str_equal(a->format, b->format) && a->width == b->width && a->height == b->height &&
         a->count == b->count && a->memory == b->memory;
}

static bool read_input(const CudaFilters *self, const CudaFiltersFrames *given, Call *call,
                       GError **error) {
  CfFrames *in = &call->in;
  if (!self)
    return cf_fault(error, "The handle is NULL.");
  if (!cf_frames_read(given, in, error) ||
      (given->right && !cf_frames_read(given->right, &call->right, error)))
    return false;
  in->right = given->right ? &call->right : NULL;
  call->video = cf_frames_video(self, in);
  if (MAX(call->video.width, call->video.height) > CF_MAX_SIZE)
    return cf_fault(error,
                    "A frame, with both its views, must be 1 to %d pixels a side, not %dx%d.",
                    CF_MAX_SIZE, call->video.width, call->video.height);
  if (!in->right)
    return true;
  if (!self->klass->output_size && !self->klass->output_camera)
    return cf_fault(error, "%s takes no right view.", self->klass->name);
  if (call->video.format->planar_name)
    return cf_fault(error, "In %s, both views must be in one frame.", given->format);
  if (!are_alike(given, given->right))
    return cf_fault(error, "The two views must have the same format, size, count and memory.");
  return true;
}

static bool is_in_place(const CudaFilters *self, const Call *call) {
  return self->klass->works_in_place &&
         memcmp(call->in.given.planes, call->out.given.planes, sizeof call->in.given.planes) == 0;
}

static bool read_output(const CudaFilters *self, const CudaFiltersFrames *given, Call *call,
                        GError **error) {
  CfFrames *out = &call->out;
  return cf_frames_read(given, out, error) && cf_frames_are_usable(self, out, error) &&
         (!self->klass->check || self->klass->check(self->settings, error)) &&
         cf_settings_make(self->klass, self->settings, &call->video,
                          &(CfVideo){out->format, given->width, .height = given->height}, error);
}

static bool read_call(const CudaFilters *self, const CudaFiltersFrames *in,
                      const CudaFiltersFrames *out, Call *call, GError **error) {
  if (!read_input(self, in, call, error) || !cf_frames_are_usable(self, &call->in, error) ||
      (call->in.right && !cf_frames_are_usable(self, &call->right, error)) ||
      !read_output(self, out, call, error))
    return false;
  if (in->count != out->count)
    return cf_fault(error, "There are %d frames in, but room for %d out.", in->count, out->count);
  if ((cf_frames_overlap(&call->in, &call->out) && !is_in_place(self, call)) ||
      (call->in.right && cf_frames_overlap(&call->right, &call->out)))
    return cf_fault(error, "The input and the output must not overlap.");
  return true;
}

CudaFiltersStatus cudafilters_describe_output(CudaFilters *handle, const CudaFiltersFrames *in,
                                              CudaFiltersFrames *out) {
  GError *error = NULL;
  Call call;
  if (!out || out->size < sizeof(size_t) + offsetof(CudaFiltersFrames, planes))
    return cf_refuse("The output is NULL, or its 'size' is not sizeof(CudaFiltersFrames).");
  if (!read_input(handle, in, &call, &error))
    return cf_report(error);
  const CfFilterClass *klass = handle->klass;
  CfVideo made = call.video;
  if (klass->output_formats) {
    const char *const *formats = klass->output_formats(handle->settings);
    made.format = cf_format_find(out->format && g_strv_contains(formats, out->format) ? out->format
                                                                                      : formats[0]);
  }
  if (klass->output_size && !klass->output_size(handle->settings, &call.video, &made, &error))
    return cf_report(error);
  out->format = made.format->name;
  out->width = made.width;
  out->height = made.height;
  out->count = in->count;
  return CUDAFILTERS_OK;
}

static void start_afresh(CudaFilters *self) {
  if (self->filter)
    cf_filter_forget(self->filter);
  self->delayed = 0;
  self->pushed = 0;
}

static bool suits(const CudaFilters *self, const CfVideo *video) {
  const CfSpan span = cf_settings_span(self->klass, self->settings);
  const CfVideo *own = &self->video;
  return self->filter && video->format == own->format && video->width == own->width &&
         video->height == own->height && video->color.transfer == own->color.transfer &&
         video->color.kr == own->color.kr &&
         video->color.limited_range == own->color.limited_range &&
         span.frames == self->span.frames && span.lookahead == self->span.lookahead;
}

static void prepare(CudaFilters *self, const CfVideo *video) {
  cf_handle_check_files(self);
  if (suits(self, video) || self->device->error ||
      (self->device->buffers > 0 && !cf_device_can_prepare(self->device)))
    return;
  g_clear_pointer(&self->filter, cf_filter_free);
  self->video = *video;
  self->span = cf_settings_span(self->klass, self->settings);
  GError *error = NULL;
  self->filter = cf_filter_new(self->klass, self->device, video, self->span, &error);
  self->device->error = error;
}

static void push(CudaFilters *self, const CfFrames *in, int index) {
  CfFrame frame = cf_frames_import(self, in, index);
  frame.index = in->given.count > 1 && !in->given.is_clip ? CF_UNKNOWN_INDEX : self->pushed++;
  for (int i = 0; i < in->given.box_count; i++) {
    const CudaFiltersBox *box = &in->given.boxes[i];
    cf_detections_add(&frame.detections,
                      (CfDetection){box->x, box->y, box->width, box->height, .confidence = -1});
  }
  if (!self->device->error)
    cf_filter_push(self->filter, &frame);
  g_clear_pointer(&frame.detections, g_array_unref);
  self->delayed++;
}

static void pull(CudaFilters *self, const CfFrames *out, int index) {
  const CfFrame frame = cf_frames_output(self, out, index);
  if (!self->device->error)
    cf_filter_pull(self->filter, self->settings, &frame);
  if (!self->device->error)
    cf_frames_export(self, &frame, out, index);
  self->delayed--;
}

static bool touches_host(const Call *call) {
  return call->in.given.memory == CUDAFILTERS_MEMORY_HOST ||
         call->out.given.memory == CUDAFILTERS_MEMORY_HOST;
}

static CudaFiltersStatus check_capture(CudaFilters *self, const Call *call, void *stream) {
  if (touches_host(call) && cf_handle_is_captured(self, stream))
    return cf_refuse("A CUDA graph can only capture a call whose frames are all on the device.");
  return cf_handle_leave_graphs(self, stream);
}

static CudaFiltersStatus conclude(CudaFilters *self, int entered, const Call *call,
                                  const void *stream) {
  const bool waits = stream == CUDAFILTERS_WAIT || touches_host(call);
  const CudaFiltersStatus status = cf_handle_leave(self, entered, waits);
  if (status != CUDAFILTERS_OK)
    start_afresh(self);
  return status;
}

static bool apply_to_batch(CudaFilters *self, const Call *call) {
  CfPlane src, dst;
  if (!self->klass->run_batch || self->device->error ||
      !cf_frames_lie_as_batch(self, &call->in, &src) ||
      !cf_frames_lie_as_batch(self, &call->out, &dst))
    return false;
  CfBatch batch = {0, call->in.given.planes[0].frame_stride,
                   call->out.given.planes[0].frame_stride};
  for (int left = call->in.given.count; left > 0; left -= batch.count) {
    src.data += batch.count * batch.src_step;
    dst.data += batch.count * batch.dst_step;
    batch.count = MIN(left, CF_LARGEST_BATCH);
    if (!self->klass->run_batch(self->device, self->settings, &src, &dst, batch))
      return false;
  }
  return true;
}

static void apply_to_each(CudaFilters *self, const Call *call) {
  const CudaFiltersFrames *in = &call->in.given;
  for (int i = 0; i < in->count && !self->device->error; i++) {
    const bool ends_clip = !in->is_clip || i == in->count - 1;
    push(self, &call->in, i);
    while (self->delayed > (ends_clip ? 0 : self->span.lookahead))
      pull(self, &call->out, i + 1 - self->delayed);
    if (ends_clip)
      start_afresh(self);
  }
}

CudaFiltersStatus cudafilters_apply(CudaFilters *handle, const CudaFiltersFrames *in,
                                    const CudaFiltersFrames *out, void *stream) {
  GError *error = NULL;
  Call call;
  if (!read_call(handle, in, out, &call, &error))
    return cf_report(error);
  const CudaFiltersStatus checked = check_capture(handle, &call, stream);
  if (checked != CUDAFILTERS_OK)
    return checked;
  const int entered = cf_handle_enter(handle, stream);
  prepare(handle, &call.video);
  start_afresh(handle);
  if (!apply_to_batch(handle, &call))
    apply_to_each(handle, &call);
  return conclude(handle, entered, &call, stream);
}

static bool read_feed(const CudaFilters *self, const CudaFiltersFrames *in,
                      const CudaFiltersFrames *out, Call *call, GError **error) {
  if (!in)
    *call = (Call){.in.given.memory = CUDAFILTERS_MEMORY_DEVICE, .video = self->video};
  if (in ? !read_call(self, in, out, call, error) : !read_output(self, out, call, error))
    return false;
  if (out->count != 1)
    return cf_fault(error, "Frames are fed one at a time, not %d.", out->count);
  if (in && self->delayed > 0 && !suits(self, &call->video))
    return cf_fault(
        error,
        "The frames' kind or the window has changed while %d are held back. End the clip first.",
        self->delayed);
  return true;
}

static bool follows_time(const CudaFilters *self) {
  return self->delayed > 0 || cf_settings_span(self->klass, self->settings).frames > 1 ||
         (self->klass->remembers && self->klass->remembers(self->settings));
}

CudaFiltersStatus cudafilters_feed(CudaFilters *handle, const CudaFiltersFrames *in,
                                   const CudaFiltersFrames *out, void *stream, int *written) {
  if (!handle || !written)
    return cf_refuse("The handle or 'written' is NULL.");
  *written = 0;
  if (!in && handle->delayed == 0) {
    start_afresh(handle);
    return CUDAFILTERS_OK;
  }
  GError *error = NULL;
  Call call;
  if (!read_feed(handle, in, out, &call, &error))
    return cf_report(error);
  if (follows_time(handle) && cf_handle_is_captured(handle, stream))
    return cf_refuse(
        "A CUDA graph cannot move a window in time from one replay to the next. "
        "Capture a call on a whole clip, or use settings that draw on no other frame.");
  const CudaFiltersStatus checked = check_capture(handle, &call, stream);
  if (checked != CUDAFILTERS_OK)
    return checked;
  const int entered = cf_handle_enter(handle, stream);
  if (in) {
    prepare(handle, &call.video);
    push(handle, &call.in, 0);
  }
  const bool is_due = !in || handle->delayed > handle->span.lookahead;
  if (is_due)
    pull(handle, &call.out, 0);
  if (!in && handle->delayed == 0)
    start_afresh(handle);
  const CudaFiltersStatus status = conclude(handle, entered, &call, stream);
  *written = is_due && status == CUDAFILTERS_OK;
  return status;
}
