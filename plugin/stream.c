/* When frames go into the engine, and when they come out. */
#include "plugin/element.h"

void cf_element_forget(CfElement *self) {
  cf_delay_flush(&self->delayed);
  self->follows_drop = false;
  cf_engine_forget(&self->engine);
}

static void take_settings_for(CfElement *self, GstBuffer *buffer) {
  const GstSegment *segment = &GST_BASE_TRANSFORM(self)->segment;
  if (segment->format == GST_FORMAT_TIME) {
    const GstClockTime time =
        gst_segment_to_stream_time(segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
    if (GST_CLOCK_TIME_IS_VALID(time))
      gst_object_sync_values(GST_OBJECT(self), time);
  }
  cf_engine_take_settings(&self->engine);
}

GstFlowReturn cf_element_before_frame(CfElement *self, GstBuffer *in) {
  CfEngine *engine = &self->engine;
  const CfGpu *context = engine->gpu;
  GError *error = NULL;
  if (!cf_engine_follow_context(engine, in, &error))
    return cf_engine_fail(engine, error);
  if (engine->span.lookahead == 0)
    take_settings_for(self, in);
  if (engine->gpu != context || cf_engine_needs_other_output(engine))
    gst_base_transform_reconfigure_src(GST_BASE_TRANSFORM(self));
  return GST_FLOW_OK;
}

/* Makes the output that carries the metadata of `original`. */
static GstFlowReturn make_output(CfElement *self, GstBuffer *in, GstBuffer *original,
                                 GstBuffer **out) {
  GstBaseTransform *transform = GST_BASE_TRANSFORM(self);
  GstFlowReturn flow =
      GST_BASE_TRANSFORM_GET_CLASS(self)->prepare_output_buffer(transform, original, out);
  if (flow == GST_FLOW_ERROR)
    cf_engine_fail(&self->engine, cf_engine_output_memory_error(&self->engine));
  if (flow == GST_FLOW_OK)
    flow = cf_engine_process(&self->engine, in, *out);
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
  const GstFlowReturn pushed = gst_pad_push(transform->srcpad, out);
  if (pushed != GST_FLOW_FLUSHING)
    cf_element_send_due_events(self);
  return pushed;
}

/* The pixels go to the ring and the buffer back upstream: holding it could starve a decoder. */
static GstFlowReturn delay(CfElement *self, GstBuffer *in) {
  GstBuffer *metadata = cf_delay_append(&self->delayed);
  GST_BASE_TRANSFORM_GET_CLASS(self)->copy_metadata(GST_BASE_TRANSFORM(self), in, metadata);
  if (self->follows_drop)
    GST_BUFFER_FLAG_SET(metadata, GST_BUFFER_FLAG_DISCONT);
  self->follows_drop = false;
  if (self->delayed.count > self->engine.span.lookahead)
    return push_oldest(self, in);

  const GstFlowReturn flow = cf_engine_process(&self->engine, in, NULL);
  if (flow != GST_FLOW_OK)
    cf_element_forget(self);
  return flow;
}

void cf_element_drain(CfElement *self, const char *cause) {
  if (self->delayed.count > 0)
    GST_DEBUG_OBJECT(self, "draining %d frames for %s", self->delayed.count, cause);
  cf_element_send_due_events(self);
  while (self->delayed.count > 0)
    if (push_oldest(self, NULL) != GST_FLOW_OK)
      cf_element_forget(self);
}

bool cf_element_may_pass_through(const CfElement *self) {
  return self->caps_are_equal && self->engine.span.frames == 1 &&
         self->engine.klass->changes_nothing;
}

/* Decided frame by frame rather than by GstBaseTransform's passthrough mode, which would
 * renegotiate the pools each time an animated property crosses its neutral value. */
static bool can_pass_through(const CfElement *self, GstBuffer *in) {
  const CfEngine *engine = &self->engine;
  return cf_element_may_pass_through(self) && engine->klass->changes_nothing(engine->active) &&
         !engine->is_posting && cf_engine_downstream_takes(engine, in);
}

/* A tee's other branch holds the buffer, and a decoder holds it or shares its memory.
 * GStreamer calls read-only memory writable too, and allocates a copy when that is mapped. */
static bool is_writable_as_it_is(GstBuffer *buffer) {
  bool is = gst_buffer_is_writable(buffer) && gst_buffer_is_all_memory_writable(buffer);
  for (guint i = 0; i < gst_buffer_n_memory(buffer); i++)
    is &= !GST_MEMORY_IS_READONLY(gst_buffer_peek_memory(buffer, i));
  return is;
}

static bool can_work_in_place(const CfElement *self, GstBuffer *in) {
  return self->engine.klass->works_in_place && self->caps_are_equal && is_writable_as_it_is(in) &&
         cf_engine_downstream_takes(&self->engine, in);
}

/* GstBaseTransform does not announce caps that the pads already have, even where others were tried
 * in between. So the engine follows the pads' current caps. */
static bool follow_pads(CfElement *self) {
  const GstBaseTransform *transform = GST_BASE_TRANSFORM(self);
  g_autoptr(GstCaps) in = gst_pad_get_current_caps(transform->sinkpad);
  g_autoptr(GstCaps) out = gst_pad_get_current_caps(transform->srcpad);
  if (self->parent.negotiated && in == self->engine.in_caps && out == self->engine.out_caps)
    return true;
  return in && out && cf_element_configure(self, in, out);
}

GstFlowReturn cf_element_generate_output(GstBaseTransform *transform, GstBuffer **out) {
  CfElement *self = CF_ELEMENT(transform);
  g_autoptr(GstBuffer) in = g_steal_pointer(&transform->queued_buf);
  if (!in)
    return GST_FLOW_OK;
  if (!follow_pads(self))
    return GST_PAD_IS_FLUSHING(transform->srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  cf_element_send_due_events(self);
  if (GST_BUFFER_FLAG_IS_SET(in, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size(in) == 0) {
    cf_element_drain(self, "an empty gap buffer");
    *out = g_steal_pointer(&in);
    return GST_FLOW_OK;
  }
  if (self->engine.span.lookahead > 0)
    return delay(self, in);
  const bool is_in_place = can_work_in_place(self, in);
  if (!is_in_place && !can_pass_through(self, in))
    return make_output(self, in, in, out);
  GST_LOG_OBJECT(self, "%s", is_in_place ? "working in place" : "passing the buffer through");
  const GstFlowReturn flow = is_in_place ? cf_engine_process(&self->engine, in, in) : GST_FLOW_OK;
  if (flow == GST_FLOW_OK)
    *out = g_steal_pointer(&in);
  return flow;
}
