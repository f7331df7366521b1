/* Convolution by KissFFT. See filters/flare/spectrum.h. */
#include "cpu/flare/operations.h"

#include <kiss_fft.h>

enum { FORWARD, INVERSE };

struct CfFft {
  kiss_fft_cfg along_rows[2], along_columns[2];
};

typedef struct {
  const struct CfFft *fft;
  const CfLight *rows;
  const CfSpectrum *kernel;
  int direction; /* along rows */
  float scale;
} Job;

enum { COLUMNS = 8 }; /* moved together, to use whole cache lines */

struct CfFft *cf_cpu_fft_new(CfDevice *device, const CfSpectrum *spectrum,
                             int picture_rows G_GNUC_UNUSED) {
  struct CfFft *fft = g_new(struct CfFft, 1);
  for (int way = FORWARD; way <= INVERSE; way++) {
    fft->along_rows[way] = kiss_fft_alloc(spectrum->row_bins, way, NULL, NULL);
    fft->along_columns[way] = kiss_fft_alloc(spectrum->height, way, NULL, NULL);
    if (!fft->along_rows[way] || !fft->along_columns[way])
      cf_device_fail(device, CF_ERROR_MEMORY, "Not enough memory to plan the flare's FFT.");
  }
  if (device->error)
    g_clear_pointer(&fft, cf_cpu_fft_free);
  return fft;
}

void cf_cpu_fft_free(struct CfFft *fft) {
  for (int way = FORWARD; way <= INVERSE; way++) {
    kiss_fft_free(fft->along_rows[way]);
    kiss_fft_free(fft->along_columns[way]);
  }
  g_free(fft);
}

static void transform_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  for (int i = part->begin; cf_cpu_has(part, i); i++) {
    float *row = cf_light_row(job->rows, 0, i);
    memcpy(part->scratch, row, job->rows->pitch * sizeof(float));
    kiss_fft(job->fft->along_rows[job->direction], part->scratch, (kiss_fft_cpx *)row);
  }
}

/* A few neighbouring columns of one channel, out of the rows. */
typedef struct {
  int count, height;
  CfPackedColumn packed[COLUMNS];
  CfBinPair *pairs; /* by column */
} Batch;

static Batch gather(const Job *job, int channel, int first, int end, CfBinPair *scratch) {
  Batch batch = {cf_min(COLUMNS, end - first), job->kernel->height, .pairs = scratch};
  for (int i = 0; i < batch.count; i++) {
    const double angle = -G_PI * (first + i) / job->kernel->row_bins;
    batch.packed[i] = cf_packed_column(job->rows, channel, first + i,
                                       cf_complex((float)cos(angle), (float)sin(angle)));
  }
  for (int y = 0; y < batch.height; y++)
    for (int i = 0; i < batch.count; i++)
      scratch[i * batch.height + y] =
          y < job->rows->height
              ? cf_split_step(&batch.packed[i], cf_read_packed(&batch.packed[i], y))
              : (CfBinPair){0};
  return batch;
}

/* In place. `line` has room for the height. */
static void transform_column(const Job *job, int direction, CfBinPair *column, CfComplex *line) {
  for (int side = 0; side < 2; side++) {
    kiss_fft_stride(job->fft->along_columns[direction], (kiss_fft_cpx *)&column->at[side],
                    (kiss_fft_cpx *)line, 2);
    for (int y = 0; y < job->kernel->height; y++)
      column[y].at[side] = line[y];
  }
}

static void transform_kernel_columns(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  for (int c = 0; c < 3; c++) {
    for (int first = part->begin; cf_cpu_has(part, first); first += COLUMNS)
      gather(job, c, first, part->end, cf_spectrum_column(job->kernel, c, first));
    for (int i = part->begin; cf_cpu_has(part, i); i++)
      transform_column(job, FORWARD, cf_spectrum_column(job->kernel, c, i), part->scratch);
  }
}

static void convolve_column(const Job *job, CfBinPair *column, const CfBinPair *kernel,
                            CfComplex *line) {
  transform_column(job, FORWARD, column, line);
  for (int y = 0; y < job->kernel->height; y++)
    column[y] = cf_product(column[y], kernel[y], job->scale);
  transform_column(job, INVERSE, column, line);
}

static void convolve_columns(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const ptrdiff_t height = job->kernel->height;
  CfComplex *line = part->scratch;
  for (int c = 0; c < 3; c++) {
    for (int first = part->begin; cf_cpu_has(part, first); first += COLUMNS) {
      const Batch batch = gather(job, c, first, part->end, (CfBinPair *)(line + height));
      for (int i = 0; i < batch.count; i++)
        convolve_column(job, batch.pairs + i * height,
                        cf_spectrum_column(job->kernel, c, first + i), line);
      for (int y = 0; y < job->rows->height; y++)
        for (int i = 0; i < batch.count; i++)
          cf_merge_step(&batch.packed[i], y, batch.pairs[i * height + y]);
    }
  }
}

static void run_rows(CfDevice *device, Job job, int direction) {
  job.direction = direction;
  cf_cpu_run(device, 3 * job.rows->height, job.rows->pitch * sizeof(float), transform_rows, &job);
}

static void run_columns(CfDevice *device, const Job *job, CfCpuFunc function) {
  cf_cpu_run(device, cf_spectrum_columns(job->kernel),
             (sizeof(CfComplex) + COLUMNS * sizeof(CfBinPair)) * job->kernel->height, function,
             job);
}

void cf_cpu_fft_kernel(CfDevice *device, struct CfFft *fft, const CfLight *canvas,
                       const CfSpectrum *kernel) {
  const Job job = {fft, canvas, .kernel = kernel};
  run_rows(device, job, FORWARD);
  run_columns(device, &job, transform_kernel_columns);
}

void cf_cpu_fft_convolve(CfDevice *device, struct CfFft *fft, const CfLight *picture,
                         const CfSpectrum *kernel, bool normalise) {
  const Job job = {fft, picture, kernel, .scale = cf_product_scale(kernel, normalise)};
  run_rows(device, job, FORWARD);
  run_columns(device, &job, convolve_columns);
  run_rows(device, job, INVERSE);
}
