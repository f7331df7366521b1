/* Memory: what is taken, when it is given back, and what happens when there is none. */
#include "core/host-memory.h"
#include "tests/support/faults.h"
#include "tests/support/harness.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/resource.h>

/* Returns the output, or NULL after an error. */
static Picture *try_clip(GstElement *element, GstBus *bus, const Picture *in) {
  if (gst_element_set_state(element, GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE)
    return NULL;
  g_autoptr(Harness) harness = harness_around(element, bus);
  const bool flows = harness_try_push(harness, in) == GST_FLOW_OK;
  harness_end(harness);
  Picture *out = flows && harness_waiting(harness) > 0 ? harness_pull(harness) : NULL;
  expect(out || harness_waiting(harness) == 0, "a frame came out of a failure");
  return out;
}

static void check_each_failure(const char *description, const Picture *in) {
  g_autoptr(Picture) expected = filter_once(description, in);
  g_autoptr(GstElement) element = gst_object_ref_sink(element_new(description));
  g_autoptr(GstBus) bus = watch_for_problems(element);
  const int live_before = take_usage().live;
  int failures = 0;
  for (bool injected = true; injected; failures += injected) {
    fail_after(failures);
    g_autoptr(Picture) out = try_clip(element, bus, in);
    injected = fault_was_injected();
    fail_after(-1);
    gst_element_set_state(element, GST_STATE_NULL);
    g_autofree char *error = pop_message(bus, GST_MESSAGE_ERROR);
    expect(injected == (error != NULL), "%s, call %d: the error is %s", description, failures,
           error);
    expect(take_usage().live == live_before, "%s, call %d: memory is held", description, failures);
    gst_bus_set_flushing(bus, TRUE);
    gst_bus_set_flushing(bus, FALSE);
    if (out || !injected)
      expect_close(out, expected, 0, description);
  }
  expect(failures > 0, "%s allocates nothing", description);
}

/* An element that only copies its inputs takes no memory unless it must unpack them. */
static const char *format_for(const char *description, const char *usual) {
  return has_two_inputs(description) ? "YUY2" : usual;
}

static void each_allocation_and_launch_may_fail(void) {
  for (const char *const *element = typical_elements(); *element; element++) {
    g_autoptr(Picture) in = picture_scene(format_for(*element, "NV12"), 48, 32, 0);
    check_each_failure(*element, in);
  }
}

static void nothing_is_allocated_in_steady_state(void) {
  for (const char *const *element = typical_elements(); *element; element++) {
    g_autoptr(Picture) in = picture_scene(format_for(*element, "NV12"), 64, 48, 0);
    g_autoptr(Harness) harness = harness_new(*element);
    gst_harness_set_drop_buffers(harness->gst, TRUE);
    int settled = 0;
    for (int i = 0; i < 20; i++) {
      harness_push(harness, in);
      settled = i == 3 ? take_usage().allocations : settled;
    }
    expect(take_usage().allocations == settled, "%s keeps allocating", *element);
  }
}

/* On the thread that makes the output, which for an aggregator is its own. */
static GstPadProbeReturn note_heap(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info G_GNUC_UNUSED,
                                   void *next_count) {
  *(*(int **)next_count)++ = heap_allocations();
  return GST_PAD_PROBE_OK;
}

static int heap_allocations_for(const char *description, const Picture *in) {
  g_autoptr(Harness) harness = harness_new(description);
  g_autoptr(GstBuffer) buffer = picture_to_buffer(in, NULL);
  gst_harness_set_drop_buffers(harness->gst, TRUE);
  harness_set_caps(harness, in);
  int counts[32] = {0};
  int *next = counts;
  gst_pad_add_probe(harness->gst->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, note_heap, (void *)&next,
                    NULL);
  /* Only the last push waits for an aggregator, since the query that does so allocates. */
  for (size_t i = 1; i < G_N_ELEMENTS(counts); i++) {
    if (harness->right)
      gst_harness_push(harness->right, gst_buffer_ref(buffer));
    gst_harness_push(harness->gst, gst_buffer_ref(buffer));
  }
  expect(harness_push_buffer(harness, gst_buffer_ref(buffer)) == GST_FLOW_OK, "no flow");
  expect(counts[10] > 0 && counts[30] > 0, "the heap is not watched");
  return counts[30] - counts[10];
}

static void the_heap_is_left_alone_in_steady_state(void) {
  g_autoptr(Picture) in = picture_scene("NV12", 64, 48, 0);
  for (const char *const *element = typical_elements(); *element; element++) {
    const int count = heap_allocations_for(*element, in);
    expect(count == 0, "%s allocates %d times in 20 frames", *element, count);
  }
}

static void new_caps_drain_and_old_memory_goes_first(void) {
  static const int sizes[][2] = {{854, 480}, {1920, 1080}, {854, 480}};
  g_autoptr(Harness) harness = harness_new("cudamedian3d radius=0 frames=30 lookahead=3");
  const size_t base = take_usage().live_bytes;
  Usage usage[3];
  for (int i = 0; i < 3; i++) {
    g_autoptr(Picture) in = picture_flat("GRAY8", sizes[i][0], sizes[i][1], (i + 1) / 255.0);
    for (int n = 0; n < 4; n++)
      harness_push(harness, in);
    usage[i] = take_usage();
  }
  harness_end(harness);
  for (int n = 0; n < 12; n++) {
    g_autoptr(GstBuffer) out = gst_harness_try_pull(harness->gst);
    guint8 level = 0;
    expect(out && gst_buffer_extract(out, 0, &level, 1) == 1 && level == n / 4 + 1 &&
               gst_buffer_get_size(out) == (gsize)GST_ROUND_UP_4(sizes[n / 4][0]) * sizes[n / 4][1],
           "frame %d is missing or mixed up", n);
  }
  expect(usage[1].peak_bytes == usage[1].live_bytes && usage[2].peak_bytes == usage[1].live_bytes,
         "two rings were held at once");
  expect(usage[2].live_bytes - base < (usage[1].live_bytes - base) / 2, "the large ring was kept");
}

static size_t peak_for(const char *description, int width, int height) {
  g_autoptr(Picture) in = picture_new(format_for(description, "GRAY8"), width, height);
  const size_t before = take_usage().live_bytes;
  picture_free(filter_once(description, in));
  return take_usage().peak_bytes - before;
}

static void memory_grows_with_the_job(void) {
  for (const char *const *element = typical_elements(); *element; element++) {
    const size_t small = peak_for(*element, 320, 240);
    const size_t large = peak_for(*element, 1012, 759);
    expect(large < 12 * small, "%s: %zu bytes, then %zu", *element, small, large);
  }
  const size_t frame = (size_t)1280 * 720;
  const size_t per_core = g_get_num_processors() * (size_t)400000;
  expect(peak_for("cudamedian3d radius=63 frames=4", 1280, 720) <= (4 + 8) * frame + per_core,
         "the median takes too much");
  expect(peak_for("cudastereo disparities=64", 2560, 720) <= (4 * 64 + 16) * frame + per_core,
         "the matcher takes too much");
}

static void work_that_cannot_fit_is_refused_with_its_size(void) {
  g_autoptr(Harness) harness = harness_new("cudamedian3d frames=255");
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
#ifndef __SANITIZE_ADDRESS__ /* which, like CUDA, needs far more address space */
  if (!on_gpu())
    setrlimit(RLIMIT_AS, &(struct rlimit){(rlim_t)4 << 30, limit.rlim_max});
#endif
  const int before = take_usage().allocations;
  gst_harness_set_src_caps_str(
      harness->gst, "video/x-raw, format=RGBA, width=16384, height=16384, framerate=1/1");
  gst_harness_push(harness->gst, gst_buffer_new());
  setrlimit(RLIMIT_AS, &limit);
  expect_error(harness->bus, "255.0", "GiB", "frames", NULL);
  expect(!pop_message(harness->bus, GST_MESSAGE_ERROR), "it is said twice");
  expect(take_usage().allocations == before, "something was allocated");
}

#ifndef __SANITIZE_ADDRESS__ /* which needs far more address space */
/* Each output fits, but downstream keeps them all. */
static void outputs_that_do_not_fit_are_an_error(void) {
  g_autoptr(Picture) in = picture_new("GRAY8", 1024, 256);
  g_autoptr(Harness) harness = harness_new("cudastereocost disparities=512");
  harness_push(harness, in);
  struct rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  setrlimit(RLIMIT_AS, &(struct rlimit){mapped_bytes() + (200 << 20), limit.rlim_max});
  int frames = 0;
  while (frames < 8 && harness_try_push(harness, in) == GST_FLOW_OK)
    frames++;
  setrlimit(RLIMIT_AS, &limit);
  expect(frames == 2, "%d more frames of 64 MiB fitted in 200, less a margin", frames);
  expect_error(harness->bus, "Not enough memory", "64.0", NULL);
}
#endif

static void put(const char *root, const char *name, const char *text) {
  g_autofree char *path = g_build_filename(root, name, NULL);
  g_autofree char *folder = g_path_get_dirname(path);
  g_mkdir_with_parents(folder, 0700);
  g_file_set_contents(path, text, -1, NULL);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED) {
  return remove(path);
}

/* Each file joins those before it. A margin of 16 MiB is kept. */
static void what_is_left_follows_every_limit(void) {
  static const struct {
    const char *name, *text;
    size_t left_mib;
  } files[] = {
      {"proc/meminfo", "MemTotal: 99999999 kB\nMemAvailable: 8388608 kB\n", 8192},
      {"proc/self/cgroup", "4:memory:/docker/hidden\n3:cpu:/other\n0::/outer/inner\n", 8192},
      {"sys/fs/cgroup/outer/inner/memory.max", "max\n", 8192},
      {"sys/fs/cgroup/outer/memory.max", "4294967296\n", 4096},
      {"sys/fs/cgroup/outer/memory.current", "3221225472\n", 1024},
      {"sys/fs/cgroup/outer/memory.stat", "anon 5\ninactive_file 1073741824\n", 2048},
      {"sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824\n", 1024},
      {"sys/fs/cgroup/memory/memory.usage_in_bytes", "536870912\n", 512},
  };
  g_autofree char *root = g_dir_make_tmp(NULL, NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
    put(root, files[i].name, files[i].text);
    const size_t left = cf_host_memory_left(root) >> 20;
    expect(left == files[i].left_mib - 16, "with %s, %zu MiB are left", files[i].name, left);
  }
  nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Or two rings that each fit would both be granted. */
static void a_ring_counts_as_used_before_it_is_full(void) {
  g_autoptr(Picture) in = picture_new("GRAY8", 1024, 1024);
  g_autoptr(Harness) harness = harness_new("cudamedian3d frames=100");
  const size_t before = resident_bytes();
  harness_set_caps(harness, in);
  expect(resident_bytes() - before > 95 << 20, "only %zu bytes", resident_bytes() - before);
}

static void an_integrated_gpu_may_use_the_page_cache(void) {
  g_autoptr(Picture) in = picture_scene("GRAY8", 640, 480, 0);
  pretend_card_is_full(false);
  g_autoptr(Harness) discrete = harness_new("cudamedian3d");
  expect(harness_try_push(discrete, in) != GST_FLOW_OK, "a full card was used");
  pretend_card_is_full(true);
  expect_same_on_cpu("cudamedian3d", in, 0);
  pretend_nothing();
}

static const Test tests[] = {
    TEST(each_allocation_and_launch_may_fail, ON_BOTH),
    TEST(nothing_is_allocated_in_steady_state, ON_BOTH),
    TEST(the_heap_is_left_alone_in_steady_state, ON_CPU),
    TEST(new_caps_drain_and_old_memory_goes_first, ON_BOTH),
    TEST(memory_grows_with_the_job, ON_BOTH),
    TEST(work_that_cannot_fit_is_refused_with_its_size, ON_BOTH),
#ifndef __SANITIZE_ADDRESS__
    TEST(outputs_that_do_not_fit_are_an_error, ON_CPU),
#endif
    TEST(what_is_left_follows_every_limit, ON_CPU),
    TEST(a_ring_counts_as_used_before_it_is_full, ON_CPU),
    TEST(an_integrated_gpu_may_use_the_page_cache, ON_GPU),
    {0},
};
SUITE("failure", tests)
