/* Transforms of a canvas by KissFFT, and the product of spectra. */
#include "cpu/cpu.h"

#include <kiss_fft.h>

/* Each plan is indexed by whether it is the inverse. */
struct CfFft {
  kiss_fft_cfg along_rows[2], along_columns[2];
};

typedef struct {
  const struct CfFft *fft;
  const CfLight *rows;
  const CfSpectrum *spectrum, *kernel;
  bool inverse;
  float scale;
} Job;

enum { COLUMNS = 8 }; /* moved together, to use whole cache lines */

struct CfFft *cf_cpu_fft_new(CfDevice *device, const CfSpectrum *spectrum,
                             int picture_rows G_GNUC_UNUSED) {
  struct CfFft *fft = g_new(struct CfFft, 1);
  for (int inverse = 0; inverse <= 1; inverse++) {
    fft->along_rows[inverse] = kiss_fft_alloc(spectrum->columns, inverse, NULL, NULL);
    fft->along_columns[inverse] = kiss_fft_alloc(spectrum->height, inverse, NULL, NULL);
    if (!fft->along_rows[inverse] || !fft->along_columns[inverse])
      cf_device_fail(device, CF_ERROR_MEMORY, "Not enough memory to plan the flare's FFT.");
  }
  if (device->error)
    g_clear_pointer(&fft, cf_cpu_fft_free);
  return fft;
}

void cf_cpu_fft_free(struct CfFft *fft) {
  for (int inverse = 0; inverse <= 1; inverse++) {
    kiss_fft_free(fft->along_rows[inverse]);
    kiss_fft_free(fft->along_columns[inverse]);
  }
  g_free(fft);
}

static kiss_fft_cpx *row_terms(const CfLight *rows, int y, int channel) {
  return (kiss_fft_cpx *)cf_light_row(rows, y, channel);
}

static void transform_rows(const void *data, int begin, int end, void *scratch) {
  const Job *job = data;
  for (int row = begin; row < end; row++) {
    memcpy(scratch, row_terms(job->rows, 0, row), job->rows->pitch * sizeof(float));
    kiss_fft(job->fft->along_rows[job->inverse], scratch, row_terms(job->rows, 0, row));
  }
}

static void transform_columns(const void *data, int begin, int end, void *scratch) {
  const Job *job = data;
  const ptrdiff_t height = job->spectrum->height;
  kiss_fft_cfg plan = job->fft->along_columns[job->inverse];
  kiss_fft_cpx *lines = scratch;
  memset(lines, 0, COLUMNS * height * sizeof *lines);
  for (int c = 0; c < 3; c++) {
    for (int first = begin; first < end; first += COLUMNS) {
      const int count = cf_min(COLUMNS, end - first);
      kiss_fft_cpx *terms = (kiss_fft_cpx *)cf_spectrum_column(job->spectrum, c, first);
      for (int i = 0; i < count && job->inverse; i++)
        kiss_fft(plan, terms + i * height, lines + i * height);
      for (int y = 0; y < job->rows->height; y++) {
        kiss_fft_cpx *row = row_terms(job->rows, y, c) + first;
        for (int i = 0; i < count; i++) {
          if (job->inverse)
            row[i] = lines[i * height + y];
          else
            lines[i * height + y] = row[i];
        }
      }
      for (int i = 0; i < count && !job->inverse; i++)
        kiss_fft(plan, lines + i * height, terms + i * height);
    }
  }
}

static void run_rows(CfDevice *device, const Job *job) {
  cf_cpu_run(device, 3 * job->rows->height, job->rows->pitch * sizeof(float), transform_rows, job);
}

static void run_columns(CfDevice *device, const Job *job) {
  cf_cpu_run(device, job->spectrum->columns, sizeof(CfComplex) * COLUMNS * job->spectrum->height,
             transform_columns, job);
}

void cf_cpu_fft_forward(CfDevice *device, struct CfFft *fft, const CfLight *rows,
                        const CfSpectrum *spectrum) {
  const Job job = {fft, rows, spectrum, .inverse = false};
  run_rows(device, &job);
  run_columns(device, &job);
}

void cf_cpu_fft_inverse(CfDevice *device, struct CfFft *fft, const CfSpectrum *spectrum,
                        const CfLight *rows) {
  const Job job = {fft, rows, spectrum, .inverse = true};
  run_columns(device, &job);
  run_rows(device, &job);
}

static void multiply_columns(const void *data, int begin, int end, void *scratch G_GNUC_UNUSED) {
  const Job job = *(const Job *)data;
  for (int column = begin; column < end; column++) {
    const double angle = -2 * G_PI * column / job.spectrum->columns;
    const CfComplex delay = {(float)cos(angle), (float)sin(angle)};
    for (int c = 0; c < 3; c++)
      for (int row = 0; row < job.spectrum->height; row++)
        cf_multiply_terms(job.spectrum, job.kernel, c, column, row, delay, job.scale);
  }
}

void cf_cpu_multiply_spectra(CfDevice *device, const CfSpectrum *picture, const CfSpectrum *kernel,
                             bool normalise) {
  cf_cpu_run(
      device, picture->columns / 2 + 1, 0, multiply_columns,
      &(Job){.spectrum = picture, .kernel = kernel, .scale = cf_product_scale(kernel, normalise)});
}
