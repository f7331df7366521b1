/* The flare's work on single pixels. */
#include "cpu/flare/operations.h"

typedef struct {
  const CfLightCodec *codec;
  const CfFrame *src, *dst;
  const CfFlareMix *mix;
  const CfGhosts *ghosts;
  const CfKernelShape *shape;
  const CfLight *light;
} Job;

/* A pixel takes the chroma sample that covers it. */
CF_FORMULA CfTriple read_codes(const CfLightCodec *codec, const CfFrame *frame, int x, int y) {
  CfTriple codes;
  for (int c = 0; c < 3; c++) {
    const CfPlane *plane = &frame->planes[codec->components[c].plane];
    const int column = c > 0 ? x >> codec->chroma_shift_x : x;
    codes.at[c] = cf_read(plane, cf_row(plane, c > 0 ? y >> codec->chroma_shift_y : y),
                          column * plane->channels + codec->components[c].channel);
  }
  return codes;
}

CF_FORMULA void write_code(const CfLightCodec *codec, const CfFrame *frame, int component, int x,
                           int y, float code) {
  const CfPlane *plane = &frame->planes[codec->components[component].plane];
  cf_write(plane, cf_row(plane, y), x * plane->channels + codec->components[component].channel,
           code);
}

/* Adds the flare to the pixels that chroma sample (u, v) covers; it gets the mean of their
 * changes. Without subsampling that is one pixel. */
CF_FORMULA void add_flare_to_block(const CfLightCodec *codec, const CfFlareMix *mix,
                                   const CfFrame *src, const CfFrame *dst, int u, int v) {
  const int left = u << codec->chroma_shift_x;
  const int top = v << codec->chroma_shift_y;
  const int right = cf_min(left + codec->chroma_shift_x, mix->flare.width - 1);
  const int bottom = cf_min(top + codec->chroma_shift_y, mix->flare.height - 1);
  float sums[3] = {0.0F, 0.0F, 0.0F};
  for (int y = top; y <= bottom; y++) {
    for (int x = left; x <= right; x++) {
      const CfTriple codes =
          cf_add_flare(codec, mix, read_codes(codec, src, x, y), cf_flare_at(mix, x, y));
      write_code(codec, dst, 0, x, y, codes.at[0]);
      sums[1] += codes.at[1];
      sums[2] += codes.at[2];
    }
  }
  const float share = (right > left ? 0.5F : 1.0F) * (bottom > top ? 0.5F : 1.0F);
  for (int c = 1; c < 3 && codec->model != CF_GRAY; c++)
    write_code(codec, dst, c, u, v, share * sums[c]);
}

CF_VECTORISED static void extract_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfLightCodec codec = *job->codec;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int x = 0; x < job->light->width; x++)
      cf_store_light(job->light, x, y, cf_bright_part(&codec, read_codes(&codec, job->src, x, y)));
}

void cf_cpu_extract_light(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                          const CfLight *bright) {
  cf_cpu_run(device, bright->height, 0, extract_rows,
             &(Job){.codec = codec, .src = src, .light = bright});
}

CF_VECTORISED static void add_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfLightCodec codec = *job->codec;
  const CfFlareMix mix = *job->mix;
  const int width = job->dst->planes[codec.components[1].plane].width;
  for (int v = part->begin; cf_cpu_has(part, v); v++)
    for (int u = 0; u < width; u++)
      add_flare_to_block(&codec, &mix, job->src, job->dst, u, v);
}

void cf_cpu_add_light(CfDevice *device, const CfLightCodec *codec, const CfFlareMix *mix,
                      const CfFrame *src, const CfFrame *dst) {
  if (src->planes[0].channels == 4) /* for alpha */
    device->backend->copy(device, &src->planes[0], &dst->planes[0]);
  cf_cpu_run(device, dst->planes[codec->components[1].plane].height, 0, add_rows,
             &(Job){.codec = codec, .src = src, .dst = dst, .mix = mix});
}

CF_VECTORISED static void ghost_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfGhosts ghosts = *job->ghosts;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int c = 0; c < 3; c++)
      for (int x = 0; x < job->light->width; x++)
        cf_add_ghosts_at(&ghosts, job->light, c, x, y);
}

void cf_cpu_add_ghosts(CfDevice *device, const CfGhosts *ghosts, const CfLight *flare) {
  cf_cpu_run(device, flare->height, 0, ghost_rows, &(Job){.ghosts = ghosts, .light = flare});
}

static void draw_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfKernelShape shape = *job->shape;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int c = 0; c < 3; c++)
      for (int x = 0; x < job->light->width; x++)
        cf_light_row(job->light, y, c)[x] = cf_kernel_at(&shape, job->light, x, y, c);
}

void cf_cpu_draw_kernel(CfDevice *device, const CfKernelShape *shape, const CfLight *canvas) {
  cf_cpu_run(device, canvas->height, 0, draw_rows, &(Job){.shape = shape, .light = canvas});
}

void cf_cpu_find_peak(CfDevice *device, const CfLight *light, float *peak) {
  float most = 0.0F;
  for (int row = 0; row < 3 * light->height && cf_device_goes_on(device); row++)
    for (int x = 0; x < light->width; x++)
      most = cf_maxf(cf_light_row(light, 0, row)[x], most);
  *peak = most;
}
