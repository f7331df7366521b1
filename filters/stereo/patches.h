/* How far the right view's rows have drifted from the left's, how its brightness differs, and
 * whether the views are a rectified pair at all.
 *
 * Patches on a grid are sought over all disparities and a few rows, and each match is refined by
 * one step of Lucas and Kanade's method. A zone of the picture takes the median of its patches.
 * Some more are sought at the opposite disparities, where they match if the views are swapped. */
#pragma once

#include "filters/stereo/sgm-views.h"

enum {
  CF_PATCH_WIDTH = 16,
  CF_PATCH_HEIGHT = 8,
  CF_PATCH_AREA = CF_PATCH_WIDTH * CF_PATCH_HEIGHT,
  CF_PATCH_REACH = 3, /* rows each way */
  CF_PATCH_ROWS = 2 * CF_PATCH_REACH + 1,
  CF_ZONE_SIDE = 8, /* in patches */
  CF_ZONE_PATCHES = CF_ZONE_SIDE * CF_ZONE_SIDE,
  CF_ALL_ZONES = CF_ZONES + 2 * 2, /* with those that are searched the opposite way */
  CF_PATCHES = CF_ALL_ZONES * CF_ZONE_PATCHES,
  /* A third and a half of a row. Of the brightness, 8% and 12%. */
  CF_MISMATCH_AGREES = CF_SUBROWS / 3,
  CF_MISMATCH_NEAR = CF_SUBROWS / 2,
  /* The results of a patch that has nothing to report. */
  CF_PATCH_UNMATCHED = 1 << 20,
  CF_PATCH_BLANK,
};

typedef enum { CF_VIEWS_FIT, CF_VIEWS_SWAPPED, CF_VIEWS_UNRECTIFIED } CfViewsVerdict;

/* The order of the matcher's readings. */
enum { CF_READING_MATCHED, CF_READING_ROW_ERROR, CF_READING_VERDICT };

/* A patch of the left guide, and the columns of the right one at which its match may begin. */
typedef struct {
  int x, y;
  int first, count;
} CfPatch;

CF_FORMULA CfPatch cf_patch(const CfStereoPair *pair, int index) {
  const int border = CF_PATCH_REACH + 1;
  const int zone = index / CF_ZONE_PATCHES;
  const bool is_opposite = zone >= CF_ZONES;
  const int zones = is_opposite ? 2 : CF_ZONES_ALONG;
  const int column = zone % zones * CF_ZONE_SIDE + index % CF_ZONE_SIDE;
  const int row = zone / zones % zones * CF_ZONE_SIDE + index / CF_ZONE_SIDE % CF_ZONE_SIDE;
  const int across = pair->width - CF_PATCH_WIDTH - 2;
  const int down = pair->height - CF_PATCH_HEIGHT - 2 * border;
  const int x = 1 + (2 * column + 1) * across / (2 * zones * CF_ZONE_SIDE);
  const int first =
      is_opposite ? x + pair->min_disparity : x - pair->min_disparity - (pair->disparities - 1);
  const int end = cf_min(first + pair->disparities, across + 2);
  const CfPatch patch = {x, border + (2 * row + 1) * down / (2 * zones * CF_ZONE_SIDE),
                         cf_max(first, 1),
                         cf_min(across, down) < 0 ? 0 : cf_max(end - cf_max(first, 1), 0)};
  return patch;
}

/* Orders the places of a match by the variance of its differences, from their sums. */
CF_FORMULA uint64_t cf_patch_key(int sum, int squares, int row, int column) {
  return (uint64_t)(CF_PATCH_AREA * squares - sum * sum) << 16 |
         (uint64_t)(row * CF_MAX_DISPARITIES + column);
}

/* Over a patch and its match: the slopes across and down, the difference, and the left's level. */
enum { CF_TERM_X, CF_TERM_Y, CF_TERM_ERROR, CF_TERM_LEVEL, CF_TERMS };

typedef struct {
  int sums[CF_TERMS], squares[CF_TERMS];
  int xy, x_error, y_error;
} CfPatchSums;

CF_FORMULA int cf_patch_key_row(uint64_t key) {
  return (int)(key & UINT16_MAX) / CF_MAX_DISPARITIES - CF_PATCH_REACH;
}

CF_FORMULA void cf_patch_add(const CfSgmViews *views, CfPatch patch, uint64_t key, int x, int y,
                             CfPatchSums *to) {
  const int pitch = views->pair.width;
  const int start = (patch.y + y) * pitch + x;
  const uint8_t *left = views->guides[CF_LEFT] + start + patch.x;
  const uint8_t *right = views->guides[CF_RIGHT] + start + cf_patch_key_row(key) * pitch +
                         patch.first + key % CF_MAX_DISPARITIES;
  const int terms[CF_TERMS] = {left[1] - left[-1] + right[1] - right[-1],
                               left[pitch] - left[-pitch] + right[pitch] - right[-pitch],
                               *left - *right, *left};
  for (int i = 0; i < CF_TERMS; i++) {
    to->sums[i] += terms[i];
    to->squares[i] += terms[i] * terms[i];
  }
  to->xy += terms[CF_TERM_X] * terms[CF_TERM_Y];
  to->x_error += terms[CF_TERM_X] * terms[CF_TERM_ERROR];
  to->y_error += terms[CF_TERM_Y] * terms[CF_TERM_ERROR];
}

CF_FORMULA int64_t cf_patch_scatter(const CfPatchSums *sums, int products, int a, int b) {
  return products - (int64_t)sums->sums[a] * sums->sums[b] / CF_PATCH_AREA;
}

/* In CF_SUBROWS. A match counts if its residual is small against the patch's variance, and if the
 * patch has more than one slanted edge, whose vertical shift cannot be told from a change of
 * disparity. */
CF_FORMULA int cf_patch_drift(const CfPatchSums *sums, uint64_t key) {
  enum { SLOPE_UNIT = 4, ROUNDING = CF_PATCH_AREA / 4, VISIBLE = 4 * 4 * CF_PATCH_AREA };
  int64_t own[CF_TERMS];
  for (int i = 0; i < CF_TERMS; i++)
    own[i] = cf_patch_scatter(sums, sums->squares[i], i, i) + 1;
  const int64_t xy = cf_patch_scatter(sums, sums->xy, CF_TERM_X, CF_TERM_Y);
  const int64_t xe = cf_patch_scatter(sums, sums->x_error, CF_TERM_X, CF_TERM_ERROR);
  const int64_t ye =
      cf_patch_scatter(sums, sums->y_error, CF_TERM_Y, CF_TERM_ERROR) - xy * xe / own[CF_TERM_X];
  const int64_t yy = own[CF_TERM_Y] - xy * xy / own[CF_TERM_X];
  if (yy <= 0)
    return CF_PATCH_BLANK;
  const int64_t left = own[CF_TERM_ERROR] - xe * xe / own[CF_TERM_X] - ye * ye / yy + ROUNDING;
  if (yy > 5 * left && own[CF_TERM_LEVEL] > 3 * left)
    return cf_patch_key_row(key) * CF_SUBROWS +
           cf_clamp((int)(ye * SLOPE_UNIT * CF_SUBROWS / yy), -CF_SUBROWS, CF_SUBROWS);
  return yy > VISIBLE ? CF_PATCH_UNMATCHED : CF_PATCH_BLANK;
}

/* Even a wrong match mostly looks like the patch, so all of them tell of the shading. */
CF_FORMULA int cf_patch_shading(const CfPatchSums *sums) {
  const int left = sums->sums[CF_TERM_LEVEL];
  const int right = left - sums->sums[CF_TERM_ERROR];
  return left == 0 ? CF_PATCH_BLANK : (right * CF_AS_BRIGHT + left / 2) / left - CF_AS_BRIGHT;
}

typedef struct {
  int at[CF_MISMATCHES][CF_PATCHES];
} CfPatchResults;

typedef struct {
  int results[CF_PATCHES];
  /* Of each zone: its patches that are not blank, those that match, and those near its median. */
  int telling[CF_ALL_ZONES], matches[CF_ALL_ZONES], agreeing[CF_ALL_ZONES];
  int medians[CF_ALL_ZONES];
  int slopes[2][CF_ZONES], slope_count[2], slope[2]; /* between neighbours across and down */
  int levels[CF_ZONES], level, zones;                /* of the zones that count, less the slopes */
  int sizes[CF_ZONES], error;
} CfZonesWork;

CF_COOPERATIVE void cf_offer_median(const int *values, int count, int known, int i, int *median) {
  if (cf_is_median(values, count, known, i))
    *median = values[i];
}

CF_COOPERATIVE CfViewsVerdict cf_views_verdict(const CfZonesWork *work) {
  enum { ENOUGH = 32, MOST_DRIFT = 5 * CF_SUBROWS / 2 };
  int telling[2] = {0, 0}; /* searched the usual and the opposite way */
  int agreeing[2] = {0, 0};
  CF_UNROLL
  for (int zone = 0; zone < CF_ALL_ZONES; zone++) {
    telling[zone >= CF_ZONES] += work->telling[zone];
    agreeing[zone >= CF_ZONES] += work->agreeing[zone];
  }
  const int usual = 100 * agreeing[0] / (telling[0] + 1);
  const int opposite = 100 * agreeing[1] / (telling[1] + 1);
  if (telling[1] >= ENOUGH && opposite > 30 && opposite > 3 * usual / 2)
    return CF_VIEWS_SWAPPED;
  return telling[0] >= 4 * ENOUGH && (usual < 20 || work->error > MOST_DRIFT) ? CF_VIEWS_UNRECTIFIED
                                                                              : CF_VIEWS_FIT;
}

CF_COOPERATIVE void cf_find_zones(const int *results, CfZonesWork *work) {
  CF_BLOCK_STRIDE_FOR (zone, CF_ALL_ZONES)
    work->telling[zone] = work->matches[zone] = work->agreeing[zone] = work->medians[zone] = 0;
  CF_FIRST_THREAD ()
    work->zones = work->level = work->slope[0] = work->slope[1] = work->slope_count[0] =
        work->slope_count[1] = 0;
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, CF_PATCHES) {
    work->results[i] = results[i];
    cf_atomic_add(&work->telling[i / CF_ZONE_PATCHES], results[i] != CF_PATCH_BLANK);
    cf_atomic_add(&work->matches[i / CF_ZONE_PATCHES], results[i] < CF_PATCH_UNMATCHED);
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, CF_PATCHES) {
    const int zone = i / CF_ZONE_PATCHES;
    cf_offer_median(&work->results[zone * CF_ZONE_PATCHES], CF_ZONE_PATCHES, work->matches[zone],
                    i % CF_ZONE_PATCHES, &work->medians[zone]);
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, CF_PATCHES)
    cf_atomic_add(&work->agreeing[i / CF_ZONE_PATCHES],
                  cf_abs(work->results[i] - work->medians[i / CF_ZONE_PATCHES]) <=
                      CF_MISMATCH_AGREES);
  cf_sync_threads();
}

/* A zone counts if most of its patches agree. */
CF_COOPERATIVE bool cf_zone_counts(const CfZonesWork *work, int zone) {
  return work->agreeing[zone] >= cf_max(CF_ZONE_PATCHES / 10, work->telling[zone] / 2);
}

CF_COOPERATIVE int cf_zone_rise(const CfZonesWork *work, int zone) {
  return zone % CF_ZONES_ALONG * work->slope[0] + zone / CF_ZONES_ALONG * work->slope[1];
}

/* By medians, after Theil and Sen. */
CF_COOPERATIVE void cf_fit_plane(CfZonesWork *work) {
  CF_BLOCK_STRIDE_FOR (i, 2 * CF_ZONES) {
    const int axis = i / CF_ZONES;
    const int zone = i % CF_ZONES;
    const int apart = axis ? CF_ZONES_ALONG : 1;
    const bool counts = zone / apart % CF_ZONES_ALONG > 0 && cf_zone_counts(work, zone) &&
                        cf_zone_counts(work, zone - apart);
    work->slopes[axis][zone] =
        counts ? work->medians[zone] - work->medians[zone - apart] : CF_PATCH_BLANK;
    cf_atomic_add(&work->slope_count[axis], counts);
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, 2 * CF_ZONES)
    if (work->slope_count[i / CF_ZONES] >= 3)
      cf_offer_median(work->slopes[i / CF_ZONES], CF_ZONES, work->slope_count[i / CF_ZONES],
                      i % CF_ZONES, &work->slope[i / CF_ZONES]);
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (zone, CF_ZONES) {
    const bool counts = cf_zone_counts(work, zone);
    work->levels[zone] = counts ? work->medians[zone] - cf_zone_rise(work, zone) : CF_PATCH_BLANK;
    cf_atomic_add(&work->zones, counts);
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (zone, CF_ZONES)
    cf_offer_median(work->levels, CF_ZONES, work->zones, zone, &work->level);
  cf_sync_threads();
}

/* The drift of a camera that has moved is nearly linear across the picture, as is shading. A zone
 * that is far from the fitted plane has matched a repeating pattern. It takes the plane's value, as
 * does a zone with too few matches. */
CF_COOPERATIVE void cf_fit_zones(const CfSgmViews *views, const CfPatchResults *results, int kind,
                                 CfZonesWork *work) {
  cf_find_zones(results->at[kind], work);
  cf_fit_plane(work);
  CF_BLOCK_STRIDE_FOR (zone, CF_ZONES) {
    const bool is_near = cf_abs(work->levels[zone] - work->level) <= CF_MISMATCH_NEAR;
    const int mismatch = (is_near ? work->levels[zone] : work->level) + cf_zone_rise(work, zone);
    views->facts->corrections[kind][zone] =
        cf_correction(kind, views->corrects[kind] ? mismatch : 0);
    work->sizes[zone] = cf_abs(mismatch);
  }
  if (kind != CF_DRIFT)
    return;
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (zone, CF_ZONES)
    cf_offer_median(work->sizes, CF_ZONES, CF_ZONES, zone, &work->error);
  cf_sync_threads();
  CF_FIRST_THREAD () {
    views->facts->matched = 0;
    views->readings[CF_READING_ROW_ERROR] = (float)work->error / CF_SUBROWS;
    views->readings[CF_READING_VERDICT] = (float)cf_views_verdict(work);
  }
}
