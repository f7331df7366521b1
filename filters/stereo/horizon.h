/* How far the scene reaches. A blank area can match anywhere, but nothing shows that it lies beyond
 * the farthest edge that is sure. Only a scene that reaches to about infinity has a sky. */
#pragma once

#include "filters/stereo/matches.h"

typedef struct {
  int counts[CF_MAX_DISPARITIES], total;
} CfFarthestWork;

/* Finds that edge's index on a grid of samples, of which a few may be wrong. Without any, it is
 * past the last disparity. */
CF_COOPERATIVE void cf_find_farthest(const CfMatches *matches, CfFarthestWork *work) {
  enum { GRID = 96, ONE_WRONG_IN = 200 };
  const CfPlane *map = &matches->map;
  const int disparities = matches->views.pair.disparities;
  CF_BLOCK_STRIDE_FOR (index, disparities)
    work->counts[index] = 0;
  CF_FIRST_THREAD ()
    work->total = 0;
  cf_sync_threads();
  int own = 0;
  CF_BLOCK_STRIDE_FOR (i, GRID * GRID) {
    const int x = i % GRID * map->width / GRID, y = i / GRID * map->height / GRID;
    const int value = cf_u16_row(map, y)[x];
    const bool is_edge = cf_is_edge(matches->views.guides[CF_LEFT] + y * map->width, map->width, x);
    if (is_edge & (cf_row(&matches->support, y)[x] >= CF_SUPPORT_SURE) & (value != 0)) {
      cf_atomic_add(&work->counts[(value - 1) / CF_SUBPIXELS], 1);
      own++;
    }
  }
  cf_atomic_add(&work->total, own);
  cf_sync_threads();
  CF_FIRST_THREAD () {
    int index = 0;
    for (int left = work->total / ONE_WRONG_IN;
         index < disparities && (left -= work->counts[index]) >= 0;)
      index++;
    matches->views.facts->farthest = index;
  }
}

/* Without any such edge, a match must be sure itself. And what only the left camera sees clings to
 * the right view's border, which is as near as it can match. */
CF_FORMULA bool cf_is_too_far(const CfStereoPair *pair, int farthest, int x, int value,
                              int support) {
  enum { BORDER = 6, CLINGING = 60 }; /* as far as the census reaches, and the most support */
  const bool has_edge = farthest != pair->disparities;
  const bool is_beyond = !has_edge | (value <= (farthest - 1) * CF_SUBPIXELS);
  return ((support < CLINGING) & (x - pair->min_disparity - value / CF_SUBPIXELS < BORDER)) |
         ((support < (has_edge ? CF_SUPPORT_CERTAIN : CF_SUPPORT_SURE)) & is_beyond);
}

/* Sky has no disparity to find, and would take that of whatever stands in it. A column is blank
 * from the top down to its first edge, if that stretch has no more support than noise. A wall that
 * owns its edges has more. */
CF_FORMULA bool cf_ends_sky(const CfSgmViews *views, int x, int y) {
  return cf_abs(cf_guide(views, x, y + 1) - cf_guide(views, x, y - 1)) > CF_EDGE_STEP;
}

CF_FORMULA uint16_t cf_horizon(int rows, int summed_support) {
  return (uint16_t)(rows > 2 * CF_SUPPORT_RADIUS && summed_support < CF_SUPPORT_OF_NOISE * rows
                        ? rows
                        : 0);
}

enum { CF_ABOUT_INFINITY = 4 }; /* pixels of disparity */

/* By the majority of five columns, and none unless the farthest index is below `sky_within`. */
CF_FORMULA uint16_t cf_rows_of_sky(const CfMatches *matches, int x) {
  uint16_t rows[5];
  for (int i = 0; i < 5; i++)
    rows[i] = matches->horizon[cf_clamp(x + i - 2, 0, matches->map.width - 1)];
  cf_map_sort5(rows);
  return matches->views.facts->farthest < matches->sky_within ? rows[2] : 0;
}
