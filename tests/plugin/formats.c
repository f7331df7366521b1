/* The same samples give the same result, however they are packed and wherever they lie. */
#include "tests/support/pipeline.h"

#define CUDA "video/x-raw(memory:CUDAMemory)"

static const char *const equivalents[][2] = {
    {"YUY2", "Y42B"},      {"UYVY", "Y42B"}, {"NV16", "Y42B"},
    {"v210", "I422_10LE"}, {"NV21", "I420"}, {"P012_LE", "I420_12LE"},
    {"GBR", "RGB"},        {"RGBP", "RGB"},  {"GRAY16_BE", "GRAY16_LE"},
};

/* Beside the typical ones: each way of blurring, and the filters on a single frame. */
static const char *const more_elements[] = {"cudablur radius=7",
                                            "cudablur radius=20 border=black",
                                            "cudablur sigma=0.5",
                                            "cudablur sigma=3",
                                            "cudablur sigma=17",
                                            "cudamedian3d frames=1",
                                            "cudanlm sigma-r=300",
                                            "cudanlm noise=40 chroma-strength=0",
                                            NULL};

/* Alpha is opaque where `picture` has none. */
static Picture *repacked(const Picture *picture, const char *format) {
  Picture *other = picture_new(format, picture->width[0], picture->height[0]);
  if (picture->interlaced)
    picture_interlace(other);
  FOR_EACH_SAMPLE (other, c, x, y)
    *picture_at(other, c, x, y) =
        c < picture->components ? *picture_at(picture, c, x, y) : other->max_code;
  return other;
}

static void check_format(const char *element, const char *format, const char *equivalent, int width,
                         int tolerance, GRand *random) {
  const bool is_stereo = is_matcher(element);
  g_autoptr(GPtrArray) planar = clip_random(equivalent, is_stereo ? 2 * width : width,
                                            2 * g_rand_int_range(random, 0, 18) + 1, 3, random);
  g_autoptr(GPtrArray) packed = clip_new();
  const bool interlaced = g_rand_int_range(random, 0, 4) == 0;
  for (guint i = 0; i < planar->len; i++) {
    if (interlaced)
      picture_interlace(planar->pdata[i]);
    g_ptr_array_add(packed, repacked(planar->pdata[i], format));
  }
  g_autoptr(GPtrArray) expected = filter_clip(element, planar, NULL);
  g_autoptr(GPtrArray) actual = filter_clip(element, packed, random);
  for (guint i = 0; i < planar->len; i++) {
    g_autoptr(Picture) wanted = is_stereo ? NULL : repacked(expected->pdata[i], format);
    expect_close(actual->pdata[i], wanted ? wanted : expected->pdata[i], tolerance, element);
  }
}

static void check_every_element(const char *format, const char *equivalent, int width,
                                GRand *random) {
  for (int list = 0; list < 2; list++) {
    for (const char *const *element = list ? more_elements : typical_elements(); *element;
         element++) {
      /* Weighting by alpha, even opaque, rounds a Gaussian otherwise. */
      const bool is_weighted = g_str_equal(format, "A420") && strstr(*element, "sigma=");
      check_format(*element, format, equivalent, width, is_weighted, random);
    }
  }
}

static void each_format_equals_its_planar_equivalent(void) {
  g_autoptr(GRand) random = seeded_random(111);
  for (size_t i = 0; i < 2 * G_N_ELEMENTS(equivalents); i++)
    check_every_element(equivalents[i / 2][0], equivalents[i / 2][1], i % 2 ? 133 : 64, random);
}

static void opaque_a420_equals_i420(void) {
  g_autoptr(GRand) random = seeded_random(112);
  check_every_element("A420", "I420", 75, random);
}

static void packed_rows_may_end_anywhere_in_a_group(void) {
  g_autoptr(GRand) random = seeded_random(113);
  for (int width = 1; width <= 50; width++) {
    check_format("cudamedian3d frames=2", "v210", "I422_10LE", width, 0, random);
    check_format("cudablur sigma=1", width % 3 ? "YUY2" : "UYVY", "Y42B", width, 0, random);
    check_format("cudablur", "GRAY16_BE", "GRAY16_LE", width, 0, random);
  }
}

static bool takes(const char *factory_name, const GstCaps *caps) {
  g_autoptr(GstElement) element = gst_object_ref_sink(gst_element_factory_make(factory_name, NULL));
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "sink");
  g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(pad);
  return gst_caps_can_intersect(template, caps);
}

static Picture *through_cuda_memory(const char *element, const Picture *in, GstContext **context) {
  /* At an odd width, cudaupload and cudadownload leave out the last chroma sample of packed 4:2:2.
   */
  const bool is_packed =
      GST_VIDEO_INFO_IS_YUV(&in->info) && GST_VIDEO_INFO_N_PLANES(&in->info) == 1;
  g_autofree char *subject = linkable(element, "subject");
  g_autoptr(Pipeline) pipeline =
      pipeline_new("appsrc name=source format=time ! %s ! " CUDA " ! %s ! " CUDA
                   " ! %s ! video/x-raw ! appsink name=sink sync=false",
                   is_packed ? "cudablur radius=0" : "cudaupload", subject,
                   is_packed ? "cudablur radius=0" : "cudadownload");
  g_autoptr(GstCaps) caps = gst_video_info_to_caps(&in->info);
  GstAppSrc *source = GST_APP_SRC(pipeline_child(pipeline, "source"));
  if (*context)
    gst_element_set_context(pipeline, *context);
  gst_app_src_set_caps(source, caps);
  gst_element_set_state(pipeline, GST_STATE_PAUSED);
  gst_app_src_push_buffer(source, picture_to_buffer(in, NULL));
  gst_app_src_end_of_stream(source);
  g_autoptr(GPtrArray) clip = pipeline_collect(pipeline, "sink");
  if (!*context)
    *context = gst_element_get_context(pipeline, "gst.cuda.context");
  expect(clip->len == 1, "%s gave %u frames", element, clip->len);
  return g_ptr_array_steal_index(clip, 0);
}

static void cuda_memory_takes_each_format_that_gstreamer_has_there(void) {
  g_autoptr(GRand) random = seeded_random(114);
  g_autoptr(GstContext) context = NULL; /* each new one takes 0.3 s */
  for (const char *const *format = all_formats; *format; format++) {
    g_autoptr(GstCaps) caps = gst_caps_from_string(CUDA);
    gst_caps_set_simple(caps, "format", G_TYPE_STRING, *format, NULL);
    /* Later releases list NV21, but cannot carry it. */
    const bool exists =
        takes("cudadownload", caps) &&
        !(g_str_equal(*format, "NV21") &&
          gst_registry_check_feature_version(gst_registry_get(), "cudadownload", 1, 24, 0));
    expect(takes("cudablur", caps) == exists, "%s in CUDAMemory", *format);
    for (const char *const *element = typical_elements(); *element && exists; element++) {
      if (strstr(*element, "cost")) /* whose form differs there */
        continue;
      g_autoptr(Picture) in =
          picture_random(*format, strstr(*element, "stereo") ? 98 : 99, 57, random);
      g_autoptr(Picture) expected = filter_once(*element, in);
      g_autoptr(Picture) actual = through_cuda_memory(*element, in, &context);
      /* In system memory it redacts on the CPU, whose blur rounds differently. */
      expect_close(actual, expected, strstr(*element, "method=blur") ? picture_tolerance(in) : 0,
                   *element);
    }
  }
}

static const Test tests[] = {
    TEST(each_format_equals_its_planar_equivalent, ON_BOTH),
    TEST(opaque_a420_equals_i420, ON_BOTH),
    TEST(packed_rows_may_end_anywhere_in_a_group, ON_BOTH),
    TEST(cuda_memory_takes_each_format_that_gstreamer_has_there, ON_GPU),
    {0},
};
SUITE("formats", tests)
