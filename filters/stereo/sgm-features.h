/* What the matcher compares between the views: features, their costs, and the subpixel fit. */
#pragma once

#include "filters/stereo/sgm-views.h"

enum {
  /* Caps keep one odd pixel from outweighing the rest (as in AD-Census, Mei et al. 2011). */
  CF_MAX_GRADIENT_COST = 14,
  /* Costs are even and end here, so four bits hold one. Chance alone gives about 26. */
  CF_SGM_MAX_COST = 30,
  CF_SGM_COST_UNSEEN = 22, /* outside the right view: neither good nor bad */
};

/* The cost of a match is the count of trusted census bits that differ, plus the capped sum of the
 * gradients' differences, plus a quarter of the intensities' difference. */
typedef struct {
  uint32_t census;    /* 24 bits, and the intensity in the top 8 */
  uint32_t gradients; /* four bytes, all horizontal */

  /* The rest counts for a left pixel. Trusted are the census bits of the nearest neighbours, and of
   * others only if they look like the same surface. That keeps objects from spreading. */
  uint32_t trusted;
  /* Its costs are then mostly noise. They count half, so that paths carry what they know farther.
   */
  uint32_t is_faint;
} CfSgmFeature;

CF_FORMULA uint32_t cf_gradient_byte(int gradient, int shift) {
  return (uint32_t)(cf_clamp(gradient >> shift, -127, 127) + 128);
}

CF_FORMULA int cf_sobel(const uint16_t *pixel, int pitch) {
  return pixel[1 - pitch] - pixel[-1 - pitch] + 2 * (pixel[1] - pixel[-1]) + pixel[1 + pitch] -
         pixel[-1 + pitch];
}

/* |a - b| - allowed */
CF_FORMULA int cf_excess(int a, int b, int allowed) {
#ifdef __CUDA_ARCH__
  return (int)__sad(a, b, -allowed);
#else
  return cf_abs(a - b) - allowed;
#endif
}

/* The census is over 5x5 neighbours. Every other one of the outer ring is at a coarser scale, where
 * weak texture stands out of noise: in the smoothed view, and three times as far along the row. */
CF_FORMULA CfSgmFeature cf_sgm_feature(const CfSgmViews *views, int view, int x, int y) {
  enum { STRETCH = 3, SAME_SURFACE = 20, SAME_WHEN_COARSE = 7, FAINT_SUM = 26 };
  enum { NEAREST = 8, COARSE = 8 }; /* neighbours */
  static_assert(2 * STRETCH < CF_VIEW_MARGIN, "smoothing takes one pixel more");
  const int pitch = views->pitch;
  const int shift = CF_CODE_BITS;
  /* The correction leaves equal samples a little apart, and they must stay equal. */
  const int tie = (1 << (16 - views->pair.coding.depth)) / 2;
  const uint16_t *pixel = cf_view_pixel(views, view, x, y);
  const uint16_t *smoothed = views->smoothed[view] + (y * pitch + x);
  CfSgmFeature feature = {0, 0, (1 << NEAREST) - 1, 0};
  CF_UNROLL
  for (int i = 0; i < 9; i++)
    if (i != 4)
      feature.census = cf_append_sign(
          feature.census, pixel[(i / 3 - 1) * pitch + i % 3 - 1] - (pixel[0] - tie), false);
  int coarse_excess = 0;
  CF_UNROLL
  for (int i = 0; i < 25; i++) {
    const int dx = i % 5 - 2;
    const int dy = i / 5 - 2;
    if (dx * dx + dy * dy <= 2)
      continue;
    const bool is_coarse = i % 2 == 0;
    const int own = is_coarse ? smoothed[0] : pixel[0];
    const int other = is_coarse ? smoothed[dy * pitch + STRETCH * dx] : pixel[dy * pitch + dx];
    const int excess =
        cf_excess(other, own, (is_coarse ? SAME_WHEN_COARSE : SAME_SURFACE) << shift);
    feature.census =
        cf_append_sign(feature.census, other - (own - (is_coarse ? tie / 16 : tie)), false);
    feature.trusted = cf_append_sign(feature.trusted, excess, false);
    coarse_excess += is_coarse ? excess : 0;
  }
  feature.is_faint = coarse_excess < (FAINT_SUM - COARSE * SAME_WHEN_COARSE) * (1 << shift);
  feature.census |= (uint32_t)(pixel[0] >> shift) << 24;
  feature.gradients = cf_gradient_byte(cf_sobel(pixel - 1, pitch) + tie, shift + 2) |
                      cf_gradient_byte(cf_sobel(pixel, pitch) + tie, shift + 1) << 8 |
                      cf_gradient_byte(cf_sobel(pixel + 1, pitch) + tie, shift + 2) << 16 |
                      cf_gradient_byte(2 * (pixel[1] - pixel[-1]) + tie, shift) << 24;
  return feature;
}

/* From the sum of its terms. */
CF_FORMULA uint8_t cf_sgm_cost(uint8_t sum, bool is_faint) {
  const uint8_t even = (is_faint ? sum >> 1 : sum) & ~1U;
  return even < CF_SGM_MAX_COST ? even : (uint8_t)CF_SGM_MAX_COST;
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
