/* What holds for every element. */
#include "tests/support/harness.h"

#include <gst/controller/controller.h>

static void strides_do_not_change_the_pixels_and_runs_repeat(void) {
  g_autoptr(GRand) random = seeded_random(91);
  for (const char *const *element = typical_elements(); *element; element++) {
    const int width = is_matcher(*element) ? 2 * 321 : 641;
    g_autoptr(GPtrArray) clip = clip_random("P010_10LE", width, 481, 1, random);
    g_autoptr(GPtrArray) tight = filter_clip(*element, clip, NULL);
    g_autoptr(GPtrArray) padded = filter_clip(*element, clip, random);
    expect_close(padded->pdata[0], tight->pdata[0], 0, *element);
  }
}

static void timestamps_flags_and_metas_come_through(void) {
  g_autoptr(Picture) in = picture_scene("NV12", 32, 16, 0);
  for (const char *const *element = typical_elements(); *element; element++) {
    g_autoptr(Harness) harness = harness_new(*element);
    harness_set_caps(harness, in);
    for (guint i = 0; i < 4; i++) {
      GstBuffer *buffer = harness_buffer(harness, in);
      GST_BUFFER_OFFSET(buffer) = 100 + i;
      GST_BUFFER_FLAG_SET(buffer, i == 2 ? GST_BUFFER_FLAG_DISCONT | GST_BUFFER_FLAG_MARKER : 0);
      gst_buffer_add_video_region_of_interest_meta(buffer, "face", i, 2, 3, 4);
      gst_buffer_add_video_time_code_meta_full(buffer, 25, 1, NULL, 0, 0, 0, 1, i, 0);
      gst_buffer_add_video_caption_meta(buffer, GST_VIDEO_CAPTION_TYPE_CEA608_RAW, (guint8 *)"hi",
                                        2);
      expect(harness_push_buffer(harness, buffer) == GST_FLOW_OK, "%s failed", *element);
    }
    harness_end(harness);
    for (guint i = 0; i < 4; i++) {
      g_autoptr(GstBuffer) out = gst_harness_try_pull(harness->gst);
      expect(out && GST_BUFFER_PTS(out) == (GstClockTime)i * FRAME_NS &&
                 GST_BUFFER_DURATION(out) == FRAME_NS && GST_BUFFER_OFFSET(out) == 100 + i,
             "%s: the stamps of frame %u", *element, i);
      expect(GST_BUFFER_IS_DISCONT(out) == (i == 2) &&
                 GST_BUFFER_FLAG_IS_SET(out, GST_BUFFER_FLAG_MARKER) == (i == 2),
             "%s: the flags of frame %u", *element, i);
      const GstVideoRegionOfInterestMeta *region =
          gst_buffer_get_video_region_of_interest_meta(out);
      const GstVideoTimeCodeMeta *code = gst_buffer_get_video_time_code_meta(out);
      const bool drops_regions = strstr(*element, "cost") || strstr(*element, "rectify");
      expect(drops_regions ? !region : region && region->x == i, "%s: region", *element);
      expect(code && code->tc.frames == i && gst_buffer_get_video_caption_meta(out),
             "%s: time code or captions", *element);
    }
  }
}

static void neutral_settings_pass_buffers_through(void) {
  static const struct {
    const char *element;
    bool passes;
  } cases[] = {{"cudablur radius=0", true},
               {"cudablur radius=9 sigma=0", true},
               {"cudamedian3d radius=0 frames=1", true},
               {"cudanlm sigma-r=0", true},
               {"cudanlm strength=0 chroma-strength=0", true},
               {"cudaflare intensity=0", true},
               {"cudanlm sigma-r=0 frames=2", false},
               {"cudamedian3d radius=0", false}};
  g_autoptr(Picture) in = picture_scene("I420", 30, 20, 0);
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Harness) harness = harness_new(cases[i].element);
    harness_set_caps(harness, in);
    g_autoptr(GstBuffer) buffer = harness_buffer(harness, in);
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness->gst, gst_buffer_ref(buffer));
    expect((out == buffer) == cases[i].passes, "%s", cases[i].element);
    g_autoptr(Picture) again = harness_filter(harness, in);
    expect_close(again, in, 0, cases[i].element);
  }
}

static void odd_strides_never_pass_to_a_sink_that_cannot_read_them(void) {
  g_autoptr(GRand) random = seeded_random(92);
  g_autoptr(Picture) in = picture_scene("I420", 30, 20, 0);
  g_autoptr(Harness) harness = harness_new("cudablur radius=0");
  harness->strides = random;
  harness_push(harness, in);
  g_autoptr(GstBuffer) out = gst_harness_pull(harness->gst);
  expect(!gst_buffer_get_video_meta(out), "the output needs a video meta");
}

static void a_controlled_property_follows_the_output_frame(void) {
  g_autoptr(GRand) random = seeded_random(93);
  g_autoptr(GPtrArray) clip = clip_random("GRAY8", 20, 10, 5, random);
  g_autoptr(Harness) harness = harness_new("cudamedian3d frames=3 lookahead=2");
  g_autoptr(GstControlSource) ramp = gst_interpolation_control_source_new();
  g_object_set(ramp, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
  gst_timed_value_control_source_set((GstTimedValueControlSource *)ramp, 0, 0);
  gst_timed_value_control_source_set((GstTimedValueControlSource *)ramp, 4ULL * FRAME_NS, 4);
  gst_object_add_control_binding(
      GST_OBJECT(harness->element),
      gst_direct_control_binding_new_absolute(GST_OBJECT(harness->element), "radius", ramp));
  for (guint i = 0; i < clip->len; i++)
    harness_push(harness, clip->pdata[i]);
  harness_end(harness);
  for (guint i = 0; i < clip->len; i++) {
    g_autofree char *fixed = g_strdup_printf("cudamedian3d frames=3 lookahead=2 radius=%u", i);
    g_autoptr(GPtrArray) expected = filter_clip(fixed, clip, NULL);
    g_autoptr(Picture) actual = harness_pull(harness);
    expect_close(actual, expected->pdata[i], 0, fixed);
  }
}

static void settings_that_cannot_work_are_named(void) {
  static const struct {
    const char *element;
    int width, height;
    const char *first, *second;
  } cases[] = {
      {"cudamedian3d lookahead=3", 8, 8, "lookahead=3", "frames=3"},
      {"cudanlm lookahead=1", 8, 8, "lookahead=1", "frames=1"},
      {"cudastereocost cost=census window=9", 8, 8, "window=9", "cost=census"},
      {"cudastereocost cost=rank window=4", 8, 8, "window=4", "cost=rank"},
      {"cudastereocost", 9, 8, "9x8", "two equal views"},
      {"cudastereo layout=top-bottom", 8, 9, "8x9", "two equal views"},
      {"cudastereo output=depth baseline=60", 8, 8, "focal-length", "baseline"},
      {"cudastereo disparity-scale=256 disparities=257", 8, 8, "disparity-scale=256", "=257"},
      {"cudastereo paths=6", 8, 8, "paths=6", "4 or 8"},
      {"cudastereo p1=50 p2=40", 8, 8, "p1=50", "p2=40"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Picture) in = picture_new("GRAY8", cases[i].width, cases[i].height);
    g_autoptr(Harness) harness = harness_new(cases[i].element);
    expect(harness_try_push(harness, in) != GST_FLOW_OK && harness_waiting(harness) == 0, "%s",
           cases[i].element);
    expect_error(harness->bus, cases[i].first, cases[i].second, NULL);
  }
}

static void a_buffer_too_small_for_its_frame_is_an_error(void) {
  g_autoptr(Picture) in = picture_new("GRAY8", 64, 64);
  for (int with_meta = 0; with_meta <= 1; with_meta++) {
    g_autoptr(Harness) harness = harness_new("cudablur");
    harness_set_caps(harness, in);
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, 100, NULL);
    if (with_meta)
      gst_buffer_add_video_meta(buffer, 0, GST_VIDEO_FORMAT_GRAY8, 64, 64);
    expect(gst_harness_push(harness->gst, buffer) == GST_FLOW_ERROR, "it was taken");
    expect_error(harness->bus, "100 bytes", "64x64", NULL);
  }
}

static void mixed_caps_go_by_each_buffers_flag(void) {
  g_autoptr(GRand) random = seeded_random(94);
  g_autoptr(Picture) in = picture_random("I420", 24, 16, random);
  g_autoptr(Picture) progressive = filter_once("cudablur", in);
  picture_interlace(in);
  g_autoptr(Picture) by_fields = filter_once("cudablur", in);
  in->info.interlace_mode = GST_VIDEO_INTERLACE_MODE_MIXED;
  g_autoptr(Harness) harness = harness_new("cudablur");
  for (int i = 0; i < 3; i++) {
    in->interlaced = i == 1;
    g_autoptr(Picture) out = harness_filter(harness, in);
    expect_close(out, in->interlaced ? by_fields : progressive, 0, "mixed caps");
  }
}

static void codes_beyond_the_depth_read_as_the_largest(void) {
  g_autoptr(GRand) random = seeded_random(95);
  g_autoptr(Picture) legal = picture_random("I420_10LE", 40, 30, random);
  g_autoptr(Picture) illegal = picture_like(legal);
  FOR_EACH_SAMPLE (legal, c, x, y) {
    const int code = *picture_at(legal, c, x, y);
    *picture_at(illegal, c, x, y) = code == 1023 ? g_rand_int_range(random, 1024, 65536) : code;
  }
  static const char *const more[] = {"cudamedian3d frames=1", "cudamedian3d radius=9", NULL};
  for (int list = 0; list < 2; list++) {
    for (const char *const *element = list ? more : typical_elements(); *element; element++) {
      /* These only copy samples, or leave them in place. */
      if (strstr(*element, "redact") || has_two_inputs(*element))
        continue;
      g_autoptr(Picture) expected = filter_once(*element, legal);
      g_autoptr(Picture) actual = filter_once(*element, illegal);
      expect_close(actual, expected, 0, *element);
    }
  }
}

static void upstream_is_offered_video_meta_but_never_crop_meta(void) {
  g_autoptr(Picture) in = picture_new("NV12", 32, 32);
  g_autoptr(Harness) harness = harness_new("cudablur radius=0");
  gst_harness_add_propose_allocation_meta(harness->gst, GST_VIDEO_CROP_META_API_TYPE, NULL);
  harness_push(harness, in);
  g_autoptr(GstCaps) caps = gst_video_info_to_caps(&in->info);
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  expect(gst_pad_peer_query(harness->gst->srcpad, query), "no answer");
  expect(gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL), "no video meta");
  expect(!gst_query_find_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, NULL), "crop meta");
  gboolean qos = TRUE;
  g_object_get(harness->element, "qos", &qos, NULL);
  expect(!qos, "QoS is on");
}

static void expect_start_to_fail(const char *description, const char *cause) {
  g_autoptr(GstElement) element = gst_object_ref_sink(element_new(description));
  g_autoptr(GstBus) bus = watch_for_problems(element);
  for (int attempt = 0; attempt < 2; attempt++) {
    expect(gst_element_set_state(element, GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE, "started");
    expect_error(bus, cause, NULL);
    gst_element_set_state(element, GST_STATE_NULL);
  }
  gst_bus_set_flushing(bus, TRUE);
}

static void without_a_gpu_auto_warns_once_and_cuda_fails(void) {
  g_autoptr(Picture) in = picture_scene("NV12", 32, 32, 0);
  g_autoptr(Picture) expected = filter_once("cudablur", in);
  g_autoptr(Harness) harness = harness_new("cudablur backend=auto");
  for (int i = 0; i < 3; i++) {
    g_autoptr(Picture) out = harness_filter(harness, in);
    expect_close(out, expected, 0, "backend=auto");
  }
  g_autofree char *warning = pop_message(harness->bus, GST_MESSAGE_WARNING);
  expect(warning && strstr(warning, "CPU") && strstr(warning, "CUDA"), "no warning");
  expect(!pop_message(harness->bus, GST_MESSAGE_WARNING), "a second warning");
  expect_start_to_fail("cudablur backend=cuda", "backend=cpu");
  expect_start_to_fail("cudablur backend=auto cuda-device-id=0", "CUDA");
}

static void a_device_that_does_not_exist_is_an_error(void) {
  expect_start_to_fail("cudablur backend=auto cuda-device-id=99", "cuda-device-id=99");
}

static const Test tests[] = {
    TEST(strides_do_not_change_the_pixels_and_runs_repeat, ON_BOTH),
    TEST(timestamps_flags_and_metas_come_through, ON_BOTH),
    TEST(neutral_settings_pass_buffers_through, ON_BOTH),
    TEST(odd_strides_never_pass_to_a_sink_that_cannot_read_them, ON_BOTH),
    TEST(a_controlled_property_follows_the_output_frame, ON_BOTH),
    TEST(settings_that_cannot_work_are_named, ON_BOTH),
    TEST(a_buffer_too_small_for_its_frame_is_an_error, ON_BOTH),
    TEST(mixed_caps_go_by_each_buffers_flag, ON_BOTH),
    TEST(codes_beyond_the_depth_read_as_the_largest, ON_BOTH),
    TEST(upstream_is_offered_video_meta_but_never_crop_meta, ON_BOTH),
    TEST(without_a_gpu_auto_warns_once_and_cuda_fails, ON_CPU | NEEDS_NO_GPU),
    TEST(a_device_that_does_not_exist_is_an_error, ON_GPU),
    {0},
};
SUITE("element", tests)
