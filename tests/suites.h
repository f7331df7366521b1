/* The suites, and how a test joins one. */
#pragma once

#include <gst/check/gstcheck.h>
#include <stdbool.h>

/* The back end that the running test is about: "cpu" or "cuda". */
extern const char *test_backend;

bool on_gpu(void);

/* A file under CUDAFILTERS_DATA. */
char *data_path(const char *name);

typedef enum { ON_CPU = 1, ON_GPU = 2, ON_BOTH = 3, NEEDS_DATA = 4, NEEDS_NO_GPU = 8 } Needs;

typedef struct {
  const char *name;
  void (*run)(void);
  Needs needs;
} Test;

#define TEST(function, needs)                                                                      \
  { #function, function, needs }

/* Check records every passing assertion, which is too slow for a loop over pixels. */
#define expect(condition, ...)                                                                     \
  do {                                                                                             \
    if (!(condition))                                                                              \
      fail_test(__FILE__, __LINE__, g_strdup_printf(__VA_ARGS__));                                 \
  } while (0)

G_NORETURN void fail_test(const char *file, int line, char *message);

/* Each ends with a NULL name. */
extern const Test blur_tests[], median_tests[], nlm_tests[], denoise_tests[], camera_tests[],
    stages_tests[], flare_tests[], psf_tests[], exposure_tests[], redact_tests[], privacy_tests[],
    cost_tests[], stereo_tests[], cameras_tests[], pack_tests[], rectify_tests[], element_tests[],
    formats_tests[], time_tests[], memory_tests[], neighbours_tests[], cards_tests[],
    failure_tests[], storm_tests[], library_tests[], frames_tests[], soak_tests[];
