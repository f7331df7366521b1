/* cudafilters-tests [SUITE...]
 *
 * GST_CHECKS=pattern picks tests by name, and CK_RUN_CASE=cpu or cuda picks a back end.
 * CUDAFILTERS_SEED=N gives other random inputs. */
#include "tests/suites.h"

#include <sys/wait.h>
#include <unistd.h>

GST_PLUGIN_STATIC_DECLARE(cudafilters);

enum { TIMEOUT_SECONDS = 300, MAX_SUITES = 64, MAX_TESTS = 512 };

static struct {
  const char *name;
  const Test *tests;
} suites[MAX_SUITES];
static int n_suites;
static guint32 seed;

const char *test_backend;

static const Test *registered[MAX_TESTS];
static int n_registered, n_skipped;
static GstElement *context_holder;

void add_suite(const char *name, const Test *tests) {
  g_assert(n_suites < MAX_SUITES);
  suites[n_suites].name = name;
  suites[n_suites++].tests = tests;
}

GRand *seeded_random(guint32 stream) {
  return g_rand_new_with_seed(seed << 16 ^ seed >> 16 ^ stream);
}

bool on_gpu(void) {
  return g_str_equal(test_backend, "cuda");
}

char *data_path(const char *name) {
  return g_build_filename(g_getenv("CUDAFILTERS_DATA"), name, NULL);
}

void fail_test(const char *file, int line, char *message) {
  _ck_assert_failed(file, line, "", "%s", message, NULL);
  abort();
}

static bool start_on_gpu(void) {
  context_holder = gst_object_ref_sink(gst_element_factory_make("cudablur", NULL));
  gst_util_set_object_arg(G_OBJECT(context_holder), "backend", "cuda");
  return gst_element_set_state(context_holder, GST_STATE_PAUSED) != GST_STATE_CHANGE_FAILURE;
}

/* In a child, because a process that has started CUDA cannot fork tests that use it. */
static bool gpu_works(void) {
  const pid_t child = fork();
  if (child == 0)
    _exit(start_on_gpu() ? 0 : 1);
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

static void set_up_cpu(void) {
  test_backend = "cpu";
}

/* An idle element keeps the shared context alive, which saves making one for every case. */
static void set_up_gpu(void) {
  test_backend = "cuda";
  expect(start_on_gpu(), "no GPU");
}

static void tear_down_gpu(void) {
  gst_element_set_state(context_holder, GST_STATE_NULL);
  gst_clear_object(&context_holder);
}

static void run_registered(int index) {
  tcase_fn_start(registered[index]->name, __FILE__, __LINE__);
  registered[index]->run();
}

static void add_test(TCase *tcase, const Test *test, bool can_run) {
  if (!_gst_check_run_test_func(test->name))
    return;
  if (!can_run || ((test->needs & NEEDS_DATA) && !g_getenv("CUDAFILTERS_DATA")) ||
      ((test->needs & IS_SCORE) && g_getenv("CUDAFILTERS_SKIP_SCORES"))) {
    n_skipped++;
    return;
  }
  g_assert(n_registered < MAX_TESTS);
  registered[n_registered] = test;
  _tcase_add_test(tcase, run_registered, test->name, 0, 0, n_registered, n_registered + 1);
  n_registered++;
}

static Suite *make_suite(const char *name, const Test *tests, bool have_gpu) {
  Suite *suite = suite_create(name);
  TCase *cpu = tcase_create("cpu");
  TCase *cuda = tcase_create("cuda");
  tcase_add_checked_fixture(cpu, set_up_cpu, NULL);
  tcase_add_checked_fixture(cuda, set_up_gpu, tear_down_gpu);
  tcase_set_timeout(cpu, TIMEOUT_SECONDS);
  tcase_set_timeout(cuda, TIMEOUT_SECONDS);
  for (const Test *test = tests; test->name; test++) {
    if (test->needs & ON_CPU)
      add_test(cpu, test, !(have_gpu && (test->needs & NEEDS_NO_GPU)));
    if (test->needs & ON_GPU)
      add_test(cuda, test, have_gpu);
  }
  suite_add_tcase(suite, cpu);
  suite_add_tcase(suite, cuda);
  return suite;
}

int main(int argc, char **argv) {
  gst_check_init(&argc, &argv);
  GST_PLUGIN_STATIC_REGISTER(cudafilters);
  const bool have_gpu = gpu_works();
  if (!have_gpu && g_strcmp0(g_getenv("CUDAFILTERS_REQUIRE_GPU"), "1") == 0) {
    g_print("CUDAFILTERS_REQUIRE_GPU is set, and no GPU works.\n0 passed, 1 failed, 0 skipped\n");
    return 1;
  }

  const char *given_seed = g_getenv("CUDAFILTERS_SEED");
  seed = (guint32)g_ascii_strtoull(given_seed ? given_seed : "0", NULL, 10);
  SRunner *runner = srunner_create(NULL);
  int chosen = 0;
  for (int i = 0; i < n_suites; i++) {
    /* The soak must have the GPU to itself, so it only runs by name. */
    if (argc > 1 ? g_strv_contains((const char *const *)argv + 1, suites[i].name)
                 : !g_str_equal(suites[i].name, "soak")) {
      srunner_add_suite(runner, make_suite(suites[i].name, suites[i].tests, have_gpu));
      chosen++;
    }
  }
  if (chosen < argc - 1) {
    g_print("A name is not that of a suite.\n0 passed, 1 failed, 0 skipped\n");
    return 1;
  }
  /* Making a context takes longer than most tests, so those in one process share theirs. */
  const bool shares_context =
      have_gpu && g_strcmp0(g_getenv("CK_FORK"), "no") == 0 && start_on_gpu();
  GstElement *holder = shares_context ? g_steal_pointer(&context_holder) : NULL;
  srunner_run_all(runner, CK_ENV);
  context_holder = holder;
  if (holder)
    tear_down_gpu();
  const int run = srunner_ntests_run(runner);
  const int failed = srunner_ntests_failed(runner);
  srunner_free(runner);
  if (failed > 0)
    g_print("The seed was CUDAFILTERS_SEED=%u.\n", seed);
  g_print("%d passed, %d failed, %d skipped\n", run - failed, failed, n_skipped);
  return failed > 0 || run + n_skipped == 0;
}
