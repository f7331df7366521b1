/* The model of noise that both denoisers rest on.
 *
 * In each channel, the variance of a coefficient of the 8x8 DCT is a level, which depends on the
 * brightness there, times a shape, which depends on the frequency. Variances are in squared 8-bit
 * code values. noise-cells.h takes samples of the picture, and noise-fit.h fits the model. */
#pragma once

#include "filters/denoise/signal.h"
#include "filters/denoise/transform.h"

enum {
  CF_NOISE_CHANNELS = 3, /* luma and chroma, or opponent colours */
  CF_NOISE_BANDS = 8,    /* of brightness */
  CF_NOISE_RINGS = 7,    /* of frequency, a step of the DCT wide; the last takes the corner too */
};

/* Noise that is wider than a block is filtered in a copy that is halved this often. */
enum { CF_COARSE_SHIFT = 2 };

typedef enum { CF_FINE, CF_COARSE, CF_SCALES } CfScale;

typedef struct {
  float darkest, brightest; /* the bands lie evenly between them */
  float levels[CF_NOISE_BANDS];
  float overall;               /* the mean level in the picture */
  float shape[CF_NOISE_RINGS]; /* its mean over all coefficients is 1 */
} CfNoiseCurves;

/* What filters need of the shape. Tables have an entry for each coefficient. */
typedef struct {
  float shape[CF_BLOCK_AREA];
  /* Coarse grains look like detail, so a filter must take them for more than they are: by this
   * factor, which is 1 for white noise. */
  float boost;
  float boosted[CF_SCALES][CF_BLOCK_AREA];
  float coarse_share; /* of the lowest frequencies' noise, the part that white noise would lack */
  float ceiling;      /* no coefficient has a larger variance, boost and all */
} CfNoiseSpectrum;

typedef struct {
  CfNoiseCurves measured[CF_NOISE_CHANNELS]; /* in the latest frame */
  CfNoiseCurves curves[CF_NOISE_CHANNELS];   /* steadied over time */
  CfNoiseSpectrum spectra[CF_NOISE_CHANNELS];
} CfNoiseModel;

/* The brightness of the block at (x, y) of a plane that is subsampled by `shift`. Floats may hold
 * linear light, so theirs is logarithmic from a 64th of white on. */
CF_FORMULA float cf_block_brightness(const CfSignal *luma, CfShift shift, int x, int y) {
  float sum = 0.0F;
  for (int i = 0; i < 16; i++)
    sum += cf_signal_at(luma, cf_signal_current(luma), (x + 2 * (i % 4) + i / 4 % 2) << shift.x,
                        (y + 2 * (i / 4) + i % 2) << shift.y);
  const float mean = cf_clampf(sum / 16, 0.0F, FLT_MAX);
  return luma->parts[0].plane.type == CF_F32 ? log1pf(mean / 4) : mean;
}

/* From 0 for the darkest to 1 for the brightest. */
CF_FORMULA float cf_noise_place(const CfNoiseCurves *curves, float brightness) {
  return (brightness - curves->darkest) / (curves->brightest - curves->darkest + FLT_MIN);
}

CF_FORMULA float cf_interpolate(const float *values, int count, float position) {
  const float inside = cf_clampf(position, 0.0F, (float)(count - 1));
  const int below = cf_min((int)inside, count - 2);
  return values[below] + (inside - (float)below) * (values[below + 1] - values[below]);
}

CF_FORMULA float cf_noise_level(const CfNoiseCurves *curves, float brightness) {
  return cf_interpolate(curves->levels, CF_NOISE_BANDS,
                        cf_noise_place(curves, brightness) * CF_NOISE_BANDS - 0.5F);
}

/* At coefficient `index` of a block of a picture that is halved `shift` times. The first ring holds
 * (1, 1) alone. */
CF_FORMULA float cf_noise_shape(const float shape[CF_NOISE_RINGS], int index, int shift) {
  const int u = index % CF_BLOCK;
  const int v = index / CF_BLOCK;
  const float radius = sqrtf((float)(u * u + v * v)) / (float)(1 << shift);
  return cf_interpolate(shape, CF_NOISE_RINGS, radius - sqrtf(2.0F)) / (float)(1 << 2 * shift);
}

/* A map holds the variance of the blocks that lie `step` apart, as the mean of some channels. */
typedef struct {
  const CfNoiseModel *model;
  int first_channel, channels;
  bool boosts;
  float strength;
  CfSignal luma;
  CfShift shift;
  int step;
  CfPlane map;
} CfNoiseMapping;

CF_FORMULA void cf_map_noise(const CfNoiseMapping *job, int x, int y) {
  const float brightness =
      cf_block_brightness(&job->luma, job->shift, x * job->step, y * job->step);
  float sum = 0.0F;
  for (int c = job->first_channel; c < job->first_channel + job->channels; c++)
    sum += cf_noise_level(&job->model->curves[c], brightness) *
           (job->boosts ? job->model->spectra[c].boost : 1.0F);
  cf_float_row(&job->map, y)[x] = sum / (float)job->channels * job->strength * job->strength;
}
