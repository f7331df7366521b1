/* Negotiation: which formats and kinds of memory go in and come out. */
#include "plugin/engine.h"

/* By the GStreamer that is running, which may be later than the one that this was built with. */
bool cf_cuda_memory_has(const CfFormat *format) {
  static const char *const lacking[] = {"RGBA64_LE", "xRGB", "xBGR",      "v210",
                                        "NV16",      "A420", "A444_10LE", NULL};
  static const char *const since_1_24[] = {"P012_LE",  "I420_12LE", "Y444_10LE", "Y444_12LE",
                                           "GBR_10LE", "GBR_12LE",  NULL};
  guint major = 0, minor = 0, micro = 0, nano = 0;
  gst_version(&major, &minor, &micro, &nano);
  /* 1.28 lists it, but lays it out wrongly. */
  if (minor >= 24 && g_str_equal(format->name, "NV21"))
    return false;
  return format->model != CF_GRAY && !g_strv_contains(lacking, format->name) &&
         (minor >= 24 || !g_strv_contains(since_1_24, format->name));
}

static void append_template(GstCaps *caps, const CfFilterClass *filter, bool is_output, bool cuda) {
  GValue names = G_VALUE_INIT;
  g_value_init(&names, GST_TYPE_LIST);
  const char *const *only =
      is_output && filter->output_formats ? filter->output_formats(NULL) : NULL;
  for (int i = 0; only ? only[i] : cf_formats[i].name; i++) {
    const CfFormat *format = only ? cf_format_find(only[i]) : &cf_formats[i];
    if (!cf_format_is_for_video(format) || (cuda && !cf_cuda_memory_has(format)))
      continue;
    GValue name = G_VALUE_INIT;
    g_value_set_static_string(g_value_init(&name, G_TYPE_STRING), format->name);
    gst_value_list_append_and_take_value(&names, &name);
  }
  GstStructure *structure = gst_structure_new_empty("video/x-raw");
  gst_structure_take_value(structure, "format", &names);
  gst_structure_set(structure, "width", GST_TYPE_INT_RANGE, 1, CF_MAX_SIZE, "height",
                    GST_TYPE_INT_RANGE, 1,
                    is_output && filter->output_formats ? G_MAXINT : CF_MAX_SIZE, "framerate",
                    GST_TYPE_FRACTION_RANGE, 0, 1, G_MAXINT, 1, NULL);
  gst_caps_append_structure_full(caps, structure,
                                 cuda ? gst_caps_features_from_string(CF_CUDA_FEATURE) : NULL);
}

void cf_engine_add_pad_template(GstElementClass *klass, const CfFilterClass *filter,
                                const char *name, GstPadDirection direction, GType pad_type) {
  g_autoptr(GstCaps) caps = gst_caps_new_empty();
  if (cf_gpu_is_built_in)
    append_template(caps, filter, direction == GST_PAD_SRC, true);
  append_template(caps, filter, direction == GST_PAD_SRC, false);
  GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template(
      klass, gst_pad_template_new_with_gtype(name, direction, GST_PAD_ALWAYS, caps, pad_type));
}

static void copy_field(GstStructure *to, const GstStructure *from, const char *name) {
  if (gst_structure_has_field(from, name))
    gst_structure_set_value(to, name, gst_structure_get_value(from, name));
}

/* Across a filter that makes a new picture, only the timing carries over. */
static GstStructure *blank_picture(const GstStructure *from) {
  GstStructure *structure = gst_structure_new_empty("video/x-raw");
  copy_field(structure, from, "framerate");
  return structure;
}

/* A filter that may change the camera adds it once the caps are fixed. */
static GstStructure *same_picture(const CfFilterClass *filter, const GstStructure *from) {
  GstStructure *structure = gst_structure_copy(from);
  if (filter->output_camera)
    cf_structure_set_camera(structure, &(CfCamera){0});
  return structure;
}

static void append_outputs(GstCaps *caps, const CfFilterClass *filter, const void *settings,
                           const GstStructure *input) {
  const CfVideo in = cf_shape_from_structure(input);
  const bool size_is_known =
      MIN(in.width, in.height) > 0 && MAX(in.width, in.height) <= CF_MAX_SIZE;
  for (const char *const *name = filter->output_formats(settings); *name; name++) {
    if (!cf_format_is_for_video(cf_format_find(*name)))
      continue;
    GstStructure *structure = blank_picture(input);
    gst_structure_set(structure, "format", G_TYPE_STRING, *name, NULL);
    copy_field(structure, input, "pixel-aspect-ratio");
    CfVideo out = {.format = cf_format_find(*name)};
    if (size_is_known && filter->output_size(settings, &in, &out, NULL))
      gst_structure_set(structure, "width", G_TYPE_INT, out.width, "height", G_TYPE_INT, out.height,
                        NULL);
    if (in.packing.half_aspect && out.pixel_width > 0)
      gst_structure_set(structure, "pixel-aspect-ratio", GST_TYPE_FRACTION, out.pixel_width,
                        out.pixel_height, NULL);
    gst_caps_append_structure(caps, structure);
  }
}

/* In system memory, and not yet limited to the template. */
static GstCaps *pictures_on_other_pad(CfEngine *self, GstPadDirection direction,
                                      const GstCaps *caps) {
  const CfFilterClass *filter = self->klass;
  GstCaps *pictures = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(caps); i++) {
    const GstStructure *structure = gst_caps_get_structure(caps, i);
    if (!filter->output_formats)
      pictures = gst_caps_merge_structure(pictures, same_picture(filter, structure));
    else if (direction == GST_PAD_SRC)
      pictures = gst_caps_merge_structure(pictures, blank_picture(structure));
    else
      append_outputs(pictures, filter, self->is_streaming ? self->active : self->requested,
                     structure);
  }
  return pictures;
}

GstCaps *cf_engine_caps_across(CfEngine *self, GstPadDirection direction, const GstCaps *caps) {
  GST_OBJECT_LOCK(self->owner);
  g_autoptr(GstCaps) pictures = pictures_on_other_pad(self, direction, caps);
  const bool offers_cuda = self->gpu || (!self->is_on_cpu && self->backend != CF_BACKEND_CPU);
  GST_OBJECT_UNLOCK(self->owner);

  GstCaps *both = offers_cuda ? gst_caps_copy(pictures) : gst_caps_new_empty();
  if (offers_cuda)
    gst_caps_set_features_simple(both, gst_caps_features_from_string(CF_CUDA_FEATURE));
  gst_caps_append(both, g_steal_pointer(&pictures));
  return both;
}

GstCaps *cf_engine_add_camera(CfEngine *self, const GstCaps *in, GstCaps *out) {
  if (!self->klass->output_camera || gst_caps_is_empty(out))
    return out;
  const CfVideo video = cf_shape_from_structure(gst_caps_get_structure(in, 0));
  CfCamera camera = video.camera;
  self->klass->output_camera(self->active, &video, &camera, NULL);
  out = gst_caps_make_writable(out);
  cf_structure_set_camera(gst_caps_get_structure(out, 0), &camera);
  return out;
}

void cf_rank_cuda_first(GstQuery *query) {
  GstCaps *answer = NULL;
  gst_query_parse_caps_result(query, &answer);
  g_autoptr(GstCaps) cuda = gst_caps_from_string("video/x-raw(" CF_CUDA_FEATURE ")");
  g_autoptr(GstCaps) ranked = gst_caps_merge(
      gst_caps_intersect_full(answer, cuda, GST_CAPS_INTERSECT_FIRST), gst_caps_ref(answer));
  gst_query_set_caps_result(query, ranked);
}

/* "Any memory" is read as system memory. */
GstCaps *cf_fixate_output_caps(GstPad *source, GstCaps *candidates) {
  g_autoptr(GstCaps) downstream = gst_pad_peer_query_caps(source, NULL);
  g_autoptr(GstCaps) ranking = gst_caps_new_empty();
  for (guint i = 0; i < gst_caps_get_size(downstream); i++) {
    const GstCapsFeatures *features = gst_caps_get_features(downstream, i);
    gst_caps_append_structure_full(
        ranking, gst_structure_copy(gst_caps_get_structure(downstream, i)),
        gst_caps_features_is_any(features) ? NULL : gst_caps_features_copy(features));
  }
  gst_caps_append_structure(ranking, gst_structure_new_empty("video/x-raw"));

  for (guint i = 0; i < gst_caps_get_size(ranking); i++) {
    g_autoptr(GstCaps) wanted = gst_caps_copy_nth(ranking, i);
    if (gst_caps_can_intersect(candidates, wanted)) {
      gst_caps_take(&candidates,
                    gst_caps_intersect_full(candidates, wanted, GST_CAPS_INTERSECT_FIRST));
      break;
    }
  }
  return gst_caps_fixate(candidates);
}
