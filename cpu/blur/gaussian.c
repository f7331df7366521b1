/* Separable taps, and the steps down and up the Gaussian's pyramid. */
#include "cpu/blur/operations.h"
#include "cpu/blur/rows.h"

typedef struct {
  CfPlane src, dst, original;
  const CfTaps *taps;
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

void cf_cpu_convolve(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps) {
  cf_device_chose(device, "separable taps");
  const size_t pixels = (size_t)(2 * taps->radius.y + 3) * src->width + 2 * (size_t)taps->radius.x;
  cf_cpu_run(device, src->height, pixels * src->channels * sizeof(float), convolve_rows,
             &(Job){.src = *src, .dst = *dst, .taps = taps});
}

/* How far the outermost coarse pixels reach past the fine row. */
enum { HALVING_MARGIN = 5 };

CF_VECTORISED static void halve_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const int count = cf_row_samples(&job->src);
  const ptrdiff_t channels = job->src.channels;
  RowCache cache = {&job->src, part->scratch, 5, 2 * part->begin - 4};
  float *restrict down = after_cache(&cache) + HALVING_MARGIN * channels;

  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    const float *rows[5];
    for (int i = 0; i < 5; i++)
      rows[i] = cached_row(&cache, 2 * y - 4 + i);
    for (int i = 0; i < count; i++)
      down[i] = cf_halve_taps(rows[0][i], rows[1][i], rows[2][i], rows[3][i], rows[4][i]);
    cf_cpu_continue_row(down, job->src.width, channels * sizeof(float), HALVING_MARGIN);

    float *out = cf_float_row(&job->dst, y);
    for (int channel = 0; channel < channels; channel++) {
      for (int x = 0; x < job->dst.width; x++) {
        const float *in = down + (2 * x - 4) * channels + channel;
        out[x * channels + channel] = cf_halve_taps(in[0], in[channels], in[2 * channels],
                                                    in[3 * channels], in[4 * channels]);
      }
    }
  }
}

void cf_cpu_halve(CfDevice *device, const CfPlane *src, const CfPlane *coarse) {
  const size_t pixels = 6 * (size_t)src->width + 2 * (size_t)HALVING_MARGIN;
  cf_cpu_run(device, coarse->height, pixels * src->channels * sizeof(float), halve_rows,
             &(Job){.src = *src, .dst = *coarse});
}

CF_VECTORISED static void enlarge_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const int count = cf_row_samples(&job->src);
  const ptrdiff_t channels = job->src.channels;
  float *restrict down = part->scratch;
  float *restrict result = down + count;

  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    const float *above = cf_float_row(&job->src, y / 2);
    const float *middle = cf_float_row(&job->src, y / 2 + 1);
    const float *below = cf_float_row(&job->src, y / 2 + 2);
    for (int i = 0; i < count; i++)
      down[i] = cf_enlarge_taps(y, above[i], middle[i], below[i]);
    for (int channel = 0; channel < channels; channel++) {
      for (int x = 0; x < job->dst.width; x += 2) {
        const float *in = down + x / 2 * channels + channel;
        float *out = result + x * channels + channel;
        out[0] = cf_enlarge_taps(0, in[0], in[channels], in[2 * channels]);
        out[channels] = cf_enlarge_taps(1, in[0], in[channels], in[2 * channels]);
      }
    }
    cf_cpu_write_weighted(&job->original, &job->dst, y, result);
  }
}

void cf_cpu_enlarge(CfDevice *device, const CfPlane *coarse, const CfPlane *original,
                    const CfPlane *dst) {
  const size_t pixels = (size_t)coarse->width + dst->width + 1;
  cf_cpu_run(device, dst->height, pixels * dst->channels * sizeof(float), enlarge_rows,
             &(Job){.src = *coarse, .dst = *dst, .original = *original});
}
