/* From the latest measurement of noise to the model in use. */
#pragma once

#include "filters/denoise/noise-cells.h"

CF_COOPERATIVE CfNoiseCurves cf_white_noise(float deviation) {
  CfNoiseCurves curves;
  curves.darkest = curves.brightest = curves.compression = 0.0F;
  curves.overall = deviation * deviation;
  for (int band = 0; band < CF_NOISE_BANDS; band++)
    curves.levels[band] = curves.overall;
  for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
    curves.shape[ring] = 1.0F;
  return curves;
}

/* Follows small changes over eight frames, so that filters do not flicker, and large ones at once.
 */
CF_COOPERATIVE CfNoiseCurves cf_follow_noise(const CfNoiseCurves *earlier, CfNoiseCurves now) {
  const float kept = 7.0F / 8;
  const float large = 1.6F * 1.6F; /* two thirds of a stop in the deviation */
  if (now.overall > large * earlier->overall || large * now.overall < earlier->overall)
    return now;
  for (int band = 0; band < CF_NOISE_BANDS; band++) {
    const float centre =
        now.darkest + (now.brightest - now.darkest) * ((float)band + 0.5F) / CF_NOISE_BANDS;
    now.levels[band] += kept * (cf_noise_level(earlier, centre) - now.levels[band]);
  }
  for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
    now.shape[ring] += kept * (earlier->shape[ring] - now.shape[ring]);
  now.compression += kept * (earlier->compression - now.compression);
  now.overall += kept * (earlier->overall - now.overall);
  return now;
}

/* Compression leaves of chroma's noise only blotches, which are too wide to measure in a block. A
 * sensor gives them about the strength of luma's coarse noise. Returns that, in the channel's
 * shape. */
CF_COOPERATIVE float cf_blotch_shape(const CfNoiseProbe *probe, int channel) {
  const CfNoiseCurves *luma = &probe->model->curves[0];
  const float own =
      probe->model->curves[channel].overall + probe->model->curves[channel].compression;
  const float coarse = luma->overall * (luma->shape[0] - luma->shape[CF_NOISE_RINGS - 1]);
  const int area = 1 << (probe->patches[channel].shift.x + probe->patches[channel].shift.y);
  return channel > 0 && own > 0.0F ? coarse / ((float)area * own) : 0.0F;
}

/* One coefficient of each table but the wavelets'. The first also sets what is not a table. */
CF_COOPERATIVE void cf_update_spectrum(const CfNoiseProbe *probe, int channel, int i) {
  const CfNoiseCurves *curves = &probe->model->curves[channel];
  CfNoiseSpectrum *spectrum = &probe->model->spectra[channel];
  const float white = curves->compression / (curves->overall + curves->compression + FLT_MIN);
  float shape[CF_NOISE_RINGS], blotched[CF_NOISE_RINGS], loudest = 0.0F;
  for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
    blotched[ring] = shape[ring] = curves->shape[ring] + (1.0F - curves->shape[ring]) * white;
  /* The mean square of the shape is the area of a grain. The power is empirical. */
  const float boost = powf(cf_mean_shape(shape, 2), 0.8F);
  blotched[0] = cf_maxf(shape[0], cf_blotch_shape(probe, channel));
  spectrum->shape[i] = cf_noise_shape(shape, i, 0);
  spectrum->inverse_shape[i] = 1.0F / spectrum->shape[i];
  spectrum->boosted[CF_FINE][i] = boost * cf_noise_shape(blotched, i, 0);
  spectrum->boosted[CF_COARSE][i] = boost * cf_noise_shape(blotched, i, CF_COARSE_SHIFT);
  if (i > 0)
    return;
  for (int band = 0; band < CF_NOISE_BANDS; band++)
    loudest = cf_maxf(loudest, curves->levels[band]);
  spectrum->boost = boost;
  spectrum->ceiling = (loudest + curves->compression) * boost * blotched[0];
  spectrum->coarse_share = cf_maxf(1.0F - 1.0F / blotched[0], 0.0F);
}

/* From the shape over the DCT. A wavelet takes the mean of those of its length. */
CF_COOPERATIVE float cf_wavelet_shape(const float shape[CF_BLOCK_AREA], int index) {
  /* The mean squares of the DCT of the Haar functions: the constant, and those of length 8, 4, 2.
   */
  static const float shares[4][CF_BLOCK] = {
      {1.0F},
      {0.0F, 0.8211F, 0.0F, 0.1012F, 0.0F, 0.0452F, 0.0F, 0.0325F},
      {0.0F, 0.0704F, 0.4268F, 0.295F, 0.0F, 0.1317F, 0.0732F, 0.0028F},
      {0.0F, 0.0095F, 0.0366F, 0.0772F, 0.25F, 0.1728F, 0.2134F, 0.2405F}};
  const float *across = shares[cf_bit_width(index % CF_BLOCK)];
  const float *down = shares[cf_bit_width(index / CF_BLOCK)];
  float sum = 0.0F;
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK_AREA; i++)
    sum += across[i % CF_BLOCK] * down[i / CF_BLOCK] * shape[i];
  return sum;
}

/* In RGB, `luma` is what each of the three has, as for the `noise` property. */
CF_COOPERATIVE void cf_report_noise(const CfNoiseProbe *probe) {
  const CfNoiseCurves *curves = probe->model->curves;
  float variances[CF_NOISE_CHANNELS] = {0.0F, 0.0F, 0.0F};
  for (int c = 0; c < probe->count; c++)
    variances[c] = curves[c].overall + curves[c].compression;
  const float chroma = (variances[1] + variances[2]) / 2;
  probe->readings[0] = sqrtf(probe->is_rgb ? (variances[0] + 2 * chroma) / 3 : variances[0]);
  probe->readings[1] = sqrtf(chroma);
}

CF_COOPERATIVE void cf_update_noise(const CfNoiseProbe *probe) {
  CfNoiseModel *model = probe->model;
  const CfScene *earlier = cf_signal_current(probe->channels) > 0 ? probe->motion.scenes->of : NULL;
  const bool restarts = probe->restarts || (earlier && earlier->kind == CF_SCENE_OTHER);
  const bool repeats = earlier && cf_is_repeat(probe, 0);
  CF_BLOCK_STRIDE_FOR (c, probe->count)
    model->curves[c] = probe->given >= 0.0F ? cf_white_noise(probe->given)
                       : restarts           ? model->measured[c]
                       : repeats            ? model->curves[c]
                                 : cf_follow_noise(&model->curves[c], model->measured[c]);
  cf_sync_threads();
  CF_LAST_THREAD ()
    for (int i = CF_NOISE_RESIDUALS - 1; i >= 0; i--)
      model->residuals[i] = restarts || !earlier ? 0.0F
                            : i > 0              ? model->residuals[i - 1]
                                                 : earlier->residual;
  CF_BLOCK_STRIDE_FOR (i, probe->count * CF_BLOCK_AREA)
    cf_update_spectrum(probe, i / CF_BLOCK_AREA, i % CF_BLOCK_AREA);
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, probe->count * CF_SCALES * CF_BLOCK_AREA) {
    CfNoiseSpectrum *spectrum = &model->spectra[i / CF_BLOCK_AREA / CF_SCALES];
    const int scale = i / CF_BLOCK_AREA % CF_SCALES, index = i % CF_BLOCK_AREA;
    spectrum->wavelets[scale][index] = cf_wavelet_shape(spectrum->boosted[scale], index);
  }
  CF_LAST_THREAD ()
    cf_report_noise(probe);
}
