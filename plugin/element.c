/* The base class's life cycle, events and queries. */
#include "plugin/element.h"

enum { FALLBACK_FRAME_RATE = 25 };

typedef struct {
  GstVideoFilterClass parent;
  const CfFilterClass *filter;
} CfElementClass;

static GstBaseTransformClass *parent_class;

static gboolean start(GstBaseTransform *transform) {
  CfElement *self = CF_ELEMENT(transform);
  if (self->engine.device)
    return TRUE;
  GST_OBJECT_LOCK(self);
  self->frame_duration = GST_SECOND / FALLBACK_FRAME_RATE;
  GST_OBJECT_UNLOCK(self);
  return cf_engine_start(&self->engine);
}

static gboolean stop(GstBaseTransform *transform) {
  CfElement *self = CF_ELEMENT(transform);
  cf_element_forget(self);
  cf_delay_clear(&self->delayed);
  cf_engine_stop(&self->engine);
  gst_clear_caps(&self->refused_caps);
  self->counter = (CfFrameCounter){0};
  self->parent.negotiated = FALSE;
  return TRUE;
}

/* GstBaseTransform opens the sink pad before it calls start(), and under a running stream, caps
 * come in at once. */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition) {
  GstBaseTransform *transform = GST_BASE_TRANSFORM(element);
  const bool starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  if (starts && !start(transform))
    return GST_STATE_CHANGE_FAILURE;
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    cf_engine_interrupt(&CF_ELEMENT(element)->engine, true);
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(parent_class)->change_state(element, transition);
  if (starts && result == GST_STATE_CHANGE_FAILURE)
    stop(transform);
  return result;
}

static GstCaps *transform_caps(GstBaseTransform *transform, GstPadDirection direction,
                               GstCaps *caps, GstCaps *filter) {
  GstPad *other_pad = direction == GST_PAD_SINK ? transform->srcpad : transform->sinkpad;
  g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(other_pad);
  g_autoptr(GstCaps) across =
      cf_engine_caps_across(&CF_ELEMENT(transform)->engine, direction, caps);
  g_autoptr(GstCaps) result = gst_caps_intersect_full(across, template, GST_CAPS_INTERSECT_FIRST);
  return filter ? gst_caps_intersect_full(filter, result, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer(&result);
}

/* With nothing behind it, GstBaseTransform offers the input caps, whatever the filter makes. */
static GstCaps *fixate_caps(GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps,
                            GstCaps *candidates) {
  g_autoptr(GstCaps) possible = transform_caps(transform, direction, caps, NULL);
  if (!gst_caps_is_subset(candidates, possible) && !gst_caps_is_empty(possible))
    gst_caps_replace(&candidates, possible);
  return cf_engine_add_camera(&CF_ELEMENT(transform)->engine, caps,
                              cf_fixate_output_caps(transform->srcpad, candidates));
}

static gboolean propose_allocation(GstBaseTransform *transform, GstQuery *decided G_GNUC_UNUSED,
                                   GstQuery *query) {
  CfElement *self = CF_ELEMENT(transform);
  return cf_engine_propose_allocation(&self->engine, query, cf_element_may_pass_through(self));
}

static gboolean decide_allocation(GstBaseTransform *transform, GstQuery *query) {
  return cf_engine_decide_allocation(&CF_ELEMENT(transform)->engine, query);
}

static void set_frame_rate(CfElement *self, const GstVideoInfo *info) {
  const GstClockTime duration =
      info->fps_n > 0 ? gst_util_uint64_scale_int_ceil(GST_SECOND, info->fps_d, info->fps_n)
                      : GST_SECOND / FALLBACK_FRAME_RATE;
  GST_OBJECT_LOCK(self);
  const bool changes_latency = self->engine.span.lookahead > 0 && duration != self->frame_duration;
  self->frame_duration = duration;
  GST_OBJECT_UNLOCK(self);
  if (changes_latency)
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

/* GStreamer offers refused caps again with the next buffer. One message is enough. */
static void refuse_caps(CfElement *self, GstCaps *caps, GError *error) {
  if (self->refused_caps && gst_caps_is_equal(self->refused_caps, caps))
    g_error_free(error);
  else
    cf_engine_fail(&self->engine, error);
  gst_caps_replace(&self->refused_caps, caps);
}

bool cf_element_configure(CfElement *self, GstCaps *in, GstCaps *out) {
  GError *error = NULL;
  self->parent.negotiated = cf_engine_configure(&self->engine, in, out, &error);
  if (!self->parent.negotiated) {
    refuse_caps(self, in, error);
    return false;
  }
  gst_clear_caps(&self->refused_caps);
  self->parent.in_info = self->engine.in.info;
  self->parent.out_info = self->engine.out.info;
  self->caps_are_equal = gst_caps_is_equal(in, out);
  set_frame_rate(self, &self->engine.in.info);
  return true;
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *in, GstCaps *out) {
  return cf_element_configure(CF_ELEMENT(transform), in, out);
}

static bool brings_new_caps(GstBaseTransform *transform, GstEvent *event) {
  GstCaps *caps = NULL;
  gst_event_parse_caps(event, &caps);
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(transform->sinkpad);
  return !current || !gst_caps_is_equal(caps, current);
}

void cf_element_send_due_events(CfElement *self) {
  for (GstEvent *event; (event = cf_delay_pop_event(&self->delayed));)
    parent_class->sink_event(GST_BASE_TRANSFORM(self), event);
}

/* Whether no frame may follow for a while. */
static bool pauses_stream(GstEvent *event) {
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_EOS:
  case GST_EVENT_GAP:
  case GST_EVENT_SEGMENT_DONE:
  case GST_EVENT_STREAM_START:
  case GST_EVENT_STREAM_GROUP_DONE:
    return true;
  default:
    return gst_video_event_parse_still_frame(event, NULL);
  }
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  CfElement *self = CF_ELEMENT(transform);
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_CAPS:
    if (brings_new_caps(transform, event)) {
      cf_element_drain(self, GST_EVENT_TYPE_NAME(event));
      cf_engine_restart(&self->engine);
      cf_engine_close_filter(&self->engine);
    }
    cf_engine_take_settings(&self->engine);
    break;
  case GST_EVENT_SEGMENT:
    cf_element_drain(self, GST_EVENT_TYPE_NAME(event));
    cf_engine_restart(&self->engine);
    self->counter.may_jump = true;
    break;
  case GST_EVENT_FLUSH_START:
    cf_engine_interrupt(&self->engine, true);
    break;
  case GST_EVENT_FLUSH_STOP:
    cf_engine_interrupt(&self->engine, false);
    cf_element_forget(self);
    break;
  default:
    if (!GST_EVENT_IS_SERIALIZED(event))
      break;
    if (self->delayed.count > 0 && !pauses_stream(event)) {
      cf_delay_hold_event(&self->delayed, event);
      return TRUE;
    }
    cf_element_drain(self, GST_EVENT_TYPE_NAME(event));
    if (pauses_stream(event))
      cf_engine_wait(&self->engine);
  }
  return parent_class->sink_event(transform, event);
}

static void add_latency(CfElement *self, GstQuery *query) {
  gboolean live = FALSE;
  GstClockTime least = 0;
  GstClockTime most = 0;
  gst_query_parse_latency(query, &live, &least, &most);
  GST_OBJECT_LOCK(self);
  const GstClockTime delay = self->engine.span.lookahead * self->frame_duration;
  GST_OBJECT_UNLOCK(self);
  GST_DEBUG_OBJECT(self, "adding a latency of %" GST_TIME_FORMAT, GST_TIME_ARGS(delay));
  gst_query_set_latency(query, live, least + delay,
                        GST_CLOCK_TIME_IS_VALID(most) ? most + delay : most);
}

static gboolean query(GstBaseTransform *transform, GstPadDirection direction, GstQuery *query) {
  CfElement *self = CF_ELEMENT(transform);
  if (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT &&
      cf_engine_answer_context_query(&self->engine, query))
    return TRUE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN && direction == GST_PAD_SINK)
    cf_element_drain(self, "a drain query");
  if (!parent_class->query(transform, direction, query))
    return FALSE;
  /* GstBaseTransform answers with downstream's own caps first. */
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS && direction == GST_PAD_SINK)
    cf_rank_cuda_first(query);
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY && direction == GST_PAD_SRC)
    add_latency(self, query);
  return TRUE;
}

static GstFlowReturn submit_input_buffer(GstBaseTransform *transform, gboolean is_discont,
                                         GstBuffer *in) {
  CfElement *self = CF_ELEMENT(transform);
  if (gst_buffer_get_size(in) > 0)
    self->engine.index =
        cf_frame_counter_next(&self->counter, &transform->segment, &self->parent.in_info, in);
  GstFlowReturn flow = cf_element_before_frame(self, in);
  if (flow != GST_FLOW_OK) {
    gst_buffer_unref(in);
    return flow;
  }
  flow = parent_class->submit_input_buffer(transform, is_discont, in);
  self->follows_drop |= flow == GST_BASE_TRANSFORM_FLOW_DROPPED;
  return flow;
}

static bool lies_in_left_view(const CfElement *self, const GstVideoRegionOfInterestMeta *region) {
  const CfPacking *packing = &self->engine.in.video.packing;
  return !packing->right_first && !packing->flipped[0] && !packing->flopped[0] &&
         region->x + region->w <= (guint)self->engine.out.video.width &&
         region->y + region->h <= (guint)self->engine.out.video.height;
}

/* A picture that keeps its shape keeps all that describes it. */
static gboolean transform_meta(GstBaseTransform *transform, GstBuffer *out, GstMeta *meta,
                               GstBuffer *in) {
  const CfElement *self = CF_ELEMENT(transform);
  if (!self->engine.klass->output_size && !self->engine.klass->moves_pixels)
    return TRUE;
  if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
    return self->engine.klass->output_is_left_view &&
           lies_in_left_view(self, (const GstVideoRegionOfInterestMeta *)meta);
  return parent_class->transform_meta(transform, out, meta, in);
}

static void set_property(GObject *object, guint id, const GValue *value,
                         GParamSpec *spec G_GNUC_UNUSED) {
  cf_engine_set_property(&CF_ELEMENT(object)->engine, id, value);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec G_GNUC_UNUSED) {
  cf_engine_get_property(&CF_ELEMENT(object)->engine, id, value);
}

static void finalize(GObject *object) {
  cf_engine_clear(&CF_ELEMENT(object)->engine);
  G_OBJECT_CLASS(parent_class)->finalize(object);
}

static void base_class_init(void *klass, void *unused G_GNUC_UNUSED) {
  parent_class = g_type_class_peek_parent(klass);
  G_OBJECT_CLASS(klass)->finalize = finalize;
  G_OBJECT_CLASS(klass)->set_property = set_property;
  G_OBJECT_CLASS(klass)->get_property = get_property;
  cf_engine_install_shared_properties(klass);

  GST_ELEMENT_CLASS(klass)->change_state = change_state;

  GstBaseTransformClass *transform = klass;
  transform->start = start;
  transform->stop = stop;
  transform->transform_caps = transform_caps;
  transform->fixate_caps = fixate_caps;
  transform->set_caps = set_caps;
  transform->propose_allocation = propose_allocation;
  transform->decide_allocation = decide_allocation;
  transform->sink_event = sink_event;
  transform->query = query;
  transform->submit_input_buffer = submit_input_buffer;
  transform->generate_output = cf_element_generate_output;
  transform->transform_meta = transform_meta;
  transform->transform_ip = NULL; /* or equal caps would switch to working in place */
}

GType cf_element_get_type(void) {
  static gsize type;
  if (g_once_init_enter(&type)) {
    const GType registered = g_type_register_static_simple(
        GST_TYPE_VIDEO_FILTER, "GstCudaFiltersElement", sizeof(CfElementClass), base_class_init,
        sizeof(CfElement), NULL, G_TYPE_FLAG_ABSTRACT);
    g_once_init_leave(&type, registered);
  }
  return type;
}

static void filter_class_init(void *klass, void *data) {
  const CfFilterClass *filter = data;
  ((CfElementClass *)klass)->filter = filter;
  G_OBJECT_CLASS(klass)->set_property = set_property;
  G_OBJECT_CLASS(klass)->get_property = get_property;
  cf_engine_describe(klass, filter);
  cf_engine_add_pad_template(klass, filter, "sink", GST_PAD_SINK, GST_TYPE_PAD);
  cf_engine_add_pad_template(klass, filter, "src", GST_PAD_SRC, GST_TYPE_PAD);
}

static void instance_init(GTypeInstance *instance, void *klass) {
  CfElement *self = (CfElement *)instance;
  cf_engine_init(&self->engine, GST_ELEMENT(self), ((const CfElementClass *)klass)->filter);
  gst_base_transform_set_qos_enabled(GST_BASE_TRANSFORM(self), FALSE);
  gst_base_transform_set_gap_aware(GST_BASE_TRANSFORM(self), TRUE);
}

GType cf_element_type_new(const char *name, const CfFilterClass *filter) {
  const GTypeInfo info = {.class_size = sizeof(CfElementClass),
                          .class_init = filter_class_init,
                          .class_data = filter,
                          .instance_size = sizeof(CfElement),
                          .instance_init = instance_init};
  return g_type_register_static(cf_element_get_type(), name, &info, 0);
}
