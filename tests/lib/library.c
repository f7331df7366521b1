/* libcudafilters, and with it the float planes. */
#include "lib/cudafilters.h"
#include "tests/support/harness.h"

#include <sys/wait.h>
#include <unistd.h>
#ifdef CF_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CudaFilters, cudafilters_close)

enum { WIDTH = 67, HEIGHT = 45, MAX_SAMPLES = 4 * WIDTH * HEIGHT };

#define expect_ok(call) expect((call) == CUDAFILTERS_OK, "%s", cudafilters_last_error())

static CudaFilters *open_filter(const char *name) {
  CudaFilters *handle = NULL;
  const CudaFiltersBackend backend = on_gpu() ? CUDAFILTERS_BACKEND_CUDA : CUDAFILTERS_BACKEND_CPU;
  expect_ok(cudafilters_open(&handle, name, backend));
  expect(cudafilters_backend(handle) == backend, "the wrong back end");
  return handle;
}

static CudaFiltersImage image_of(float *data, int channels) {
  return (CudaFiltersImage){data, 0, WIDTH, HEIGHT, channels, CUDAFILTERS_MEMORY_HOST};
}

static void run(CudaFilters *handle, float *in, float *out, int channels) {
  const CudaFiltersImage images[] = {image_of(in, channels), image_of(out, channels)};
  expect_ok(cudafilters_run(handle, &images[0], &images[1]));
}

static float *random_samples(double most) {
  g_autoptr(GRand) random = seeded_random(71);
  float *samples = g_new(float, MAX_SAMPLES);
  for (int i = 0; i < MAX_SAMPLES; i++)
    samples[i] = (float)g_rand_double_range(random, 0, most);
  return samples;
}

static double near_sample(const float *in, int channels, int index, int dx, int dy) {
  const int x = CLAMP(index / channels % WIDTH + dx, 0, WIDTH - 1);
  const int y = CLAMP(index / channels / WIDTH + dy, 0, HEIGHT - 1);
  return in[(y * WIDTH + x) * channels + index % channels];
}

static double blurred_sample(const float *in, int channels, int index, int radius, double sigma) {
  double sum = 0;
  double total = 0;
  for (int dy = -radius; dy <= radius; dy++) {
    for (int dx = -radius; dx <= radius; dx++) {
      const double weight = sigma < 0 ? 1 : exp(-(double)(dx * dx + dy * dy) / (2 * sigma * sigma));
      sum += weight * near_sample(in, channels, index, dx, dy);
      total += weight;
    }
  }
  return sum / total;
}

static void float_blur_equals_definition(void) {
  static const struct {
    int radius;
    double sigma;
  } blurs[] = {{1, -1},  {3, -1},  {17, -1}, {24, -1}, {25, -1},
               {47, -1}, {48, -1}, {8, 1.5}, {30, 6}};
  g_autofree float *in = random_samples(100);
  g_autofree float *out = g_new(float, MAX_SAMPLES);
  g_autoptr(CudaFilters) blur = open_filter("blur");
  for (size_t i = 0; i < 3 * G_N_ELEMENTS(blurs); i++) {
    const int channels = i % 3 ? (int)(i % 3) + 2 : 1;
    const int radius = blurs[i / 3].radius;
    expect_ok(cudafilters_set(blur, "radius", radius));
    expect_ok(cudafilters_set(blur, "sigma", blurs[i / 3].sigma));
    run(blur, in, out, channels);
    for (int n = WIDTH * HEIGHT * channels - 1; n >= 0; n -= 5) {
      const double exact = blurred_sample(in, channels, n, blurs[i / 3].radius, blurs[i / 3].sigma);
      expect(fabs(out[n] - exact) < (blurs[i / 3].sigma < 0 ? 1e-3 : 0.1),
             "blur %zu, sample %d: %g, not %g", i, n, out[n], exact);
    }
  }
}

static void float_nlm_equals_definition(void) {
  g_autofree float *in = random_samples(0.3);
  g_autofree float *out = g_new(float, MAX_SAMPLES);
  g_autoptr(CudaFilters) nlm = open_filter("nlm");
  expect_ok(cudafilters_set(nlm, "sigma-r", 20));
  expect_ok(cudafilters_set(nlm, "search-radius", 1));
  expect_ok(cudafilters_set(nlm, "patch-radius", 0));
  run(nlm, in, out, 4);
  for (int n = 0; n < MAX_SAMPLES; n++) {
    double sum = 0;
    double total = 0;
    for (int i = 0; i < 9; i++) {
      const double other = near_sample(in, 4, n, i % 3 - 1, i / 3 - 1);
      const double weight = exp(-pow(255 * (other - in[n]), 2) / (2 * 20 * 20));
      sum += weight * other;
      total += weight;
    }
    expect(fabs(out[n] - (n % 4 == 3 ? in[n] : sum / total)) < 1e-5, "sample %d is %g", n, out[n]);
  }
}

/* Shot noise, from deep shadow to ten times white. */
static void noise_in_linear_light_is_measured(void) {
  enum { SIDE = 256 };
  g_autoptr(GRand) random = seeded_random(72);
  g_autofree float *in = g_new(float, SIDE *SIDE);
  g_autofree float *out = g_new(float, SIDE *SIDE);
  const double levels[] = {0.01, 0.1, 1, 10};
  for (int i = 0; i < SIDE * SIDE; i++) {
    const double level = levels[i / SIDE / 64];
    in[i] = (float)(level + 0.02 * sqrt(level) * g_rand_double_range(random, -1.73, 1.73));
  }
  for (int n = 0; n < 2; n++) {
    g_autoptr(CudaFilters) denoiser = open_filter(n ? "denoise" : "nlm");
    expect_ok(cudafilters_run(denoiser, &(CudaFiltersImage){in, 0, SIDE, SIDE, .channels = 1},
                              &(CudaFiltersImage){out, 0, SIDE, SIDE, .channels = 1}));
    for (int band = 0; band < 4; band++) {
      double squares = 0;
      for (int i = 0; i < 32 * SIDE; i++)
        squares += pow(out[(64 * band + 16) * SIDE + i] - levels[band], 2);
      const double left = sqrt(squares / (32 * SIDE) / levels[band]) / 0.02;
      expect(left < 0.5, "denoiser %d leaves %g of the noise at %g", n, left, levels[band]);
    }
  }
}

static void float_flare_keeps_highlights(void) {
  g_autofree float *in = g_new0(float, MAX_SAMPLES);
  g_autofree float *out = g_new(float, MAX_SAMPLES);
  g_autoptr(CudaFilters) flare = open_filter("flare");
  expect_ok(cudafilters_set_text(flare, "kernel", "tent"));
  expect_ok(cudafilters_set(flare, "threshold", 1000));
  expect_ok(cudafilters_set(flare, "intensity", 1));
  in[0] = 60000;
  run(flare, in, out, 1);
  const double corner = 59000 / ((WIDTH + 1) / 2.0 * (HEIGHT + 1) / 2.0);
  const double far = out[WIDTH * HEIGHT - 1] * (double)WIDTH * HEIGHT;
  expect(fabs(out[0] - 60000 - corner) < 0.05, "the light became %g", out[0]);
  expect(fabs(far / corner - 1) < 1e-3, "the far corner has %g", far);
}

static void bad_floats_do_no_harm_outside_their_window(void) {
  static const struct {
    const char *filter, *name;
    double value;
    int reach;
  } cases[] = {{"blur", "radius", 2, 2},
               {"blur", "radius", 20, 20},
               {"blur", "sigma", 1, 4},
               {"nlm", "sigma-r", 300, 7},
               {"flare", "threshold", 0.1, 0}};
  const float bad[] = {NAN, INFINITY, -INFINITY, -1e30F};
  g_autofree float *in = random_samples(1);
  g_autofree float *clean = g_new(float, MAX_SAMPLES);
  g_autofree float *harmed = g_new(float, MAX_SAMPLES);
  for (size_t i = 0; i < G_N_ELEMENTS(cases) * G_N_ELEMENTS(bad); i++) {
    g_autoptr(CudaFilters) handle = open_filter(cases[i / 4].filter);
    expect_ok(cudafilters_set(handle, cases[i / 4].name, cases[i / 4].value));
    in[10 * WIDTH + 10] = 0;
    run(handle, in, clean, 1);
    in[10 * WIDTH + 10] = bad[i % 4];
    run(handle, in, harmed, 1);
    for (int n = 0; n < WIDTH * HEIGHT; n++) {
      const bool inside = MAX(abs(n % WIDTH - 10), abs(n / WIDTH - 10)) <= cases[i / 4].reach;
      expect(inside ? !isnan(harmed[n]) : fabsf(harmed[n] - clean[n]) < 1e-5F,
             "%s %s with %g: sample %d is %g, not %g", cases[i / 4].filter, cases[i / 4].name,
             bad[i % 4], n, harmed[n], clean[n]);
    }
  }
}

static void expect_refused(CudaFiltersStatus status, const char *words) {
  expect(status == CUDAFILTERS_ERROR_ARGUMENT && strstr(cudafilters_last_error(), words),
         "status %d, \"%s\", where \"%s\" was expected", status, cudafilters_last_error(), words);
}

static void bad_arguments_are_returned_as_errors(void) {
  g_autofree float *in = random_samples(1);
  g_autofree float *out = g_new(float, MAX_SAMPLES);
  g_autoptr(CudaFilters) blur = NULL;
  expect_refused(cudafilters_open(&blur, "sharpen", CUDAFILTERS_BACKEND_AUTO), "blur");
  blur = open_filter("blur");
  expect_refused(cudafilters_set(blur, "size", 1), "'size'");
  expect_refused(cudafilters_set(blur, "radius", 1025), "1024");
  expect_refused(cudafilters_set(blur, "radius", 1.5), "whole");
  expect_refused(cudafilters_set(blur, "sigma", NAN), "sigma");
  expect_refused(cudafilters_set(blur, "border", 1), "text");
  expect_refused(cudafilters_set_text(blur, "border", "wrap"), "replicate, copy, black");

  const CudaFiltersImage source = image_of(in, 3);
  CudaFiltersImage result = image_of(out, 2);
  expect_refused(cudafilters_run(blur, &source, &result), "1, 3 or 4");
  result.channels = 1;
  expect_refused(cudafilters_run(blur, &source, &result), "same size");
  result.stride = 8;
  expect_refused(cudafilters_run(blur, &source, &result), "stride");
  expect_refused(cudafilters_run(blur, &source, &source), "overlap");
  expect_refused(cudafilters_run(blur, &source, NULL), "NULL");
  run(blur, in, out, 1);
  expect(fabs(out[99] - blurred_sample(in, 1, 99, 1, -1)) < 1e-6, "a refused value took effect");
}

/* A rectangle inside a larger image, aligned and not: what lies around it must stay. */
static void device_memory_gives_the_same_pixels(void) {
#ifdef CF_HAVE_CUDA
  enum { PITCH = 80, BYTES = sizeof(float) * PITCH * HEIGHT };
  g_autofree float *in = random_samples(1);
  g_autofree float *expected = g_new(float, MAX_SAMPLES);
  g_autofree float *actual = g_new(float, MAX_SAMPLES);
  g_autoptr(CudaFilters) blur = open_filter("blur");
  float *device = NULL;
  expect(cudaMalloc((void **)&device, 2 * (size_t)BYTES) == cudaSuccess, "no device memory");
  for (int width = 64; width <= 65; width++) {
    CudaFiltersImage images[] = {{in, 4 * (size_t)PITCH, width, HEIGHT, 1, CUDAFILTERS_MEMORY_HOST},
                                 {expected, 4 * (size_t)PITCH, width, HEIGHT, 1, 0}};
    memset(expected, 0, BYTES);
    expect_ok(cudafilters_run(blur, &images[0], &images[1]));
    images[0].data = device;
    images[1].data = device + BYTES / sizeof(float);
    images[0].memory = images[1].memory = CUDAFILTERS_MEMORY_DEVICE;
    cudaMemcpy(images[0].data, in, BYTES, cudaMemcpyHostToDevice);
    cudaMemset(images[1].data, 0, BYTES);
    expect_ok(cudafilters_run(blur, &images[0], &images[1]));
    cudaMemcpy(actual, images[1].data, BYTES, cudaMemcpyDeviceToHost);
    for (int n = 0; n < PITCH * HEIGHT; n++)
      expect(actual[n] == expected[n], "width %d: sample %d differs", width, n);
  }
  cudaFree(device);
#endif
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type takes none. */
#define HAS_TYPE(value, type) _Generic(value, type : true, default : false)

/* Programs that were compiled against a release rely on these. tests/released.py has the symbols.
 */
static void the_released_binary_interface_holds(void) {
  const size_t word = sizeof(void *);
  expect(offsetof(CudaFiltersImage, data) == 0 && offsetof(CudaFiltersImage, stride) == word &&
             offsetof(CudaFiltersImage, width) == 2 * word &&
             offsetof(CudaFiltersImage, height) == 2 * word + 4 &&
             offsetof(CudaFiltersImage, channels) == 2 * word + 8 &&
             offsetof(CudaFiltersImage, memory) == 2 * word + 12 &&
             sizeof(CudaFiltersImage) == 2 * word + 16,
         "CudaFiltersImage has changed");
  const int statuses[] = {CUDAFILTERS_OK, CUDAFILTERS_ERROR_ARGUMENT, CUDAFILTERS_ERROR_MEMORY,
                          CUDAFILTERS_ERROR_DEVICE, CUDAFILTERS_ERROR_FILE};
  const int backends[] = {CUDAFILTERS_BACKEND_AUTO, CUDAFILTERS_BACKEND_CUDA,
                          CUDAFILTERS_BACKEND_CPU};
  const int memories[] = {CUDAFILTERS_MEMORY_HOST, CUDAFILTERS_MEMORY_DEVICE};
  for (int i = 0; i < 5; i++)
    expect(statuses[i] == i && backends[i % 3] == i % 3 && memories[i % 2] == i % 2,
           "a constant has changed");
  const bool signatures[] = {
      HAS_TYPE(cudafilters_open,
               CudaFiltersStatus(*)(CudaFilters **, const char *, CudaFiltersBackend)),
      HAS_TYPE(cudafilters_close, void (*)(CudaFilters *)),
      HAS_TYPE(cudafilters_backend, CudaFiltersBackend(*)(const CudaFilters *)),
      HAS_TYPE(cudafilters_set, CudaFiltersStatus(*)(CudaFilters *, const char *, double)),
      HAS_TYPE(cudafilters_set_text,
               CudaFiltersStatus(*)(CudaFilters *, const char *, const char *)),
      HAS_TYPE(cudafilters_run, CudaFiltersStatus(*)(CudaFilters *, const CudaFiltersImage *,
                                                     const CudaFiltersImage *)),
      HAS_TYPE(cudafilters_last_error, const char *(*)(void)),
  };
  for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
    expect(signatures[i], "function %zu has changed", i);
}

static void two_halves_of_one_image_do_not_overlap(void) {
  enum { HALF = 32, STRIDE = sizeof(float) * 2 * HALF };
  g_autofree float *both = random_samples(1);
  g_autofree float *apart = g_new(float, MAX_SAMPLES);
  g_autoptr(CudaFilters) blur = open_filter("blur");
  const CudaFiltersImage left = {both, STRIDE, HALF, HEIGHT, 1, CUDAFILTERS_MEMORY_HOST};
  CudaFiltersImage out = left;
  out.data = apart;
  expect_ok(cudafilters_run(blur, &left, &out));
  out.data = both + HALF;
  expect_ok(cudafilters_run(blur, &left, &out));
  for (int i = 0; i < 2 * HALF * HEIGHT; i++)
    expect(i / HALF % 2 || both[i + HALF] == apart[i], "sample %d differs", i);
  for (int shift = -1; shift <= 1; shift += 2) {
    out.data = both + HALF + shift;
    expect_refused(cudafilters_run(blur, &left, &out), "overlap");
  }
}

static void null_is_refused_everywhere(void) {
  expect(cudafilters_backend(NULL) == CUDAFILTERS_BACKEND_AUTO, "a back end");
  expect_refused(cudafilters_open(NULL, "blur", CUDAFILTERS_BACKEND_CPU), "handle");
  expect_refused(cudafilters_set(NULL, "radius", 1), "NULL");
  expect_refused(cudafilters_set_text(NULL, "border", "copy"), "NULL");
  expect_refused(cudafilters_run(NULL, NULL, NULL), "NULL");
  g_autoptr(CudaFilters) blur = NULL;
  expect_refused(cudafilters_open(&blur, NULL, CUDAFILTERS_BACKEND_CPU), "blur");
}

static void *blur_until_told(void *phase) {
  g_autofree float *in = random_samples(1);
  g_autofree float *out = g_new(float, MAX_SAMPLES);
  g_autoptr(CudaFilters) blur = open_filter("blur");
  for (; g_atomic_int_get((int *)phase) < 2; g_atomic_int_compare_and_exchange((int *)phase, 0, 1))
    run(blur, in, out, 1);
  return NULL;
}

static void a_child_forked_while_another_thread_filters_can_filter(void) {
  g_autofree float *in = random_samples(1);
  g_autofree float *out = g_new(float, MAX_SAMPLES);
  g_autoptr(CudaFilters) blur = open_filter("blur");
  run(blur, in, out, 1);
  int phase = 0; /* 1 once the thread is under way, 2 to end it */
  GThread *thread = g_thread_new("blur", blur_until_told, &phase);
  while (g_atomic_int_get(&phase) == 0)
    g_usleep(100);
  for (int i = 0; i < 300; i++) {
    const pid_t child = fork();
    if (child == 0) {
      (void)signal(SIGALRM, SIG_DFL);
      alarm(30);
      out[99] = -1;
      run(blur, in, out, 1);
      _exit(fabs(out[99] - blurred_sample(in, 1, 99, 1, -1)) > 1e-6);
    }
    int status = 1;
    waitpid(child, &status, 0);
    expect(status == 0, "child %d ended with status %#x", i, status);
  }
  g_atomic_int_set(&phase, 2);
  g_thread_join(thread);
}

static void *set_and_clear_a_text(void *unused G_GNUC_UNUSED) {
  g_autoptr(CudaFilters) flare = open_filter("flare");
  CudaFiltersStatus status = CUDAFILTERS_OK;
  for (int i = 0; i < 400000 && status == CUDAFILTERS_OK; i++)
    status = cudafilters_set_text(flare, "psf-location", i % 2 ? "lens.png" : NULL);
  expect_ok(status);
  return NULL;
}

static void handles_in_different_threads_can_be_given_the_same_text(void) {
  GThread *thread = g_thread_new("text", set_and_clear_a_text, NULL);
  set_and_clear_a_text(NULL);
  g_thread_join(thread);
}

static const Test tests[] = {
    TEST(the_released_binary_interface_holds, ON_CPU),
    TEST(float_blur_equals_definition, ON_BOTH),
    TEST(float_nlm_equals_definition, ON_BOTH),
    TEST(noise_in_linear_light_is_measured, ON_BOTH),
    TEST(float_flare_keeps_highlights, ON_BOTH),
    TEST(bad_floats_do_no_harm_outside_their_window, ON_BOTH),
    TEST(bad_arguments_are_returned_as_errors, ON_BOTH),
    TEST(device_memory_gives_the_same_pixels, ON_GPU),
    TEST(two_halves_of_one_image_do_not_overlap, ON_BOTH),
    TEST(null_is_refused_everywhere, ON_CPU),
    TEST(a_child_forked_while_another_thread_filters_can_filter, ON_CPU),
    TEST(handles_in_different_threads_can_be_given_the_same_text, ON_CPU),
    {0},
};
SUITE("library", tests)
