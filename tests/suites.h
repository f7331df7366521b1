/* The suites, and how a test joins one. */
#pragma once

#include <gst/check/gstcheck.h>
#include <stdbool.h>

/* The back end that the running test is about: "cpu" or "cuda". */
extern const char *test_backend;

bool on_gpu(void);

/* Random numbers that repeat. `stream` tells a test's from others, and CUDAFILTERS_SEED changes
 * all. */
GRand *seeded_random(guint32 stream);

/* A file under CUDAFILTERS_DATA. */
char *data_path(const char *name);

typedef enum {
  ON_CPU = 1,
  ON_GPU = 2,
  ON_BOTH = 3,
  NEEDS_DATA = 4,
  NEEDS_NO_GPU = 8,
  /* A long test of quality, on code that others reach too. CUDAFILTERS_SKIP_SCORES skips it. */
  IS_SCORE = 16,
} Needs;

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

/* The tests end with a NULL name. meson.build must give the file the same name. */
#define SUITE(name, tests)                                                                         \
  __attribute__((constructor)) static void register_suite(void) {                                  \
    add_suite(name, tests);                                                                        \
  }

void add_suite(const char *name, const Test *tests);
