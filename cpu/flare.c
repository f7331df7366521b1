/* The flare's work on single pixels, and the tent. */
#include "cpu/cpu.h"

typedef struct {
  const CfLightCodec *codec;
  const CfFrame *src, *dst;
  const CfFlareMix *mix;
  const CfKernelShape *shape;
  const CfLight *light;
} Job;

CF_VECTORISED static void extract_rows(const void *data, int begin, int end,
                                       void *scratch G_GNUC_UNUSED) {
  const Job *job = data;
  const CfLightCodec codec = *job->codec;
  for (int y = begin; y < end; y++)
    for (int x = 0; x < job->light->width; x++)
      cf_store_bright_part(&codec, cf_read_codes(&codec, job->src, x, y), job->light, x, y);
}

void cf_cpu_extract_light(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                          const CfLight *bright) {
  cf_cpu_run(device, bright->height, 0, extract_rows,
             &(Job){.codec = codec, .src = src, .light = bright});
}

CF_VECTORISED static void add_rows(const void *data, int begin, int end,
                                   void *scratch G_GNUC_UNUSED) {
  const Job *job = data;
  const CfLightCodec codec = *job->codec;
  const CfFlareMix mix = *job->mix;
  const int width = job->dst->planes[job->dst->n_planes - 1].width;
  for (int v = begin; v < end; v++)
    for (int u = 0; u < width; u++)
      cf_add_flare_to_block(&codec, &mix, job->src, job->dst, u, v);
}

void cf_cpu_add_light(CfDevice *device, const CfLightCodec *codec, const CfFlareMix *mix,
                      const CfFrame *src, const CfFrame *dst) {
  if (src->planes[0].channels == 4) /* for alpha */
    device->backend->copy(device, &src->planes[0], &dst->planes[0]);
  cf_cpu_run(device, dst->planes[dst->n_planes - 1].height, 0, add_rows,
             &(Job){.codec = codec, .src = src, .dst = dst, .mix = mix});
}

static void draw_rows(const void *data, int begin, int end, void *scratch G_GNUC_UNUSED) {
  const Job *job = data;
  const CfKernelShape shape = *job->shape;
  for (int y = begin; y < end; y++)
    for (int c = 0; c < 3; c++)
      for (int x = 0; x < job->light->width; x++)
        cf_light_row(job->light, y, c)[x] = cf_kernel_at(&shape, job->light, x, y, c);
}

void cf_cpu_draw_kernel(CfDevice *device, const CfKernelShape *shape, const CfLight *canvas) {
  cf_cpu_run(device, canvas->height, 0, draw_rows, &(Job){.shape = shape, .light = canvas});
}

void cf_cpu_find_peak(CfDevice *device, const CfLight *light, float *peak) {
  float most = 0.0F;
  for (int row = 0; row < 3 * light->height && !device->error; row++)
    for (int x = 0; x < light->width; x++)
      most = cf_maxf(cf_light_row(light, 0, row)[x], most);
  *peak = most;
}

enum { TENT_LINES = 16 };

/* Filters `lines` neighbouring lines whose samples are `step` apart. The weighted sum changes by a
 * slope from one sample to the next, and the slope by twice the sample passed. Doubles keep
 * highlights from cancelling. */
CF_FORMULA void tent_lines(float *samples, ptrdiff_t step, int length, int lines) {
  double sum[TENT_LINES] = {0};
  double slope[TENT_LINES] = {0};
  for (int i = 0; i < length; i++) {
    for (int line = 0; line < lines; line++) {
      sum[line] += (double)(length - i) * samples[i * step + line];
      slope[line] += samples[i * step + line];
    }
  }
  for (int i = 0; i < length; i++) {
    const double scale = 1.0 / cf_tent_total(i, length);
    for (int line = 0; line < lines; line++) {
      slope[line] -= 2.0 * samples[i * step + line];
      samples[i * step + line] = (float)(sum[line] * scale);
      sum[line] += slope[line];
    }
  }
}

static void tent_rows(const void *data, int begin, int end, void *scratch G_GNUC_UNUSED) {
  const CfLight *light = data;
  for (int row = begin; row < end; row++)
    tent_lines(cf_light_row(light, 0, row), 1, light->width, 1);
}

CF_VECTORISED static void tent_columns(const void *data, int begin, int end,
                                       void *scratch G_GNUC_UNUSED) {
  const CfLight *light = data;
  for (int c = 0; c < 3; c++)
    for (int x = begin; x < end; x += TENT_LINES)
      tent_lines(cf_light_row(light, 0, c) + x, 3 * (ptrdiff_t)light->pitch, light->height,
                 cf_min(TENT_LINES, end - x));
}

void cf_cpu_tent(CfDevice *device, const CfLight *light) {
  cf_cpu_run(device, 3 * light->height, 0, tent_rows, light);
  cf_cpu_run(device, light->width, 0, tent_columns, light);
}
