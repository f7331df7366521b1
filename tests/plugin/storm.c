/* Property changes, seeks, flushes, caps changes, state changes and relinking, all at once. */
#include "tests/support/pipeline.h"

enum { FRAMES = 40, ROUNDS = 60 };

typedef struct {
  Pipeline *pipeline;
  GstElement *element;
  int seed;
  int is_over; /* atomic */
  /* Frames in, less frames out, since the last flush or start. Only an EOS may settle it. */
  int owed, lost;
  GstPad *starts_count; /* where a segment passes between the old frames and the new */
} Storm;

static void *change_properties(void *data) {
  Storm *storm = data;
  g_autoptr(GRand) random = seeded_random(storm->seed);
  g_autoptr(GPtrArray) changes = property_changes(storm->element);
  while (changes->len > 0 && !g_atomic_int_get(&storm->is_over)) {
    element_set(storm->element, changes->pdata[g_rand_int_range(random, 0, (int)changes->len)]);
    g_usleep(g_rand_int_range(random, 0, 200));
  }
  return NULL;
}

static void *change_caps(void *data) {
  Storm *storm = data;
  g_autoptr(GRand) random = seeded_random(storm->seed + 1);
  GstElement *shape = pipeline_child(storm->pipeline, "shape");
  while (!g_atomic_int_get(&storm->is_over)) {
    const int width = 2 * g_rand_int_range(random, 8, 40);
    const int height = 2 * g_rand_int_range(random, 8, 30);
    g_autoptr(GstCaps) caps = gst_caps_new_simple(
        "video/x-raw", "format", G_TYPE_STRING, random_format(random), "width", G_TYPE_INT, width,
        "height", G_TYPE_INT, height, "framerate", GST_TYPE_FRACTION, 25, 1, NULL);
    g_object_set(shape, "caps", caps, NULL);
    g_usleep(g_rand_int_range(random, 1000, 8000));
  }
  return NULL;
}

static GstPadProbeReturn keep_account(GstPad *pad, GstPadProbeInfo *info, void *data) {
  Storm *storm = data;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    g_atomic_int_add(&storm->owed, GST_PAD_IS_SINK(pad) ? 1 : -1);
  else if (GST_PAD_IS_SRC(pad) && GST_EVENT_TYPE(info->data) == GST_EVENT_EOS)
    g_atomic_int_set(&storm->lost, g_atomic_int_get(&storm->owed));
  else if (pad == storm->starts_count && GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT)
    g_atomic_int_set(&storm->owed, 0);
  return GST_PAD_PROBE_OK;
}

/* Both inputs lead to one source, which must only seek once. */
static GstPadProbeReturn swallow_seek(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info,
                                      void *unused G_GNUC_UNUSED) {
  if (GST_EVENT_TYPE(info->data) != GST_EVENT_SEEK)
    return GST_PAD_PROBE_OK;
  gst_event_unref(info->data);
  return GST_PAD_PROBE_HANDLED;
}

static void watch_pads(Storm *storm) {
  GstPad *sink = storm->element->sinkpads->data;
  GstPad *source = storm->element->srcpads->data;
  const GstPadProbeType kinds = GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM;
  gst_pad_add_probe(sink, kinds, keep_account, storm, NULL);
  gst_pad_add_probe(source, kinds, keep_account, storm, NULL);
  const GList *right = storm->element->sinkpads->next;
  if (right)
    gst_pad_add_probe(right->data, GST_PAD_PROBE_TYPE_EVENT_UPSTREAM, swallow_seek, NULL, NULL);
  storm->starts_count = right ? sink : source;
}

static void play_to_the_end(Storm *storm, const char *description) {
  GstBus *bus = GST_ELEMENT_BUS(storm->pipeline);
  gst_element_set_state(storm->pipeline, GST_STATE_PAUSED);
  gst_element_seek(storm->pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET, 0,
                   GST_SEEK_TYPE_SET, (gint64)FRAMES * FRAME_NS);
  expect_no_error(storm->pipeline);
  gst_element_set_state(storm->pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) end =
      gst_bus_poll(bus, GST_MESSAGE_EOS | GST_MESSAGE_ERROR, 60 * GST_SECOND);
  expect(end && GST_MESSAGE_TYPE(end) == GST_MESSAGE_EOS, "%s: %s", description,
         end ? gst_structure_to_string(gst_message_get_structure(end)) : "it hangs");
  expect(g_atomic_int_get(&storm->lost) == 0, "%s lost %d frames", description, storm->lost);
}

/* A source that sends an event into a pad that is shutting down reports a stream error, whatever
 * element is behind it. Any other error counts. */
static void change_state(Storm *storm, GstState state) {
  gst_element_set_state(storm->pipeline, state);
  while (state <= GST_STATE_READY) {
    g_autoptr(GstMessage) error =
        gst_bus_pop_filtered(GST_ELEMENT_BUS(storm->pipeline), GST_MESSAGE_ERROR);
    if (!error)
      return;
    expect(g_str_equal(GST_MESSAGE_SRC_NAME(error), "source"), "%s failed",
           GST_MESSAGE_SRC_NAME(error));
  }
}

/* The sink is not async, because GstBin can lose a state change that overtakes another. */
static void run_storm(const char *description, int seed) {
  static const GstState states[] = {GST_STATE_NULL, GST_STATE_READY, GST_STATE_PAUSED,
                                    GST_STATE_PLAYING, GST_STATE_PLAYING};
  g_autofree char *subject = linkable(description, "subject");
  g_autoptr(Pipeline) pipeline = pipeline_new(
      "videotestsrc name=source pattern=snow ! capsfilter name=shape caps-change-mode=delayed "
      "caps=video/x-raw,width=32,height=32,framerate=25/1 ! %s ! queue ! "
      "fakesink sync=false async=false",
      subject);
  Storm storm = {pipeline, pipeline_child(pipeline, "subject"), .seed = seed};
  watch_pads(&storm);
  GThread *properties = g_thread_new("properties", change_properties, &storm);
  GThread *caps = g_thread_new("caps", change_caps, &storm);

  g_autoptr(GRand) random = seeded_random(seed + 2);
  for (int round = 1; round <= ROUNDS; round++) {
    expect_no_error(pipeline);
    if (round % 15 == 0)
      play_to_the_end(&storm, description);
    else if (g_rand_boolean(random))
      change_state(&storm, states[g_rand_int_range(random, 0, G_N_ELEMENTS(states))]);
    else
      gst_element_seek_simple(pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                              (gint64)g_rand_int_range(random, 0, FRAMES / 2) * FRAME_NS);
    g_usleep(g_rand_int_range(random, 0, 4000));
  }
  g_atomic_int_set(&storm.is_over, TRUE);
  g_thread_join(properties);
  g_thread_join(caps);
  gst_element_set_state(pipeline, GST_STATE_NULL);
}

static void a_storm_ends_with_no_crash_hang_or_lost_frame(void) {
  for (int i = 0; typical_elements()[i]; i++)
    run_storm(typical_elements()[i], 10 * i);
}

/* An application that rebuilds its pipeline around the element, under a stream that never stops. */
typedef struct {
  Harness *harness;
  int seed;
  GMutex between_pushes;
  int is_over; /* atomic */
} Rewiring;

static void *push_whatever_happens(void *data) {
  Rewiring *rewiring = data;
  g_autoptr(GRand) random = seeded_random(rewiring->seed);
  while (!g_atomic_int_get(&rewiring->is_over)) {
    g_autoptr(Picture) in =
        picture_scene(random_format(random), 2 * g_rand_int_range(random, 8, 40),
                      2 * g_rand_int_range(random, 8, 30), 0);
    for (int i = 0; i < 4; i++) {
      g_mutex_lock(&rewiring->between_pushes);
      harness_try_push(rewiring->harness, in);
      g_mutex_unlock(&rewiring->between_pushes);
      g_usleep(50);
    }
  }
  return NULL;
}

static void relink(GstPad *source, GstPad *sink, int pause_us) {
  gst_pad_unlink(source, sink);
  g_usleep(pause_us);
  expect(gst_pad_link_full(source, sink, GST_PAD_LINK_CHECK_NOTHING) == GST_PAD_LINK_OK, "no link");
}

/* Linking anew makes the source send its caps again, which meet the element as it starts. */
static void restart_alone(Rewiring *rewiring, GstState state) {
  const Harness *harness = rewiring->harness;
  gst_element_set_state(harness->element, state);
  g_mutex_lock(&rewiring->between_pushes);
  relink(harness->gst->srcpad, harness->element->sinkpads->data, 0);
  /* A frame that reached only one of two inputs would block its thread until the other got one. */
  if (harness->right) {
    relink(harness->right->srcpad, harness->element->sinkpads->next->data, 0);
    gst_element_set_state(harness->element, GST_STATE_PLAYING);
  }
  g_mutex_unlock(&rewiring->between_pushes);
  gst_element_set_state(harness->element, GST_STATE_PLAYING);
}

static void run_rewiring(const char *description, int seed) {
  g_autoptr(Harness) harness = harness_new(description);
  g_autoptr(Picture) in = picture_scene("NV12", 48, 32, 1);
  gst_harness_set_drop_buffers(harness->gst, TRUE);
  harness_push(harness, in);
  Rewiring rewiring = {harness, .seed = seed};
  Storm storm = {.element = harness->element, .seed = seed};
  GThread *pusher = g_thread_new("push", push_whatever_happens, &rewiring);
  GThread *properties = g_thread_new("properties", change_properties, &storm);
  g_autoptr(GRand) random = seeded_random(seed + 1);
  for (int round = 0; round < ROUNDS; round++) {
    if (g_rand_boolean(random))
      relink(harness->element->srcpads->data, harness->gst->sinkpad,
             g_rand_int_range(random, 0, 3000));
    else
      restart_alone(&rewiring, g_rand_boolean(random) ? GST_STATE_NULL : GST_STATE_READY);
    g_usleep(g_rand_int_range(random, 0, 3000));
  }
  g_atomic_int_set(&storm.is_over, TRUE);
  g_atomic_int_set(&rewiring.is_over, TRUE);
  g_thread_join(properties);
  g_thread_join(pusher);
  g_autofree char *error = pop_message(harness->bus, GST_MESSAGE_ERROR);
  expect(!error, "%s: %s", description, error);

  g_autoptr(Harness) fresh = harness_new(description);
  g_autoptr(GPtrArray) changes = property_changes(fresh->element);
  for (guint i = 0; i < changes->len; i++) {
    element_set(harness->element, changes->pdata[i]);
    element_set(fresh->element, changes->pdata[i]);
  }
  harness_flush(harness);
  gst_harness_set_drop_buffers(harness->gst, FALSE);
  g_autoptr(GPtrArray) clip = clip_random("NV12", 48, 32, 2, random);
  g_autoptr(GPtrArray) actual = harness_filter_clip(harness, clip);
  g_autoptr(GPtrArray) expected = harness_filter_clip(fresh, clip);
  expect_same_clip(actual, expected, 0, description);
}

static void unlinking_and_restarting_leave_it_as_good_as_new(void) {
  for (int i = 0; typical_elements()[i]; i++)
    run_rewiring(typical_elements()[i], 10 * i);
}

static const Test tests[] = {
    TEST(a_storm_ends_with_no_crash_hang_or_lost_frame, ON_BOTH),
    TEST(unlinking_and_restarting_leave_it_as_good_as_new, ON_BOTH),
    {0},
};
SUITE("storm", tests)
