#include "tests/support/pipeline.h"

Pipeline *pipeline_new(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *description = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_autoptr(GError) error = NULL;
  Pipeline *pipeline = gst_parse_launch(description, &error);
  expect(!error, "%s: %s", description, error->message);
  for (const GList *child = GST_BIN_CHILDREN(pipeline); child; child = child->next) {
    int backend = -1;
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(child->data), "backend"))
      g_object_get(child->data, "backend", &backend, NULL);
    if (backend == 0)
      gst_util_set_object_arg(child->data, "backend", test_backend);
  }
  return gst_object_ref_sink(pipeline);
}

void pipeline_free(Pipeline *pipeline) {
  gst_element_set_state(pipeline, GST_STATE_NULL);
  gst_object_unref(pipeline);
}

GstElement *pipeline_child(Pipeline *pipeline, const char *name) {
  GstElement *child = gst_bin_get_by_name(GST_BIN(pipeline), name);
  expect(child, "no %s", name);
  gst_object_unref(child);
  return child;
}

void expect_no_error(Pipeline *pipeline) {
  GstMessage *error = gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_MESSAGE_ERROR);
  expect(!error, "%s", gst_structure_to_string(gst_message_get_structure(error)));
}

GPtrArray *pipeline_collect(Pipeline *pipeline, const char *sink_name) {
  GstAppSink *sink = GST_APP_SINK(pipeline_child(pipeline, sink_name));
  GPtrArray *clip = clip_new();
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  do {
    g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(sink, 100 * GST_MSECOND);
    if (sample)
      g_ptr_array_add(
          clip, picture_from_buffer(gst_sample_get_buffer(sample), gst_sample_get_caps(sample)));
    expect_no_error(pipeline);
  } while (!gst_app_sink_is_eos(sink));
  return clip;
}

void expect_same_clip(const GPtrArray *actual, const GPtrArray *expected, int tolerance,
                      const char *what) {
  expect(actual->len == expected->len && actual->len > 0, "%s: %u frames, not %u", what,
         actual->len, expected->len);
  for (guint i = 0; i < actual->len; i++)
    expect_close(actual->pdata[i], expected->pdata[i], tolerance, what);
}

bool pad_is_cuda(Pipeline *pipeline, const char *element, const char *pad_name) {
  g_autoptr(GstPad) pad = gst_element_get_static_pad(pipeline_child(pipeline, element), pad_name);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  return gst_caps_features_contains(gst_caps_get_features(caps, 0), "memory:CUDAMemory");
}
