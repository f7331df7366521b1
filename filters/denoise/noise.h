/* The model of noise that both denoisers rest on.
 *
 * In each channel, the variance of a coefficient of the 8x8 DCT is a level, which depends on the
 * brightness there, times a shape, which depends on the frequency. That is the camera's noise, and
 * it is dense: where a patch of the picture is far quieter, as in a title, there is none of it.
 * Heavy compression adds white noise everywhere.
 *
 * Variances are in squared 8-bit code values. noise-cells.h takes samples of the picture,
 * noise-fit.h fits the model to them, and noise-update.h steadies it over time. */
#pragma once

#include "filters/denoise/signal.h"
#include "filters/denoise/transform.h"

enum {
  CF_NOISE_CHANNELS = 3,  /* luma and chroma, or opponent colours */
  CF_NOISE_BANDS = 8,     /* of brightness */
  CF_NOISE_RINGS = 7,     /* of frequency, a step of the DCT wide; the last takes the corner too */
  CF_NOISE_RESIDUALS = 3, /* enough where each frame is shown four times */
};

/* Noise that is wider than a block is filtered in a copy that is halved this often. */
enum { CF_COARSE_SHIFT = 2 };

typedef enum { CF_FINE, CF_COARSE, CF_SCALES } CfScale;

typedef struct {
  float darkest, brightest; /* the bands lie evenly between them */
  float levels[CF_NOISE_BANDS];
  float overall;               /* the mean level in the picture */
  float shape[CF_NOISE_RINGS]; /* its mean over all coefficients is 1 */
  float compression;           /* the variance of a codec's blocks and ringing */
} CfNoiseCurves;

/* What filters need of the shape. Tables have an entry for each coefficient. */
typedef struct {
  float shape[CF_BLOCK_AREA], inverse_shape[CF_BLOCK_AREA];
  /* Coarse grains look like detail, so a filter must take them for more than they are: by this
   * factor, which is 1 for white noise. */
  float boost;
  float boosted[CF_SCALES][CF_BLOCK_AREA];
  float wavelets[CF_SCALES][CF_BLOCK_AREA]; /* the same for the Haar transform */
  float coarse_share; /* of the lowest frequencies' noise, the part that white noise would lack */
  float ceiling;      /* no coefficient has a larger variance, boost and all */
} CfNoiseSpectrum;

typedef struct {
  CfNoiseCurves measured[CF_NOISE_CHANNELS]; /* in the latest frame */
  CfNoiseCurves curves[CF_NOISE_CHANNELS];   /* steadied over time */
  CfNoiseSpectrum spectra[CF_NOISE_CHANNELS];
  float residuals[CF_NOISE_RESIDUALS]; /* of the latest frames, each from the one before it */
} CfNoiseModel;

enum { CF_NOISE_PATCH = 4 }; /* samples each way */

typedef struct {
  float mean;
  /* The mean square of a - b - c + d over its squares of 2x2 samples, divided by 4. White noise
   * gives its variance, whereas flat areas, ramps, and edges along an axis give 0. */
  float energy;
} CfNoisePatch;

/* Measures each patch of a signal's current frame. */
typedef struct {
  CfSignal signal;
  CfPlane patches; /* of two floats */
} CfPatchMeasurement;

/* From its samples, whose rows lie `pitch` apart. */
CF_FORMULA CfNoisePatch cf_noise_patch_of(const float *samples, int pitch) {
  CfNoisePatch patch = {0.0F, 0.0F};
  CF_UNROLL
  for (int i = 0; i < CF_NOISE_PATCH * CF_NOISE_PATCH; i++) {
    const float *at = samples + i / CF_NOISE_PATCH * pitch + i % CF_NOISE_PATCH;
    patch.mean += at[0] / (CF_NOISE_PATCH * CF_NOISE_PATCH);
    if (i / CF_NOISE_PATCH > 0 && i % CF_NOISE_PATCH > 0) {
      const float difference = (at[0] - at[-1]) - (at[-pitch] - at[-pitch - 1]);
      patch.energy += difference * difference / (4 * (CF_NOISE_PATCH - 1) * (CF_NOISE_PATCH - 1));
    }
  }
  return patch;
}

/* The patches of a channel, and those of luma, against which it is subsampled by `shift`. */
typedef struct {
  CfPlane own, luma;
  CfShift shift;
  bool is_float;
  float unit; /* see cf_code_unit() */
} CfPatches;

CF_FORMULA CfNoisePatch cf_noise_patch_at(const CfPlane *patches, int column, int row) {
  return (
      (const CfNoisePatch *)cf_nearest_row(patches, row))[cf_clamp(column, 0, patches->width - 1)];
}

/* Of luma under the block at (x, y). */
CF_FORMULA float cf_block_mean(const CfPatches *patches, int x, int y) {
  float sum = 0.0F;
  CF_UNROLL
  for (int i = 0; i < 4; i++)
    sum += cf_noise_patch_at(&patches->luma, (x / CF_NOISE_PATCH + i % 2) << patches->shift.x,
                             (y / CF_NOISE_PATCH + i / 2) << patches->shift.y)
               .mean;
  return sum / 4;
}

/* Floats may hold linear light at any scale, so theirs is in stops. */
CF_FORMULA float cf_brightness(const CfPatches *patches, float mean) {
  return patches->is_float ? log2f(cf_maxf(mean, FLT_MIN)) : mean;
}

/* The most energy that noise can have in the patches of the block at (x, y), judged by the quietest
 * of the 4x4 patches around it. */
CF_FORMULA float cf_noise_bound(const CfPatches *patches, int x, int y, float mean) {
  /* The least of 16 falls below this share of the variance in about one block in a hundred. */
  const float quietest_by_chance = 1.0F / 16;
  /* Rounding can hide about this much of a squared code. A float is taken for 8-bit mid-gray. */
  const float code = patches->is_float ? mean / 128 : 1.0F / patches->unit;
  const float hidden = 0.04F * code * code;
  float least = FLT_MAX;
  CF_UNROLL
  for (int i = 0; i < 16; i++)
    least = cf_minf(cf_noise_patch_at(&patches->own, x / CF_NOISE_PATCH - 1 + i % 4,
                                      y / CF_NOISE_PATCH - 1 + i / 4)
                        .energy,
                    least);
  return (least + hidden) / quietest_by_chance;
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

/* Over all coefficients, of the shape to the power of 1 or 2. */
CF_FORMULA float cf_mean_shape(const float shape[CF_NOISE_RINGS], int power) {
  float sum = 0.0F;
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK_AREA; i++)
    sum += cf_noise_shape(shape, i, 0) * (power == 2 ? cf_noise_shape(shape, i, 0) : 1.0F);
  return sum / CF_BLOCK_AREA;
}

/* A map holds the variance of the blocks that lie `step` apart, as the mean of some channels. */
typedef struct {
  const CfNoiseModel *model;
  int first_channel, channels;
  CfPatches patches[CF_NOISE_CHANNELS]; /* from the first channel on */
  bool boosts;
  float strength;
  int step;
  CfPlane map;
} CfNoiseMapping;

CF_FORMULA void cf_map_noise(const CfNoiseMapping *job, int column, int row) {
  const int x = column * job->step;
  const int y = row * job->step;
  const bool is_measured = job->patches[0].own.data != NULL;
  const float mean = is_measured ? cf_block_mean(job->patches, x, y) : 0.0F;
  const float brightness = cf_brightness(job->patches, mean);
  float sum = 0.0F;
  for (int i = 0; i < job->channels; i++) {
    const CfNoiseCurves *curves = &job->model->curves[job->first_channel + i];
    const CfNoiseSpectrum *spectrum = &job->model->spectra[job->first_channel + i];
    const float bound = is_measured ? cf_noise_bound(&job->patches[i], x, y, mean) : FLT_MAX;
    const float camera =
        cf_minf(bound / curves->shape[CF_NOISE_RINGS - 1], cf_noise_level(curves, brightness));
    sum += (camera + curves->compression) * (job->boosts ? spectrum->boost : 1.0F);
  }
  cf_float_row(&job->map, row)[column] = sum / (float)job->channels * job->strength * job->strength;
}
