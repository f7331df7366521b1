/* The base class's life cycle, events and queries. */
#include "plugin/element.h"

#include "plugin/video.h"

enum { FALLBACK_FRAME_RATE = 25 };

static GstBaseTransformClass *parent_class;

GstFlowReturn cf_element_fail(CfElement *self, GError *error) {
  static const GstResourceError codes[] = {
      [CF_ERROR_SETTINGS] = GST_RESOURCE_ERROR_SETTINGS,
      [CF_ERROR_MEMORY] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
      [CF_ERROR_DEVICE] = GST_RESOURCE_ERROR_FAILED,
      [CF_ERROR_FILE] = GST_RESOURCE_ERROR_OPEN_READ,
  };
  gst_element_message_full(GST_ELEMENT(self), GST_MESSAGE_ERROR, GST_RESOURCE_ERROR,
                           (int)codes[error->code], g_strdup(error->message), NULL, __FILE__,
                           G_STRFUNC, __LINE__);
  g_error_free(error);
  return GST_FLOW_ERROR;
}

static gboolean start(GstBaseTransform *transform) {
  CfElement *self = CF_ELEMENT(transform);
  const CfFilterClass *filter = cf_element_filter_class(self);
  GST_OBJECT_LOCK(self);
  memcpy(self->active, self->requested, filter->settings_size);
  self->span = cf_settings_span(filter, self->active);
  self->frame_duration = GST_SECOND / FALLBACK_FRAME_RATE;
  GST_OBJECT_UNLOCK(self);

  GError *error = NULL;
  if (cf_element_open_backend(self, &error))
    return TRUE;
  cf_element_fail(self, error);
  return FALSE;
}

static gboolean stop(GstBaseTransform *transform) {
  CfElement *self = CF_ELEMENT(transform);
  cf_element_close_backend(self);
  gst_clear_caps(&self->refused_caps);
  GST_OBJECT_LOCK(self);
  self->is_streaming = false;
  GST_OBJECT_UNLOCK(self);
  GST_VIDEO_FILTER(self)->negotiated = FALSE;
  return TRUE;
}

static void set_frame_rate(CfElement *self, const GstVideoInfo *info) {
  const GstClockTime duration =
      info->fps_n > 0 ? gst_util_uint64_scale_int_ceil(GST_SECOND, info->fps_d, info->fps_n)
                      : GST_SECOND / FALLBACK_FRAME_RATE;
  GST_OBJECT_LOCK(self);
  const bool changes_latency = self->span.lookahead > 0 && duration != self->frame_duration;
  self->frame_duration = duration;
  GST_OBJECT_UNLOCK(self);
  if (changes_latency)
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

static bool read_caps(CfElement *self, GstCaps *in, GstCaps *out, GError **error) {
  GstVideoFilter *video_filter = GST_VIDEO_FILTER(self);
  const CfFilterClass *filter = cf_element_filter_class(self);
  if (!cf_video_from_caps(in, &video_filter->in_info, &self->in, error) ||
      !cf_video_from_caps(out, &video_filter->out_info, &self->out, error))
    return false;
  /* Where there is no right size, any is negotiated, so that the reason can be given here. */
  CfVideo expected = self->out;
  if (filter->output_size && !filter->output_size(self->active, &self->in, &expected, error))
    return false;
  self->output_is_cuda = cf_caps_are_cuda(out);
  self->caps_are_equal = gst_caps_is_equal(in, out);
  /* GStreamer aborts where it cannot allocate a buffer. */
  if (!self->gpu)
    cf_device_has_room(self->device, video_filter->out_info.size, "the output frame");
  return cf_device_check(self->device, error);
}

/* GStreamer offers refused caps again with the next buffer. One message is enough. */
static void refuse_caps(CfElement *self, GstCaps *caps, GError *error) {
  if (self->refused_caps && gst_caps_is_equal(self->refused_caps, caps))
    g_error_free(error);
  else
    cf_element_fail(self, error);
  gst_caps_replace(&self->refused_caps, caps);
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *in, GstCaps *out) {
  CfElement *self = CF_ELEMENT(transform);
  GstVideoFilter *video_filter = GST_VIDEO_FILTER(self);
  GError *error = NULL;
  video_filter->negotiated =
      read_caps(self, in, out, &error) && cf_element_open_filter(self, &error);
  if (!video_filter->negotiated) {
    refuse_caps(self, in, error);
    return FALSE;
  }
  gst_clear_caps(&self->refused_caps);
  set_frame_rate(self, &video_filter->in_info);
  return TRUE;
}

static bool brings_new_caps(GstBaseTransform *transform, GstEvent *event) {
  GstCaps *caps = NULL;
  gst_event_parse_caps(event, &caps);
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(transform->sinkpad);
  return !current || !gst_caps_is_equal(caps, current);
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  CfElement *self = CF_ELEMENT(transform);
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_CAPS:
    if (brings_new_caps(transform, event)) {
      cf_element_drain(self);
      cf_element_close_filter(self);
    }
    cf_element_take_settings(self);
    break;
  case GST_EVENT_SEGMENT:
    cf_element_drain(self);
    cf_element_forget(self);
    break;
  case GST_EVENT_FLUSH_STOP:
    cf_element_forget(self);
    break;
  case GST_EVENT_EOS:
  case GST_EVENT_GAP:
  case GST_EVENT_SEGMENT_DONE:
  case GST_EVENT_STREAM_START:
  case GST_EVENT_STREAM_GROUP_DONE:
    cf_element_drain(self);
    break;
  default:
    break;
  }
  return parent_class->sink_event(transform, event);
}

static void add_latency(CfElement *self, GstQuery *query) {
  gboolean live = FALSE;
  GstClockTime least = 0;
  GstClockTime most = 0;
  gst_query_parse_latency(query, &live, &least, &most);
  GST_OBJECT_LOCK(self);
  const GstClockTime delay = self->span.lookahead * self->frame_duration;
  GST_OBJECT_UNLOCK(self);
  gst_query_set_latency(query, live, least + delay,
                        GST_CLOCK_TIME_IS_VALID(most) ? most + delay : most);
}

static gboolean query(GstBaseTransform *transform, GstPadDirection direction, GstQuery *query) {
  CfElement *self = CF_ELEMENT(transform);
  if (GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT) {
    GST_OBJECT_LOCK(self);
    g_autoptr(GstObject) gpu = self->gpu ? gst_object_ref(self->gpu) : NULL;
    GST_OBJECT_UNLOCK(self);
    if (gpu && cf_gpu_answer_query(gpu, GST_ELEMENT(self), query))
      return TRUE;
  }
  if (!parent_class->query(transform, direction, query))
    return FALSE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS && direction == GST_PAD_SINK)
    cf_rank_cuda_first(query);
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY && direction == GST_PAD_SRC)
    add_latency(self, query);
  return TRUE;
}

static GstFlowReturn submit_input_buffer(GstBaseTransform *transform, gboolean is_discont,
                                         GstBuffer *in) {
  CfElement *self = CF_ELEMENT(transform);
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
  const CfPacking *packing = &self->in.packing;
  return !packing->right_first && !packing->flipped[0] && !packing->flopped[0] &&
         region->x + region->w <= (guint)self->out.width &&
         region->y + region->h <= (guint)self->out.height;
}

/* A picture that keeps its shape keeps all that describes it. */
static gboolean transform_meta(GstBaseTransform *transform, GstBuffer *out, GstMeta *meta,
                               GstBuffer *in) {
  const CfElement *self = CF_ELEMENT(transform);
  if (!cf_element_filter_class(self)->output_size)
    return TRUE;
  if (meta->info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
    return cf_element_filter_class(self)->output_is_left_view &&
           lies_in_left_view(self, (const GstVideoRegionOfInterestMeta *)meta);
  return parent_class->transform_meta(transform, out, meta, in);
}

static void finalize(GObject *object) {
  CfElement *self = CF_ELEMENT(object);
  g_free(self->requested);
  g_free(self->active);
  G_OBJECT_CLASS(parent_class)->finalize(object);
}

static void base_class_init(void *klass, void *unused G_GNUC_UNUSED) {
  parent_class = g_type_class_peek_parent(klass);
  G_OBJECT_CLASS(klass)->finalize = finalize;
  cf_element_install_shared_properties(klass);

  GstBaseTransformClass *transform = klass;
  transform->start = start;
  transform->stop = stop;
  transform->transform_caps = cf_element_transform_caps;
  transform->fixate_caps = cf_element_fixate_caps;
  transform->set_caps = set_caps;
  transform->propose_allocation = cf_element_propose_allocation;
  transform->decide_allocation = cf_element_decide_allocation;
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
  g_autofree char *long_name = g_strconcat("CUDA ", filter->title, NULL);
  gst_element_class_set_metadata(
      klass, long_name, filter->output_size ? "Filter/Analyzer/Video" : "Filter/Effect/Video",
      filter->summary, "The gst-cuda-filters authors");
  cf_element_add_pad_templates(klass, filter);
  cf_element_install_filter_properties(klass, filter);
}

static void instance_init(GTypeInstance *instance, void *klass) {
  CfElement *self = (CfElement *)instance;
  const CfFilterClass *filter = ((const CfElementClass *)klass)->filter;
  self->device_id = -1;
  self->requested = cf_settings_new(filter);
  self->active = cf_settings_new(filter);
  gst_base_transform_set_qos_enabled(GST_BASE_TRANSFORM(self), FALSE);
  gst_base_transform_set_gap_aware(GST_BASE_TRANSFORM(self), TRUE);
}

gboolean cf_element_register(GstPlugin *plugin, const CfListedFilter *listed) {
  const GTypeInfo info = {.class_size = sizeof(CfElementClass),
                          .class_init = filter_class_init,
                          .class_data = listed->klass,
                          .instance_size = sizeof(CfElement),
                          .instance_init = instance_init};
  g_autofree char *type_name = g_strconcat("GstCuda", listed->element, NULL);
  g_autofree char *name = g_ascii_strdown(type_name + strlen("Gst"), -1);
  return gst_element_register(plugin, name, GST_RANK_NONE,
                              g_type_register_static(cf_element_get_type(), type_name, &info, 0));
}
