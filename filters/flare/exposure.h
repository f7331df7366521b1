/* Adapting the flare to the scene.
 *
 * The frame is divided into cells. The scene's key is their log-average brightness, as in tone
 * mapping, and a light is a cell whose peak is far above the key. Pixels near a light flare by as
 * much as they exceed a low floor. That is linear, so it does not matter how a lamp is spread over
 * the pixels. Last, a gain limits the whole flare to a small share of the key, so that it never
 * fogs the picture. The limit is higher under a dark sky.
 *
 * The constants are artistic choices, made by eye on streets at night and on daylight. */
#pragma once

#include "filters/flare/codec.h"

enum { CF_SCENE_CELL = 8 }; /* pixels a side */

/* Sums over the cells are integers, so that a run repeats. */
#define CF_SUM_UNIT 0x1p20F

/* What the cells add up to: first as they are measured, then as they are weighed. */
enum { CF_SUM_WEIGHT, CF_SUM_STOPS, CF_SUM_CHANGE, CF_SUM_DARK, CF_CELL_SUMS };
enum { CF_SUM_ENERGY, CF_SUM_LIT };

typedef struct {
  unsigned long long at[CF_CELL_SUMS];
} CfCellSums;

typedef struct CfExposure {
  CfCellSums sums;
  float key;   /* in stops */
  float cut;   /* 0 to 1: how much the picture has changed, which is 1 at a cut */
  float night; /* 0 to 1 */
  float floor, gain;
} CfExposure;

typedef struct {
  float peak, mean; /* of the brightest channel */
  float stops;
} CfSceneCell;

typedef enum { CF_NIGHT_NEVER, CF_NIGHT_ALWAYS, CF_NIGHT_AUTO } CfNight;

typedef struct {
  CfLightCodec codec;
  CfPlane components[3];
  CfExposure *scene;
  CfPlane cells, weights;
  float amount;
  float haze; /* the share of a few lamps' flare that the kernel spreads over the whole frame */
  CfNight night;
  float seconds; /* since the frame before */
  bool is_first;
} CfAdaptation;

#define CF_DARKEST_STOPS (-12.0F)

CF_FORMULA float cf_ramp(float value, float low, float high) {
  const float t = cf_clampf(cf_quotient(cf_maxf(value - low, 0.0F), high - low), 0.0F, 1.0F);
  return t * t * (3.0F - 2.0F * t);
}

CF_FORMULA CfSceneCell *cf_cell_at(const CfAdaptation *job, int x, int y) {
  return (CfSceneCell *)cf_nearest_row(&job->cells, y) + cf_clamp(x, 0, job->cells.width - 1);
}

/* The picture continues with its edge pixels. */
CF_FORMULA float cf_level_at(const CfAdaptation *job, int x, int y) {
  const CfLightCodec *codec = &job->codec;
  x = cf_min(x, job->components[0].width - 1);
  y = cf_min(y, job->components[0].height - 1);
  CfTriple codes;
  CF_UNROLL
  for (int c = 0; c < 3; c++) {
    const CfPlane *plane = &job->components[c];
    codes.at[c] = cf_read(plane, cf_row(plane, c > 0 ? y >> codec->chroma_shift_y : y),
                          (c > 0 ? x >> codec->chroma_shift_x : x) * plane->channels);
  }
  const CfTriple signal = cf_signal_from(codec, codes);
  const float most = cf_maxf(signal.at[0], cf_maxf(signal.at[1], signal.at[2]));
  return cf_opacity(codec, x, y) * (codec->tables ? cf_signal_to_light(codec, most)
                                                  : cf_clampf(most, 0.0F, codec->brightest));
}

/* It is night if the top third is dark. */
CF_FORMULA int cf_sky_rows(const CfAdaptation *job) {
  return cf_ceil_div(job->cells.height, 3);
}

CF_FORMULA CfCellSums cf_cell_sums(float a, float b, float c, float d) {
  const float terms[] = {a, b, c, d};
  CfCellSums sums;
  for (int i = 0; i < CF_CELL_SUMS; i++)
    sums.at[i] = (unsigned long long)(terms[i] * CF_SUM_UNIT);
  return sums;
}

CF_FORMULA CfCellSums cf_measure_cell(const CfAdaptation *job, int x, int y, float peak,
                                      float sum) {
  const float weight_of_black = 0.05F; /* so that letterbox bars hardly lower the key */
  const float dark = 0.06F, dim = 0.12F;
  CfSceneCell *cell = cf_cell_at(job, x, y);
  const float mean = sum / (CF_SCENE_CELL * CF_SCENE_CELL);
  const float stops = log2f(1.0F + mean * exp2f(-CF_DARKEST_STOPS));
  const float change = job->is_first ? 0.0F : fabsf(stops - cell->stops);
  const float weight = cf_clampf(stops, weight_of_black, 1.0F);
  const CfSceneCell now = {peak, mean, stops};
  *cell = now;
  return cf_cell_sums(weight, weight * stops, change,
                      y < cf_sky_rows(job) ? 1.0F - cf_ramp(mean, dark, dim) : 0.0F);
}

CF_FORMULA float cf_take_mean(const CfAdaptation *job, int which) {
  unsigned long long *sum = &job->scene->sums.at[which];
  const float mean = (float)*sum / (CF_SUM_UNIT * (float)(job->cells.width * job->cells.height));
  *sum = 0;
  return mean;
}

/* What is left since the frame before, of something that decays with this time constant. */
CF_FORMULA float cf_decay(const CfAdaptation *job, float seconds) {
  return expf(-job->seconds / seconds);
}

/* An average over about so many seconds, which jumps at a cut. */
CF_FORMULA float cf_moving_average(const CfAdaptation *job, float before, float now,
                                   float seconds) {
  const float cut = job->scene->cut;
  return cut >= 1.0F ? now : before + cf_maxf(1.0F - cf_decay(job, seconds), cut) * (now - before);
}

#define CF_SLOW_SECONDS 0.98F

CF_FORMULA void cf_update_key(const CfAdaptation *job) {
  const float motion_stops = 0.4F, cut_stops = 0.8F;     /* the cells' mean change */
  const float dark_by_day = 0.65F, dark_at_night = 0.9F; /* shares of the sky */
  const float floor_over_key = 2.0F, highest_floor = 0.7F;
  CfExposure *scene = job->scene;
  const float change = cf_take_mean(job, CF_SUM_CHANGE);
  const float weight = cf_take_mean(job, CF_SUM_WEIGHT);
  const float stops = cf_take_mean(job, CF_SUM_STOPS) / weight;
  scene->cut = job->is_first ? 1.0F : cf_ramp(change, motion_stops, cut_stops);
  scene->key = cf_moving_average(job, scene->key, stops + CF_DARKEST_STOPS, CF_SLOW_SECONDS);
  const float dark =
      cf_take_mean(job, CF_SUM_DARK) * (float)job->cells.height / (float)cf_sky_rows(job);
  scene->night = job->night == CF_NIGHT_AUTO ? cf_ramp(dark, dark_by_day, dark_at_night)
                                             : (float)(job->night == CF_NIGHT_ALWAYS);
  scene->floor = cf_minf(floor_over_key * exp2f(scene->key), highest_floor * job->codec.brightest);
}

CF_FORMULA CfCellSums cf_weigh_cell(const CfAdaptation *job, int x, int y) {
  const float light_over_key = 10.0F; /* for a threshold of 1; at twice that a light counts fully */
  const float darkest_key = 0.02F;    /* keeps noise in a dark scene from passing for lights */
  const float near_white = 0.8F, white = 0.97F, clipped_boost = 40.0F;
  const float kept = cf_decay(job, 2.0F); /* of a weight: slow enough to bridge flicker */
  const float most_prominence = 16.0F;
  const float most_energy = 1e6F;
  const CfExposure *scene = job->scene;
  const float end = job->codec.brightest;
  float peak = 0.0F;
  for (int i = 0; i < 9; i++)
    peak = cf_maxf(cf_cell_at(job, x + i % 3 - 1, y + i / 3 - 1)->peak, peak);
  const float level =
      light_over_key * job->codec.threshold * cf_maxf(exp2f(scene->key), darkest_key);
  const float is_light =
      cf_ramp(peak, cf_minf(level, near_white * end), cf_minf(2.0F * level, white * end));
  const float prominence = cf_clampf(cf_quotient(peak, level), 1.0F, most_prominence);
  const float weight =
      is_light * prominence * (1.0F + clipped_boost * cf_ramp(peak, near_white * end, white * end));
  float *held = cf_float_row(&job->weights, y) + x;
  *held = scene->cut >= 1.0F ? weight : cf_maxf(weight, *held * kept * (1.0F - scene->cut));

  const CfSceneCell cell = *cf_cell_at(job, x, y);
  const float above_floor =
      cell.mean * cf_quotient(cf_maxf(cell.peak - scene->floor, 0.0F), cell.peak);
  return cf_cell_sums(cf_minf(*held * above_floor, most_energy), cf_minf(*held, 1.0F), 0.0F, 0.0F);
}

CF_FORMULA void cf_update_gain(const CfAdaptation *job) {
  const float share_of_key = 0.045F,
              in_sdr = 0.5F; /* lower, since SDR clips lights and white objects alike */
  const float at_night = 0.02F, over_key_at_night = 0.6F; /* where a haze does no harm */
  const float few_lit = 0.01F,
              many_lit = 0.15F; /* shares of the cells; many make a haze by themselves */
  const float quick_seconds = 0.18F;
  CfExposure *scene = job->scene;
  const float key = exp2f(scene->key);
  const float energy = cf_take_mean(job, CF_SUM_ENERGY);
  const float haze =
      job->haze + (1.0F - job->haze) * cf_ramp(cf_take_mean(job, CF_SUM_LIT), few_lit, many_lit);
  const float by_day = job->codec.brightest > 1.0F ? share_of_key : in_sdr * share_of_key;
  const float budget = by_day * key / haze +
                       scene->night * (at_night + over_key_at_night * key * (1.0F - job->haze));
  const float gain = job->amount * budget / sqrtf(budget * budget + energy * energy);
  scene->gain = cf_moving_average(job, scene->gain, gain,
                                  gain < scene->gain ? quick_seconds : CF_SLOW_SECONDS);
}

CF_FORMULA CfEmphasis cf_emphasis_of(const CfLightCodec *codec, float opacity, int x, int y) {
  CfEmphasis emphasis = {opacity * codec->plain_share, 0.0F, 0.0F};
  if (codec->scene) {
    emphasis.adapted = opacity * codec->scene->gain *
                       cf_float_row(&codec->weights, y / CF_SCENE_CELL)[x / CF_SCENE_CELL];
    emphasis.floor = codec->scene->floor;
  }
  return emphasis;
}

CF_FORMULA CfEmphasis cf_emphasis_at(const CfLightCodec *codec, int x, int y) {
  return cf_emphasis_of(codec, cf_opacity(codec, x, y), x, y);
}
