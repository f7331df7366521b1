#include "tests/support/harness.h"

#include "plugin/element.h"

void element_set(GstElement *element, const char *assignments) {
  g_auto(GStrv) words = g_strsplit(assignments, " ", -1);
  for (char **word = words; *word; word++) {
    g_auto(GStrv) sides = g_strsplit(*word, "=", 2);
    if (!sides[0] || !sides[1])
      continue;
    expect(g_object_class_find_property(G_OBJECT_GET_CLASS(element), sides[0]), "no %s", *word);
    gst_util_set_object_arg(G_OBJECT(element), sides[0], sides[1]);
  }
}

GstElement *element_new(const char *description) {
  g_autofree char *name = g_strndup(description, strcspn(description, " "));
  GstElement *element = gst_element_factory_make(name, NULL);
  expect(element, "no element %s", name);
  gst_util_set_object_arg(G_OBJECT(element), "backend", test_backend);
  element_set(element, description);
  return element;
}

static GstBusSyncReply keep_problems(GstBus *bus G_GNUC_UNUSED, GstMessage *message,
                                     void *unused G_GNUC_UNUSED) {
  if (GST_MESSAGE_TYPE(message) & (GST_MESSAGE_ERROR | GST_MESSAGE_WARNING))
    return GST_BUS_PASS;
  gst_message_unref(message);
  return GST_BUS_DROP;
}

GstBus *watch_for_problems(GstElement *element) {
  GstBus *bus = gst_bus_new();
  gst_bus_set_sync_handler(bus, keep_problems, NULL, NULL);
  gst_element_set_bus(element, bus);
  return bus;
}

Harness *harness_around(GstElement *element, GstBus *bus) {
  const bool is_pair = element->numsinkpads == 2;
  Harness *harness = g_new0(Harness, 1);
  harness->element = gst_object_ref(element);
  harness->bus = gst_object_ref(bus);
  harness->gst = gst_harness_new_with_element(element, is_pair ? "left" : "sink", "src");
  harness->right = is_pair ? gst_harness_new_with_element(element, "right", NULL) : NULL;
  return harness;
}

Harness *harness_new(const char *description) {
  g_autoptr(GstElement) element = gst_object_ref_sink(element_new(description));
  g_autoptr(GstBus) bus = watch_for_problems(element);
  Harness *harness = harness_around(element, bus);
  harness->owns_bus = true;
  return harness;
}

static void push_event(Harness *harness, GstEvent *event) {
  if (harness->right)
    gst_harness_push_event(harness->right, gst_event_ref(event));
  gst_harness_push_event(harness->gst, event);
}

void harness_free(Harness *harness) {
  g_clear_pointer(&harness->right, gst_harness_teardown);
  gst_harness_teardown(harness->gst);
  if (harness->owns_bus)
    gst_bus_set_flushing(harness->bus, TRUE); /* an unread message holds the element */
  gst_object_unref(harness->bus);
  gst_object_unref(harness->element);
  g_free(harness);
}

void harness_set_caps(Harness *harness, const Picture *picture) {
  g_autoptr(GstCaps) caps = gst_video_info_to_caps(&picture->info);
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(harness->gst->srcpad);
  if (!current && harness->right)
    gst_harness_set_src_caps(harness->right, gst_caps_ref(caps));
  if (!current)
    gst_harness_set_src_caps(harness->gst, gst_caps_ref(caps));
  else if (!gst_caps_is_equal(caps, current))
    push_event(harness, gst_event_new_caps(caps));
}

GstBuffer *harness_buffer(Harness *harness, const Picture *picture) {
  GstBuffer *buffer = picture_to_buffer(picture, harness->strides);
  GST_BUFFER_PTS(buffer) = (GstClockTime)harness->pushed++ * FRAME_NS;
  GST_BUFFER_DURATION(buffer) = FRAME_NS;
  return buffer;
}

/* An aggregator works on a thread of its own, which answers a drain query once it gets there, and
 * refuses it after a failure. */
GstFlowReturn harness_push_buffer(Harness *harness, GstBuffer *buffer) {
  if (!harness->right)
    return gst_harness_push(harness->gst, buffer);
  GstFlowReturn flow = gst_harness_push(harness->right, gst_buffer_ref(buffer));
  if (flow != GST_FLOW_OK) {
    gst_buffer_unref(buffer);
    return flow;
  }
  flow = gst_harness_push(harness->gst, buffer);
  g_autoptr(GstQuery) drain = gst_query_new_drain();
  return flow != GST_FLOW_OK || gst_pad_peer_query(harness->gst->srcpad, drain) ? flow
                                                                                : GST_FLOW_ERROR;
}

GstFlowReturn harness_try_push(Harness *harness, const Picture *picture) {
  harness_set_caps(harness, picture);
  return harness_push_buffer(harness, harness_buffer(harness, picture));
}

void harness_push(Harness *harness, const Picture *picture) {
  const GstFlowReturn flow = harness_try_push(harness, picture);
  expect(flow == GST_FLOW_OK, "%s %dx%d gave %s: %s", GST_VIDEO_INFO_NAME(&picture->info),
         picture->info.width, picture->info.height, gst_flow_get_name(flow),
         pop_message(harness->bus, GST_MESSAGE_ERROR));
}

void harness_end(Harness *harness) {
  push_event(harness, gst_event_new_eos());
}

void harness_send_segment(Harness *harness) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  push_event(harness, gst_event_new_segment(&segment));
}

void harness_flush(Harness *harness) {
  push_event(harness, gst_event_new_flush_start());
  push_event(harness, gst_event_new_flush_stop(TRUE));
  harness_send_segment(harness);
}

int harness_waiting(const Harness *harness) {
  return (int)gst_harness_buffers_in_queue(harness->gst);
}

Picture *harness_pull(Harness *harness) {
  g_autoptr(GstBuffer) buffer = gst_harness_try_pull(harness->gst);
  expect(buffer, "no output: %s", pop_message(harness->bus, GST_MESSAGE_ERROR));
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->gst->sinkpad);
  return picture_from_buffer(buffer, caps);
}

Picture *harness_filter(Harness *harness, const Picture *picture) {
  harness_push(harness, picture);
  return harness_pull(harness);
}

double harness_output_field(const Harness *harness, const char *name) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->gst->sinkpad);
  double value = NAN;
  gst_structure_get_double(gst_caps_get_structure(caps, 0), name, &value);
  return value;
}

const CfDevice *harness_device(const Harness *harness) {
  return CF_ELEMENT(harness->element)->engine.device;
}

void expect_algorithm(const Harness *harness, const char *name) {
  const char *ran = CF_ELEMENT(harness->element)->engine.logged_algorithms;
  g_auto(GStrv) names = g_strsplit(ran, "; ", -1);
  expect(g_strv_contains((const char *const *)names, name), "\"%s\" ran, not \"%s\"", ran, name);
}

char *pop_message(GstBus *bus, GstMessageType type) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, type);
  g_autoptr(GError) error = NULL;
  if (!message)
    return NULL;
  (type == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(message, &error,
                                                                                    NULL);
  return g_strdup(error->message);
}

void expect_error(GstBus *bus, ...) {
  g_autofree char *text = pop_message(bus, GST_MESSAGE_ERROR);
  const char *missing = text ? NULL : "anything";
  va_list words;
  va_start(words, bus);
  for (const char *word = va_arg(words, const char *); text && word;
       word = va_arg(words, const char *))
    missing = strstr(text, word) ? missing : word;
  va_end(words);
  expect(!missing, "the error \"%s\" does not say %s", text ? text : "", missing);
}

Picture *filter_once(const char *description, const Picture *picture) {
  g_autoptr(Harness) harness = harness_new(description);
  harness_push(harness, picture);
  harness_end(harness);
  return harness_pull(harness);
}

GPtrArray *clip_new(void) {
  return g_ptr_array_new_with_free_func((GDestroyNotify)picture_free);
}

GPtrArray *clip_random(const char *format, int width, int height, int frames, GRand *random) {
  GPtrArray *clip = clip_new();
  for (int i = 0; i < frames; i++)
    g_ptr_array_add(clip, picture_random(format, width, height, random));
  return clip;
}

void expect_same_on_cpu(const char *description, const Picture *picture, int tolerance) {
  g_autofree char *on_cpu = g_strconcat(description, " backend=cpu", NULL);
  g_autoptr(Picture) actual = filter_once(description, picture);
  g_autoptr(Picture) expected = filter_once(on_cpu, picture);
  expect_close(actual, expected, tolerance, description);
}

GPtrArray *filter_clip(const char *description, const GPtrArray *clip, GRand *strides) {
  g_autoptr(Harness) harness = harness_new(description);
  harness->strides = strides;
  return harness_filter_clip(harness, clip);
}

GPtrArray *harness_filter_clip(Harness *harness, const GPtrArray *clip) {
  for (guint i = 0; i < clip->len; i++)
    harness_push(harness, clip->pdata[i]);
  harness_end(harness);
  expect(harness_waiting(harness) == (int)clip->len, "%s: %d frames out of %u",
         GST_OBJECT_NAME(harness->element), harness_waiting(harness), clip->len);
  GPtrArray *outputs = clip_new();
  for (guint i = 0; i < clip->len; i++)
    g_ptr_array_add(outputs, harness_pull(harness));
  return outputs;
}

Window window_of(const GPtrArray *clip, int current, int frames, int lookahead) {
  const int first = MAX(current + lookahead + 1 - frames, 0);
  const int last = MIN(current + lookahead, (int)clip->len - 1);
  return (Window){(Picture **)clip->pdata + first, last - first + 1, clip->pdata[current]};
}
