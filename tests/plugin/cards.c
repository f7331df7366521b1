/* Producers that are still at work, and cards unlike the one at hand. */
#include "plugin/element.h"
#include "tests/support/faults.h"
#include "tests/support/pipeline.h"

#ifdef CF_HAVE_CUDA
#include "cuda/device.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <gst/cuda/gstcudabufferpool.h>

enum { SIDE = 4096, LEVEL = 200 };

static void dawdle(void *unused G_GNUC_UNUSED) {
  g_usleep(200000);
}

/* From GStreamer 1.24 on, its memory has a stream that nothing waits for by itself. Before that, it
 * is filled on the default stream. */
static GstBufferPool *producers_pool(GstCudaContext *context, GstCaps *caps, cudaStream_t *handle) {
  void *(*stream_new)(GstCudaContext *) = dlsym(RTLD_DEFAULT, "gst_cuda_stream_new");
  cudaStream_t (*get_handle)(void *) = dlsym(RTLD_DEFAULT, "gst_cuda_stream_get_handle");
  void (*set_stream)(GstStructure *, void *) =
      dlsym(RTLD_DEFAULT, "gst_buffer_pool_config_set_cuda_stream");
  GstBufferPool *pool = gst_cuda_buffer_pool_new(context);
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, 4 * SIDE * SIDE, 0, 0);
  if (stream_new) {
    void *stream = stream_new(context);
    *handle = get_handle(stream);
    set_stream(config, stream);
    gst_mini_object_unref(stream);
  }
  expect(gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE),
         "no pool");
  return pool;
}

/* Leaves black on the device, and LEVEL on its way: by a kernel, or by the upload that a map
 * queues. */
static void produce_slowly(GstBuffer *buffer, cudaStream_t stream, bool from_host) {
  GstMapInfo map;
  gst_buffer_map(buffer, &map, GST_MAP_WRITE | GST_MAP_CUDA);
  cudaMemset(map.data, 0, map.size);
  cudaDeviceSynchronize();
  if (!from_host) {
    cudaLaunchHostFunc(stream, dawdle, NULL);
    cudaMemsetAsync(map.data, LEVEL, map.size, stream);
  }
  gst_buffer_unmap(buffer, &map);
  if (from_host) {
    gst_buffer_memset(buffer, 0, LEVEL, map.size);
    cudaLaunchHostFunc(stream, dawdle, NULL);
  }
}

static void a_slow_producer_is_waited_for(void) {
  g_autoptr(GstCaps) caps =
      gst_caps_from_string("video/x-raw(memory:CUDAMemory), format=RGBx, framerate=25/1");
  gst_caps_set_simple(caps, "width", G_TYPE_INT, SIDE, "height", G_TYPE_INT, SIDE, NULL);
  g_autoptr(Harness) harness = harness_new("cudablur");
  GstCudaContext *context = GST_CUDA_CONTEXT(CF_ELEMENT(harness->element)->engine.gpu);
  cudaStream_t stream = NULL;
  g_autoptr(GstBufferPool) pool = producers_pool(context, caps, &stream);
  gst_harness_set_src_caps(harness->gst, gst_caps_ref(caps));
  /* The first frame allocates, which waits for everything. */
  for (int i = 0; i < 3; i++) {
    GstBuffer *buffer = NULL;
    gst_buffer_pool_acquire_buffer(pool, &buffer, NULL);
    gst_cuda_context_push(context);
    produce_slowly(buffer, stream, i == 1);
    gst_cuda_context_pop(NULL);
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness->gst, buffer);
    GstMapInfo map;
    expect(out && gst_buffer_map(out, &map, GST_MAP_READ), "no output");
    for (size_t n = 0; n < map.size; n++)
      expect(map.data[n] == LEVEL, "frame %d is torn at byte %zu", i, n);
    gst_buffer_unmap(out, &map);
  }
  gst_buffer_pool_set_active(pool, FALSE);
}

/* An element between two pads of CUDAMemory, and a producer with a stream of its own. */
typedef struct {
  Harness *harness;
  GstCudaContext *context;
  GstBufferPool *pool;
  cudaStream_t stream; /* NULL before GStreamer 1.24 */
} Bench;

static Bench bench_new(const char *description) {
  g_autoptr(GstCaps) caps = gst_caps_from_string(
      "video/x-raw(memory:CUDAMemory), format=RGBx, framerate=25/1, width=300, height=200");
  Bench bench = {.harness = harness_new(description)};
  bench.context = GST_CUDA_CONTEXT(CF_ELEMENT(bench.harness->element)->engine.gpu);
  bench.pool = producers_pool(bench.context, caps, &bench.stream);
  gst_harness_set_caps(bench.harness->gst, gst_caps_ref(caps), gst_caps_ref(caps));
  return bench;
}

static void bench_clear(Bench *bench) {
  harness_free(bench->harness);
  gst_buffer_pool_set_active(bench->pool, FALSE);
  gst_object_unref(bench->pool);
}

static GstBuffer *produce(const Bench *bench, int level, GAsyncQueue *gate) {
  GstBuffer *buffer = NULL;
  GstMapInfo map;
  gst_buffer_pool_acquire_buffer(bench->pool, &buffer, NULL);
  gst_cuda_context_push(bench->context);
  gst_buffer_map(buffer, &map, GST_MAP_WRITE | GST_MAP_CUDA);
  if (gate)
    cudaLaunchHostFunc(bench->stream, (cudaHostFn_t)(GCallback)g_async_queue_pop, gate);
  cudaMemsetAsync(map.data, level, map.size, bench->stream);
  gst_buffer_unmap(buffer, &map);
  gst_cuda_context_pop(NULL);
  return buffer;
}

static void expect_level(GstBuffer *buffer, int level, const char *what) {
  guint8 first = 0;
  expect(buffer && gst_buffer_extract(buffer, 0, &first, 1) == 1 && first == level,
         "%s gave %d, not %d", what, first, level);
}

/* The producer stands still until the output has been pulled, so an element that waits hangs. */
static void work_is_left_on_the_stream_with_its_input_alive(void) {
  static const char *const elements[] = {"cudablur", "cudamedian3d frames=1", "cudanlm",
                                         "cudaflare threshold=5"};
  for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
    Bench bench = bench_new(elements[i]);
    CfEngine *engine = &CF_ELEMENT(bench.harness->element)->engine;
    for (int n = 0; n < 2; n++) { /* allocating waits for everything */
      gst_buffer_unref(gst_harness_push_and_pull(bench.harness->gst, produce(&bench, 0, NULL)));
      cf_engine_wait(engine);
    }
    g_autoptr(GAsyncQueue) gate = g_async_queue_new();
    GstBuffer *in = produce(&bench, LEVEL, bench.stream ? gate : NULL);
    GstBuffer *out = gst_harness_push_and_pull(bench.harness->gst, gst_buffer_ref(in));
    expect(gst_buffer_is_writable(in) == !bench.stream, "%s held its input wrongly", elements[i]);
    g_async_queue_push(gate, gate);
    expect_level(out, LEVEL, elements[i]);
    expect(cf_engine_wait(engine) && gst_buffer_is_writable(in), "%s keeps its input", elements[i]);
    gst_buffer_unref(in);
    gst_buffer_unref(out);
    bench_clear(&bench);
  }
}

static void a_failure_of_queued_work_reaches_the_bus(void) {
  Bench bench = bench_new("cudablur");
  pretend_queued_work_fails();
  expect(gst_harness_push(bench.harness->gst, produce(&bench, LEVEL, NULL)) == GST_FLOW_OK,
         "no flow");
  const bool has_failed = !cf_engine_wait(&CF_ELEMENT(bench.harness->element)->engine);
  pretend_nothing();
  expect(has_failed == (bench.stream != NULL), "only with streams is work left queued");
  if (has_failed) {
    expect_error(bench.harness->bus, "could not finish its work", NULL);
    expect(gst_harness_push(bench.harness->gst, produce(&bench, LEVEL, NULL)) == GST_FLOW_ERROR,
           "it goes on");
  }
  bench_clear(&bench);
}

static void turing_cards_are_told_apart_by_name(void) {
  static const char *const with[] = {"NVIDIA GeForce RTX 2060", "Quadro RTX 4000", "Tesla T4",
                                     "NVIDIA T4G"};
  static const char *const without[] = {"NVIDIA GeForce GTX 1660 Ti", "NVIDIA GeForce MX450",
                                        "NVIDIA T400", "Quadro T1000"};
  for (size_t i = 0; i < G_N_ELEMENTS(with); i++)
    expect(cf_cuda_turing_has_tensor_cores(with[i]) && !cf_cuda_turing_has_tensor_cores(without[i]),
           "%s or %s", with[i], without[i]);
}

static void without_tensor_cores_the_plain_kernels_run(void) {
  static const char *const formats[] = {"GRAY8", "NV16", "YUY2", "RGB", "BGRx"};
  static const char *const elements[] = {
      "cudablur radius=1",  "cudablur radius=2", "cudablur radius=7",  "cudablur sigma=1",
      "cudablur sigma=4.5", "cudablur sigma=9",  "cudanlm sigma-r=400"};
  g_autoptr(GRand) random = seeded_random(121);
  for (size_t f = 0; f < G_N_ELEMENTS(formats); f++) {
    g_autoptr(Picture) in = picture_random(formats[f], 1101, 41, random);
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++) {
      g_autoptr(Harness) harness = harness_new(elements[i]);
      const CfEngine *engine = &CF_ELEMENT(harness->element)->engine;
      engine->device->has_tensor_cores = false;
      g_autofree char *on_cpu = g_strconcat(elements[i], " backend=cpu", NULL);
      g_autoptr(Picture) actual = harness_filter(harness, in);
      g_autoptr(Picture) expected = filter_once(on_cpu, in);
      expect_close(actual, expected, strstr(elements[i], "sigma") ? 1 : 0, elements[i]);
      expect(!strstr(engine->logged_algorithms, "tensor"), "%s ran", engine->logged_algorithms);
    }
  }
}
#endif

static const Test tests[] = {
#ifdef CF_HAVE_CUDA
    TEST(a_slow_producer_is_waited_for, ON_GPU),
    TEST(work_is_left_on_the_stream_with_its_input_alive, ON_GPU),
    TEST(a_failure_of_queued_work_reaches_the_bus, ON_GPU),
    TEST(turing_cards_are_told_apart_by_name, ON_CPU),
    TEST(without_tensor_cores_the_plain_kernels_run, ON_GPU),
#endif
    {0},
};
SUITE("cards", tests)
