/* Long runs, which must have the GPU to themselves: cudafilters-tests soak */
#include "tests/support/faults.h"
#include "tests/support/pipeline.h"

#include <malloc.h>
#ifdef CF_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

enum { WARM_UP_FRAMES = 2000, PIPELINES = 100, SLACK_BYTES = 2 << 20 };

typedef struct {
  gint64 resident, heap, device;
} Memory;

/* malloc_trim() leaves the top of other threads' arenas, where megabytes can lie free. */
static void trim_on_every_free(void) {
  mallopt(M_TRIM_THRESHOLD, 0);
}

static Memory memory_in_use(void) {
  size_t free = 0;
  size_t total = 0;
#ifdef CF_HAVE_CUDA
  if (on_gpu())
    cudaMemGetInfo(&free, &total);
#endif
  malloc_trim(0); /* or the free memory that malloc keeps would count as resident */
  const struct mallinfo2 heap = mallinfo2();
  return (Memory){(gint64)resident_bytes(), (gint64)(heap.uordblks + heap.hblkhd),
                  (gint64)(total - free)};
}

static void expect_flat(Memory before, const char *what) {
  const Memory now = memory_in_use();
  const Memory growth = {now.resident - before.resident, now.heap - before.heap,
                         now.device - before.device};
  g_print("%s: bytes more resident %" G_GINT64_FORMAT ", on the heap %" G_GINT64_FORMAT
          ", on the device %" G_GINT64_FORMAT "\n",
          what, growth.resident, growth.heap, growth.device);
  expect(MAX(growth.resident, growth.heap) < SLACK_BYTES && growth.device <= 0, "memory grew");
}

/* The CPU gets fewer, to end within a test's time limit. */
static int long_run(void) {
  return on_gpu() ? 100000 : 10000;
}

static void *push_frames(void *data) {
  Harness *harness = data;
  g_autoptr(Picture) in = picture_scene("NV12", 64, 48, 0);
  g_autoptr(GstBuffer) buffer = picture_to_buffer(in, NULL);
  harness_set_caps(harness, in);
  const int frames = harness->pushed++ == 0 ? WARM_UP_FRAMES : long_run();
  for (int i = 0; i < frames; i++)
    if (harness_push_buffer(harness, gst_buffer_ref(buffer)) != GST_FLOW_OK)
      return NULL;
  return harness;
}

static void push_through_all(GPtrArray *harnesses) {
  g_autoptr(GPtrArray) threads = g_ptr_array_new();
  for (guint i = 0; i < harnesses->len; i++)
    g_ptr_array_add(threads, g_thread_new("soak", push_frames, harnesses->pdata[i]));
  for (guint i = 0; i < harnesses->len; i++)
    expect(g_thread_join(threads->pdata[i]), "element %u failed", i);
}

static void a_long_run_leaves_memory_flat(void) {
  trim_on_every_free();
  g_autoptr(GPtrArray) harnesses = g_ptr_array_new_with_free_func((GDestroyNotify)harness_free);
  for (const char *const *element = typical_elements(); *element; element++) {
    Harness *harness = harness_new(*element);
    gst_harness_set_drop_buffers(harness->gst, TRUE);
    g_ptr_array_add(harnesses, harness);
  }
  push_through_all(harnesses);
  const Memory before = memory_in_use();
  push_through_all(harnesses);
  g_autofree char *what = g_strdup_printf("%d frames", long_run());
  expect_flat(before, what);
}

/* cudaupload gets a context of its own while it is still unlinked, and hands it to the pipeline. */
static void run_pipeline(const char *element) {
  GWeakRef context;
  g_weak_ref_init(&context, NULL);
  g_autofree char *subject = linkable(element, "subject");
  Pipeline *pipeline = pipeline_new(
      "videotestsrc num-buffers=2 ! video/x-raw, format=NV12, width=64, height=48 ! %s ! %s ! "
      "appsink name=sink sync=false",
      on_gpu() ? "cudaupload name=upload" : "identity", subject);
  if (on_gpu()) {
    gst_element_set_state(pipeline_child(pipeline, "upload"), GST_STATE_PAUSED);
    g_autoptr(GstContext) given = gst_element_get_context(pipeline, "gst.cuda.context");
    g_weak_ref_set(&context, g_value_get_object(gst_structure_get_value(
                                 gst_context_get_structure(given), "gst.cuda.context")));
  }
  g_autoptr(GPtrArray) clip = pipeline_collect(pipeline, "sink");
  expect(clip->len == 2, "%s gave %u frames", element, clip->len);
  pipeline_free(pipeline);
  expect(!g_weak_ref_get(&context), "%s kept its context", element);
  g_weak_ref_clear(&context);
}

static void a_hundred_pipelines_free_their_contexts(void) {
  trim_on_every_free();
  for (const char *const *element = typical_elements(); *element; element++)
    run_pipeline(*element);
  const Memory before = memory_in_use();
  const char *const *element = typical_elements();
  for (int i = 0; i < PIPELINES; i++, element = element[1] ? element + 1 : typical_elements())
    run_pipeline(*element);
  expect_flat(before, "100 pipelines");
}

static const Test tests[] = {
    TEST(a_long_run_leaves_memory_flat, ON_BOTH),
    TEST(a_hundred_pipelines_free_their_contexts, ON_BOTH),
    {0},
};
SUITE("soak", tests)
