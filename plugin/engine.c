/* The engine's life cycle, and the way of a frame through it. */
#include "plugin/engine.h"

#include "plugin/detections.h"

void cf_engine_init(CfEngine *self, GstElement *owner, const CfFilterClass *klass) {
  *self = (CfEngine){.owner = owner,
                     .klass = klass,
                     .device_id = -1,
                     .requested = cf_settings_new(klass),
                     .active = cf_settings_new(klass)};
}

void cf_engine_clear(CfEngine *self) {
  cf_settings_free(self->klass, self->requested);
  cf_settings_free(self->klass, self->active);
}

GstFlowReturn cf_engine_fail(CfEngine *self, GError *error) {
  static const GstResourceError codes[] = {
      [CF_ERROR_SETTINGS] = GST_RESOURCE_ERROR_SETTINGS,
      [CF_ERROR_MEMORY] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
      [CF_ERROR_DEVICE] = GST_RESOURCE_ERROR_FAILED,
      [CF_ERROR_FILE] = GST_RESOURCE_ERROR_OPEN_READ,
  };
  if (error->code == CF_ERROR_INTERRUPTED) {
    g_error_free(error);
    return GST_FLOW_FLUSHING;
  }
  gst_element_message_full(self->owner, GST_MESSAGE_ERROR, GST_RESOURCE_ERROR,
                           (int)codes[error->code], g_strdup(error->message), NULL, __FILE__,
                           G_STRFUNC, __LINE__);
  g_error_free(error);
  return GST_FLOW_ERROR;
}

bool cf_engine_start(CfEngine *self) {
  cf_engine_interrupt(self, false);
  GST_OBJECT_LOCK(self->owner);
  cf_settings_copy(self->klass, self->active, self->requested);
  self->span = cf_settings_span(self->klass, self->active);
  GST_OBJECT_UNLOCK(self->owner);

  GError *error = NULL;
  if (cf_engine_open_backend(self, &error))
    return true;
  cf_engine_fail(self, error);
  return false;
}

void cf_engine_stop(CfEngine *self) {
  cf_engine_close_backend(self);
  gst_clear_object(&self->downstream.allocator);
  gst_clear_caps(&self->in_caps);
  gst_clear_caps(&self->out_caps);
  GST_OBJECT_LOCK(self->owner);
  self->is_streaming = false;
  GST_OBJECT_UNLOCK(self->owner);
}

static CfDevice *filters_device(const CfEngine *self) {
  return self->host ? self->host : self->device;
}

static bool open_filter(CfEngine *self, GError **error) {
  if (self->filter)
    return true;
  if (self->gpu && self->klass->works_in_place && !self->in.is_cuda && !self->out.is_cuda) {
    self->host = cf_open_cpu();
    self->host->interruption = &self->is_interrupted;
  }
  cf_gpu_enter(self->gpu, self->owner);
  self->filter =
      cf_filter_new(self->klass, filters_device(self), &self->in.video, self->span, error);
  cf_gpu_leave(self->gpu);
  if (!self->filter)
    g_clear_pointer(&self->host, cf_device_free);
  return self->filter != NULL;
}

static void return_stream(CfEngine *self) {
  if (self->in_flight)
    cf_gpu_use_stream(self->device, NULL);
  g_clear_pointer(&self->in_flight, cf_in_flight_free);
}

void cf_engine_close_filter(CfEngine *self) {
  cf_gpu_enter(self->gpu, self->owner);
  return_stream(self);
  g_clear_slist(&self->warnings, NULL);
  g_clear_pointer(&self->filter, cf_filter_free);
  cf_gpu_leave(self->gpu);
  g_clear_pointer(&self->host, cf_device_free);
}

void cf_engine_interrupt(CfEngine *self, bool interrupts) {
  g_atomic_int_set(&self->is_interrupted, interrupts);
}

void cf_engine_forget(CfEngine *self) {
  g_clear_pointer(&self->held, g_array_unref);
  if (!self->filter)
    return;
  GST_DEBUG_OBJECT(self->owner, "emptying the window in time");
  cf_filter_forget(self->filter);
}

static void scale_detections(GArray *detections, double across, double down) {
  for (guint i = 0; detections && i < detections->len; i++) {
    CfDetection *found = &g_array_index(detections, CfDetection, i);
    found->x *= across, found->width *= across, found->doubt_x *= across;
    found->y *= down, found->height *= down, found->doubt_y *= down;
  }
}

void cf_engine_restart(CfEngine *self) {
  GArray *held = self->filter ? cf_filter_held_detections(self->filter) : NULL;
  if (held)
    scale_detections(held, 1.0 / self->in.video.width, 1.0 / self->in.video.height);
  else
    held = g_steal_pointer(&self->held);
  cf_engine_forget(self);
  self->held = held;
}

static GArray *detections_for(CfEngine *self, GstBuffer *in) {
  GArray *detections = g_steal_pointer(&self->held);
  scale_detections(detections, self->in.video.width, self->in.video.height);
  cf_detections_add_metas(&detections, in, filters_device(self));
  return detections;
}

bool cf_engine_configure(CfEngine *self, GstCaps *in, GstCaps *out, GError **error) {
  CfPort input;
  CfPort output;
  /* Where there is no right size, any is negotiated, so that the reason can be given here. */
  if (!cf_port_from_caps(&input, in, error) || !cf_port_from_caps(&output, out, error) ||
      !cf_settings_make(self->klass, self->active, &input.video, &output.video, error))
    return false;
  if (self->in_caps && !gst_caps_is_equal(in, self->in_caps))
    cf_engine_close_filter(self);
  gst_caps_replace(&self->in_caps, in);
  gst_caps_replace(&self->out_caps, out);
  self->in = input;
  self->out = output;
  self->logged_routes[0] = self->logged_routes[1] = NULL;
  GST_INFO_OBJECT(self->owner, "input caps %" GST_PTR_FORMAT, (void *)in);
  GST_INFO_OBJECT(self->owner, "output caps %" GST_PTR_FORMAT, (void *)out);
  return open_filter(self, error);
}

static bool has_other_camera(const CfEngine *self) {
  CfCamera camera = self->in.video.camera;
  const CfCamera *known = &self->out.video.camera;
  return self->klass->output_camera &&
         self->klass->output_camera(self->active, &self->in.video, &camera, NULL) &&
         (camera.focal_length != known->focal_length || camera.baseline != known->baseline ||
          camera.center_x != known->center_x || camera.center_y != known->center_y ||
          camera.disparity_offset != known->disparity_offset);
}

bool cf_engine_needs_other_output(CfEngine *self) {
  const bool has_new_settings = self->has_new_settings;
  self->has_new_settings = false;
  return self->out_caps &&
         (!cf_settings_make(self->klass, self->active, &self->in.video, &self->out.video, NULL) ||
          (has_new_settings && has_other_camera(self)));
}

static void post_readings(CfEngine *self, GstBuffer *out) {
  const CfReport *report = self->klass->report;
  GstStructure *fields =
      gst_structure_new(report->message, "timestamp", G_TYPE_UINT64, GST_BUFFER_PTS(out), NULL);
  for (int i = 0; i < CF_READINGS && report->fields[i]; i++)
    gst_structure_set(fields, report->fields[i], G_TYPE_DOUBLE,
                      (double)filters_device(self)->readings[i], NULL);
  gst_element_post_message(self->owner, gst_message_new_element(GST_OBJECT(self->owner), fields));
}

static void log_algorithms(CfEngine *self) {
  if (!g_str_equal(self->logged_algorithms, filters_device(self)->algorithms)) {
    g_strlcpy(self->logged_algorithms, filters_device(self)->algorithms,
              sizeof self->logged_algorithms);
    GST_INFO_OBJECT(self->owner, "algorithm: %s", self->logged_algorithms);
  }
}

static void report_readings(CfEngine *self) {
  const CfReport *report = self->klass->report;
  if (!report)
    return;
  const double reading = filters_device(self)->readings[0];
  GST_OBJECT_LOCK(self->owner);
  const bool has_changed = self->reading != reading;
  self->reading = reading;
  GST_OBJECT_UNLOCK(self->owner);
  if (has_changed && report->property)
    g_object_notify(G_OBJECT(self->owner), report->property);
  const char *warning = report->warning ? report->warning(filters_device(self)->readings) : NULL;
  if (!warning || g_slist_find(self->warnings, warning))
    return;
  self->warnings = g_slist_prepend(self->warnings, (void *)warning);
  GST_ELEMENT_WARNING(self->owner, STREAM, FORMAT, ("%s", warning), (NULL));
}

static void on_queued_frame_done(void *engine, GError *error) {
  if (error)
    cf_engine_fail(engine, error);
  else
    report_readings(engine);
}

bool cf_engine_wait(CfEngine *self) {
  if (!self->in_flight)
    return true;
  GST_DEBUG_OBJECT(self->owner, "waiting for the frames in flight");
  return cf_in_flight_wait(self->in_flight);
}

/* Why the host must wait for the frame's work, or NULL if that can be left on the output's stream.
 */
static const char *reason_to_wait(const CfEngine *self, GstBuffer *in, GstBuffer *partner,
                                  GstBuffer *out) {
  if (!out)
    return "it only fills the lookahead";
  if (self->klass->report && self->is_posting)
    return "post-messages needs its figures";
  if ((in && cf_gpu_of_buffer(in) != self->gpu) ||
      (partner && cf_gpu_of_buffer(partner) != self->gpu) || cf_gpu_of_buffer(out) != self->gpu)
    return "a buffer is not on the device";
  return cf_gpu_stream_of(self->gpu, out) ? NULL : "the output's memory has no CUDA stream";
}

/* The stream on which the frame's work can be left, or NULL if the host must wait for it. */
static CfStream *stream_for(const CfEngine *self, GstBuffer *in, GstBuffer *partner,
                            GstBuffer *out) {
  if (!self->gpu || self->host)
    return NULL;
  const char *reason = reason_to_wait(self, in, partner, out);
  if (reason)
    GST_LOG_OBJECT(self->owner, "waiting for the GPU to finish the frame, because %s", reason);
  else
    GST_LOG_OBJECT(self->owner, "leaving the frame's work on the output's stream");
  return reason ? NULL : cf_gpu_stream_of(self->gpu, out);
}

static bool borrow_stream(CfEngine *self, CfStream *stream, GError **error) {
  if (self->in_flight && cf_in_flight_stream(self->in_flight) != stream)
    return_stream(self);
  if (self->in_flight || !stream)
    return true;
  self->in_flight = cf_in_flight_new(self->gpu, stream, on_queued_frame_done, self, error);
  if (self->in_flight)
    cf_gpu_use_stream(self->device, stream);
  return self->in_flight != NULL;
}

static bool run_filter(CfEngine *self, GstBuffer *in, GstBuffer *partner, GstBuffer *out,
                       GError **error) {
  CfDevice *device = filters_device(self);
  CfGpu *gpu = self->host ? NULL : self->gpu;
  g_autoptr(GArray) detections =
      in && self->klass->note_detections ? detections_for(self, in) : NULL;
  CfMappedFrame source = {0};
  CfMappedFrame second = {0};
  CfMappedFrame result = {0};
  if (in && cf_frame_map(&source, in, in == out ? GST_MAP_READWRITE : GST_MAP_READ, &self->in, gpu,
                         device)) {
    source.frame.detections = detections;
    source.frame.index = self->index;
    cf_filter_push(self->filter, &source.frame);
  }
  if (partner && cf_frame_map(&second, partner, GST_MAP_READ, &self->in, gpu, device))
    cf_filter_push_partner(self->filter, &second.frame);
  if (out && in == out) {
    cf_filter_pull(self->filter, self->active, &source.frame);
  } else if (out && cf_frame_map(&result, out, GST_MAP_WRITE, &self->out, gpu, device)) {
    result.frame.fence = gpu ? cf_gpu_arm_fence(gpu, out) : NULL;
    cf_filter_pull(self->filter, self->active, &result.frame);
  }
  if (out && self->is_posting)
    cf_filter_measure(self->filter);
  const bool is_left_queued = self->in_flight && !device->error;
  if (is_left_queued)
    cf_in_flight_add(self->in_flight, in == out ? NULL : in, partner);
  const bool succeeded = is_left_queued || cf_device_finish(device, error);
  cf_frame_unmap(&source);
  cf_frame_unmap(&second);
  cf_frame_unmap(&result);
  return succeeded;
}

GstFlowReturn cf_engine_process(CfEngine *self, GstBuffer *in, GstBuffer *out) {
  return cf_engine_process_pair(self, in, NULL, out);
}

GstFlowReturn cf_engine_process_pair(CfEngine *self, GstBuffer *in, GstBuffer *partner,
                                     GstBuffer *out) {
  GError *error = NULL;
  if (!open_filter(self, &error))
    return cf_engine_fail(self, error);
  if (self->in_flight && cf_in_flight_has_failed(self->in_flight))
    return GST_FLOW_ERROR;

  cf_engine_log_route(self, in, GST_PAD_SINK);
  if (partner && cf_gpu_of_buffer(partner) != cf_gpu_of_buffer(in))
    cf_engine_log_route(self, partner, GST_PAD_SINK);
  cf_engine_log_route(self, out, GST_PAD_SRC);
  cf_gpu_enter(self->gpu, self->owner);
  const bool succeeded = borrow_stream(self, stream_for(self, in, partner, out), &error) &&
                         run_filter(self, in, partner, out, &error);
  cf_gpu_leave(self->gpu);
  if (!succeeded)
    return cf_engine_fail(self, error);

  if (out)
    log_algorithms(self);
  if (out && !self->in_flight)
    report_readings(self);
  if (out && self->klass->report && self->is_posting)
    post_readings(self, out);
  return GST_FLOW_OK;
}
