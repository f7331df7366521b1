/* What the matcher reads off the two views: features, their costs, and the subpixel fit.
 *
 * All of it is in integers, so that the back ends agree bit for bit. The thresholds and caps here
 * and in sgm.h were tuned on the pairs of docs/quality.md. */
#pragma once

#include "filters/stereo/pair.h"

#include <assert.h>

enum {
  CF_VIEW_MARGIN = 4, /* pixels of continued picture around each view */
  CF_GAIN_GRID = 64,  /* the views' brightness is compared at this many points each way */
  CF_GAIN_ONE = 1024,
  CF_MAX_GAIN = 4 * CF_GAIN_ONE, /* two stops */
  CF_SAME_SURFACE = 12, /* 8-bit codes by which a neighbour may differ and still be trusted */
  /* Capped terms keep one odd pixel from outweighing the census (as in AD-Census, Mei et al. 2011).
   */
  CF_CENSUS_BITS = 5 * 5 - 1,
  CF_MAX_GRADIENT_COST = 12,
  CF_MAX_INTENSITY_COST = 8,
  CF_SGM_MAX_COST = CF_CENSUS_BITS + CF_MAX_GRADIENT_COST + CF_MAX_INTENSITY_COST,
  CF_SGM_COST_UNSEEN = CF_SGM_MAX_COST / 2, /* outside the right view: neither good nor bad */
  /* A disparity map holds 1 + (d - min-disparity) * CF_SUBPIXELS, or 0 where it has none. */
  CF_SUBPIXELS = 128,
  CF_SUBROWS = 32,
  CF_ZONES_ALONG = 4, /* each with a drift of its own */
  CF_ZONES = CF_ZONES_ALONG * CF_ZONES_ALONG,
};

/* What is learnt of the views as a whole. */
typedef struct {
  int gain;             /* makes the right view as bright as the left */
  int drifts[CF_ZONES]; /* by how many CF_SUBROWS the right view lies lower; see rows.h */
  int matched;          /* pixels */
} CfViewFacts;

/* The views, copied so that a neighbourhood needs no checks. All pointers are the device's. */
typedef struct {
  CfStereoPair pair;
  bool aligns_rows;
  uint16_t *intensities[2]; /* pixel (0, 0) of each, at full depth */
  int pitch;
  uint8_t *guides[2]; /* as given but smoothed, `pair.width` bytes a row */
  CfViewFacts *facts;
  float *readings;
} CfSgmViews;

CF_FORMULA uint16_t *cf_view_pixel(const CfSgmViews *views, int view, int x, int y) {
  return views->intensities[view] + (y * views->pitch + x);
}

CF_FORMULA int cf_guide(const CfSgmViews *views, int x, int y) {
  return views->guides[CF_LEFT][cf_clamp(y, 0, views->pair.height - 1) * views->pair.width +
                                cf_clamp(x, 0, views->pair.width - 1)];
}

/* From the sum of a 3x3 binomial. */
CF_FORMULA uint8_t cf_guide_level(const CfStereoPair *pair, int sum) {
  return (uint8_t)(sum >> (pair->coding.depth - 4));
}

enum { CF_ZONE_STEPS = 64 };

/* In CF_ZONE_STEPS from the centre of the first zone. */
CF_FORMULA int cf_zone_position(int position, int size) {
  return (2 * position + 1) * CF_ZONES_ALONG * CF_ZONE_STEPS / (2 * size) - CF_ZONE_STEPS / 2;
}

/* On the line through the two nearest zones, times CF_ZONE_STEPS. */
CF_FORMULA int cf_between_zones(const int *values, int apart, int position) {
  const int before = cf_clamp(position / CF_ZONE_STEPS, 0, CF_ZONES_ALONG - 2);
  const int first = values[before * apart];
  return first * CF_ZONE_STEPS +
         (position - before * CF_ZONE_STEPS) * (values[(before + 1) * apart] - first);
}

/* For a row: the drift under each column of zones. */
CF_FORMULA void cf_row_drifts(const CfSgmViews *views, int y, int drifts[CF_ZONES_ALONG]) {
  for (int i = 0; i < CF_ZONES_ALONG; i++)
    drifts[i] = cf_between_zones(views->facts->drifts + i, CF_ZONES_ALONG,
                                 cf_zone_position(y, views->pair.height));
}

CF_FORMULA int cf_drift_at_position(const int row_drifts[CF_ZONES_ALONG], int position) {
  enum { SHIFT = 12 };
  static_assert(1 << SHIFT == CF_ZONE_STEPS * CF_ZONE_STEPS, "two interpolations");
  return (cf_between_zones(row_drifts, 1, position) + (1 << (SHIFT - 1))) >> SHIFT;
}

CF_FORMULA int cf_drift_at(const CfStereoPair *pair, const int row_drifts[CF_ZONES_ALONG], int x) {
  return cf_drift_at_position(row_drifts, cf_zone_position(x, pair->width));
}

/* The right view without its drift. */
CF_FORMULA uint16_t cf_aligned_intensity(const CfStereoPair *pair, int x, int y, int drift) {
  const int lower = drift & (CF_SUBROWS - 1);
  const int row = y + (drift - lower) / CF_SUBROWS;
  return (uint16_t)(((CF_SUBROWS - lower) * cf_intensity(pair, CF_RIGHT, x, row) +
                     lower * cf_intensity(pair, CF_RIGHT, x, row + 1) + CF_SUBROWS / 2) /
                    CF_SUBROWS);
}

CF_FORMULA int cf_gain_sample(const CfStereoPair *pair, int view, int index) {
  return cf_intensity(pair, view, index % CF_GAIN_GRID * pair->width / CF_GAIN_GRID,
                      index / CF_GAIN_GRID * pair->height / CF_GAIN_GRID);
}

CF_FORMULA int cf_gain(uint32_t left_sum, uint32_t right_sum) {
  const uint64_t gain = (uint64_t)(left_sum + 1) * CF_GAIN_ONE / (right_sum + 1);
  return gain < CF_MAX_GAIN ? (int)gain : CF_MAX_GAIN;
}

/* The cost of a match is the count of trusted census bits that differ, plus the capped sum of the
 * gradients' differences, plus a capped quarter of the intensities' difference. */
typedef struct {
  uint32_t census;    /* 5x5 in the low 24 bits, and the intensity in the top 8 */
  uint32_t gradients; /* four bytes, all horizontal */
  /* The census bits that count when this is the left pixel: those of the nearest neighbours, and of
   * others only if they look like the same surface. That keeps objects from spreading. */
  uint32_t trusted;
} CfSgmFeature;

CF_FORMULA uint32_t cf_gradient_byte(int gradient, int shift) {
  return (uint32_t)(cf_clamp(gradient >> shift, -127, 127) + 128);
}

CF_FORMULA int cf_sobel(const uint16_t *pixel, int pitch) {
  return pixel[1 - pitch] - pixel[-1 - pitch] + 2 * (pixel[1] - pixel[-1]) + pixel[1 + pitch] -
         pixel[-1 + pitch];
}

CF_FORMULA CfSgmFeature cf_sgm_feature(const CfSgmViews *views, int view, int x, int y) {
  const int pitch = views->pitch;
  const int shift = views->pair.coding.depth - 8;
  const int similar = CF_SAME_SURFACE << shift;
  const uint16_t *pixel = cf_view_pixel(views, view, x, y);
  CfSgmFeature feature = {0, 0, 0};
  CF_UNROLL
  for (int i = 0; i < 25; i++) {
    const int dx = i % 5 - 2;
    const int dy = i / 5 - 2;
    const int step = pixel[dy * pitch + dx] - pixel[0];
    if (dx == 0 && dy == 0)
      continue;
    feature.census = cf_append_sign(feature.census, step, false);
    feature.trusted = cf_append_sign(feature.trusted,
                                     dx * dx + dy * dy <= 2 ? -1 : cf_abs(step) - similar, false);
  }
  const int gain = view == CF_RIGHT ? views->facts->gain : CF_GAIN_ONE;
  feature.census |=
      (uint32_t)cf_min((pixel[0] * gain + CF_GAIN_ONE / 2) / CF_GAIN_ONE >> shift, 255) << 24;
  feature.gradients = cf_gradient_byte(cf_sobel(pixel - 1, pitch), shift + 2) |
                      cf_gradient_byte(cf_sobel(pixel, pitch), shift + 1) << 8 |
                      cf_gradient_byte(cf_sobel(pixel + 1, pitch), shift + 2) << 16 |
                      cf_gradient_byte(2 * (pixel[1] - pixel[-1]), shift) << 24;
  return feature;
}

/* Over the 5x5 neighbourhoods of a match, each cut to 8 bits: their difference e, and the slope g
 * of their sum. */
typedef struct {
  int e, g, ee, eg, gg;
} CfFitSums;

/* Refines the fraction of a disparity, in CF_SUBPIXELS. The `first_guess` from the summed costs
 * clings to whole pixels, because the paths penalise every step. So it is weighed against one
 * least-squares step that moves the right view's neighbourhood onto the left's, which counts as
 * far as it explains their difference.
 *
 * The doubles hold whole numbers below 2^53, so they are exact, and divide quicker. */
CF_FORMULA int cf_subpixel_fit(CfFitSums sums, int first_guess) {
  enum { COUNT = 25, LARGEST = CF_SUBPIXELS / 2 - 1 };
  enum { SLOPE_UNIT = 4 };     /* two central differences, each across two pixels */
  enum { GUESS_WEIGHT = 100 }; /* against the fit, for each unit of unexplained error */
  const double covariance = COUNT * sums.eg - sums.e * sums.g;
  const double steepness = COUNT * sums.gg - sums.g * sums.g;
  const int unexplained =
      COUNT * sums.ee - sums.e * sums.e - (int)(covariance * covariance / (steepness + 1));
  const double doubt = GUESS_WEIGHT * (unexplained + 1.0);
  const double fit =
      (doubt * first_guess - covariance * (SLOPE_UNIT * CF_SUBPIXELS)) / (doubt + steepness);
  return cf_clamp((int)fit, -LARGEST, LARGEST);
}
