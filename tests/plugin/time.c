/* The window in time: delay, draining, latency, and what empties the ring. */
#include "tests/support/pipeline.h"

/* Over time alone at percentile 100, a flat frame's output is the brightest frame of its window. */
#define BRIGHTEST "cudamedian3d radius=0 percentile=100 frames=5 lookahead=2"

static const char *const delaying[] = {"cudamedian3d frames=7 lookahead=3",
                                       "cudanlm search-radius=1 frames=7 lookahead=3"};

static void push_level(Rig *rig, int level) {
  g_autoptr(Picture) picture = picture_flat("GRAY8", 8, 8, level / 255.0);
  rig_push(rig, picture);
}

static void expect_levels(Rig *rig, const char *expected) {
  g_autoptr(GString) levels = g_string_new(NULL);
  while (rig_waiting(rig) > 0) {
    g_autoptr(Picture) picture = rig_pull(rig);
    g_string_append_printf(levels, "%s%d", levels->len ? " " : "", picture->codes[0][0]);
  }
  expect(g_str_equal(levels->str, expected), "got \"%s\", not \"%s\"", levels->str, expected);
}

static void send_segment(Rig *rig) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(rig->harness, gst_event_new_segment(&segment));
}

static void any_length_keeps_its_count_and_timestamps(void) {
  static const int lengths[] = {1, 2, 70};
  g_autoptr(Picture) in = picture_scene("NV12", 24, 16, 0);
  for (size_t i = 0; i < 2 * G_N_ELEMENTS(lengths); i++) {
    g_autoptr(Rig) rig = rig_new(delaying[i % 2]);
    for (int n = 1; n <= lengths[i / 2]; n++) {
      rig_push(rig, in);
      expect(rig_waiting(rig) == MAX(n - 3, 0), "%d out after %d in", rig_waiting(rig), n);
    }
    rig_end(rig);
    expect(rig_waiting(rig) == lengths[i / 2], "%d frames out", rig_waiting(rig));
    for (int n = 0; n < lengths[i / 2]; n++) {
      g_autoptr(GstBuffer) out = gst_harness_pull(rig->harness);
      expect(GST_BUFFER_PTS(out) == (GstClockTime)n * FRAME_NS, "the stamp of frame %d", n);
    }
  }
}

static void a_gap_drains_and_keeps_the_past(void) {
  g_autoptr(Rig) rig = rig_new(BRIGHTEST);
  push_level(rig, 9);
  push_level(rig, 1);
  gst_harness_push_event(rig->harness, gst_event_new_gap(2ULL * FRAME_NS, FRAME_NS));
  expect_levels(rig, "9 9");
  for (int level = 2; level <= 5; level++)
    push_level(rig, level);
  expect_levels(rig, "9 5");
}

static void a_new_segment_drains_and_forgets(void) {
  g_autoptr(Rig) rig = rig_new(BRIGHTEST);
  push_level(rig, 8);
  push_level(rig, 9);
  send_segment(rig);
  push_level(rig, 1);
  rig_end(rig);
  expect_levels(rig, "9 9 1");
}

static void a_flush_leaves_no_trace(void) {
  g_autoptr(Picture) before = picture_flat("GRAY8", 8, 8, 0.52);
  g_autoptr(Picture) after = picture_flat("GRAY8", 8, 8, 0.5);
  static const char *const elements[] = {BRIGHTEST, "cudanlm sigma-r=500 frames=5 lookahead=2"};
  for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
    g_autoptr(Rig) rig = rig_new(elements[i]);
    for (int n = 0; n < 3; n++)
      rig_push(rig, before);
    gst_harness_push_event(rig->harness, gst_event_new_flush_start());
    gst_harness_push_event(rig->harness, gst_event_new_flush_stop(TRUE));
    send_segment(rig);
    rig_push(rig, after);
    rig_end(rig);
    expect_levels(rig, "133 128");
  }
}

static void renegotiating_downstream_keeps_the_window(void) {
  g_autoptr(Rig) rig = rig_new(BRIGHTEST);
  push_level(rig, 9);
  push_level(rig, 1);
  gst_harness_push_upstream_event(rig->harness, gst_event_new_reconfigure());
  element_set(rig->element, "frames=1 lookahead=0"); /* only counts from the next start */
  push_level(rig, 2);
  push_level(rig, 3);
  rig_end(rig);
  expect_levels(rig, "9 9 9 3");
}

static void a_frame_dropped_by_qos_is_only_missing(void) {
  g_autoptr(Rig) rig = rig_new(BRIGHTEST " qos=true");
  push_level(rig, 1);
  gst_harness_push_upstream_event(rig->harness,
                                  gst_event_new_qos(GST_QOS_TYPE_OVERFLOW, 1, 0, FRAME_NS));
  push_level(rig, 9);
  push_level(rig, 2);
  rig_end(rig);
  expect_levels(rig, "2 2");
}

static void lookahead_is_reported_as_latency(void) {
  g_autoptr(Picture) in = picture_new("GRAY8", 8, 8);
  for (int rate = 0; rate <= 50; rate += 50) {
    g_autoptr(Rig) rig = rig_new(BRIGHTEST);
    gst_harness_set_upstream_latency(rig->harness, 5 * GST_MSECOND);
    in->info.fps_n = rate;
    rig_push(rig, in);
    const GstClockTime latency = gst_harness_query_latency(rig->harness);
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
  g_autoptr(Rig) rig = rig_new(BRIGHTEST);
  rig_set_caps(rig, in);
  g_autoptr(GstBuffer) buffer = rig_buffer(rig, in);
  gst_harness_push(rig->harness, gst_buffer_ref(buffer));
  expect(gst_buffer_is_writable(buffer) && gst_buffer_is_all_memory_writable(buffer), "it is held");
}

const Test time_tests[] = {
    TEST(any_length_keeps_its_count_and_timestamps, ON_BOTH),
    TEST(a_gap_drains_and_keeps_the_past, ON_BOTH),
    TEST(a_new_segment_drains_and_forgets, ON_BOTH),
    TEST(a_flush_leaves_no_trace, ON_BOTH),
    TEST(renegotiating_downstream_keeps_the_window, ON_BOTH),
    TEST(a_frame_dropped_by_qos_is_only_missing, ON_BOTH),
    TEST(lookahead_is_reported_as_latency, ON_BOTH),
    TEST(a_live_source_loses_nothing, ON_BOTH),
    TEST(a_delayed_frame_does_not_hold_its_buffer, ON_BOTH),
    {0},
};
