/* cudaredact in a stream: which detections count and when, whose buffers it may write, and that it
 * fails closed. */
#include "tests/support/pipeline.h"

#ifdef CF_HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

static GstBuffer *white_frame(Harness *harness) {
  g_autoptr(Picture) white = picture_flat("GRAY8", 64, 32, 1);
  harness_set_caps(harness, white);
  return harness_buffer(harness, white);
}

static void push(Harness *harness, GstBuffer *buffer) {
  expect(gst_harness_push(harness->gst, buffer) == GST_FLOW_OK, "%s",
         pop_message(harness->bus, GST_MESSAGE_ERROR));
}

static int black_in_next(Harness *harness) {
  g_autoptr(Picture) out = harness_pull(harness);
  int count = 0;
  FOR_EACH_PIXEL (out, 0, x, y)
    count += *picture_at(out, 0, x, y) == 0;
  return count;
}

static void a_detection_is_covered_before_and_after_it_is_seen(void) {
  g_autoptr(Harness) harness = harness_new("cudaredact hold=3 lookahead=2 margin=0.25");
  for (int i = 0; i < 12; i++) {
    GstBuffer *frame = white_frame(harness);
    if (i == 5)
      gst_buffer_add_video_region_of_interest_meta(frame, "face", 20, 10, 8, 4);
    push(harness, frame);
  }
  harness_end(harness);
  for (int i = 0; i < 12; i++)
    expect(black_in_next(harness) == (i >= 3 && i <= 8 ? 12 * 6 : 0), "frame %d", i);
}

/* Each detection has a power of two of pixels. */
static void labels_and_confidence_choose_the_detections(void) {
  static const char *const labels[] = {"Face", "plate", "face", "PERSON"};
  static const double confidences[] = {0.9, -1, 0.3, 0.5};
  static const struct {
    const char *labels;
    double least;
    int black;
  } cases[] = {
      {"all", 0, 15}, {"none", 0, 0}, {" FACE , person", 0, 13}, {"all", 0.5, 11}, {"plate", 1, 2}};
  g_autoptr(Harness) harness = harness_new("cudaredact hold=0 margin=0");
  for (size_t n = 0; n < G_N_ELEMENTS(cases); n++) {
    g_object_set(harness->element, "labels", cases[n].labels, "min-confidence", cases[n].least,
                 NULL);
    GstBuffer *frame = white_frame(harness);
    for (int i = 0; i < 4; i++) {
      GstVideoRegionOfInterestMeta *region =
          gst_buffer_add_video_region_of_interest_meta(frame, labels[i], 0, i, 1 << i, 1);
      if (confidences[i] >= 0)
        gst_video_region_of_interest_meta_add_param(
            region,
            gst_structure_new("detection", "confidence", G_TYPE_DOUBLE, confidences[i], NULL));
    }
    push(harness, frame);
    expect(black_in_next(harness) == cases[n].black, "case %zu", n);
  }
}

#ifdef CF_HAVE_ANALYTICS
static void analytics_objects_and_masks_are_covered(void) {
  static const struct {
    const char *settings;
    int black;
  } cases[] = {
      {"labels=all", 6 + 200 + 100}, {"labels=car", 100}, {"labels=all min-confidence=0.5", 200}};
  g_autoptr(Harness) harness = harness_new("cudaredact hold=0 margin=0");
  for (size_t n = 0; n < G_N_ELEMENTS(cases); n++) {
    element_set(harness->element, cases[n].settings);
    GstBuffer *frame = white_frame(harness);
    GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta(frame);
    GstAnalyticsMtd object, segments, classes;
    gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string("face"), -1, 2, 4, 2, 0.4F,
                                           &object);
    int black = n == 0 ? 6 : 0;
#if GST_CHECK_VERSION(1, 26, 0)
    GstBuffer *mask = gst_buffer_new_memdup("\7\7\0\0\0\0\0\11", 8);
    gst_buffer_add_video_meta(mask, 0, GST_VIDEO_FORMAT_GRAY8, 4, 2);
    gst_analytics_relation_meta_add_segmentation_mtd(meta, mask, GST_SEGMENTATION_TYPE_SEMANTIC, 3,
                                                     (guint[]){0, 7, 9}, 10, 5, 40, 20, &segments);
    gst_analytics_relation_meta_add_cls_mtd(meta, 3, (float[]){1, 0.8F, 0.2F},
                                            (GQuark[]){g_quark_from_string("background"),
                                                       g_quark_from_string("person"),
                                                       g_quark_from_string("car")},
                                            &classes);
    gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_N_TO_N, segments.id,
                                             classes.id);
    black = cases[n].black;
#else
    (void)segments, (void)classes;
#endif
    push(harness, frame);
    expect(black_in_next(harness) == black, "%s", cases[n].settings);
  }
}

#if GST_CHECK_VERSION(1, 26, 0)
/* As yolosegtensordec has it: one region, called 0, whose mask is related to its object. */
static void an_objects_own_mask_shapes_its_cover(void) {
  g_autoptr(Harness) harness = harness_new("cudaredact hold=0 margin=0 labels=person");
  for (int is_empty = 0; is_empty < 2; is_empty++) {
    GstBuffer *frame = white_frame(harness);
    GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta(frame);
    GstAnalyticsMtd object, shape;
    gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string("person"), 10, 5, 40, 20, 0.9F,
                                           &object);
    GstBuffer *mask = gst_buffer_new_memdup(is_empty ? "\0\0\0\0\0\0\0\0" : "\0\3\3\0\0\3\0\0", 8);
    gst_buffer_add_video_meta(mask, 0, GST_VIDEO_FORMAT_GRAY8, 4, 2);
    gst_analytics_relation_meta_add_segmentation_mtd(meta, mask, GST_SEGMENTATION_TYPE_INSTANCE, 1,
                                                     (guint[]){0}, 10, 5, 40, 20, &shape);
    gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, object.id,
                                             shape.id);
    push(harness, frame);
    expect(black_in_next(harness) == (is_empty ? 800 : 300), "case %d", is_empty);
  }
}
#endif
#endif

static void a_box_without_a_label_counts_unless_none_do(void) {
  g_autoptr(Harness) harness = harness_new("cudaredact hold=0 margin=0");
  for (int none = 0; none < 2; none++) {
    element_set(harness->element, none ? "labels=none" : "labels=face");
    GstBuffer *frame = white_frame(harness);
    gst_buffer_add_video_region_of_interest_meta_id(frame, 0, 1, 1, 3, 2);
    push(harness, frame);
    expect(black_in_next(harness) == (none ? 0 : 6), "case %d", none);
  }
}

static void a_huge_box_covers_the_frame(void) {
  static const char *const settings[] = {"margin=10", "shape=ellipse", "feather=9", "follow=true"};
  g_autoptr(Harness) harness = harness_new("cudaredact");
  for (size_t n = 0; n < G_N_ELEMENTS(settings); n++) {
    element_set(harness->element, settings[n]);
    GstBuffer *frame = white_frame(harness);
    gst_buffer_add_video_region_of_interest_meta(frame, "face", 0, 0, UINT32_MAX, INT32_MAX);
    push(harness, frame);
    expect(black_in_next(harness) == 64 * 32, "%s", settings[n]);
  }
}

/* A new frame rate, a new segment, and twice the size, in turn. Only a flush ends the hold. */
static void what_is_held_survives_while_the_stream_goes_on(void) {
  g_autoptr(Harness) harness = harness_new("cudaredact hold=9 margin=0");
  GstBuffer *frame = white_frame(harness);
  gst_buffer_add_video_region_of_interest_meta(frame, "face", 20, 10, 8, 4);
  push(harness, frame);
  expect(black_in_next(harness) == 32, "it is not covered");

  g_autoptr(Picture) white = picture_flat("GRAY8", 64, 32, 1);
  white->info.fps_n = 50;
  harness_push(harness, white);
  expect(black_in_next(harness) == 32, "a new rate ends it");
  harness_send_segment(harness);
  harness_push(harness, white);
  expect(black_in_next(harness) == 32, "a new segment ends it");
  g_autoptr(Picture) large = picture_flat("GRAY8", 128, 64, 1);
  harness_push(harness, large);
  expect(black_in_next(harness) == 4 * 32, "a new size ends it");
  harness_flush(harness);
  harness_push(harness, large);
  expect(black_in_next(harness) == 0, "a flush keeps it");
}

static void each_frame_has_a_message(void) {
  g_autoptr(Harness) harness = harness_new("cudaredact post-messages=true hold=1 margin=0");
  g_autoptr(GstBus) bus = gst_bus_new();
  gst_element_set_bus(harness->element, bus);
  static const double covered[] = {0, 24, 24, 0}; /* two boxes of 16 pixels share 8 */
  for (int i = 0; i < 4; i++) {
    GstBuffer *frame = white_frame(harness);
    for (int n = 0; n < 2 && i == 1; n++)
      gst_buffer_add_video_region_of_interest_meta(frame, "face", 20 + 2 * n, 10, 4, 4);
    push(harness, frame);
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ELEMENT);
    expect(message && gst_message_has_name(message, "cudafilters-redact"), "frame %d has none", i);
    guint64 timestamp = 0;
    double detections = -1, share = -1;
    gst_structure_get(gst_message_get_structure(message), "timestamp", G_TYPE_UINT64, &timestamp,
                      "detections", G_TYPE_DOUBLE, &detections, "covered", G_TYPE_DOUBLE, &share,
                      NULL);
    expect(timestamp == (guint64)i * FRAME_NS && detections == 2 * (i == 1) &&
               share == covered[i] / (64 * 32),
           "frame %d has %g detections and %g covered", i, detections, share);
  }
  gst_element_set_bus(harness->element, harness->bus);
}

static void only_a_buffer_that_nobody_else_reads_is_written(void) {
  g_autoptr(Harness) harness = harness_new("cudaredact zones=0,0,4,4");
  for (int held = 0; held < 3; held++) {
    GstBuffer *frame = white_frame(harness);
    const GstMemory *memory = gst_buffer_peek_memory(frame, 0);
    g_autoptr(GstBuffer) other = held == 0   ? NULL
                                 : held == 1 ? gst_buffer_ref(frame)
                                             : gst_buffer_copy(frame);
    push(harness, frame);
    g_autoptr(GstBuffer) out = gst_harness_pull(harness->gst);
    expect(gst_buffer_memcmp(out, 0, "\0", 1) == 0, "it is not covered");
    expect(other ? gst_buffer_memcmp(other, 0, "\xff", 1) == 0
                 : gst_buffer_peek_memory(out, 0) == memory,
           "case %d", held);
  }
  GstBuffer *lent = white_frame(harness);
  GST_MINI_OBJECT_FLAG_SET(gst_buffer_peek_memory(lent, 0), GST_MEMORY_FLAG_READONLY);
  push(harness, lent);
  g_autoptr(GstBuffer) out = gst_harness_pull(harness->gst);
  expect(out->pool && gst_buffer_memcmp(out, 0, "\0", 1) == 0, "read-only memory skips the pool");
}

static void cuda_memory_is_covered_and_a_tees_other_branch_is_not(void) {
  for (int has_tee = 0; has_tee < 2; has_tee++) {
    g_autoptr(Pipeline) pipeline = pipeline_new(
        "videotestsrc pattern=white num-buffers=3 ! video/x-raw, format=NV12, width=64, height=32 "
        "! "
        "cudaupload ! video/x-raw(memory:CUDAMemory) ! %s cudaredact zones=0,0,4,4 ! "
        "video/x-raw(memory:CUDAMemory) ! cudadownload ! video/x-raw ! appsink name=hidden "
        "sync=false %s",
        has_tee ? "tee name=tee ! queue !" : "",
        has_tee ? "tee. ! queue ! cudadownload ! video/x-raw ! appsink name=plain sync=false" : "");
    for (int i = 0; i <= has_tee; i++) {
      g_autoptr(GPtrArray) clip = pipeline_collect(pipeline, i ? "plain" : "hidden");
      expect(clip->len == 3 && *picture_at(clip->pdata[2], 0, 3, 3) == (i ? 235 : 16) &&
                 *picture_at(clip->pdata[2], 0, 4, 3) == 235,
             "branch %d", i);
    }
  }
}

static void a_fault_is_named_and_no_frame_passes(void) {
  g_autofree char *digits = g_strnfill(4200, '1');
  for (int i = 1; i < 4199; i += 2)
    digits[i] = ',';
  const char *const faults[][3] = {
      {"zones", "1,2,3", "3 numbers"},
      {"zones", "0,0,9,9; 1,2,x,4", "Shape 2"},
      {"zones", "1,2,-3,4", "negative"},
      {"zones", "1,2,nan,4", "\"nan\""},
      {"zones", "1 2 3 4", "no number"},
      {"zones", digits, "1024 corners"},
      {"mask-location", "/nowhere.png", "no such file"},
      {"mask-location", "/proc/version", "PNG"},
  };
  for (size_t i = 0; i < 2 * G_N_ELEMENTS(faults); i++) {
    const int lookahead = (int)(i % 2);
    g_autoptr(Harness) harness = harness_new(lookahead ? "cudaredact lookahead=1" : "cudaredact");
    for (int n = 0; n < 2; n++)
      push(harness, white_frame(harness));
    g_object_set(harness->element, faults[i / 2][0], faults[i / 2][1], NULL);
    expect(gst_harness_push(harness->gst, white_frame(harness)) == GST_FLOW_ERROR, "no error");
    expect_error(harness->bus, faults[i / 2][2], NULL);
    gst_harness_push(harness->gst, white_frame(harness));
    harness_end(harness);
    expect(harness_waiting(harness) == 2 - lookahead, "a frame passed after %s", faults[i / 2][2]);
  }
}

static void too_many_regions_are_an_error(void) {
  g_autoptr(Harness) harness = harness_new("cudaredact margin=0 hold=0");
  for (int count = 4096; count <= 4097; count++) {
    GstBuffer *frame = white_frame(harness);
    for (int i = 0; i < count; i++)
      gst_buffer_add_video_region_of_interest_meta(frame, "dot", i % 64, i / 64 % 16, 1, 1);
    gst_harness_push(harness->gst, frame);
  }
  expect(harness_waiting(harness) == 1 && black_in_next(harness) == 64 * 16,
         "the limit itself fails");
  expect_error(harness->bus, "4096", NULL);
}

static const Test tests[] = {
    TEST(a_detection_is_covered_before_and_after_it_is_seen, ON_BOTH),
    TEST(labels_and_confidence_choose_the_detections, ON_BOTH),
#ifdef CF_HAVE_ANALYTICS
    TEST(analytics_objects_and_masks_are_covered, ON_BOTH),
#if GST_CHECK_VERSION(1, 26, 0)
    TEST(an_objects_own_mask_shapes_its_cover, ON_BOTH),
#endif
#endif
    TEST(a_box_without_a_label_counts_unless_none_do, ON_BOTH),
    TEST(a_huge_box_covers_the_frame, ON_BOTH),
    TEST(what_is_held_survives_while_the_stream_goes_on, ON_BOTH),
    TEST(each_frame_has_a_message, ON_BOTH),
    TEST(only_a_buffer_that_nobody_else_reads_is_written, ON_BOTH),
    TEST(cuda_memory_is_covered_and_a_tees_other_branch_is_not, ON_GPU),
    TEST(a_fault_is_named_and_no_frame_passes, ON_BOTH),
    TEST(too_many_regions_are_an_error, ON_BOTH),
    {0},
};
SUITE("redact-stream", tests)
