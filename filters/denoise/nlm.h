/* What the back ends need to know of non-local means. */
#pragma once

#include "filters/denoise/noise.h"

enum { CF_MAX_SEARCH_RADIUS = 20, CF_MAX_PATCH_RADIUS = 7 };

/* Components of one size, each as a plane whose data points at its channel. */
typedef struct {
  int count;
  CfStack src[3];
  CfPlane dst[3];
} CfChannels;

typedef struct {
  CfRadius search, patch;
  bool joint;    /* three channels share their weights */
  float sigma_r; /* of the classic filter; 0 for the default one, which takes: */
  CfNoiseLevel noise;
  float strength;
  bool temporal;
  const bool *other_scene; /* on the device, for each frame: leave it out. May be NULL. */
} CfNlmJob;

/* A patch at squared distance d from the centre, whose squared differences sum to SSD, weighs
 * 2 ^ (min(bias - slope * SSD, 0) - falloff * d). */
typedef struct {
  float bias, slope, falloff;
} CfNlmWeights;

CF_FORMULA CfNlmWeights cf_nlm_weights(const CfNlmJob *job, const CfPlane *plane) {
  const float log2_e = 1.44269504F;
  const float steepest = 1e30F; /* finite, so that equal patches still weigh 1 */
  const float unit = cf_code_unit(plane);
  if (job->sigma_r > 0.0F) {
    const float sigma = job->sigma_r * unit;
    const CfNlmWeights classic = {0.0F, cf_minf(log2_e / (2.0F * sigma * sigma), steepest), 0.0F};
    return classic;
  }

  /* Noise alone makes the mean squared difference 2 sigma^2; about that much is forgiven. */
  const float noise = cf_noise_level(job->noise) * job->strength;
  const float sigma = noise * unit;
  const float samples = (float)(cf_window_area(job->patch) * (job->joint ? 3 : 1));
  const float forgiven = 2.0F;
  /* With three channels the distance is surer, and with more frames there are more good matches. */
  const float tolerance = job->joint || job->temporal ? 0.55F : 0.8F;
  const float reach = (float)cf_max(job->search.x, job->search.y);
  const CfNlmWeights adaptive = {
      log2_e * forgiven / tolerance,
      cf_minf(log2_e / (tolerance * samples * sigma * sigma), steepest),
      1.8F / (reach * reach),
  };
  return adaptive;
}
