/* Kinds of memory, CUDA contexts, and real decoders. */
#include "tests/support/pipeline.h"

#define CUDA "video/x-raw(memory:CUDAMemory)"
#define SOURCE                                                                                     \
  "videotestsrc num-buffers=4 pattern=zone-plate kx2=20 ky2=20 kt=9 ! "                            \
  "video/x-raw, width=98, height=58, format=%s"
#define SINK "appsink name=sink sync=false"

static GPtrArray *from_system_memory(const char *format, const char *elements) {
  g_autoptr(Pipeline) pipeline = pipeline_new(SOURCE " ! %s ! " SINK, format, elements);
  return pipeline_collect(pipeline, "sink");
}

static void cuda_memory_gives_the_same_pixels(void) {
  static const char *const formats[] = {"NV12", "I420",      "YV12",      "Y42B", "Y444",     "RGB",
                                        "BGRx", "P010_10LE", "I420_10LE", "ARGB", "Y444_16LE"};
  g_autoptr(GstContext) context = NULL; /* the first pipeline's; each new one takes 0.3 s */
  for (size_t f = 0; f < G_N_ELEMENTS(formats); f++) {
    for (const char *const *element = typical_elements(); *element; element++) {
      const char *form = is_matcher(*element) ? ", format=RGBA" : "";
      g_autofree char *subject = linkable(*element, "subject");
      g_autofree char *plain = g_strdup_printf("%s ! video/x-raw%s", subject, form);
      g_autoptr(GPtrArray) expected = from_system_memory(formats[f], plain);
      g_autoptr(Pipeline) pipeline = pipeline_new(SOURCE " ! cudaupload ! " CUDA " ! %s ! " CUDA
                                                         " ! cudadownload ! video/x-raw ! " SINK,
                                                  formats[f], subject);
      if (context)
        gst_element_set_context(pipeline, context);
      g_autoptr(GPtrArray) actual = pipeline_collect(pipeline, "sink");
      if (!context)
        context = gst_element_get_context(pipeline, "gst.cuda.context");
      /* In system memory it redacts on the CPU, whose blur rounds differently. */
      expect_same_clip(actual, expected,
                       strstr(*element, "method=blur") ? picture_tolerance(expected->pdata[0]) : 0,
                       *element);
    }
  }
}

static void frames_stay_on_the_device_only_where_that_is_asked_for(void) {
  static const struct {
    const char *format, *tail;
    bool between, after;
  } cases[] = {
      {"NV12", "queue", true, false},
      {"GRAY8", "queue", false, false},
      {"NV12", "videoconvert", true, false},
      {"NV12", CUDA " ! cudadownload ! video/x-raw", true, true},
      {"NV12", "capsfilter caps=\"video/x-raw; " CUDA "\" ! cudadownload ! video/x-raw", true,
       false},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GPtrArray) expected =
        from_system_memory(cases[i].format, "cudablur backend=cpu ! cudamedian3d backend=cpu");
    g_autoptr(Pipeline) pipeline =
        pipeline_new(SOURCE " ! cudablur name=first ! cudamedian3d name=second ! %s ! " SINK,
                     cases[i].format, cases[i].tail);
    g_autoptr(GPtrArray) actual = pipeline_collect(pipeline, "sink");
    expect_same_clip(actual, expected, 0, cases[i].tail);
    expect(pad_is_cuda(pipeline, "first", "src") == cases[i].between &&
               pad_is_cuda(pipeline, "second", "src") == cases[i].after,
           "%s into %s has the wrong memory", cases[i].format, cases[i].tail);
  }
}

/* At this size the planes follow each other without a gap on both sides of the bus. */
static void a_frame_that_goes_as_one_copy_keeps_its_planes(void) {
  g_autoptr(GRand) random = seeded_random(101);
  for (const char *const *format = all_formats; *format; format++) {
    g_autoptr(Picture) in = picture_random(*format, 64, 32, random);
    expect_same_on_cpu("cudablur", in, 0);
  }
}

static void a_tee_gives_each_branch_its_solo_result(void) {
  for (const char *const *element = typical_elements(); element[0] && element[1]; element++) {
    g_autofree char *first = linkable(element[0], "first");
    g_autofree char *second = linkable(element[1], "second");
    g_autoptr(Pipeline) pipeline =
        pipeline_new(SOURCE " ! tee name=tee ! queue ! %s ! appsink name=a sync=false "
                            "wait-on-eos=false tee. ! queue ! %s ! appsink name=b sync=false",
                     "NV12", first, second);
    for (int branch = 0; branch < 2; branch++) {
      g_autoptr(GPtrArray) actual = pipeline_collect(pipeline, branch ? "b" : "a");
      g_autoptr(GPtrArray) solo = from_system_memory("NV12", branch ? second : first);
      expect_same_clip(actual, solo, 0, element[branch]);
    }
  }
}

static void the_offered_pool_is_pinned_and_its_buffers_can_be_shared(void) {
  g_autoptr(Picture) in = picture_scene("GRAY8", 64, 64, 0);
  g_autoptr(Harness) harness = harness_new("cudamedian3d radius=0");
  harness_push(harness, in);
  g_autoptr(GstCaps) caps = gst_video_info_to_caps(&in->info);
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  g_autoptr(GstBufferPool) pool = NULL;
  GstBuffer *offered = NULL;
  gst_pad_peer_query(harness->gst->srcpad, query);
  gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, NULL);
  gst_buffer_pool_set_active(pool, TRUE);
  gst_buffer_pool_acquire_buffer(pool, &offered, NULL);
  expect(gst_memory_is_type(gst_buffer_peek_memory(offered, 0), "CudaFiltersPinnedMemory"),
         "pageable");
  gst_buffer_unref(offered);
  gst_buffer_pool_set_active(pool, FALSE);

  g_autoptr(GstBuffer) out = gst_harness_pull(harness->gst);
  g_autoptr(GstBuffer) row = gst_buffer_copy_region(out, GST_BUFFER_COPY_MEMORY, 640, 64);
  g_autoptr(GstBuffer) copy = gst_buffer_copy_deep(row);
  guint8 sample = 0;
  gst_buffer_extract(copy, 5, &sample, 1);
  expect(sample == *picture_at(in, 0, 5, 10), "a part of the output reads %d", sample);
}

static GstObject *context_of(GstElement *element) {
  g_autoptr(GstQuery) query = gst_query_new_context("gst.cuda.context");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, "src");
  GstContext *context = NULL;
  expect(gst_pad_query(pad, query), "%s has no context", GST_OBJECT_NAME(element));
  gst_query_parse_context(query, &context);
  return g_value_get_object(
      gst_structure_get_value(gst_context_get_structure(context), "gst.cuda.context"));
}

/* cudaupload in a pipeline of its own makes a context that is not the shared one. */
static void a_foreign_context_is_adopted(void) {
  g_autoptr(Pipeline) uploader =
      pipeline_new(SOURCE " ! cudaupload name=upload ! " CUDA " ! " SINK, "NV12");
  gst_element_set_state(uploader, GST_STATE_PLAYING);
  g_autoptr(GstSample) sample =
      gst_app_sink_pull_sample(GST_APP_SINK(pipeline_child(uploader, "sink")));
  GstElement *upload = pipeline_child(uploader, "upload");
  g_autoptr(GPtrArray) expected = from_system_memory("NV12", "cudablur");

  g_autoptr(Harness) by_buffer = harness_new("cudablur");
  expect(context_of(by_buffer->element) != context_of(upload), "it is the shared one");
  gst_harness_set_src_caps(by_buffer->gst, gst_caps_ref(gst_sample_get_caps(sample)));
  gst_harness_push(by_buffer->gst, gst_buffer_ref(gst_sample_get_buffer(sample)));
  g_autoptr(Picture) out = harness_pull(by_buffer);
  expect_close(out, expected->pdata[0], 0, "a foreign buffer");
  expect(context_of(by_buffer->element) == context_of(upload), "the buffer's was not adopted");

  g_autoptr(GstContext) given = gst_element_get_context(uploader, "gst.cuda.context");
  g_autoptr(Pipeline) by_application = pipeline_new(SOURCE " ! cudablur name=blur ! " SINK, "NV12");
  gst_element_set_context(by_application, given);
  g_autoptr(GPtrArray) actual = pipeline_collect(by_application, "sink");
  expect_same_clip(actual, expected, 0, "the application's context");
  expect(context_of(pipeline_child(by_application, "blur")) == context_of(upload), "not adopted");
}

static Pipeline *open_clip(const char *middle) {
  g_autofree char *path = data_path("video/foreman_cif.mp4");
  Pipeline *pipeline =
      pipeline_new("filesrc name=file ! qtdemux ! h264parse ! nvh264dec ! %s ! " SINK, middle);
  g_object_set(pipeline_child(pipeline, "file"), "location", path, NULL);
  return pipeline;
}

/* Each stage is compared with the CPU's result for the very frames that the stage took in. */
static void a_decoded_clip_goes_through_four_filters_on_the_device(void) {
  static const char *const stages[] = {"cudablur radius=2", "cudamedian3d frames=3 lookahead=1",
                                       "cudanlm sigma-r=40 search-radius=2",
                                       "cudaflare kernel=tent"};
  g_autoptr(Pipeline) decoder = open_clip("video/x-raw");
  g_autoptr(GPtrArray) before = pipeline_collect(decoder, "sink");
  g_autoptr(GString) chain = g_string_new(CUDA);
  for (int i = 0; i < 4; i++) {
    g_string_append_printf(chain, " ! %s name=stage%d", stages[i], i);
    g_autoptr(Pipeline) pipeline = open_clip(chain->str);
    GPtrArray *actual = pipeline_collect(pipeline, "sink");
    for (int n = 0; n <= i; n++) {
      g_autofree char *name = g_strdup_printf("stage%d", n);
      expect(pad_is_cuda(pipeline, name, "sink"), "%s took system memory", stages[n]);
    }
    g_autofree char *on_cpu = g_strconcat(stages[i], " backend=cpu", NULL);
    g_autoptr(GPtrArray) expected = filter_clip(on_cpu, before, NULL);
    expect_same_clip(actual, expected, i < 2 ? 0 : 1, stages[i]);
    g_ptr_array_unref(before);
    before = actual;
  }
}

static GPtrArray *through_a_real_pair(const char *element) {
  g_autofree char *left = data_path("stereo/teddy/left.png");
  g_autofree char *right = data_path("stereo/teddy/right.png");
  g_autoptr(Pipeline) pipeline = pipeline_new(
      "compositor name=pack sink_1::xpos=450 ! video/x-raw, format=RGBA ! %s ! " SINK
      " filesrc name=left ! pngdec ! pack.sink_0 filesrc name=right ! pngdec ! pack.sink_1",
      element);
  g_object_set(pipeline_child(pipeline, "left"), "location", left, NULL);
  g_object_set(pipeline_child(pipeline, "right"), "location", right, NULL);
  return pipeline_collect(pipeline, "sink");
}

static void a_real_pair_gives_the_same_costs_and_disparities(void) {
  static const char *const elements[] = {"cudastereocost disparities=64", "cudastereo"};
  for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
    g_autofree char *on_cpu = g_strconcat(elements[i], " backend=cpu", NULL);
    g_autoptr(GPtrArray) actual = through_a_real_pair(elements[i]);
    g_autoptr(GPtrArray) expected = through_a_real_pair(on_cpu);
    expect_same_clip(actual, expected, 0, elements[i]);
  }
}

static const Test tests[] = {
    TEST(cuda_memory_gives_the_same_pixels, ON_GPU),
    TEST(frames_stay_on_the_device_only_where_that_is_asked_for, ON_GPU),
    TEST(a_frame_that_goes_as_one_copy_keeps_its_planes, ON_GPU),
    TEST(a_tee_gives_each_branch_its_solo_result, ON_BOTH),
    TEST(the_offered_pool_is_pinned_and_its_buffers_can_be_shared, ON_GPU),
    TEST(a_foreign_context_is_adopted, ON_GPU),
    TEST(a_decoded_clip_goes_through_four_filters_on_the_device, ON_GPU | NEEDS_DATA),
    TEST(a_real_pair_gives_the_same_costs_and_disparities, ON_GPU | NEEDS_DATA),
    {0},
};
SUITE("memory", tests)
