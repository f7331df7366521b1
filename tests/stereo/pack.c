/* cudastereopack: the right pixels, and never the wrong partner. */
#include "tests/support/pipeline.h"

static const char *const sides[] = {"left", "right"};

static Pipeline *fed_pipeline(const char *settings, bool is_live, const char *behind) {
  return pipeline_new("cudastereopack name=pack %s ! %s appsink name=sink sync=false "
                      "appsrc name=left format=time is-live=%d ! pack.left "
                      "appsrc name=right format=time is-live=%d ! pack.right",
                      settings, behind, is_live, is_live);
}

static void feed_in(Pipeline *pipeline, int side, const Picture *picture, GstClockTime time,
                    GRand *strides, const GstSegment *segment) {
  g_autoptr(GstCaps) caps = gst_video_info_to_caps(&picture->info);
  g_autoptr(GstBuffer) buffer = picture_to_buffer(picture, strides);
  GST_BUFFER_PTS(buffer) = time;
  g_autoptr(GstSample) sample = gst_sample_new(buffer, caps, segment, NULL);
  gst_app_src_push_sample(GST_APP_SRC(pipeline_child(pipeline, sides[side])), sample);
}

static void feed(Pipeline *pipeline, int side, const Picture *picture, GstClockTime time,
                 GRand *strides) {
  feed_in(pipeline, side, picture, time, strides, NULL);
}

static void end(Pipeline *pipeline, int side) {
  gst_app_src_end_of_stream(GST_APP_SRC(pipeline_child(pipeline, sides[side])));
}

/* One stream, whose format and size change with every pair. */
static void views_of_every_format_lie_side_by_side(void) {
  g_autoptr(GRand) random = seeded_random(85);
  g_autoptr(Pipeline) pipeline = fed_pipeline("", false, "");
  g_autoptr(GPtrArray) expected = clip_new();
  gst_element_set_state(pipeline, GST_STATE_PAUSED);
  for (int i = 0; all_formats[i]; i++) {
    const int width = g_rand_int_range(random, 1, 60);
    g_autoptr(GPtrArray) views = clip_random(all_formats[i], width, 1 + i % 7, 2, random);
    Picture *both = picture_new(all_formats[i], 2 * width, 1 + i % 7);
    FOR_EACH_SAMPLE (both, c, x, y) {
      const int half = ((Picture *)views->pdata[0])->width[c];
      *picture_at(both, c, x, y) = *picture_at(views->pdata[x >= half], c, x % half, y);
    }
    g_ptr_array_add(expected, both);
    for (int side = 0; side < 2; side++)
      feed(pipeline, side, views->pdata[side], (GstClockTime)i * FRAME_NS, random);
  }
  end(pipeline, 0);
  end(pipeline, 1);
  g_autoptr(GPtrArray) actual = pipeline_collect(pipeline, "sink");
  expect_same_clip(actual, expected, 0, "the pairs");
  expect(GST_VIDEO_INFO_MULTIVIEW_MODE(&((Picture *)actual->pdata[0])->info) ==
             GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE,
         "the caps do not say so");
}

static void losses_offsets_and_jitter_never_give_a_wrong_partner(void) {
  enum { FRAMES = 80 };
  for (int seed = 0; seed < 6; seed++) {
    g_autoptr(GRand) random = seeded_random(seed);
    g_autoptr(Pipeline) pipeline = fed_pipeline("", seed % 2, "");
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    guint pairs = 0, singles = 0;
    for (int i = 0; i < FRAMES; i++) {
      g_autoptr(Picture) numbered = picture_flat("GRAY8", 4, 2, i / 255.0);
      int sent = 0;
      for (int side = 0; side < 2; side++) {
        const bool is_early = side == seed / 2 && i < 9;
        if (i < FRAMES - 1 && (is_early || g_rand_int_range(random, 0, 5) == 0))
          continue;
        feed(pipeline, side, numbered,
             (GstClockTime)i * FRAME_NS + g_rand_int_range(random, 0, FRAME_NS * 0.45), NULL);
        sent++;
      }
      pairs += sent == 2;
      singles += sent == 1;
    }
    end(pipeline, 0);
    end(pipeline, 1);
    g_autoptr(GPtrArray) clip = pipeline_collect(pipeline, "sink");
    guint64 dropped = 0;
    g_object_get(pipeline_child(pipeline, "pack"), "dropped", &dropped, NULL);
    expect(clip->len == pairs && dropped == singles, "%u of %u pairs", clip->len, pairs);
    for (guint i = 0; i < clip->len; i++)
      expect(*picture_at(clip->pdata[i], 0, 0, 0) == *picture_at(clip->pdata[i], 0, 7, 1),
             "pair %u is mixed", i);
  }
}

static void the_tolerance_can_be_set_and_one_end_ends_all(void) {
  g_autoptr(Picture) picture = picture_new("GRAY8", 4, 2);
  g_autoptr(Pipeline) pipeline = fed_pipeline("tolerance=1000", false, "");
  gst_element_set_state(pipeline, GST_STATE_PAUSED);
  for (int i = 0; i < 4; i++) {
    if (i < 3)
      feed(pipeline, 0, picture, (GstClockTime)i * FRAME_NS, NULL);
    feed(pipeline, 1, picture, (GstClockTime)i * FRAME_NS + 1000 + i % 2, NULL);
  }
  end(pipeline, 0);
  g_autoptr(GPtrArray) clip = pipeline_collect(pipeline, "sink");
  expect(clip->len == 2, "%u pairs", clip->len);
}

static void views_of_two_sizes_are_an_error(void) {
  g_autoptr(Pipeline) pipeline = fed_pipeline("", false, "");
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (int side = 0; side < 2; side++) {
    g_autoptr(Picture) picture = picture_new("GRAY8", 4 + side, 2);
    feed(pipeline, side, picture, 0, NULL);
  }
  g_autoptr(GstMessage) message =
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_ERROR);
  g_autoptr(GError) error = NULL;
  gst_message_parse_error(message, &error, NULL);
  expect(strstr(error->message, "4x2") && strstr(error->message, "5x2"), "%s", error->message);
}

#define BALL "videotestsrc pattern=ball ! video/x-raw, format=NV12, width=64, height=48, framerate="

/* The right source is twice as fast, so every other of its frames has no partner. */
static void seeks_keep_the_pairs_and_their_times(void) {
  g_autoptr(Pipeline) pipeline = pipeline_new(
      "cudastereopack name=pack ! %s appsink name=sink sync=false max-buffers=1 " BALL
      "25/1 ! %s pack.left " BALL "25/1 ! videorate ! video/x-raw, framerate=50/1 ! pack.right",
      on_gpu() ? "video/x-raw(memory:CUDAMemory) ! cudadownload ! video/x-raw !" : "",
      on_gpu() ? "cudaupload ! video/x-raw(memory:CUDAMemory) !" : "");
  GstAppSink *sink = GST_APP_SINK(pipeline_child(pipeline, "sink"));
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (int round = 0; round < 4; round++) {
    const GstClockTime start = (GstClockTime)(round * 5 % 7) * GST_SECOND;
    expect(round == 0 ||
               gst_element_seek_simple(pipeline, GST_FORMAT_TIME,
                                       GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_KEY_UNIT, (gint64)start),
           "no seek");
    for (int i = 0; i < 5; i++) {
      g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(sink, 60 * GST_SECOND);
      expect_no_error(pipeline);
      GstBuffer *buffer = gst_sample_get_buffer(sample);
      expect(GST_BUFFER_PTS(buffer) == start + (GstClockTime)i * FRAME_NS &&
                 gst_sample_get_segment(sample)->start == start,
             "frame %d after seek %d has the wrong time", i, round);
      g_autoptr(Picture) pair = picture_from_buffer(buffer, gst_sample_get_caps(sample));
      FOR_EACH_PIXEL (pair, 0, x, y)
        expect(*picture_at(pair, 0, x, y) == *picture_at(pair, 0, x % 64, y), "the views differ");
    }
  }
}

/* The right camera is a quarter of a frame late, and loses every third frame. */
static void the_tolerance_holds_at_any_rate(void) {
  static const double rates[] = {0.25, 1, 4};
  for (size_t r = 0; r < G_N_ELEMENTS(rates); r++) {
    g_autoptr(Pipeline) pipeline = fed_pipeline("", false, "");
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.rate = rates[r];
    for (int side = 0; side < 2; side++)
      g_object_set(pipeline_child(pipeline, sides[side]), "handle-segment-change", TRUE, NULL);
    gst_element_set_state(pipeline, GST_STATE_PAUSED);
    for (int n = 0; n < 2 * 9; n++) {
      const int side = n % 2, i = n / 2;
      g_autoptr(Picture) numbered = picture_flat("GRAY8", 4, 2, i / 255.0);
      if (side == 0 || i % 3 != 1)
        feed_in(pipeline, side, numbered, (GstClockTime)(4 * i + side) * FRAME_NS / 4, NULL,
                &segment);
    }
    end(pipeline, 0);
    end(pipeline, 1);
    g_autoptr(GPtrArray) clip = pipeline_collect(pipeline, "sink");
    expect(clip->len == 6, "%u pairs at a rate of %g", clip->len, rates[r]);
    for (guint i = 0; i < clip->len; i++)
      expect(*picture_at(clip->pdata[i], 0, 0, 0) == *picture_at(clip->pdata[i], 0, 7, 1),
             "pair %u is mixed at a rate of %g", i, rates[r]);
  }
}

static const Test tests[] = {
    TEST(views_of_every_format_lie_side_by_side, ON_BOTH),
    TEST(losses_offsets_and_jitter_never_give_a_wrong_partner, ON_BOTH),
    TEST(the_tolerance_can_be_set_and_one_end_ends_all, ON_BOTH),
    TEST(views_of_two_sizes_are_an_error, ON_BOTH),
    TEST(seeks_keep_the_pairs_and_their_times, ON_BOTH),
    TEST(the_tolerance_holds_at_any_rate, ON_BOTH),
    {0},
};
SUITE("stereopack", tests)
