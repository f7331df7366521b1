/* What becomes of the pixels that the matcher could not match, or only doubtfully.
 *
 * A pixel's margin says by how much its match beat its rival, and is 0 where it has none. Its
 * support is the mean margin round it. */
#pragma once

#include "core/network.h"
#include "filters/stereo/sgm-views.h"

enum {
  CF_SUPPORT_RADIUS = 4,
  CF_SUPPORT_OF_NOISE = 26, /* what chance gives a blank area, at most */
  CF_SUPPORT_SURE = 52,     /* above it, about one match in a hundred is wrong */
};

/* Whether two neighbours belong to one surface. */
CF_FORMULA bool cf_disparities_join(int a, int b) {
  return a != 0 && b != 0 && cf_abs(a - b) <= CF_SUBPIXELS;
}

typedef struct {
  CfSgmViews views;
  CfPlane map, support;
  uint16_t *horizon; /* on the device: the rows of sky in each column */
} CfMatches;

/* Sky has no disparity to find, and would take that of whatever stands in it. So a column is sky
 * from the top down to its first edge, if that stretch has no more support than noise. */
CF_FORMULA bool cf_ends_sky(const CfSgmViews *views, int x, int y) {
  enum { EDGE = 6 };
  return cf_abs(cf_guide(views, x, y + 1) - cf_guide(views, x, y - 1)) > EDGE;
}

CF_FORMULA uint16_t cf_horizon(int rows, int summed_support) {
  return (uint16_t)(rows > 2 * CF_SUPPORT_RADIUS && summed_support < CF_SUPPORT_OF_NOISE * rows
                        ? rows
                        : 0);
}

/* By the majority of five columns. */
CF_FORMULA bool cf_is_sky(const CfMatches *matches, int x, int y) {
  int votes = 0;
  for (int dx = -2; dx <= 2; dx++)
    votes += y < matches->horizon[cf_clamp(x + dx, 0, matches->map.width - 1)];
  return votes >= 3;
}

/* A GPU is quickest on whole registers, and a CPU on narrow lanes. */
#ifdef __CUDACC__
typedef uint32_t CfMapValue;
#else
typedef uint16_t CfMapValue;
#endif
CF_DEFINE_NETWORKS(cf_map, CfMapValue)

enum { CF_MEND_SPACING = 3, CF_MEND_REACH = 2 * CF_MEND_SPACING };

CF_FORMULA bool cf_is_sure(CfMapValue value, uint8_t support) {
  return (value != 0) & (support >= CF_SUPPORT_SURE);
}

/* The five rows that mending a row looks at. */
typedef struct {
  const uint16_t *maps[5];
  const uint8_t *guides[5], *support;
} CfMendRows;

CF_FORMULA CfMendRows cf_mend_rows(const CfMatches *matches, int y) {
  const CfPlane *map = &matches->map;
  CfMendRows rows;
  CF_UNROLL
  for (int i = 0; i < 5; i++) {
    const int row = cf_clamp(y + (i - 2) * CF_MEND_SPACING, 0, map->height - 1);
    rows.maps[i] = cf_u16_row(map, row);
    rows.guides[i] = matches->views.guides[CF_LEFT] + row * map->width;
  }
  rows.support = cf_row(&matches->support, y);
  return rows;
}

/* A gap or a doubtful match among mostly valid pixels is no occlusion. It takes the median of those
 * of 5x5 pixels round it that look like it. Away from the sides, `width` may be 0. */
CF_FORMULA uint16_t cf_mend(const CfMendRows *rows, int x, int width) {
  enum { LEAST_VALID = 11, SIMILAR = 8 };
  const CfMapValue own = rows->maps[2][x];
  const CfMapValue darkest = (CfMapValue)(rows->guides[2][x] - SIMILAR);
  CfMapValue values[25];
  CfMapValue valid = 0;
  CfMapValue filler = 0; /* low and high in turn, which keeps the median of the others */
  CF_UNROLL
  for (int i = 0; i < 25; i++) {
    const int near = x + (i % 5 - 2) * CF_MEND_SPACING;
    const int column = width > 0 ? cf_clamp(near, 0, width - 1) : near;
    const CfMapValue value = rows->maps[i / 5][column];
    const bool counts =
        (value != 0) & ((CfMapValue)(rows->guides[i / 5][column] - darkest) <= 2 * SIMILAR);
    values[i] = counts ? value : filler;
    /* NOLINTNEXTLINE(readability-redundant-casting): on the CPU it narrows. */
    filler = counts ? filler : (CfMapValue)~filler;
    valid += value != 0;
    if (i % 5 == 4)
      cf_map_sort5(&values[i - 4]);
  }
  const bool stays = cf_is_sure(own, rows->support[x]) | (valid < LEAST_VALID);
  return (uint16_t)(stays ? own : cf_map_median25(values));
}

/* Any other hole takes the nearest valid pixels to its left and right, above and below it, where 0
 * is none. Of those it takes the median, or the farther of the middle two, since most holes are
 * background that one camera does not see. */
CF_FORMULA uint16_t cf_background(const uint16_t nearest[4]) {
  CfMapValue values[5] = {0};
  CfMapValue filler = 0;
  for (int i = 0; i < 5; i++) {
    const bool counts = i < 4 && nearest[i] != 0;
    values[i] = counts ? nearest[i] : filler;
    /* NOLINTNEXTLINE(readability-redundant-casting): on the CPU it narrows. */
    filler = counts ? filler : (CfMapValue)~filler;
  }
  cf_map_sort5(values);
  return (uint16_t)values[2];
}
