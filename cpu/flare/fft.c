/* Convolution by KissFFT. See filters/flare/spectrum.h. */
#include "cpu/flare/operations.h"

#include <kiss_fft.h>

enum { FORWARD, INVERSE };
enum { COLUMNS = 16 }; /* moved together, to use whole cache lines */

/* A spectrum's state. The plans' own memory follows the twists. */
typedef struct {
  kiss_fft_cfg along_rows[2], along_columns[2];
  CfComplex twists[];
} Plans;

typedef struct {
  const CfLight *rows;
  const CfSpectrum *kernel;
  bool is_kernel;
  float scale; /* of a kernel */
  float *peak; /* of the convolved rows */
} Job;

static size_t plan_bytes(int length) {
  size_t bytes = 0;
  kiss_fft_alloc(length, FORWARD, NULL, &bytes);
  return bytes;
}

size_t cf_cpu_fft_state_bytes(const CfSpectrum *kernel) {
  return sizeof(Plans) + sizeof(CfComplex) * kernel->row_bins +
         2 * (plan_bytes(kernel->row_bins) + plan_bytes(kernel->height));
}

static kiss_fft_cfg place_plan(int length, int way, uint8_t **memory) {
  size_t bytes = plan_bytes(length);
  kiss_fft_cfg plan = kiss_fft_alloc(length, way, *memory, &bytes);
  *memory += bytes;
  return plan;
}

static void make_plans(const CfSpectrum *kernel) {
  Plans *plans = kernel->state;
  for (int n = 0; n < kernel->row_bins; n++) {
    const double angle = G_PI_2 * n / kernel->row_bins;
    plans->twists[n] = cf_complex((float)cos(angle), (float)sin(angle));
  }
  uint8_t *memory = (uint8_t *)(plans->twists + kernel->row_bins);
  for (int way = FORWARD; way <= INVERSE; way++) {
    plans->along_rows[way] = place_plan(kernel->row_bins, way, &memory);
    plans->along_columns[way] = place_plan(kernel->height, way, &memory);
  }
}

static void transform(kiss_fft_cfg plan, const void *from, void *to) {
  kiss_fft(plan, from, to);
}

static void transform_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const Plans *plans = job->kernel->state;
  CfComplex *line = part->scratch;
  for (int i = part->begin; cf_cpu_has(part, i); i++) {
    float *row = cf_light_row(job->rows, 0, i);
    for (int n = 0; n < job->kernel->row_bins; n++)
      line[n] = cf_times(cf_folded(job->rows, row, n, job->is_kernel), plans->twists[n]);
    transform(plans->along_rows[FORWARD], line, row);
  }
}

/* Floats that are not negative order as their bits do, and a maximum of integers vectorises. */
CF_VECTORISED static void restore_rows(const void *data, const CfCpuPart *part) {
  static GMutex peak_lock;
  const Job *job = data;
  const Plans *plans = job->kernel->state;
  const CfLight rows = *job->rows;
  CfComplex *line = part->scratch;
  int32_t most = 0;
  for (int i = part->begin; cf_cpu_has(part, i); i++) {
    float *row = cf_light_row(&rows, 0, i);
    transform(plans->along_rows[INVERSE], row, line);
    for (int n = 0; n < job->kernel->row_bins; n++) {
      const CfComplex untwist = cf_complex(plans->twists[n].re, -plans->twists[n].im);
      most = cf_max(most, cf_float_bits(cf_unfold(&rows, row, n, cf_times(line[n], untwist))));
    }
  }
  g_mutex_lock(&peak_lock);
  *job->peak = MAX(*job->peak, cf_float_from_bits(most));
  g_mutex_unlock(&peak_lock);
}

/* `line` has room for the height. */
static void transform_column(const Job *job, CfComplex *column, CfComplex *factors,
                             CfComplex *line) {
  const Plans *plans = job->kernel->state;
  transform(plans->along_columns[FORWARD], column, line);
  if (job->is_kernel) {
    for (int y = 0; y < job->kernel->height; y++)
      factors[y] = cf_scaled(line[y], job->scale);
    return;
  }
  for (int y = 0; y < job->kernel->height; y++)
    line[y] = cf_times(line[y], factors[y]);
  transform(plans->along_columns[INVERSE], line, column);
}

static void transform_columns(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const ptrdiff_t height = job->kernel->height, pitch = (ptrdiff_t)3 * job->kernel->row_bins;
  CfComplex *line = part->scratch, *columns = line + height;
  for (int c = 0; c < 3; c++) {
    for (int first = part->begin; cf_cpu_has(part, first); first += COLUMNS) {
      const int count = cf_min(COLUMNS, part->end - first);
      CfComplex *rows = (CfComplex *)cf_light_row(job->rows, 0, c) + first;
      for (int y = 0; y < height; y++)
        for (int i = 0; i < count; i++)
          columns[i * height + y] = y < job->rows->height ? rows[y * pitch + i] : (CfComplex){0};
      for (int i = 0; i < count; i++)
        transform_column(job, columns + i * height, cf_spectrum_column(job->kernel, c, first + i),
                         line);
      for (int y = 0; y < job->rows->height && !job->is_kernel; y++)
        for (int i = 0; i < count; i++)
          rows[y * pitch + i] = columns[i * height + y];
    }
  }
}

static void run_rows(CfDevice *device, const Job *job, CfCpuFunc function) {
  cf_cpu_run(device, 3 * job->rows->height, job->rows->pitch * sizeof(float), function, job);
}

static void run_rows_and_columns(CfDevice *device, const Job *job) {
  run_rows(device, job, transform_rows);
  cf_cpu_run(device, job->kernel->row_bins, sizeof(CfComplex) * (1 + COLUMNS) * job->kernel->height,
             transform_columns, job);
}

static double sum_of(CfDevice *device, const CfLight *light) {
  double sum = 0;
  for (int row = 0; row < 3 * light->height && cf_device_goes_on(device); row++)
    for (int x = 0; x < light->width; x++)
      sum += cf_light_row(light, 0, row)[x];
  return sum;
}

void cf_cpu_fft_kernel(CfDevice *device, const CfLight *canvas, const CfSpectrum *kernel,
                       bool normalise) {
  make_plans(kernel);
  const double sum = normalise ? sum_of(device, canvas) : 0;
  run_rows_and_columns(device, &(Job){canvas, kernel, true,
                                      .scale = cf_kernel_scale(kernel, normalise ? &sum : NULL)});
}

void cf_cpu_fft_convolve(CfDevice *device, const CfLight *picture, const CfSpectrum *kernel,
                         float *peak) {
  const Job job = {picture, .kernel = kernel, .peak = peak};
  *peak = 0;
  run_rows_and_columns(device, &job);
  run_rows(device, &job, restore_rows);
}
