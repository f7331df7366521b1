/* What the debug log tells of a frame's way. */
#include "tests/support/harness.h"

static void keep_line(GstDebugCategory *category, GstDebugLevel level G_GNUC_UNUSED,
                      const char *file G_GNUC_UNUSED, const char *function G_GNUC_UNUSED,
                      int line G_GNUC_UNUSED, GObject *object G_GNUC_UNUSED,
                      GstDebugMessage *message, void *log) {
  if (g_str_equal(gst_debug_category_get_name(category), "cudafilters"))
    g_string_append_printf(log, "%s\n", gst_debug_message_get(message));
}

static char *log_of(const char *description, const char *format, GstDebugLevel level) {
  g_autoptr(Picture) in = picture_scene(format, 32, 16, 0);
  GString *log = g_string_new("");
  gst_debug_remove_log_function(gst_debug_log_default);
  gst_debug_add_log_function(keep_line, log, NULL);
  gst_debug_set_threshold_for_name("cudafilters", level);
  Harness *harness = harness_new(description);
  for (int i = 0; i < 3; i++)
    harness_push(harness, in);
  harness_end(harness);
  harness_free(harness);
  gst_debug_unset_threshold_for_name("cudafilters");
  gst_debug_remove_log_function(keep_line);
  gst_debug_add_log_function(gst_debug_log_default, NULL, NULL);
  return g_string_free(log, FALSE);
}

static void expect_once(const char *log, const char *words) {
  const char *first = strstr(log, words);
  expect(first && !strstr(first + 1, words), "\"%s\" is not there once in:\n%s", words, log);
}

static void each_side_says_once_why_it_crosses_the_bus(void) {
  g_autofree char *color = log_of("cudablur", "NV12", GST_LEVEL_INFO);
  expect_once(color, on_gpu() ? "input crosses the bus, because upstream chose"
                              : "input stays in system memory");
  expect_once(color, on_gpu() ? "output crosses the bus, because downstream"
                              : "output stays in system memory");
  g_autofree char *gray = log_of("cudablur", "GRAY8", GST_LEVEL_INFO);
  expect_once(gray, on_gpu() ? "input crosses the bus, because CUDAMemory cannot carry"
                             : "input stays in system memory");
}

static void caps_pools_contexts_waits_and_drains_are_logged(void) {
  g_autofree char *log = log_of("cudamedian3d lookahead=2", "NV12", GST_LEVEL_LOG);
  const char *const words[] = {"input caps video/x-raw",    "output from <",
                               "draining 2 frames for eos", on_gpu() ? "CUDA context <" : NULL,
                               "waiting for the GPU",       NULL};
  for (const char *const *word = words; *word; word++)
    expect(strstr(log, *word), "\"%s\" is not in:\n%s", *word, log);
}

static const Test tests[] = {
    TEST(each_side_says_once_why_it_crosses_the_bus, ON_BOTH),
    TEST(caps_pools_contexts_waits_and_drains_are_logged, ON_BOTH),
    {0},
};
SUITE("log", tests)
