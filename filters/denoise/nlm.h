/* What the back ends need to know of non-local means. */
#pragma once

#include "core/device.h"
#include "filters/denoise/noise.h"
#include "filters/motion/scene.h"

enum { CF_MAX_SEARCH_RADIUS = 20, CF_MAX_PATCH_RADIUS = 7 };

/* Components of one size, each as a plane whose data points at its channel. */
typedef struct {
  int count;
  CfStack src[3];
  CfPlane dst[3];
} CfChannels;

typedef struct {
  CfRadius search, patch;
  bool joint;        /* three channels share their weights */
  float sigma_r;     /* of the classic filter; 0 for the default one, which takes: */
  CfPlane variances; /* of each block of 8x8, in squared 8-bit code values; or without data, */
  float variance;    /* this everywhere */
  bool temporal;
  CfOrder order;
  const CfScenes *scenes; /* on the device, of the frames from the previous one on. May be NULL. */
  int64_t number;         /* of the current frame */
} CfNlmJob;

CF_FORMULA bool cf_nlm_leaves_out(const CfNlmJob *job, const CfStack *window, int frame) {
  const int ahead = frame - window->current;
  if (!job->scenes || ahead == 0)
    return false;
  return ahead < 0 ? job->number + ahead < job->scenes->latest_cut
                   : job->scenes->of[cf_min(window->current, 1) + ahead].kind == CF_SCENE_OTHER;
}

/* A patch at squared distance d from the centre, whose squared differences sum to SSD, weighs
 * 2 ^ (min(bias - slope * SSD, 0) - falloff * d). The slope is the sharpness over a variance. */
typedef struct {
  float bias, sharpness, falloff;
} CfNlmWeights;

CF_FORMULA CfNlmWeights cf_nlm_weights(const CfNlmJob *job, const CfPlane *plane) {
  const float log2_e = 1.44269504F;
  const float unit = cf_code_unit(plane);
  if (job->sigma_r > 0.0F) {
    const CfNlmWeights classic = {0.0F, log2_e / (2.0F * unit * unit), 0.0F};
    return classic;
  }

  /* Noise alone makes the mean squared difference 2 sigma^2; that much is forgiven (Buades, Coll
   * and Morel 2011). The tolerance and the falloff are empirical: with three channels the distance
   * is surer, and with more frames there are more good matches. */
  const float forgiven = 2.0F;
  const float tolerance = job->joint || job->temporal ? 0.55F : 0.8F;
  const float samples = (float)(cf_window_area(job->patch) * (job->joint ? 3 : 1));
  const float reach = (float)cf_max(job->search.x, job->search.y);
  const CfNlmWeights adaptive = {
      log2_e * forgiven / tolerance,
      log2_e / (tolerance * samples * unit * unit),
      1.8F / (reach * reach),
  };
  return adaptive;
}

CF_FORMULA float cf_nlm_slope(const CfNlmJob *job, CfNlmWeights weights, int x, int y) {
  const float steepest = 1e30F; /* finite, so that equal patches still weigh 1 */
  const CfPlane *map = &job->variances;
  float variance = job->sigma_r > 0.0F ? job->sigma_r * job->sigma_r : job->variance;
  if (map->data)
    variance = ((const float *)cf_nearest_row(
        map, y / CF_BLOCK))[cf_clamp(x / CF_BLOCK, 0, map->width - 1)];
  return cf_minf(weights.sharpness / variance, steepest);
}
