/* libcudafilters on frames: every format, any strides, clips, and a caller's stream. */
#include "lib/handle.h"
#include "tests/support/faults.h"
#include "tests/support/harness.h"

#ifdef CF_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CudaFilters, cudafilters_close)

#define expect_ok(call) expect((call) == CUDAFILTERS_OK, "%s", cudafilters_last_error())

/* From an element's description. */
static CudaFilters *open_like(const char *element) {
  g_auto(GStrv) words = g_strsplit(element + strlen("cuda"), " ", -1);
  CudaFilters *handle = NULL;
  expect_ok(cudafilters_open(&handle, g_str_equal(words[0], "median3d") ? "median" : words[0],
                             on_gpu() ? CUDAFILTERS_BACKEND_CUDA : CUDAFILTERS_BACKEND_CPU));
  for (char **word = words + 1; *word; word++) {
    g_auto(GStrv) sides = g_strsplit(*word, "=", 2);
    char *end = NULL;
    const double number = g_ascii_strtod(g_str_equal(sides[1], "true") ? "1" : sides[1], &end);
    expect_ok(*end ? cudafilters_set_text(handle, sides[0], sides[1])
                   : cudafilters_set(handle, sides[0], number));
  }
  return handle;
}

/* A clip as GStreamer lays it out. */
static CudaFiltersFrames frames_like(const GstVideoInfo *info, int count, uint8_t *data) {
  CudaFiltersFrames frames = {
      sizeof frames, GST_VIDEO_INFO_NAME(info), info->width, info->height, count, .is_clip = true};
  expect_ok(cudafilters_lay_out(&frames, NULL, NULL));
  for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES(info); i++) {
    frames.planes[i].data = data + info->offset[i];
    frames.planes[i].row_stride = info->stride[i];
    frames.planes[i].frame_stride = (ptrdiff_t)info->size;
  }
  return frames;
}

static GPtrArray *apply_to_clip(CudaFilters *handle, const GPtrArray *clip, const Picture *model) {
  const GstVideoInfo *info = &((const Picture *)clip->pdata[0])->info;
  g_autofree uint8_t *source = g_malloc(clip->len * info->size);
  g_autofree uint8_t *result = g_malloc0(clip->len * model->info.size);
  for (guint i = 0; i < clip->len; i++) {
    g_autoptr(GstBuffer) buffer = picture_to_buffer(clip->pdata[i], NULL);
    gst_buffer_extract(buffer, 0, source + i * info->size, info->size);
  }
  CudaFiltersFrames in = frames_like(info, (int)clip->len, source);
  in.matrix = info->colorimetry.matrix == GST_VIDEO_COLOR_MATRIX_BT601 ? CUDAFILTERS_MATRIX_BT601
                                                                       : CUDAFILTERS_MATRIX_BT709;
  const CudaFiltersFrames out = frames_like(&model->info, (int)clip->len, result);
  expect_ok(cudafilters_apply(handle, &in, &out, CUDAFILTERS_WAIT));

  GPtrArray *outputs = clip_new();
  g_autoptr(GstCaps) caps = gst_video_info_to_caps(&model->info);
  for (guint i = 0; i < clip->len; i++) {
    g_autoptr(GstBuffer) buffer =
        gst_buffer_new_memdup(result + i * model->info.size, model->info.size);
    g_ptr_array_add(outputs, picture_from_buffer(buffer, caps));
  }
  return outputs;
}

static void every_filter_gives_its_elements_samples_in_every_format(void) {
  g_autoptr(GRand) random = seeded_random(181);
  for (const char *const *element = typical_elements(); *element; element++) {
    if (has_two_inputs(*element)) /* The library takes the right view as an argument. */
      continue;
    g_autoptr(CudaFilters) handle = open_like(*element);
    /* The element redacts system memory on the CPU. */
    const bool may_differ = on_gpu() && strstr(*element, "redact");
    for (const char *const *format = all_formats; *format; format++) {
      g_autoptr(GPtrArray) clip = clip_random(*format, 36, 22, 3, random);
      g_autoptr(GPtrArray) expected = filter_clip(*element, clip, NULL);
      g_autoptr(GPtrArray) actual = apply_to_clip(handle, clip, expected->pdata[0]);
      for (guint i = 0; i < clip->len; i++)
        expect_close(actual->pdata[i], expected->pdata[i],
                     may_differ ? picture_tolerance(clip->pdata[0]) : 0, *element);
    }
  }
}

static void a_batch_is_blurred_as_each_of_its_pictures_would_be(void) {
  enum { WIDTH = 48, HEIGHT = 21, COUNT = 3, WITH_BOXES = 3 };
  static const char *const formats[] = {"GRAY8", "RGB", "RGB_F32", "RGBA", "GRAY16_LE"};
  g_autoptr(GRand) random = seeded_random(183);
  for (size_t n = 0; n < 2 * G_N_ELEMENTS(formats); n++) {
    const bool is_box = n % 2 && n / 2 < WITH_BOXES;
    g_autoptr(CudaFilters) handle = open_like(is_box ? "cudablur radius=2" : "cudablur sigma=2");
    CudaFiltersFrames in = {sizeof in, formats[n / 2], WIDTH, HEIGHT, .count = COUNT};
    size_t bytes = 0;
    expect_ok(cudafilters_lay_out(&in, NULL, &bytes));
    g_autofree uint8_t *source = g_malloc(bytes), *expected = g_malloc(bytes),
                       *actual = g_malloc(bytes);
    for (size_t i = 0; i < bytes; i++)
      source[i] = g_rand_int_range(random, 0, 100); /* finite as floats too */
    CudaFiltersFrames out = in;
    in.count = out.count = 1;
    for (size_t offset = 0; offset < bytes; offset += bytes / COUNT)
      expect_ok(cudafilters_lay_out(&in, source + offset, NULL) ||
                cudafilters_lay_out(&out, expected + offset, NULL) ||
                cudafilters_apply(handle, &in, &out, CUDAFILTERS_WAIT));

    CfBuffer both = {0};
    uint8_t *data = cf_buffer_reserve(handle->device, &both, 2 * bytes, "the batch");
    cf_device_copy_bytes(handle->device, data, source, bytes);
    in.count = out.count = COUNT;
    in.memory = out.memory = on_gpu() ? CUDAFILTERS_MEMORY_DEVICE : CUDAFILTERS_MEMORY_HOST;
    expect_ok(cudafilters_lay_out(&in, data, NULL) ||
              cudafilters_lay_out(&out, data + bytes, NULL) ||
              cudafilters_apply(handle, &in, &out, CUDAFILTERS_WAIT));
    cf_device_copy_bytes(handle->device, actual, data + bytes, bytes);
    expect(cf_device_finish(handle->device, NULL) && memcmp(actual, expected, bytes) == 0 &&
               strstr(handle->device->algorithms, "a batch"),
           "%s: %s", in.format, handle->device->algorithms);
    cf_buffer_release(handle->device, &both);
  }
}

static int compare_floats(const void *first, const void *second) {
  const float a = *(const float *)first;
  const float b = *(const float *)second;
  return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

static float sample_of_window(const CfStack *stack, int radius, int rank, int index, int y) {
  const CfPlane *plane = &stack->plane;
  const int side = 2 * radius + 1;
  const int count = side * side * stack->count;
  g_autofree float *window = g_new(float, count);
  for (int i = 0; i < count; i++) {
    const int column = CLAMP(index / plane->channels + i % side - radius, 0, plane->width - 1);
    const int row = CLAMP(y + i / side % side - radius, 0, plane->height - 1) +
                    i / (side * side) * plane->height;
    window[i] =
        ((const float *)plane
             ->data)[(row * plane->width + column) * plane->channels + index % plane->channels];
  }
  qsort(window, count, sizeof *window, compare_floats);
  return window[rank];
}

typedef struct {
  int width, height, channels, radius, frames, percentile;
  const char *on_cuda;
} FloatMedian;

static void check_float_medians(const FloatMedian *cases, size_t count) {
  const float odd_ones[] = {NAN, -NAN, INFINITY, -INFINITY, 0, FLT_MIN / 4, -FLT_MAX, 1};
  g_autoptr(GRand) random = seeded_random(182);
  for (size_t n = 0; n < count; n++) {
    const int samples = cases[n].width * cases[n].height * cases[n].channels;
    g_autofree float *in = g_new(float, (size_t)samples *cases[n].frames);
    g_autofree float *out = g_new(float, (size_t)samples *cases[n].frames);
    for (int i = 0; i < samples * cases[n].frames; i++)
      in[i] = g_rand_int_range(random, 0, 6) ? (float)g_rand_double_range(random, -1, 1)
                                             : odd_ones[g_rand_int_range(random, 0, 8)];
    for (int i = 0; i < samples * cases[n].frames && n % 2 == 0; i++) /* ties, and near ties */
      in[i] = roundf(20 * in[i]) + fminf(in[i], 0) * 1e-4F;
    g_autofree char *element =
        g_strdup_printf("cudamedian3d radius=%d frames=%d percentile=%d", cases[n].radius,
                        cases[n].frames, cases[n].percentile);
    g_autoptr(CudaFilters) handle = open_like(element);
    CudaFiltersFrames source = {sizeof source,
                                cases[n].channels == 1   ? "GRAY_F32"
                                : cases[n].channels == 3 ? "RGB_F32"
                                                         : "RGBA_F32",
                                cases[n].width,
                                cases[n].height,
                                cases[n].frames,
                                .is_clip = true};
    CudaFiltersFrames result = source;
    expect_ok(cudafilters_lay_out(&source, in, NULL) || cudafilters_lay_out(&result, out, NULL) ||
              cudafilters_apply(handle, &source, &result, CUDAFILTERS_WAIT));
    expect(!on_gpu() || !cases[n].on_cuda ||
               g_str_equal(handle->device->algorithms, cases[n].on_cuda),
           "%s ran %s", element, handle->device->algorithms);

    const CfStack stack = {
        {(uint8_t *)in, 0, cases[n].width, cases[n].height, .channels = cases[n].channels},
        .count = cases[n].frames};
    const int rank = cases[n].percentile *
                     ((2 * cases[n].radius + 1) * (2 * cases[n].radius + 1) * stack.count - 1) /
                     100;
    for (int i = 0; i < samples; i++) {
      const float exact =
          sample_of_window(&stack, cases[n].radius, rank, i % (samples / cases[n].height),
                           i / (samples / cases[n].height));
      const float actual = out[(stack.count - 1) * samples + i];
      expect(compare_floats(&actual, &exact) == 0, "%s: sample %d is %g, not %g", element, i,
             actual, exact);
    }
  }
}

static void the_float_median_is_exact_by_each_algorithm(void) {
  static const FloatMedian cases[] = {
      {70, 9, 3, 1, 1, 50, "sorting network"},
      {70, 9, 1, 2, 1, 50, "sorting network"},
      {33, 9, 4, 1, 3, 50, "sorting network"},
      {140, 9, 1, 1, 1, 100, "bit planes of 2 words"},
      {140, 3, 3, 0, 9, 50, "bit planes of 2 words"},
      {140, 9, 1, 3, 1, 50, "bit planes of 3 words"},
      {40, 35, 1, 12, 1, 50, "sorted tiles"},
      {40, 35, 1, 4, 1, 50, "sorted tiles"},
  };
  check_float_medians(cases, G_N_ELEMENTS(cases));
}

static void the_largest_windows_of_floats(void) {
  static const FloatMedian cases[] = {
      {50, 4, 1, 7, 10, 93, NULL},
      {140, 3, 1, 0, 255, 0, NULL},
      {70, 3, 1, 32, 1, 50, "sorted tiles"},
      {3, 2, 3, 63, 3, 10, "sorted tiles"},
      {140, 1, 1, 63, 1, 50, "sorted tiles"},
  };
  check_float_medians(cases, G_N_ELEMENTS(cases));
}

static void expect_refused(CudaFiltersStatus status, const char *words) {
  expect(status == CUDAFILTERS_ERROR_ARGUMENT && strstr(cudafilters_last_error(), words),
         "status %d, \"%s\", where \"%s\" was expected", status, cudafilters_last_error(), words);
}

static void frames_can_grow_and_wrong_ones_are_refused(void) {
  uint16_t samples[2][64] = {{900}};
  g_autoptr(CudaFilters) blur = open_like("cudablur");
  struct {
    CudaFiltersFrames frames;
    int later;
  } in = {.frames = {sizeof in, "GRAY16_LE", 8, 8, .count = 1}};
  CudaFiltersFrames out = {.size = sizeof out};
  expect_ok(cudafilters_lay_out(&in.frames, samples[0], NULL) ||
            cudafilters_describe_output(blur, &in.frames, &out) ||
            cudafilters_lay_out(&out, samples[1], NULL) ||
            cudafilters_apply(blur, &in.frames, &out, CUDAFILTERS_WAIT));
  expect(samples[1][0] == 400 && samples[1][9] == 100, "the blur gave %d", samples[1][0]);
  in.later = 1;
  expect_refused(cudafilters_apply(blur, &in.frames, &out, CUDAFILTERS_WAIT), "this release");
  in.later = 0;

  CudaFiltersFrames wrong[8];
  for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
    wrong[i] = out;
  wrong[0].size = 0;
  wrong[1].format = "GREY";
  wrong[2].width = 7;
  wrong[3].count = 2;
  wrong[4].planes[0].data = NULL;
  wrong[5].planes[0].data = samples[0] + 63;
  wrong[6].planes[0].pixel_stride = 1;
  wrong[7].height = 0;
  static const char *const words[] = {"'size'", "GRAY8",   "7x8",       "room for 2",
                                      "NULL",   "overlap", "multiples", "pixels a side"};
  for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
    expect_refused(cudafilters_apply(blur, &in.frames, &wrong[i], CUDAFILTERS_WAIT), words[i]);
}

static void a_size_never_wraps_around(void) {
  size_t bytes = 0;
  CudaFiltersFrames frames = {sizeof frames, "RGBA_F32", 16384, 16384, .count = 1 << 30};
  expect_ok(cudafilters_lay_out(&frames, NULL, &bytes));
  expect(bytes == (size_t)1 << 62, "they take %zu bytes", bytes);
  frames.height *= 4;
  expect_refused(cudafilters_lay_out(&frames, NULL, &bytes), "address");
  frames = (CudaFiltersFrames){sizeof frames, "NV12", 2, INT_MAX, .count = 1};
  expect_refused(cudafilters_lay_out(&frames, NULL, &bytes), "pixels a side");
}

#ifdef CF_HAVE_CUDA
/* The stream stands still until the calls have returned, so one that waits hangs. */
static void work_is_queued_on_the_callers_stream(void) {
  enum { SIDE = 100, BYTES = SIDE * SIDE * 3, LEVEL = 77 };
  static const char *const elements[] = {"cudablur sigma=12", "cudamedian3d", "cudanlm",
                                         "cudadenoise",       "cudaflare",    "cudaredact"};
  for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
    g_autoptr(CudaFilters) handle = open_like(elements[i]);
    uint8_t *device = NULL;
    cudaStream_t stream = NULL;
    cudaMalloc((void **)&device, (size_t)2 * BYTES);
    cudaMemset(device, 0, (size_t)2 * BYTES);
    CudaFiltersFrames in = {sizeof in, "RGB", SIDE, SIDE, 1, .memory = CUDAFILTERS_MEMORY_DEVICE};
    CudaFiltersFrames out = in;
    expect_ok(cudafilters_lay_out(&in, device, NULL) ||
              cudafilters_lay_out(&out, device + BYTES, NULL) ||
              cudafilters_apply(handle, &in, &out, CUDAFILTERS_WAIT));

    const int allocations = take_usage().allocations;
    g_autoptr(GAsyncQueue) gate = g_async_queue_new();
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaLaunchHostFunc(stream, (cudaHostFn_t)(GCallback)g_async_queue_pop, gate);
    cudaMemsetAsync(device, LEVEL, BYTES, stream);
    expect_ok(cudafilters_apply(handle, &in, &out, stream) ||
              cudafilters_apply(handle, &in, &out, stream));
    expect(take_usage().allocations == allocations, "%s allocates", elements[i]);
    g_async_queue_push(gate, gate);
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
    uint8_t last = 0;
    cudaMemcpy(&last, device + (size_t)2 * BYTES - 1, 1, cudaMemcpyDeviceToHost);
    expect(last == LEVEL, "%s gave %d", elements[i], last);
    expect_ok(cudafilters_apply(handle, &in, &out, CUDAFILTERS_WAIT));
    cudaFree(device);
  }
}

static void a_graph_keeps_its_memory_until_it_is_gone(void) {
  enum { WIDTH = 96, HEIGHT = 64, BYTES = WIDTH * HEIGHT };
  g_autoptr(GRand) random = seeded_random(183);
  uint8_t *device = NULL;
  cudaStream_t stream = NULL;
  cudaMalloc((void **)&device, (size_t)4 * BYTES);
  cudaStreamCreate(&stream);
  CudaFiltersFrames in = {sizeof in, "GRAY8", WIDTH,
                          HEIGHT,    1,       .memory = CUDAFILTERS_MEMORY_DEVICE};
  expect_ok(cudafilters_lay_out(&in, device, NULL));
  const int live = take_usage().live;
  for (const char *const *element = typical_elements(); *element; element++) {
    if (has_two_inputs(*element)) /* The library takes the right view as an argument. */
      continue;
    CudaFilters *handle = open_like(*element);
    CudaFiltersFrames out = {.size = sizeof out, .memory = CUDAFILTERS_MEMORY_DEVICE};
    size_t bytes = 0;
    expect_ok(cudafilters_describe_output(handle, &in, &out) ||
              cudafilters_lay_out(&out, device + BYTES, &bytes) ||
              cudafilters_apply(handle, &in, &out, CUDAFILTERS_WAIT));
    cudaGraph_t graph = NULL;
    cudaGraphExec_t replay = NULL;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    const CudaFiltersStatus status = cudafilters_apply(handle, &in, &out, stream);
    expect(!cudaStreamEndCapture(stream, &graph) && !cudaGraphInstantiate(&replay, graph, 0),
           "%s spoils the capture", *element);
    cudaGraphDestroy(graph);
    if (strstr(*element, "follow=true")) {
      expect(status != CUDAFILTERS_OK && strstr(cudafilters_last_error(), "cannot follow"),
             "%s gave \"%s\"", *element, cudafilters_last_error());
      cudafilters_close(handle);
      cudaGraphExecDestroy(replay);
      continue;
    }
    expect_ok(status);

    uint8_t expected[3 * BYTES], actual[3 * BYTES];
    for (int i = 0; i < BYTES; i++)
      actual[i] = (uint8_t)g_rand_int(random);
    cudaMemcpy(device, actual, BYTES, cudaMemcpyHostToDevice);
    expect_ok(cudafilters_apply(handle, &in, &out, CUDAFILTERS_WAIT));
    cudafilters_close(handle);
    cudaMemcpy(expected, device + BYTES, bytes, cudaMemcpyDeviceToHost);
    cudaMemset(device + BYTES, 0, bytes);
    cudaGraphLaunch(replay, stream);
    expect(!cudaMemcpy(actual, device + BYTES, bytes, cudaMemcpyDeviceToHost) &&
               memcmp(actual, expected, bytes) == 0,
           "the replay of %s differs", *element);
    cudaGraphExecDestroy(replay);
  }
  /* CUDA lets go of a graph on a thread of its own. */
  for (int tries = 0; tries < 500 && take_usage().live > live; tries++) {
    g_usleep(10000);
    cudafilters_close(open_like("cudablur"));
  }
  expect(take_usage().live == live, "%d allocations outlive the graphs", take_usage().live - live);
  cudaStreamDestroy(stream);
  cudaFree(device);
}
#endif

static const Test tests[] = {
    TEST(every_filter_gives_its_elements_samples_in_every_format, ON_BOTH),
    TEST(a_batch_is_blurred_as_each_of_its_pictures_would_be, ON_BOTH),
    TEST(the_float_median_is_exact_by_each_algorithm, ON_BOTH),
    TEST(the_largest_windows_of_floats, ON_BOTH),
    TEST(frames_can_grow_and_wrong_ones_are_refused, ON_BOTH),
    TEST(a_size_never_wraps_around, ON_CPU),
#ifdef CF_HAVE_CUDA
    TEST(work_is_queued_on_the_callers_stream, ON_GPU),
    TEST(a_graph_keeps_its_memory_until_it_is_gone, ON_GPU),
#endif
    {0},
};
SUITE("library-frames", tests)
