/* The window in time: delay, draining, latency, and what empties the ring. */
#include "tests/support/pipeline.h"

/* Over time alone at percentile 100, a flat frame's output is the brightest frame of its window. */
#define BRIGHTEST "cudamedian3d radius=0 percentile=100 frames=5 lookahead=2"

static const char *const delaying[] = {"cudamedian3d frames=7 lookahead=3",
                                       "cudanlm search-radius=1 frames=7 lookahead=3"};

static void push_level(Harness *harness, int level) {
  g_autoptr(Picture) picture = picture_flat("GRAY8", 8, 8, level / 255.0);
  harness_push(harness, picture);
}

static void expect_levels(Harness *harness, const char *expected) {
  g_autoptr(GString) levels = g_string_new(NULL);
  while (harness_waiting(harness) > 0) {
    g_autoptr(Picture) picture = harness_pull(harness);
    g_string_append_printf(levels, "%s%d", levels->len ? " " : "", picture->codes[0][0]);
  }
  expect(g_str_equal(levels->str, expected), "got \"%s\", not \"%s\"", levels->str, expected);
}

static void any_length_keeps_its_count_and_timestamps(void) {
  static const int lengths[] = {1, 2, 70};
  g_autoptr(Picture) in = picture_scene("NV12", 24, 16, 0);
  for (size_t i = 0; i < 2 * G_N_ELEMENTS(lengths); i++) {
    g_autoptr(Harness) harness = harness_new(delaying[i % 2]);
    for (int n = 1; n <= lengths[i / 2]; n++) {
      harness_push(harness, in);
      expect(harness_waiting(harness) == MAX(n - 3, 0), "%d out after %d in",
             harness_waiting(harness), n);
    }
    harness_end(harness);
    expect(harness_waiting(harness) == lengths[i / 2], "%d frames out", harness_waiting(harness));
    for (int n = 0; n < lengths[i / 2]; n++) {
      g_autoptr(GstBuffer) out = gst_harness_pull(harness->gst);
      expect(GST_BUFFER_PTS(out) == (GstClockTime)n * FRAME_NS, "the stamp of frame %d", n);
    }
  }
}

static void a_gap_drains_and_keeps_the_past(void) {
  g_autoptr(Harness) harness = harness_new(BRIGHTEST);
  push_level(harness, 9);
  push_level(harness, 1);
  gst_harness_push_event(harness->gst, gst_event_new_gap(2ULL * FRAME_NS, FRAME_NS));
  expect_levels(harness, "9 9");
  for (int level = 2; level <= 5; level++)
    push_level(harness, level);
  expect_levels(harness, "9 5");
}

static void a_new_segment_drains_and_forgets(void) {
  g_autoptr(Harness) harness = harness_new(BRIGHTEST);
  push_level(harness, 8);
  push_level(harness, 9);
  harness_send_segment(harness);
  push_level(harness, 1);
  harness_end(harness);
  expect_levels(harness, "9 9 1");
}

static void a_flush_leaves_no_trace(void) {
  g_autoptr(Picture) before = picture_flat("GRAY8", 8, 8, 0.52);
  g_autoptr(Picture) after = picture_flat("GRAY8", 8, 8, 0.5);
  static const char *const elements[] = {BRIGHTEST, "cudanlm sigma-r=500 frames=5 lookahead=2"};
  for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
    g_autoptr(Harness) harness = harness_new(elements[i]);
    for (int n = 0; n < 3; n++)
      harness_push(harness, before);
    harness_flush(harness);
    harness_push(harness, after);
    harness_end(harness);
    expect_levels(harness, "133 128");
  }
}

static void renegotiating_downstream_keeps_the_window(void) {
  g_autoptr(Harness) harness = harness_new(BRIGHTEST);
  push_level(harness, 9);
  push_level(harness, 1);
  gst_harness_push_upstream_event(harness->gst, gst_event_new_reconfigure());
  element_set(harness->element, "frames=1 lookahead=0"); /* only counts from the next start */
  push_level(harness, 2);
  push_level(harness, 3);
  harness_end(harness);
  expect_levels(harness, "9 9 9 3");
}

static void a_frame_dropped_by_qos_is_only_missing(void) {
  g_autoptr(Harness) harness = harness_new(BRIGHTEST " qos=true");
  push_level(harness, 1);
  gst_harness_push_upstream_event(harness->gst,
                                  gst_event_new_qos(GST_QOS_TYPE_OVERFLOW, 1, 0, FRAME_NS));
  push_level(harness, 9);
  push_level(harness, 2);
  harness_end(harness);
  expect_levels(harness, "2 2");
}

static void lookahead_is_reported_as_latency(void) {
  g_autoptr(Picture) in = picture_new("GRAY8", 8, 8);
  for (int rate = 0; rate <= 50; rate += 50) {
    g_autoptr(Harness) harness = harness_new(BRIGHTEST);
    gst_harness_set_upstream_latency(harness->gst, 5 * GST_MSECOND);
    in->info.fps_n = rate;
    harness_push(harness, in);
    const GstClockTime latency = gst_harness_query_latency(harness->gst);
    expect(latency == (rate ? 45 : 85) * GST_MSECOND, "%" G_GUINT64_FORMAT " ns", latency);
  }
}

static void a_live_source_loses_nothing(void) {
  for (size_t i = 0; i < G_N_ELEMENTS(delaying); i++) {
    g_autoptr(Pipeline) pipeline =
        pipeline_new("videotestsrc is-live=true num-buffers=8 ! video/x-raw, width=32, height=32, "
                     "framerate=10/1 ! %s ! appsink name=sink max-lateness=250000000",
                     delaying[i]);
    g_autoptr(GPtrArray) clip = pipeline_collect(pipeline, "sink");
    g_autoptr(GstQuery) query = gst_query_new_latency();
    GstClockTime latency = 0;
    gst_element_query(pipeline, query);
    gst_query_parse_latency(query, NULL, &latency, NULL);
    expect(clip->len == 8 && latency >= 300 * GST_MSECOND, "%u frames, %" G_GUINT64_FORMAT " ns",
           clip->len, latency);
  }
}

static void a_delayed_frame_does_not_hold_its_buffer(void) {
  g_autoptr(Picture) in = picture_new("GRAY8", 8, 8);
  g_autoptr(Harness) harness = harness_new(BRIGHTEST);
  harness_set_caps(harness, in);
  g_autoptr(GstBuffer) buffer = harness_buffer(harness, in);
  gst_harness_push(harness->gst, gst_buffer_ref(buffer));
  expect(gst_buffer_is_writable(buffer) && gst_buffer_is_all_memory_writable(buffer), "it is held");
}

/* Buffers as the number of their frame, or "gap", and the events that the tests below send. */
static GstPadProbeReturn write_down(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info, void *log) {
  if (GST_IS_BUFFER(info->data) && gst_buffer_get_size(info->data) == 0)
    g_string_append(log, "gap ");
  else if (GST_IS_BUFFER(info->data))
    g_string_append_printf(log, "%d ", (int)(GST_BUFFER_PTS(info->data) / FRAME_NS));
  else if (GST_EVENT_TYPE(info->data) == GST_EVENT_TAG)
    g_string_append(log, "tag ");
  else if (gst_event_has_name(info->data, "mark"))
    g_string_append(log, GST_EVENT_IS_SERIALIZED(info->data) ? "mark " : "urgent ");
  return GST_PAD_PROBE_OK;
}

/* f is a frame, g an empty GAP buffer, m a serialized event, u one that is not, t a tag, s a still
 * frame's event, d a drain query and x a flush. */
static void play(Harness *harness, char step) {
  GstHarness *gst = harness->gst;
  if (step == 'f') {
    push_level(harness, 1);
  } else if (step == 'g') {
    GstBuffer *gap = gst_buffer_new();
    GST_BUFFER_FLAG_SET(gap, GST_BUFFER_FLAG_GAP);
    expect(gst_harness_push(gst, gap) == GST_FLOW_OK, "the gap was refused");
  } else if (step == 'm' || step == 'u') {
    gst_harness_push_event(gst, gst_event_new_custom(step == 'm' ? GST_EVENT_CUSTOM_DOWNSTREAM
                                                                 : GST_EVENT_CUSTOM_DOWNSTREAM_OOB,
                                                     gst_structure_new_empty("mark")));
  } else if (step == 't') {
    gst_harness_push_event(gst, gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "t", NULL)));
  } else if (step == 's') {
    gst_harness_push_event(gst, gst_video_event_new_still_frame(TRUE));
  } else if (step == 'd') {
    g_autoptr(GstQuery) drain = gst_query_new_drain();
    gst_pad_peer_query(gst->srcpad, drain);
  } else {
    harness_flush(harness);
  }
}

static void events_keep_their_place_among_delayed_frames(void) {
  static const char *const scripts[][3] = {
      {BRIGHTEST, "fmftffmf", "0 mark 1 tag 2 "}, {BRIGHTEST, "ffuf", "urgent 0 "},
      {BRIGHTEST, "fmfd", "0 mark 1 "},           {BRIGHTEST, "ffs", "0 1 "},
      {BRIGHTEST, "ffgfd", "0 1 gap 2 "},         {BRIGHTEST, "fmtxfd", "tag 1 "},
      {"cudastereo", "fgf", "0 gap 1 "},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
    g_autoptr(GString) log = g_string_new(NULL);
    g_autoptr(Harness) harness = harness_new(scripts[i][0]);
    gst_pad_add_probe(harness->gst->sinkpad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, write_down, log,
                      NULL);
    for (const char *step = scripts[i][1]; *step; step++)
      play(harness, *step);
    expect(g_str_equal(log->str, scripts[i][2]), "%s gave %s", scripts[i][1], log->str);
  }
}

static const Test tests[] = {
    TEST(any_length_keeps_its_count_and_timestamps, ON_BOTH),
    TEST(a_gap_drains_and_keeps_the_past, ON_BOTH),
    TEST(a_new_segment_drains_and_forgets, ON_BOTH),
    TEST(a_flush_leaves_no_trace, ON_BOTH),
    TEST(renegotiating_downstream_keeps_the_window, ON_BOTH),
    TEST(a_frame_dropped_by_qos_is_only_missing, ON_BOTH),
    TEST(lookahead_is_reported_as_latency, ON_BOTH),
    TEST(a_live_source_loses_nothing, ON_BOTH),
    TEST(a_delayed_frame_does_not_hold_its_buffer, ON_BOTH),
    TEST(events_keep_their_place_among_delayed_frames, ON_BOTH),
    {0},
};
SUITE("time", tests)
