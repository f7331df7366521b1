/* The formulas of semi-global matching (Hirschmüller 2008), all in integers so that the back ends
 * agree bit for bit.
 *
 * Along a path, L(d) = cost(d) + rise(d), where the rise is the least of the previous pixel's L(d),
 * L(d +- 1) + P1 and min L + P2, less that min L. A rise is at most P2, so a byte holds the sum of
 * three. */
#pragma once

#include "filters/frame.h"
#include "filters/stereo-pair.h"

enum {
  CF_MAX_P2 = 255 / 3,
  CF_SGM_COST_UNSEEN = 14, /* where the match lies outside the right view: neither good nor bad */
  /* A disparity map holds 1 + (d - min-disparity) * CF_SUBPIXELS, or 0 where it has none. */
  CF_SUBPIXELS = 128,
};

typedef struct {
  int paths, p1, p2, uniqueness;
} CfSgm;

typedef struct {
  int dx, dy;
} CfDirection;

/* The first four are the axes. Leftwards comes first: the GPU runs it last, with the selection. */
CF_FORMULA CfDirection cf_path_direction(int path) {
  const int sign = path % 2 ? 1 : -1;
  const CfDirection direction = {path / 2 == 1 ? 0 : sign,
                                 path / 2 == 0 ? 0 : path / 2 == 3 ? -sign : sign};
  return direction;
}

/* A pixel's 5x5 census in the low 24 bits, and its horizontal gradient in the top 8. Neither
 * depends much on a camera's gain or offset. */
CF_FORMULA uint32_t cf_sgm_feature(const CfStereoPair *pair, int view, int x, int y) {
  int gradient = 0;
  for (int dy = -1; dy <= 1; dy++)
    gradient += (dy == 0 ? 2 : 1) *
                (cf_intensity(pair, view, x + 1, y + dy) - cf_intensity(pair, view, x - 1, y + dy));
  const int scaled = cf_clamp((gradient >> (pair->coding.depth - 8 + (int)KNOB("GS", 1))) , -(int)KNOB("GC", 127), (int)KNOB("GC", 127)) + 128;
  return (uint32_t)cf_darker_neighbours(pair, view, x, y, 2, false) | (uint32_t)scaled << 24;
}

CF_FORMULA int cf_sgm_cost(uint32_t left, uint32_t right) {
  return cf_count_bits((left ^ right) & 0xffffff) +
         cf_min(cf_abs((int)(left >> 24) - (int)(right >> 24)), (int)KNOB("GT", 12));
}

/* Depth tends to jump where intensity does, so a jump costs less there. */
CF_FORMULA int cf_sgm_p2(const CfSgm *sgm, int intensity_step) {
  const int k = (int)KNOB("K", 16);
  return cf_max(sgm->p2 * k / (k + cf_abs(intensity_step)), sgm->p1);
}

/* Orders candidates by their summed cost, then by their index. */
CF_FORMULA uint32_t cf_sgm_key(int sum, int index) { return (uint32_t)sum << 16 | (uint32_t)index; }
CF_FORMULA int cf_key_index(uint32_t key) { return (int)(key & 0xffff); }
CF_FORMULA int cf_key_sum(uint32_t key) { return (int)(key >> 16); }

#define CF_NO_KEY UINT32_MAX

/* The map's value for the `best` of a pixel's `sums`. `rival` is the best that is not next to it.
 * The fraction is where two lines of equal and opposite slope through its neighbours meet. */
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

/* The left-right check. `right_choices[x - index]` is the index that the right pixel prefers. */
CF_FORMULA uint16_t cf_sgm_confirm(const CfStereoPair *pair, const uint16_t *right_choices, int x,
                                   uint16_t value) {
  const int index = (value - 1 + CF_SUBPIXELS / 2) / CF_SUBPIXELS;
  const bool holds = value != 0 && cf_has_match(pair, x, index) &&
                     cf_abs(right_choices[x - index] - index) <= (int)KNOB("LR", 1);
  return holds ? value : 0;
}

/* Whether two neighbours belong to one surface. */
CF_FORMULA bool cf_disparities_join(int a, int b) {
  return a != 0 && b != 0 && cf_abs(a - b) <= CF_SUBPIXELS;
}

/* A hole belongs to the farther of the surfaces on its two sides. */
CF_FORMULA uint16_t cf_background(int left, int right) {
  return (uint16_t)(left == 0 || right == 0 ? left + right : cf_min(left, right));
}
