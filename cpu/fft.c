/* Transforms of a canvas by KissFFT: real ones along the rows, complex ones down the columns. A
 * KissFFT plan holds working space, so each core makes its own. */
#include "cpu/cpu.h"

#include <kiss_fftr.h>

struct CfFft {
  int rows;
};

typedef struct {
  const CfLight *canvas, *kernel;
  bool inverse;
  size_t plan_bytes;
  float scale;
} Job;

enum { COLUMNS = 8 }; /* moved together, to use whole cache lines */

struct CfFft *cf_cpu_fft_new(CfDevice *device G_GNUC_UNUSED, const CfLight *canvas G_GNUC_UNUSED,
                             int rows) {
  struct CfFft *fft = g_new(struct CfFft, 1);
  fft->rows = rows;
  return fft;
}

void cf_cpu_fft_free(struct CfFft *fft) { g_free(fft); }

static int frequencies(const CfLight *canvas) { return canvas->width / 2 + 1; }

static kiss_fft_cpx *spectrum_row(const CfLight *canvas, int y, int channel) {
  return (kiss_fft_cpx *)cf_light_row(canvas, y, channel);
}

static void transform_rows(const void *data, int begin, int end, void *scratch) {
  const Job *job = data;
  const CfLight *canvas = job->canvas;
  float *copy = scratch;
  size_t plan_bytes = job->plan_bytes;
  kiss_fftr_cfg plan =
      kiss_fftr_alloc(canvas->width, job->inverse, copy + canvas->pitch, &plan_bytes);
  for (int row = begin; row < end; row++) {
    memcpy(copy, cf_light_row(canvas, 0, row), canvas->pitch * sizeof(float));
    if (job->inverse)
      kiss_fftri(plan, (const kiss_fft_cpx *)copy, cf_light_row(canvas, 0, row));
    else
      kiss_fftr(plan, copy, spectrum_row(canvas, 0, row));
  }
}

static void run_rows(CfDevice *device, const CfLight *canvas, int rows, bool inverse) {
  Job job = {.canvas = canvas, .inverse = inverse};
  kiss_fftr_alloc(canvas->width, inverse, NULL, &job.plan_bytes);
  cf_cpu_run(device, 3 * rows, canvas->pitch * sizeof(float) + job.plan_bytes, transform_rows,
             &job);
}

static void transform_columns(const void *data, int begin, int end, void *scratch) {
  const Job *job = data;
  const CfLight *canvas = job->canvas;
  const ptrdiff_t height = canvas->height;
  kiss_fft_cpx *in = scratch;
  kiss_fft_cpx *out = in + COLUMNS * height;
  size_t plan_bytes = job->plan_bytes;
  kiss_fft_cfg plan =
      kiss_fft_alloc(canvas->height, job->inverse, out + COLUMNS * height, &plan_bytes);
  for (int c = 0; c < 3; c++) {
    for (int first = begin; first < end; first += COLUMNS) {
      const int count = cf_min(COLUMNS, end - first);
      for (int y = 0; y < height; y++)
        for (int i = 0; i < count; i++)
          in[i * height + y] = spectrum_row(canvas, y, c)[first + i];
      for (int i = 0; i < count; i++)
        kiss_fft(plan, in + i * height, out + i * height);
      for (int y = 0; y < height; y++)
        for (int i = 0; i < count; i++)
          spectrum_row(canvas, y, c)[first + i] = out[i * height + y];
    }
  }
}

static void run_columns(CfDevice *device, const CfLight *canvas, bool inverse) {
  Job job = {.canvas = canvas, .inverse = inverse};
  kiss_fft_alloc(canvas->height, inverse, NULL, &job.plan_bytes);
  cf_cpu_run(device, frequencies(canvas),
             sizeof(kiss_fft_cpx) * 2 * COLUMNS * canvas->height + job.plan_bytes,
             transform_columns, &job);
}

void cf_cpu_fft_forward(CfDevice *device, struct CfFft *fft G_GNUC_UNUSED, const CfLight *canvas,
                        int rows) {
  run_rows(device, canvas, rows, false);
  run_columns(device, canvas, false);
}

void cf_cpu_fft_inverse(CfDevice *device, struct CfFft *fft, const CfLight *canvas) {
  run_columns(device, canvas, true);
  run_rows(device, canvas, fft->rows, true);
}

CF_VECTORISED static void multiply_rows(const void *data, int begin, int end,
                                        void *scratch G_GNUC_UNUSED) {
  const Job *job = data;
  const int count = frequencies(job->canvas);
  const float scale = job->scale;
  for (int row = begin; row < end; row++) {
    kiss_fft_cpx *restrict terms = spectrum_row(job->canvas, 0, row);
    const kiss_fft_cpx *kernel = spectrum_row(job->kernel, 0, row);
    for (int i = 0; i < count; i++)
      terms[i] = (kiss_fft_cpx){scale * (terms[i].r * kernel[i].r - terms[i].i * kernel[i].i),
                                scale * (terms[i].r * kernel[i].i + terms[i].i * kernel[i].r)};
  }
}

void cf_cpu_multiply_spectra(CfDevice *device, const CfLight *canvas, const CfLight *kernel,
                             bool normalise) {
  cf_cpu_run(
      device, 3 * canvas->height, 0, multiply_rows,
      &(Job){.canvas = canvas, .kernel = kernel, .scale = cf_spectrum_scale(kernel, normalise)});
}
