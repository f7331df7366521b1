/* Negotiation: which formats and kinds of memory go in and come out. */
#include "plugin/engine.h"

/* By the GStreamer that is running, which may be later than the one that this was built with. */
static bool cuda_memory_has(const CfFormat *format) {
  static const char *const lacking[] = {"RGBA64_LE", "xRGB", "xBGR", "v210", "NV16", "A420", NULL};
  static const char *const since_1_24[] = {"P012_LE",  "I420_12LE", "Y444_10LE", "Y444_12LE",
                                           "GBR_10LE", "GBR_12LE",  NULL};
  guint major = 0, minor = 0, micro = 0, nano = 0;
  gst_version(&major, &minor, &micro, &nano);
  return format->model != CF_GRAY && !g_strv_contains(lacking, format->name) &&
         (minor >= 24 || !g_strv_contains(since_1_24, format->name));
}

static bool can_put_out(const CfFilterClass *filter, const CfFormat *format) {
  return !filter->output_formats || g_strv_contains(filter->output_formats(NULL), format->name);
}

static void append_template(GstCaps *caps, const CfFilterClass *filter, bool is_output, bool cuda) {
  GValue names = G_VALUE_INIT;
  g_value_init(&names, GST_TYPE_LIST);
  for (const CfFormat *format = cf_formats; format->name; format++) {
    if (format->type == CF_F32 || (cuda && !cuda_memory_has(format)) ||
        (is_output && !can_put_out(filter, format)))
      continue;
    GValue name = G_VALUE_INIT;
    g_value_set_static_string(g_value_init(&name, G_TYPE_STRING), format->name);
    gst_value_list_append_and_take_value(&names, &name);
  }
  GstStructure *structure = gst_structure_new_empty("video/x-raw");
  gst_structure_take_value(structure, "format", &names);
  gst_structure_set(structure, "width", GST_TYPE_INT_RANGE, 1, CF_MAX_SIZE, "height",
                    GST_TYPE_INT_RANGE, 1,
                    is_output && filter->output_size ? G_MAXINT : CF_MAX_SIZE, "framerate",
                    GST_TYPE_FRACTION_RANGE, 0, 1, G_MAXINT, 1, NULL);
  gst_caps_append_structure_full(caps, structure,
                                 cuda ? gst_caps_features_from_string(CF_CUDA_FEATURE) : NULL);
}

GstCaps *cf_template_caps(const CfFilterClass *filter, GstPadDirection direction) {
  GstCaps *caps = gst_caps_new_empty();
  if (cf_gpu_is_built_in)
    append_template(caps, filter, direction == GST_PAD_SRC, true);
  append_template(caps, filter, direction == GST_PAD_SRC, false);
  GST_MINI_OBJECT_FLAG_SET(caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  return caps;
}

static void copy_field(GstStructure *to, const GstStructure *from, const char *name) {
  if (gst_structure_has_field(from, name))
    gst_structure_set_value(to, name, gst_structure_get_value(from, name));
}

/* Across a filter that makes a new picture, only the timing and the pixels' shape carry over. */
static GstStructure *blank_picture(const GstStructure *from) {
  GstStructure *structure = gst_structure_new_empty("video/x-raw");
  copy_field(structure, from, "framerate");
  copy_field(structure, from, "pixel-aspect-ratio");
  return structure;
}

static void append_outputs(GstCaps *caps, const CfFilterClass *filter, const void *settings,
                           const GstStructure *input) {
  CfVideo in = {.packing = cf_packing_from_structure(input)};
  const bool size_is_known = gst_structure_get_int(input, "width", &in.width) &&
                             gst_structure_get_int(input, "height", &in.height) &&
                             MAX(in.width, in.height) <= CF_MAX_SIZE;
  for (const char *const *name = filter->output_formats(settings); *name; name++) {
    GstStructure *structure = blank_picture(input);
    gst_structure_set(structure, "format", G_TYPE_STRING, *name, NULL);
    CfVideo out = {.format = cf_format_find(*name)};
    if (size_is_known && filter->output_size(settings, &in, &out, NULL))
      gst_structure_set(structure, "width", G_TYPE_INT, out.width, "height", G_TYPE_INT, out.height,
                        NULL);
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
    if (!filter->output_size)
      pictures = gst_caps_merge_structure(pictures, gst_structure_copy(structure));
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
