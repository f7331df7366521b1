/* What becomes of the pixels that the matcher could not match, or only doubtfully.
 *
 * A pixel's margin says by how much its match beat its rival, and is 0 where it has none. Its
 * support is the mean margin around it. */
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

CF_DEFINE_NETWORKS(cf_map, uint16_t)

/* By the majority of five columns. */
CF_FORMULA uint16_t cf_rows_of_sky(const CfMatches *matches, int x) {
  uint16_t rows[5];
  for (int i = 0; i < 5; i++)
    rows[i] = matches->horizon[cf_clamp(x + i - 2, 0, matches->map.width - 1)];
  cf_map_sort5(rows);
  return rows[2];
}

/* A hole or a weak match among mostly valid pixels is not an occlusion, so it is inpainted: it
 * takes the lower median of the 5x5 neighbours whose guide value is close to its own. */
enum {
  CF_INPAINT_SPACING = 3,
  CF_INPAINT_REACH = 2 * CF_INPAINT_SPACING,
  CF_INPAINT_LEAST_VALID = 11,
  CF_INPAINT_SIMILAR = 8,
};

/* Any other hole takes the nearest valid pixels to its left and right, above and below it, where 0
 * is none. A neighbouring surface is extended into the hole if that puts it outside the right view,
 * which explains why it did not match. Else it takes their median, or the farther of the middle
 * two, since most holes are background that one camera does not see. */
CF_FORMULA uint16_t cf_background(const CfStereoPair *pair, int x, const uint16_t nearest[4]) {
  for (int side = 0; side < 2; side++)
    if (nearest[side] != 0 && !cf_has_match(pair, x, nearest[side] / CF_SUBPIXELS))
      return nearest[side];
  uint16_t values[5] = {0};
  uint16_t filler = 0;
  for (int i = 0; i < 5; i++) {
    const bool counts = i < 4 && nearest[i] != 0;
    values[i] = counts ? nearest[i] : filler;
    filler = counts ? filler : (uint16_t)~filler;
  }
  cf_map_sort5(values);
  return values[2];
}
