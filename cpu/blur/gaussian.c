/* Separable taps, and the steps down and up the Gaussian's pyramid. */
#include "cpu/blur/operations.h"
#include "cpu/blur/rows.h"

typedef struct {
  CfPlane src, dst, original;
  const CfTaps *taps;
  int steps;
} Job;

/* The latest rows of the source as floats, each read once. */
typedef struct {
  const CfPlane *src;
  float *rows;
  int slots;
  int next; /* the first row not read yet */
} RowCache;

static float *cache_slot(const RowCache *cache, int y) {
  const int slot = (y % cache->slots + cache->slots) % cache->slots;
  return cache->rows + (size_t)slot * cf_row_samples(cache->src);
}

static const float *cached_row(RowCache *cache, int y) {
  for (; cache->next <= y; cache->next++)
    cf_cpu_read_weighted(cache->src, cache->next, cache_slot(cache, cache->next));
  return cache_slot(cache, y);
}

static float *after_cache(const RowCache *cache) {
  return cache->rows + (size_t)cache->slots * cf_row_samples(cache->src);
}

CF_VECTORISED static void set_scaled(float *restrict out, int count, float weight, const float *a) {
  for (int i = 0; i < count; i++)
    out[i] = weight * a[i];
}

CF_VECTORISED static void add_pair(float *restrict out, int count, float weight, const float *a,
                                   const float *b) {
  for (int i = 0; i < count; i++)
    out[i] += weight * a[i] + weight * b[i];
}

static void convolve_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfTaps *taps = job->taps;
  const int count = cf_row_samples(&job->src);
  const ptrdiff_t channels = job->src.channels;
  RowCache cache = {&job->src, part->scratch, 2 * taps->radius.y + 1, part->begin - taps->radius.y};
  float *result = after_cache(&cache);
  float *down = result + count + taps->radius.x * channels;

  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    set_scaled(down, count, taps->y[0], cached_row(&cache, y));
    for (int i = 1; i <= taps->radius.y; i++)
      add_pair(down, count, taps->y[i], cached_row(&cache, y - i), cached_row(&cache, y + i));
    cf_cpu_continue_row(down, job->src.width, channels * sizeof(float), taps->radius.x);
    set_scaled(result, count, taps->x[0], down);
    for (int i = 1; i <= taps->radius.x; i++)
      add_pair(result, count, taps->x[i], down - i * channels, down + i * channels);
    cf_cpu_write_weighted(&job->src, &job->dst, y, result);
  }
}

void cf_cpu_convolve(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps,
                     CfBatch batch, CfOrder order G_GNUC_UNUSED) {
  cf_device_chose(device, "separable taps");
  const size_t pixels = (size_t)(2 * taps->radius.y + 3) * src->width + 2 * (size_t)taps->radius.x;
  for (int i = 0; i < batch.count; i++) {
    Job job = {.src = *src, .dst = *dst, .taps = taps};
    job.src.data += i * batch.src_step;
    job.dst.data += i * batch.dst_step;
    if (cf_is_plain_bytes(src))
      cf_cpu_convolve_bytes(device, &job.src, &job.dst, taps);
    else
      cf_cpu_run(device, src->height, pixels * src->channels * sizeof(float), convolve_rows, &job);
  }
}

CF_VECTORISED static void add_scaled(float *restrict out, int count, float weight, const float *a) {
  for (int i = 0; i < count; i++)
    out[i] += weight * a[i];
}

/* How far the outermost coarse pixels reach past the fine row, at most. */
enum { HALVING_MARGIN = CF_PYRAMID_SPAN(CF_MOST_STEPS) + (1 << CF_MOST_STEPS) };

/* Calls the function with constants for a step and for the one channel that it has most often. */
#define WITH_CONSTANTS(function, steps, channels, ...)                                             \
  ((channels) == 1 ? (steps) == 1 ? function(1, 1, __VA_ARGS__) : function(2, 1, __VA_ARGS__)      \
   : (steps) == 1 ? function(1, channels, __VA_ARGS__)                                             \
                   : function(2, channels, __VA_ARGS__))

CF_FORMULA void halve_across(int steps, ptrdiff_t channels, const float *fine, int width,
                             float *restrict out) {
  const int span = CF_PYRAMID_SPAN(steps);
  for (int channel = 0; channel < channels; channel++) {
    for (ptrdiff_t x = 0; x < width; x++) {
      float sum = 0.0F;
      CF_UNROLL
      for (int i = 0; i <= span; i++)
        sum += cf_pyramid_tap(steps, i) * fine[((x << steps) - i) * channels + channel];
      out[x * channels + channel] = sum;
    }
  }
}

CF_VECTORISED static void halve_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const int count = cf_row_samples(&job->src);
  const ptrdiff_t channels = job->src.channels;
  const int steps = job->steps;
  const int span = CF_PYRAMID_SPAN(steps);
  RowCache cache = {&job->src, part->scratch, span + 1, (part->begin << steps) - span};
  float *down = after_cache(&cache) + HALVING_MARGIN * channels;

  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    const int centre = (y << steps) - span / 2;
    set_scaled(down, count, cf_pyramid_tap(steps, span / 2), cached_row(&cache, centre));
    for (int i = 1; i <= span / 2; i++)
      add_pair(down, count, cf_pyramid_tap(steps, span / 2 + i), cached_row(&cache, centre - i),
               cached_row(&cache, centre + i));
    cf_cpu_continue_row(down, job->src.width, channels * sizeof(float), HALVING_MARGIN);
    WITH_CONSTANTS(halve_across, steps, channels, down, job->dst.width, cf_float_row(&job->dst, y));
  }
}

void cf_cpu_halve(CfDevice *device, const CfPlane *src, const CfPlane *coarse, int steps) {
  const size_t pixels =
      (CF_PYRAMID_SPAN(steps) + 2) * (size_t)src->width + 2 * (size_t)HALVING_MARGIN;
  cf_cpu_run(device, coarse->height, pixels * src->channels * sizeof(float), halve_rows,
             &(Job){.src = *src, .dst = *coarse, .steps = steps});
}

/* It makes whole runs of fine pixels, so it may go a little past the width. */
CF_FORMULA void enlarge_across(int steps, ptrdiff_t channels, const float *coarse, int width,
                               float *restrict out) {
  const int phases = 1 << steps;
  const int beyond = CF_PYRAMID_SPAN(steps) >> steps;
  for (int channel = 0; channel < channels; channel++) {
    for (ptrdiff_t x = 0; x < cf_ceil_div(width, 1 << steps); x++) {
      CF_UNROLL
      for (int phase = 0; phase < phases; phase++) {
        float sum = 0.0F;
        CF_UNROLL
        for (int i = phase > 0; i <= beyond; i++)
          sum += cf_enlarging_tap(steps, i, phase) * coarse[(x + i) * channels + channel];
        out[((x << steps) + phase) * channels + channel] = sum;
      }
    }
  }
}

CF_VECTORISED static void enlarge_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const int count = cf_row_samples(&job->src);
  const ptrdiff_t channels = job->src.channels;
  const int steps = job->steps;
  float *down = part->scratch;
  float *result = down + count;

  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    const int first = cf_ceil_div(y, 1 << steps);
    set_scaled(down, count, cf_enlarging_tap(steps, first, y), cf_float_row(&job->src, first));
    for (int i = first + 1; i <= (y + CF_PYRAMID_SPAN(steps)) >> steps; i++)
      add_scaled(down, count, cf_enlarging_tap(steps, i, y), cf_float_row(&job->src, i));
    WITH_CONSTANTS(enlarge_across, steps, channels, down, job->dst.width, result);
    cf_cpu_write_weighted(&job->original, &job->dst, y, result);
  }
}

void cf_cpu_enlarge(CfDevice *device, const CfPlane *coarse, const CfPlane *original,
                    const CfPlane *dst, int steps) {
  const size_t pixels = (size_t)coarse->width + dst->width + (1 << steps);
  cf_cpu_run(device, dst->height, pixels * dst->channels * sizeof(float), enlarge_rows,
             &(Job){.src = *coarse, .dst = *dst, .original = *original, .steps = steps});
}
