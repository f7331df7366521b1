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

/* Of the camera's noise and the codec's together. */
CF_COOPERATIVE float cf_whole_shape(const CfNoiseCurves *curves, float camera) {
  return camera +
         (1.0F - camera) * curves->compression / (curves->overall + curves->compression + FLT_MIN);
}

CF_COOPERATIVE void cf_update_boost(const CfNoiseCurves *curves, CfNoiseSpectrum *spectrum) {
  float squares = 0.0F;
  for (int i = 0; i < CF_BLOCK_AREA; i++)
    squares += spectrum->shape[i] * spectrum->shape[i];
  /* The mean square of the shape is the area of a grain. The power is empirical. */
  spectrum->boost = powf(squares / CF_BLOCK_AREA, 0.9F);
  spectrum->ceiling = 0.0F;
  for (int band = 0; band < CF_NOISE_BANDS; band++)
    spectrum->ceiling = cf_maxf(spectrum->ceiling, curves->levels[band] + curves->compression);
  spectrum->finest = curves->shape[CF_NOISE_RINGS - 1];
}

CF_COOPERATIVE void cf_update_coefficient(const CfNoiseProbe *probe, int channel, int i) {
  CfNoiseSpectrum *spectrum = &probe->model->spectra[channel];
  float shape[CF_NOISE_RINGS];
  for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
    shape[ring] =
        cf_whole_shape(&probe->model->curves[channel], probe->model->curves[channel].shape[ring]);
  shape[0] = cf_maxf(shape[0], cf_blotch_shape(probe, channel));
  spectrum->boosted[CF_FINE][i] = spectrum->boost * cf_noise_shape(shape, i, 0);
  spectrum->boosted[CF_COARSE][i] = spectrum->boost * cf_noise_shape(shape, i, CF_COARSE_SHIFT);
  if (i == 0) {
    spectrum->coarse_share = cf_maxf(1.0F - 1.0F / shape[0], 0.0F);
    spectrum->ceiling *= spectrum->boosted[CF_FINE][0];
  }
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
  const int current = cf_signal_current(&probe->channels[0]);
  const bool restarts =
      probe->restarts || (current > 0 && probe->scenes[current - 1].kind == CF_SCENE_OTHER);
  CF_BLOCK_STRIDE_FOR (c, probe->count)
    model->curves[c] = probe->given >= 0.0F ? cf_white_noise(probe->given)
                       : restarts           ? model->measured[c]
                                  : cf_follow_noise(&model->curves[c], model->measured[c]);
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, probe->count * CF_BLOCK_AREA)
    model->spectra[i / CF_BLOCK_AREA].shape[i % CF_BLOCK_AREA] = cf_whole_shape(
        &model->curves[i / CF_BLOCK_AREA],
        cf_noise_shape(model->curves[i / CF_BLOCK_AREA].shape, i % CF_BLOCK_AREA, 0));
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (c, probe->count)
    cf_update_boost(&model->curves[c], &model->spectra[c]);
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, probe->count * CF_BLOCK_AREA)
    cf_update_coefficient(probe, i / CF_BLOCK_AREA, i % CF_BLOCK_AREA);
  CF_FIRST_THREAD ()
    cf_report_noise(probe);
}
