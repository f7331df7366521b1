#include "plugin/pairing.h"

#include <gst/base/gstaggregator.h>

enum { LEFT, RIGHT };
enum { PROP_TOLERANCE = CF_FIRST_OWN_PROPERTY, PROP_DROPPED };
enum { FASTEST_USUAL_RATE = 60, DROPS_BEFORE_WARNING = 60 };

typedef struct {
  GstAggregator parent;
  CfEngine engine;
  GstAggregatorPad *pads[2];

  /* Under the object lock. */
  gint64 tolerance;
  guint64 dropped;

  /* The source task's. */
  GstCaps *caps[2];
  GstSegment segment; /* the one that downstream has */
  int drops_in_a_row;
  bool has_warned;
} Pairing;

static GstAggregatorClass *parent_class;
static const CfFilterClass *filter_class;

static GstFlowReturn flush(GstAggregator *aggregator) {
  Pairing *self = (Pairing *)aggregator;
  gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);
  self->drops_in_a_row = 0;
  return GST_FLOW_OK;
}

static gboolean start(GstAggregator *aggregator) {
  Pairing *self = (Pairing *)aggregator;
  flush(aggregator);
  self->has_warned = false;
  GST_OBJECT_LOCK(self);
  self->dropped = 0;
  GST_OBJECT_UNLOCK(self);
  return cf_engine_start(&self->engine);
}

static gboolean stop(GstAggregator *aggregator) {
  Pairing *self = (Pairing *)aggregator;
  cf_engine_stop(&self->engine);
  gst_clear_caps(&self->caps[LEFT]);
  gst_clear_caps(&self->caps[RIGHT]);
  return TRUE;
}

static GstClockTime running_time(GstAggregatorPad *pad, GstBuffer *buffer) {
  if (pad->segment.format != GST_FORMAT_TIME)
    return GST_BUFFER_PTS(buffer);
  /* A frame that a seek cut into begins before its segment. */
  const GstClockTime time = GST_BUFFER_PTS(buffer);
  return gst_segment_to_running_time(&pad->segment, GST_FORMAT_TIME, MAX(time, pad->segment.start));
}

static GstBuffer *clip(GstAggregator *aggregator G_GNUC_UNUSED, GstAggregatorPad *pad,
                       GstBuffer *buffer) {
  const GstClockTime time = GST_BUFFER_PTS(buffer);
  const GstClockTime end =
      GST_BUFFER_DURATION_IS_VALID(buffer) ? time + GST_BUFFER_DURATION(buffer) : time;
  if (pad->segment.format == GST_FORMAT_TIME && GST_CLOCK_TIME_IS_VALID(time) &&
      !gst_segment_clip(&pad->segment, GST_FORMAT_TIME, time, end, NULL, NULL))
    gst_clear_buffer(&buffer);
  return buffer;
}

static GstCaps *formats_of(const GstCaps *caps) {
  GstCaps *formats = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(caps); i++) {
    GstStructure *structure = gst_structure_new_empty("video/x-raw");
    gst_structure_set_value(structure, "format",
                            gst_structure_get_value(gst_caps_get_structure(caps, i), "format"));
    formats = gst_caps_merge_structure(formats, structure);
  }
  return formats;
}

/* What the other view has comes first, so that a converter in front makes the same. */
static GstCaps *sink_caps(Pairing *self, GstAggregatorPad *pad) {
  g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(GST_PAD(pad));
  g_autoptr(GstCaps) downstream = gst_pad_peer_query_caps(self->parent.srcpad, template);
  g_autoptr(GstCaps) other = gst_pad_get_current_caps(GST_PAD(self->pads[pad == self->pads[LEFT]]));
  g_autoptr(GstCaps) formats = formats_of(downstream);
  if (other)
    formats = gst_caps_merge(formats_of(other), formats);
  g_autoptr(GstCaps) memories = cf_engine_caps_across(&self->engine, GST_PAD_SRC, formats);
  return gst_caps_intersect_full(memories, template, GST_CAPS_INTERSECT_FIRST);
}

static gboolean sink_query(GstAggregator *aggregator, GstAggregatorPad *pad, GstQuery *query) {
  Pairing *self = (Pairing *)aggregator;
  GstCaps *given = NULL;
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
    gst_query_parse_caps(query, &given);
    g_autoptr(GstCaps) caps = sink_caps(self, pad);
    if (given)
      gst_caps_take(&caps, gst_caps_intersect_full(given, caps, GST_CAPS_INTERSECT_FIRST));
    gst_query_set_caps_result(query, caps);
    cf_rank_cuda_first(query);
    return TRUE;
  }
  if (GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS) {
    gst_query_parse_accept_caps(query, &given);
    g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(GST_PAD(pad));
    gst_query_set_accept_caps_result(query, gst_caps_is_subset(given, template));
    return TRUE;
  }
  if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION)
    return cf_engine_propose_allocation(&self->engine, query, false);
  return (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT &&
          cf_engine_answer_context_query(&self->engine, query)) ||
         parent_class->sink_query(aggregator, pad, query);
}

static gboolean src_query(GstAggregator *aggregator, GstQuery *query) {
  return (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT &&
          cf_engine_answer_context_query(&((Pairing *)aggregator)->engine, query)) ||
         parent_class->src_query(aggregator, query);
}

static gboolean sink_event(GstAggregator *aggregator, GstAggregatorPad *pad, GstEvent *event) {
  Pairing *self = (Pairing *)aggregator;
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps *caps = NULL;
    gst_event_parse_caps(event, &caps);
    gst_caps_replace(&self->caps[pad == self->pads[RIGHT]], caps);
  }
  return parent_class->sink_event(aggregator, pad, event);
}

/* Two files would each go to a key frame of their own, and call that the same time. */
static gboolean src_event(GstAggregator *aggregator, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) {
    GstSeekFlags flags = 0;
    gst_event_parse_seek(event, NULL, NULL, &flags, NULL, NULL, NULL, NULL);
    flags &= ~(GST_SEEK_FLAG_KEY_UNIT | GST_SEEK_FLAG_SNAP_NEAREST);
    event = gst_event_make_writable(event);
    gst_structure_set(gst_event_writable_structure(event), "flags", GST_TYPE_SEEK_FLAGS, flags,
                      NULL);
  }
  return parent_class->src_event(aggregator, event);
}

static GstFlowReturn update_src_caps(GstAggregator *aggregator, GstCaps *downstream,
                                     GstCaps **result) {
  Pairing *self = (Pairing *)aggregator;
  if (!self->caps[LEFT])
    return GST_AGGREGATOR_FLOW_NEED_DATA;
  const CfVideo view = cf_shape_from_structure(gst_caps_get_structure(self->caps[LEFT], 0));
  CfVideo both = view;
  GError *error = NULL;
  if (!filter_class->output_size(self->engine.active, &view, &both, &error))
    return cf_engine_fail(&self->engine, error);
  g_autoptr(GstCaps) packed = gst_caps_copy(self->caps[LEFT]);
  gst_caps_set_simple(packed, "width", G_TYPE_INT, both.width, "multiview-mode", G_TYPE_STRING,
                      "side-by-side", "multiview-flags", GST_TYPE_VIDEO_MULTIVIEW_FLAGSET,
                      GST_VIDEO_MULTIVIEW_FLAGS_NONE, GST_FLAG_SET_MASK_EXACT, NULL);
  g_autoptr(GstCaps) memories = cf_engine_caps_across(&self->engine, GST_PAD_SINK, packed);
  *result = gst_caps_intersect_full(memories, downstream, GST_CAPS_INTERSECT_FIRST);
  return GST_FLOW_OK;
}

static GstCaps *fixate_src_caps(GstAggregator *aggregator, GstCaps *caps) {
  return cf_fixate_output_caps(aggregator->srcpad, caps);
}

static gboolean negotiated_src_caps(GstAggregator *aggregator, GstCaps *caps) {
  Pairing *self = (Pairing *)aggregator;
  GError *error = NULL;
  if (cf_engine_configure(&self->engine, self->caps[LEFT], caps, &error))
    return TRUE;
  cf_engine_fail(&self->engine, error);
  return FALSE;
}

static gboolean decide_allocation(GstAggregator *aggregator, GstQuery *query) {
  return cf_engine_decide_allocation(&((Pairing *)aggregator)->engine, query);
}

static GstClockTime frame_duration(const Pairing *self, int side, GstBuffer *buffer) {
  int frames = 0, seconds = 1;
  gst_structure_get_fraction(gst_caps_get_structure(self->caps[side], 0), "framerate", &frames,
                             &seconds);
  if (frames > 0)
    return gst_util_uint64_scale_int(GST_SECOND, seconds, frames);
  return GST_BUFFER_DURATION_IS_VALID(buffer) ? GST_BUFFER_DURATION(buffer)
                                              : GST_SECOND / FASTEST_USUAL_RATE;
}

/* The side whose frame is too early to have a partner, or -1. Frames without a time pair in order.
 */
static int stale_side(Pairing *self, GstBuffer *const frames[2]) {
  const GstClockTime left = running_time(self->pads[LEFT], frames[LEFT]);
  const GstClockTime right = running_time(self->pads[RIGHT], frames[RIGHT]);
  const GstClockTime frame =
      MIN(frame_duration(self, LEFT, frames[LEFT]), frame_duration(self, RIGHT, frames[RIGHT]));
  GST_OBJECT_LOCK(self);
  const gint64 tolerance = self->tolerance >= 0 ? self->tolerance : (gint64)(frame / 100 * 49);
  GST_OBJECT_UNLOCK(self);
  /* Running time is squeezed by the rate of playback, but the cameras' time is not. */
  const double rate = fabs(self->pads[LEFT]->segment.rate);
  if (!GST_CLOCK_TIME_IS_VALID(left) || !GST_CLOCK_TIME_IS_VALID(right) ||
      (double)ABS(GST_CLOCK_DIFF(left, right)) * rate <= (double)tolerance)
    return -1;
  return left < right ? LEFT : RIGHT;
}

static void drop(Pairing *self, int side) {
  if (!gst_aggregator_pad_drop_buffer(self->pads[side]))
    return;
  GST_DEBUG_OBJECT(self->pads[side], "dropping a frame that has no partner");
  GST_OBJECT_LOCK(self);
  self->dropped++;
  GST_OBJECT_UNLOCK(self);
  if (++self->drops_in_a_row < DROPS_BEFORE_WARNING || self->has_warned)
    return;
  self->has_warned = true;
  GST_ELEMENT_WARNING(self, STREAM, FAILED,
                      ("%d frames in a row had no partner. Check that both cameras' timestamps "
                       "come from one clock, or raise 'tolerance'.",
                       DROPS_BEFORE_WARNING),
                      (NULL));
}

static bool views_are_alike(Pairing *self) {
  const GstVideoInfo *left = &self->engine.in.info;
  GstVideoInfo right;
  gst_video_info_from_caps(&right, self->caps[RIGHT]);
  if (left->finfo == right.finfo && left->width == right.width && left->height == right.height)
    return true;
  GST_ELEMENT_ERROR(self, STREAM, FORMAT,
                    ("The views must be alike, but the left is %dx%d %s and the right %dx%d %s.",
                     left->width, left->height, GST_VIDEO_INFO_NAME(left), right.width,
                     right.height, GST_VIDEO_INFO_NAME(&right)),
                    (NULL));
  return false;
}

static GstFlowReturn get_ready(Pairing *self, GstBuffer *left) {
  CfEngine *engine = &self->engine;
  const CfGpu *context = engine->gpu;
  GError *error = NULL;
  if (!cf_engine_follow_context(engine, left, &error))
    return cf_engine_fail(engine, error);
  if ((engine->gpu != context || engine->in_caps != self->caps[LEFT]) &&
      !gst_aggregator_negotiate(&self->parent))
    return GST_PAD_IS_FLUSHING(self->parent.srcpad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  return views_are_alike(self) ? GST_FLOW_OK : GST_FLOW_NOT_NEGOTIATED;
}

/* The pair has the left frame's time, flags and metas. */
static GstFlowReturn push_pair(Pairing *self, GstBuffer *const frames[2]) {
  g_autoptr(GstBufferPool) pool = gst_aggregator_get_buffer_pool(&self->parent);
  g_autoptr(GstBuffer) out = NULL;
  GstFlowReturn flow = pool && gst_buffer_pool_set_active(pool, TRUE)
                           ? gst_buffer_pool_acquire_buffer(pool, &out, NULL)
                           : GST_FLOW_ERROR;
  if (flow == GST_FLOW_ERROR)
    return cf_engine_fail(&self->engine, cf_engine_output_memory_error(&self->engine));
  if (flow == GST_FLOW_OK)
    flow = cf_engine_process_pair(&self->engine, frames[LEFT], frames[RIGHT], out);
  if (flow != GST_FLOW_OK)
    return flow;
  gst_buffer_copy_into(out, frames[LEFT], GST_BUFFER_COPY_METADATA, 0, -1);
  if (self->drops_in_a_row > 0)
    GST_BUFFER_FLAG_SET(out, GST_BUFFER_FLAG_DISCONT);
  self->drops_in_a_row = 0;

  const GstSegment *segment = &self->pads[LEFT]->segment;
  if (segment->format == GST_FORMAT_TIME && !gst_segment_is_equal(segment, &self->segment))
    gst_aggregator_update_segment(&self->parent, segment);
  self->segment = *segment;
  gst_aggregator_pad_drop_buffer(self->pads[LEFT]);
  gst_aggregator_pad_drop_buffer(self->pads[RIGHT]);
  return gst_aggregator_finish_buffer(&self->parent, g_steal_pointer(&out));
}

static bool is_gap(GstBuffer *buffer) {
  return buffer && GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) &&
         gst_buffer_get_size(buffer) == 0;
}

/* It sets no deadline, so this is only called once each pad has a frame or has ended. */
static GstFlowReturn aggregate(GstAggregator *aggregator, gboolean timeout G_GNUC_UNUSED) {
  Pairing *self = (Pairing *)aggregator;
  g_autoptr(GstBuffer) left = gst_aggregator_pad_peek_buffer(self->pads[LEFT]);
  g_autoptr(GstBuffer) right = gst_aggregator_pad_peek_buffer(self->pads[RIGHT]);
  GstBuffer *const frames[] = {left, right};
  for (int side = LEFT; side <= RIGHT; side++) {
    if (is_gap(frames[side])) {
      gst_aggregator_pad_drop_buffer(self->pads[side]);
      return GST_FLOW_OK;
    }
    if (!frames[side] && gst_aggregator_pad_is_eos(self->pads[side])) {
      drop(self, !side);
      return cf_engine_wait(&self->engine) ? GST_FLOW_EOS : GST_FLOW_ERROR;
    }
  }
  if (!left || !right)
    return GST_AGGREGATOR_FLOW_NEED_DATA;
  if (!self->caps[LEFT] || !self->caps[RIGHT])
    return GST_FLOW_NOT_NEGOTIATED;
  const int stale = stale_side(self, frames);
  if (stale >= 0) {
    drop(self, stale);
    return GST_FLOW_OK;
  }
  const GstFlowReturn flow = get_ready(self, left);
  return flow == GST_FLOW_OK ? push_pair(self, frames) : flow;
}

static void set_property(GObject *object, guint id, const GValue *value,
                         GParamSpec *spec G_GNUC_UNUSED) {
  Pairing *self = (Pairing *)object;
  if (id != PROP_TOLERANCE) {
    cf_engine_set_property(&self->engine, id, value);
    return;
  }
  GST_OBJECT_LOCK(self);
  self->tolerance = g_value_get_int64(value);
  GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec G_GNUC_UNUSED) {
  Pairing *self = (Pairing *)object;
  if (id < CF_FIRST_OWN_PROPERTY) {
    cf_engine_get_property(&self->engine, id, value);
    return;
  }
  GST_OBJECT_LOCK(self);
  if (id == PROP_TOLERANCE)
    g_value_set_int64(value, self->tolerance);
  else
    g_value_set_uint64(value, self->dropped);
  GST_OBJECT_UNLOCK(self);
}

static void finalize(GObject *object) {
  cf_engine_clear(&((Pairing *)object)->engine);
  G_OBJECT_CLASS(parent_class)->finalize(object);
}

static const char *const pad_names[] = {"left", "right"};

static void class_init(void *klass, void *unused G_GNUC_UNUSED) {
  parent_class = g_type_class_peek_parent(klass);
  G_OBJECT_CLASS(klass)->finalize = finalize;
  G_OBJECT_CLASS(klass)->set_property = set_property;
  G_OBJECT_CLASS(klass)->get_property = get_property;
  cf_engine_install_shared_properties(klass);
  cf_engine_describe(klass, filter_class);
  g_object_class_install_property(
      klass, PROP_TOLERANCE,
      g_param_spec_int64("tolerance", NULL,
                         "How many nanoseconds a pair's running times may differ by, at normal "
                         "speed (-1 = just under half a frame)",
                         -1, G_MAXINT64, -1,
                         G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING));
  g_object_class_install_property(
      klass, PROP_DROPPED,
      g_param_spec_uint64("dropped", NULL, "Count of the frames that had no partner", 0,
                          G_MAXUINT64, 0, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
  for (int side = LEFT; side <= RIGHT; side++)
    cf_engine_add_pad_template(klass, filter_class, pad_names[side], GST_PAD_SINK,
                               GST_TYPE_AGGREGATOR_PAD);
  cf_engine_add_pad_template(klass, filter_class, "src", GST_PAD_SRC, GST_TYPE_AGGREGATOR_PAD);

  GstAggregatorClass *aggregator = klass;
  aggregator->start = start;
  aggregator->stop = stop;
  aggregator->flush = flush;
  aggregator->clip = clip;
  aggregator->sink_query = sink_query;
  aggregator->src_query = src_query;
  aggregator->sink_event = sink_event;
  aggregator->src_event = src_event;
  aggregator->update_src_caps = update_src_caps;
  aggregator->fixate_src_caps = fixate_src_caps;
  aggregator->negotiated_src_caps = negotiated_src_caps;
  aggregator->decide_allocation = decide_allocation;
  aggregator->aggregate = aggregate;
}

static void instance_init(GTypeInstance *instance, void *klass) {
  Pairing *self = (Pairing *)instance;
  cf_engine_init(&self->engine, GST_ELEMENT(self), filter_class);
  self->tolerance = -1;
  for (int side = LEFT; side <= RIGHT; side++) {
    GstPad *pad = gst_pad_new_from_template(
        gst_element_class_get_pad_template(klass, pad_names[side]), pad_names[side]);
    self->pads[side] = GST_AGGREGATOR_PAD(pad);
    gst_element_add_pad(GST_ELEMENT(self), pad);
  }
}

GType cf_pairing_type_new(const char *name, const CfFilterClass *filter) {
  filter_class = filter;
  return g_type_register_static_simple(GST_TYPE_AGGREGATOR, name, sizeof(GstAggregatorClass),
                                       class_init, sizeof(Pairing), instance_init, 0);
}
