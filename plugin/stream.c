/* The way of a frame through an element. */
#include "plugin/element.h"
#include "plugin/video.h"

bool cf_element_open_filter(CfElement *self, GError **error) {
  if (!self->filter) {
    cf_gpu_enter(self->gpu, self);
    self->filter =
        cf_filter_new(cf_element_filter_class(self), self->device, &self->in, self->span, error);
    cf_gpu_leave(self->gpu);
  }
  return self->filter != NULL;
}

void cf_element_close_filter(CfElement *self) {
  cf_element_forget(self);
  cf_gpu_enter(self->gpu, self);
  g_clear_pointer(&self->filter, cf_filter_free);
  cf_gpu_leave(self->gpu);
}

void cf_element_forget(CfElement *self) {
  cf_delay_clear(&self->delayed);
  self->follows_drop = false;
  if (self->filter)
    cf_filter_forget(self->filter);
}

static void take_settings_for(CfElement *self, GstBuffer *buffer) {
  const GstSegment *segment = &GST_BASE_TRANSFORM(self)->segment;
  if (segment->format == GST_FORMAT_TIME) {
    const GstClockTime time =
        gst_segment_to_stream_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
    if (GST_CLOCK_TIME_IS_VALID(time))
      gst_object_sync_values(GST_OBJECT(self), time);
  }
  cf_element_take_settings(self);
}

static bool output_caps_still_fit(const CfElement *self) {
  const CfFilterClass *filter = cf_element_filter_class(self);
  CfVideo out = self->out;
  return !filter->output_size ||
         (g_strv_contains(filter->output_formats(self->active), out.format->name) &&
          filter->output_size(self->active, &self->in, &out, NULL) &&
          out.width == self->out.width && out.height == self->out.height);
}

GstFlowReturn cf_element_before_frame(CfElement *self, GstBuffer *in) {
  GError *error = NULL;
  if (!cf_element_follow_context(self, in, &error))
    return cf_element_fail(self, error);
  if (self->span.lookahead == 0)
    take_settings_for(self, in);
  if (self->parent.negotiated && !output_caps_still_fit(self))
    gst_base_transform_reconfigure_src(GST_BASE_TRANSFORM(self));
  return GST_FLOW_OK;
}

static void report_frame(CfElement *self) {
  if (self->algorithm != self->device->algorithm) {
    self->algorithm = self->device->algorithm;
    GST_INFO_OBJECT(self, "algorithm: %s", self->algorithm);
  }
  if (cf_element_filter_class(self)->reading) {
    GST_OBJECT_LOCK(self);
    self->reading = cf_filter_reading(self->filter);
    GST_OBJECT_UNLOCK(self);
  }
}

/* Pushes `in` into the filter and pulls `out` from it; either may be NULL. Only the download of
 * `out` can still be running when this returns. */
static GstFlowReturn run_filter(CfElement *self, GstBuffer *in, GstBuffer *out) {
  GError *error = NULL;
  if (!cf_element_open_filter(self, &error))
    return cf_element_fail(self, error);

  CfMappedFrame source = {0};
  CfMappedFrame result = {0};
  cf_gpu_enter(self->gpu, self);
  if (in && cf_frame_map(&source, in, GST_MAP_READ, &self->parent.in_info, &self->in, self->gpu,
                         self->device))
    cf_filter_push(self->filter, &source.frame);
  if (out && cf_frame_map(&result, out, GST_MAP_WRITE, &self->parent.out_info, &self->out,
                          self->gpu, self->device)) {
    result.frame.fence = self->gpu ? cf_gpu_arm_fence(self->gpu, out) : NULL;
    cf_filter_pull(self->filter, self->active, self->out.format, &result.frame);
  }
  const bool succeeded = cf_device_finish(self->device, &error);
  cf_frame_unmap(&source);
  cf_frame_unmap(&result);
  cf_gpu_leave(self->gpu);

  if (!succeeded)
    return cf_element_fail(self, error);
  if (out)
    report_frame(self);
  return GST_FLOW_OK;
}

/* Makes the output that carries the metadata of `original`. */
static GstFlowReturn make_output(CfElement *self, GstBuffer *in, GstBuffer *original,
                                 GstBuffer **out) {
  GstBaseTransform *transform = GST_BASE_TRANSFORM(self);
  GstFlowReturn flow =
      GST_BASE_TRANSFORM_GET_CLASS(self)->prepare_output_buffer(transform, original, out);
  if (flow == GST_FLOW_ERROR)
    cf_element_fail(self, cf_output_memory_error(self));
  if (flow == GST_FLOW_OK)
    flow = run_filter(self, in, *out);
  if (flow != GST_FLOW_OK) {
    gst_clear_buffer(out);
    cf_element_forget(self);
  }
  return flow;
}

/* Delayed frames are pushed from here, because GstBaseTransform would mark them DISCONT by the
 * frame that has just come in, and cannot drain. */
static GstFlowReturn push_oldest(CfElement *self, GstBuffer *in) {
  GstBuffer *original = cf_delay_oldest(&self->delayed);
  GstBuffer *out = NULL;
  take_settings_for(self, original);
  const GstFlowReturn flow = make_output(self, in, original, &out);
  if (flow != GST_FLOW_OK)
    return flow;
  cf_delay_drop_oldest(&self->delayed);
  GstBaseTransform *transform = GST_BASE_TRANSFORM(self);
  if (GST_BUFFER_PTS_IS_VALID(out) && transform->segment.format == GST_FORMAT_TIME)
    transform->segment.position = GST_BUFFER_PTS(out);
  return gst_pad_push(transform->srcpad, out);
}

/* The pixels go to the ring and the buffer back upstream: holding it could starve a decoder. */
static GstFlowReturn delay(CfElement *self, GstBuffer *in) {
  GstBuffer *metadata = cf_delay_append(&self->delayed);
  GST_BASE_TRANSFORM_GET_CLASS(self)->copy_metadata(GST_BASE_TRANSFORM(self), in, metadata);
  if (self->follows_drop)
    GST_BUFFER_FLAG_SET(metadata, GST_BUFFER_FLAG_DISCONT);
  self->follows_drop = false;
  if (self->delayed.count > self->span.lookahead)
    return push_oldest(self, in);

  const GstFlowReturn flow = run_filter(self, in, NULL);
  if (flow != GST_FLOW_OK)
    cf_element_forget(self);
  return flow;
}

void cf_element_drain(CfElement *self) {
  while (self->delayed.count > 0)
    if (push_oldest(self, NULL) != GST_FLOW_OK)
      cf_element_forget(self);
}

/* Decided frame by frame rather than by GstBaseTransform's passthrough mode, which would
 * renegotiate the pools each time an animated property crosses its neutral value. */
static bool can_pass_through(const CfElement *self, GstBuffer *in) {
  const CfFilterClass *filter = cf_element_filter_class(self);
  return self->caps_are_equal && self->span.frames == 1 && filter->changes_nothing &&
         filter->changes_nothing(self->active) &&
         (self->downstream_reads_video_meta ||
          !cf_buffer_needs_video_meta(in, &self->parent.in_info));
}

GstFlowReturn cf_element_generate_output(GstBaseTransform *transform, GstBuffer **out) {
  CfElement *self = CF_ELEMENT(transform);
  g_autoptr(GstBuffer) in = g_steal_pointer(&transform->queued_buf);
  if (!in)
    return GST_FLOW_OK;
  if (self->span.lookahead > 0)
    return delay(self, in);
  if (!can_pass_through(self, in))
    return make_output(self, in, in, out);
  *out = g_steal_pointer(&in);
  return GST_FLOW_OK;
}
