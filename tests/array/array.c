/* cudafilters_filter_array() from C. tests/ndimage.py holds it to SciPy in every type. */
#include "lib/cudafilters.h"
#include "tests/suites.h"

#include <math.h>
#include <stdlib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CudaFilters, cudafilters_close)

enum { AXES = 3, LARGEST_SIZE = 10 };

static CudaFilters *open_any(void) {
  CudaFilters *handle = NULL;
  cudafilters_open(&handle, "median",
                   on_gpu() ? CUDAFILTERS_BACKEND_CUDA : CUDAFILTERS_BACKEND_CPU);
  return handle;
}

/* A step at a time, as the modes are described. Returns -1 for the constant. */
static int folded(int i, int length, CudaFiltersMode mode) {
  while (i < 0 || i >= length) {
    if (mode == CUDAFILTERS_MODE_CONSTANT)
      return -1;
    if (mode == CUDAFILTERS_MODE_NEAREST || length == 1)
      return CLAMP(i, 0, length - 1);
    const int repeats = mode == CUDAFILTERS_MODE_REFLECT;
    i = mode == CUDAFILTERS_MODE_WRAP ? i + (i < 0 ? length : -length)
        : i < 0                       ? -i - repeats
                                      : 2 * length - 2 + repeats - i;
  }
  return i;
}

static int rising(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double value_at(const CudaFiltersArray *array, int i) {
  return array->type == CUDAFILTERS_TYPE_INT16 ? ((int16_t *)array->data)[i]
                                               : ((double *)array->data)[i];
}

static double by_definition(const CudaFiltersArray *in, const CudaFiltersWindow *window,
                            int place) {
  double values[LARGEST_SIZE * LARGEST_SIZE * LARGEST_SIZE], sum = 0;
  const int count = window->axes[0].size * window->axes[1].size * window->axes[2].size;
  for (int n = 0; n < count; n++) {
    int source = 0, stride = 1, rest = n;
    bool is_outside = false;
    for (int a = AXES - 1; a >= 0; a--) {
      const CudaFiltersAxis axis = window->axes[a];
      const int length = (int)in->shape[a];
      const int i = folded(place / stride % length - axis.size / 2 - axis.origin + rest % axis.size,
                           length, axis.mode);
      is_outside |= i < 0;
      source += i * stride, stride *= length, rest /= axis.size;
    }
    sum += values[n] = is_outside ? window->constant : value_at(in, source);
  }
  qsort(values, count, sizeof *values, rising);
  return window->operation == CUDAFILTERS_OPERATION_MEAN ? sum / count : values[window->rank];
}

static void ranks_and_means_of_volumes_match_their_definition(void) {
  g_autoptr(CudaFilters) handle = open_any();
  g_autoptr(GRand) random = seeded_random(31);
  for (int round = 0; round < 120; round++) {
    size_t shape[AXES];
    CudaFiltersAxis axes[AXES];
    int samples = 1, count = 1;
    for (int a = 0; a < AXES; a++) {
      shape[a] = g_rand_int_range(random, 1, a == round % AXES ? 70 : 6);
      const int size = g_rand_int_range(random, 1, a == 0 ? LARGEST_SIZE : 5) | (round % 5 > 1);
      axes[a] = (CudaFiltersAxis){a, size, g_rand_int_range(random, 0, size) - size / 2,
                                  .mode = g_rand_int_range(random, 0, 5)};
      samples *= (int)shape[a], count *= size;
    }
    const bool is_wide = g_rand_boolean(random), is_mean = round % 4 == 0;
    const size_t bytes = samples * (is_wide ? sizeof(double) : sizeof(int16_t));
    g_autofree void *data = g_malloc(bytes), *results = g_malloc(bytes);
    for (int i = 0; i < samples; i++) {
      if (is_wide)
        ((double *)data)[i] = g_rand_int_range(random, -3, 3) + 1e-12 * g_rand_double(random);
      else
        ((int16_t *)data)[i] = (int16_t)g_rand_int(random);
    }
    const CudaFiltersArray in = {sizeof in,
                                 data,
                                 is_wide ? CUDAFILTERS_TYPE_FLOAT64 : CUDAFILTERS_TYPE_INT16,
                                 CUDAFILTERS_MEMORY_HOST,
                                 AXES,
                                 shape};
    CudaFiltersArray out = in;
    out.data = results;
    const CudaFiltersWindow window = {
        sizeof window,
        is_mean ? CUDAFILTERS_OPERATION_MEAN : CUDAFILTERS_OPERATION_RANK,
        AXES,
        axes,
        round % 4 == 1 ? count - 1 : g_rand_int_range(random, 0, count),
        .constant = -2};
    expect(cudafilters_filter_array(handle, &in, &out, &window, CUDAFILTERS_WAIT) == CUDAFILTERS_OK,
           "%s", cudafilters_last_error());
    const double tolerance = !is_mean ? 0 : is_wide ? 1e-14 : AXES;
    for (int i = 0; i < samples; i++)
      expect(fabs(value_at(&out, i) - by_definition(&in, &window, i)) <= tolerance,
             "round %d, sample %d", round, i);
  }
}

static void a_wrong_call_is_refused(void) {
  g_autoptr(CudaFilters) handle = open_any();
  int16_t data[9] = {0};
  const CudaFiltersArray in = {
      sizeof in, data, CUDAFILTERS_TYPE_INT16, CUDAFILTERS_MEMORY_HOST, 1, (size_t[]){8}};
  static const char *const words[] = {"overlap", "aligned", "one shape", "no such type",
                                      "Axis 1",  "rank",    "sigma",     "sizeof"};
  for (size_t n = 0; n < G_N_ELEMENTS(words); n++) {
    CudaFiltersArray out = in;
    out.data = (char *)data + (n == 0 ? 2 : n == 1);
    out.axis_count = n != 2;
    out.type = n == 3 ? CUDAFILTERS_TYPE_FLOAT64 + 1 : in.type;
    const CudaFiltersWindow window = {
        n == 7 ? 8 : sizeof window,
        n == 6 ? CUDAFILTERS_OPERATION_GAUSSIAN : CUDAFILTERS_OPERATION_RANK, 1,
        &(CudaFiltersAxis){n == 4, .size = 3}, .rank = n == 5 ? 3 : 1};
    expect(cudafilters_filter_array(handle, &in, &out, &window, CUDAFILTERS_WAIT) ==
                   CUDAFILTERS_ERROR_ARGUMENT &&
               strstr(cudafilters_last_error(), words[n]),
           "%s: %s", words[n], cudafilters_last_error());
  }
}

static const Test tests[] = {
    TEST(ranks_and_means_of_volumes_match_their_definition, ON_BOTH),
    TEST(a_wrong_call_is_refused, ON_BOTH),
    {0},
};
SUITE("array", tests)
