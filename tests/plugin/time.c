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
  rig_send_segment(rig);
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
    rig_flush(rig);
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
static void play(Rig *rig, char step) {
  GstHarness *harness = rig->harness;
  if (step == 'f') {
    push_level(rig, 1);
  } else if (step == 'g') {
    GstBuffer *gap = gst_buffer_new();
    GST_BUFFER_FLAG_SET(gap, GST_BUFFER_FLAG_GAP);
    expect(gst_harness_push(harness, gap) == GST_FLOW_OK, "the gap was refused");
  } else if (step == 'm' || step == 'u') {
    gst_harness_push_event(harness,
                           gst_event_new_custom(step == 'm' ? GST_EVENT_CUSTOM_DOWNSTREAM
                                                            : GST_EVENT_CUSTOM_DOWNSTREAM_OOB,
                                                gst_structure_new_empty("mark")));
  } else if (step == 't') {
    gst_harness_push_event(harness, gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "t", NULL)));
  } else if (step == 's') {
    gst_harness_push_event(harness, gst_video_event_new_still_frame(TRUE));
  } else if (step == 'd') {
    g_autoptr(GstQuery) drain = gst_query_new_drain();
    gst_pad_peer_query(harness->srcpad, drain);
  } else {
    rig_flush(rig);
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
    g_autoptr(Rig) rig = rig_new(scripts[i][0]);
    gst_pad_add_probe(rig->harness->sinkpad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, write_down, log,
                      NULL);
    for (const char *step = scripts[i][1]; *step; step++)
      play(rig, *step);
    expect(g_str_equal(log->str, scripts[i][2]), "%s gave %s", scripts[i][1], log->str);
  }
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
    TEST(events_keep_their_place_among_delayed_frames, ON_BOTH),
    {0},
};
