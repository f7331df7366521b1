/* The formulas of semi-global matching (Hirschmüller 2008), and of the stages after it.
 *
 * Along a path, L(d) = cost(d) + rise(d), where the rise is the least of the previous pixel's L(d),
 * L(d +- 1) + P1 and min L + P2, less that min L. A rise is at most P2, so a byte holds the sum of
 * three. */
#pragma once

#include "core/frame.h"
#include "filters/stereo/sgm-views.h"

enum { CF_MAX_P2 = 255 / 3 };

typedef struct {
  int paths, p1, p2, uniqueness;
} CfSgm;

typedef struct {
  int dx, dy;
} CfDirection;

/* The first four are the axes. Leftwards comes first: the GPU runs it last, with the selection. */
CF_FORMULA CfDirection cf_path_direction(int path) {
  const int sign = path % 2 ? 1 : -1;
  const CfDirection direction = {path / 2 == 1 ? 0 : sign, path / 2 == 0   ? 0
                                                           : path / 2 == 3 ? -sign
                                                                           : sign};
  return direction;
}

typedef struct {
  int p1, p2;
} CfPenalties;

/* For the step onto pixel (x, y). Depth tends to change where intensity does, so it costs less
 * there. A path that starts has no penalties, which makes every rise 0. */
CF_FORMULA CfPenalties cf_sgm_penalties(const CfSgm *sgm, const CfSgmViews *views, int x, int y,
                                        CfDirection direction) {
  enum { HALVES_P1 = 16, HALVES_P2 = 8 }; /* the edges that do so, in 8-bit codes */
  CfPenalties penalties = {0, 0};
  if ((unsigned)(x - direction.dx) >= (unsigned)views->pair.width ||
      (unsigned)(y - direction.dy) >= (unsigned)views->pair.height)
    return penalties;
  const int edge =
      cf_abs(cf_guide(views, x, y) - cf_guide(views, x - direction.dx, y - direction.dy));
  penalties.p1 = sgm->p1 * HALVES_P1 / (HALVES_P1 + edge);
  penalties.p2 = cf_max(sgm->p2 * HALVES_P2 / (HALVES_P2 + edge), penalties.p1);
  return penalties;
}

/* Orders candidates by their summed cost, then by their index. */
CF_FORMULA uint32_t cf_sgm_key(int sum, int index) {
  return (uint32_t)sum << 16 | (uint32_t)index;
}
CF_FORMULA int cf_key_index(uint32_t key) {
  return (int)(key & 0xffff);
}
CF_FORMULA int cf_key_sum(uint32_t key) {
  return (int)(key >> 16);
}

#define CF_NO_KEY UINT32_MAX

/* The map's value for the `best` of a pixel's `sums`, or 0 if its `rival`, the best not next to it,
 * comes too close. The fraction is where two lines of opposite slope through its neighbours meet.
 */
CF_FORMULA uint16_t cf_sgm_choose(const CfSgm *sgm, const uint16_t *sums, int disparities,
                                  uint32_t best, uint32_t rival) {
  const int index = cf_key_index(best);
  if (rival != CF_NO_KEY && cf_key_sum(rival) * (100 - sgm->uniqueness) < cf_key_sum(best) * 100)
    return 0;
  int fraction = 0;
  if (index > 0 && index < disparities - 1) {
    const int before = sums[index - 1] - cf_key_sum(best); /* above 0, as ties go to the first */
    const int after = sums[index + 1] - cf_key_sum(best);
    fraction = (CF_SUBPIXELS / 2 - 1) * (before - after) / cf_max(before, after);
  }
  return (uint16_t)(1 + index * CF_SUBPIXELS + fraction);
}

/* Puts a choice through the left-right check and the subpixel fit.
 * `right_choices[x - index]` is the index that the right pixel prefers. */
CF_FORMULA uint16_t cf_sgm_confirm(const CfSgmViews *views, const uint16_t *right_choices, int x,
                                   int y, int choice) {
  const CfStereoPair *pair = &views->pair;
  const int index = (choice - 1 + CF_SUBPIXELS / 2) / CF_SUBPIXELS;
  if (choice == 0 || !cf_has_match(pair, x, index) || cf_abs(right_choices[x - index] - index) > 1)
    return 0;
  const int value = index * CF_SUBPIXELS + cf_subpixel_fit(views, x, y, pair->min_disparity + index,
                                                           choice - 1 - index * CF_SUBPIXELS);
  return (uint16_t)(1 + cf_clamp(value, 0, (pair->disparities - 1) * CF_SUBPIXELS));
}

/* Whether two neighbours belong to one surface. */
CF_FORMULA bool cf_disparities_join(int a, int b) {
  return a != 0 && b != 0 && cf_abs(a - b) <= CF_SUBPIXELS;
}

/* A gap among mostly valid pixels is a failed match, not an occlusion. It takes the median of the
 * pixels round it that look like it. */
CF_FORMULA uint16_t cf_mend_gap(const CfSgmViews *views, const CfPlane *map, int x, int y) {
  enum { SAMPLES = 25, SPACING = 3, LEAST_VALID = 11, SIMILAR = 8, NONE = 1 << 16 };
  if (cf_u16_row(map, y)[x] != 0)
    return cf_u16_row(map, y)[x];
  int values[SAMPLES];
  int valid = 0;
  int count = 0;
  for (int i = 0; i < SAMPLES; i++) {
    const int u = cf_clamp(x + (i % 5 - 2) * SPACING, 0, map->width - 1);
    const int v = cf_clamp(y + (i / 5 - 2) * SPACING, 0, map->height - 1);
    const int value = cf_u16_row(map, v)[u];
    const bool counts =
        value != 0 && cf_abs(cf_guide(views, u, v) - cf_guide(views, x, y)) <= SIMILAR;
    values[i] = counts ? value : NONE;
    valid += value != 0;
    count += counts;
  }
  if (valid < LEAST_VALID || count == 0)
    return 0;
  int median = 0;
  for (int bit = NONE / 2; bit > 0; bit /= 2) {
    int below = 0;
    for (int i = 0; i < SAMPLES; i++)
      below += values[i] < median + bit;
    median += below <= (count - 1) / 2 ? bit : 0;
  }
  return (uint16_t)median;
}

/* Any other hole belongs to the farther of the surfaces on its two sides. */
CF_FORMULA uint16_t cf_background(int left, int right) {
  return (uint16_t)(left == 0 || right == 0 ? left + right : cf_min(left, right));
}
