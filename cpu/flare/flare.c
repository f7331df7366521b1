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

/* A row of codes as floats, `count` for each component. A pixel takes the chroma that covers it. */
CF_FORMULA void read_codes(const CfLightCodec *codec, const CfFrame *frame, int y, int count,
                           float *restrict codes) {
  for (int c = 0; c < 3; c++, codes += count) {
    const CfPlane plane = cf_frame_component(frame, c);
    const uint8_t *row = cf_row(&plane, c > 0 ? y >> codec->chroma_shift_y : y);
    if (c > 0 && codec->chroma_shift_x > 0)
      for (int x = 0; x < count; x += 2)
        codes[x] = codes[x + 1] = cf_read(&plane, row, x / 2 * plane.channels);
    else
      for (int x = 0; x < plane.width; x++)
        codes[x] = cf_read(&plane, row, x * plane.channels);
  }
}

/* Even, so that the last chroma sample has room for two pixels. */
static int codes_in_row(const CfFrame *frame) {
  return cf_round_up(frame->planes[0].width, 2);
}

CF_FORMULA CfTriple triple_at(const float *codes, int count, int x) {
  return (CfTriple){{codes[x], codes[count + x], codes[2 * count + x]}};
}

/* The loop only vectorises once the compiler knows whether it has tables to look into. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a statement takes none. */
#define FOR_EACH_X(codec, width, statement)                                                        \
  if ((codec).tables) {                                                                            \
    CF_INDEPENDENT                                                                                 \
    for (int x = 0; x < (width); x++)                                                              \
      statement;                                                                                   \
  } else {                                                                                         \
    CF_INDEPENDENT                                                                                 \
    for (int x = 0; x < (width); x++)                                                              \
      statement;                                                                                   \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

CF_VECTORISED static void extract_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfLightCodec codec = *job->codec;
  const CfLight light = *job->light;
  const int count = codes_in_row(job->src);
  CfEmphasis *emphases = part->scratch;
  float *codes = (float *)(emphases + count);
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    for (int x = 0; x < light.width && (y == part->begin || codec.scene || codec.alpha.data); x++)
      emphases[x] = cf_emphasis_at(&codec, x, y);
    read_codes(&codec, job->src, y, count, codes);
    FOR_EACH_X(codec, light.width,
               cf_store_light(&light, x, y,
                              cf_bright_part(&codec, triple_at(codes, count, x), emphases[x])))
  }
}

void cf_cpu_extract_light(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                          const CfLight *bright) {
  cf_cpu_run(device, bright->height, (sizeof(CfEmphasis) + 3 * sizeof(float)) * codes_in_row(src),
             extract_rows, &(Job){.codec = codec, .src = src, .light = bright});
}

CF_FORMULA void write_codes(const CfFrame *frame, int component, int y, const float *codes) {
  const CfPlane plane = cf_frame_component(frame, component);
  uint8_t *row = cf_row(&plane, y);
  for (int x = 0; x < plane.width; x++)
    cf_write(&plane, row, x * plane.channels, codes[x]);
}

/* A chroma sample gets the mean of the pixels that it covers. At an odd edge they count twice. */
CF_FORMULA void subsample(const CfLightCodec *codec, int width, float *top, const float *bottom) {
  for (int x = 0; x < width && top != bottom; x++)
    top[x] = 0.5F * (top[x] + bottom[x]);
  for (int x = 0; x < width && codec->chroma_shift_x > 0; x += 2)
    top[x / 2] = 0.5F * (top[x] + top[cf_min(x + 1, width - 1)]);
}

CF_VECTORISED static void add_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfLightCodec codec = *job->codec;
  CfFlareMix mix = *job->mix;
  const float peak = mix.peak ? *mix.peak : 0.0F;
  mix.peak = &peak;
  const int count = codes_in_row(job->src);
  const CfLight rows = {part->scratch, mix.flare.width, 2, count};
  for (int v = part->begin; cf_cpu_has(part, v); v++) {
    const int top = v << codec.chroma_shift_y;
    const int last = cf_min(codec.chroma_shift_y, mix.flare.height - 1 - top);
    for (int i = 0; i <= last; i++) {
      float *codes = cf_light_row(&rows, i, 0);
      read_codes(&codec, job->src, top + i, count, codes);
      FOR_EACH_X(codec, rows.width,
                 cf_store_light(&rows, x, i,
                                cf_add_flare(&codec, &mix, triple_at(codes, count, x),
                                             cf_flare_at(&mix, x, top + i))))
      write_codes(job->dst, 0, top + i, codes);
    }
    for (int c = 1; c < 3 && codec.model != CF_GRAY; c++) {
      subsample(&codec, rows.width, cf_light_row(&rows, 0, c), cf_light_row(&rows, last, c));
      write_codes(job->dst, c, v, cf_light_row(&rows, 0, c));
    }
  }
}

void cf_cpu_add_light(CfDevice *device, const CfLightCodec *codec, const CfFlareMix *mix,
                      const CfFrame *src, const CfFrame *dst) {
  if (src->planes[0].channels == 4) /* for alpha */
    device->backend->copy(device, &src->planes[0], &dst->planes[0]);
  cf_cpu_run(device, dst->planes[codec->components[1].plane].height,
             2 * 3 * sizeof(float) * codes_in_row(src), add_rows,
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
