/* The formulas of semi-global matching (Hirschmüller 2008), and of the stages after it.
 *
 * Along a path, L(d) = cost(d) + rise(d), where the rise is the least of the previous pixel's L(d),
 * L(d +- 1) + P1 and min L + P2, less that min L. A rise is at most P2, so a byte holds the sum of
 * three. */
#pragma once

#include "filters/stereo/sgm-features.h"

enum { CF_MAX_P2 = 255 / 3 };

typedef struct {
  int paths, p1, p2, uniqueness;
} CfSgm;

typedef struct {
  int dx, dy;
} CfDirection;

/* The first two run along the rows, leftwards first, and the next two along the columns. */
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

/* For a step across an `edge` of so many codes in the guide. Depth tends to change where intensity
 * does, so it costs less there. */
CF_FORMULA CfPenalties cf_sgm_penalties(const CfSgm *sgm, int edge) {
  enum { HALVES_P1 = 16, HALVES_P2 = 8 }; /* the edges that do so */
  const int p1 = sgm->p1 * HALVES_P1 / (HALVES_P1 + edge);
  const CfPenalties penalties = {p1, cf_max(sgm->p2 * HALVES_P2 / (HALVES_P2 + edge), p1)};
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

/* Among this many successive disparities a key fits 16 bits, as sum * CELLS + its place there. */
enum { CF_SHORT_KEY_CELLS = 32, CF_NO_SUM = UINT16_MAX / CF_SHORT_KEY_CELLS };

CF_FORMULA uint32_t cf_full_key(uint32_t short_key, int first_index) {
  return cf_sgm_key((int)(short_key / CF_SHORT_KEY_CELLS),
                    first_index + (int)(short_key % CF_SHORT_KEY_CELLS));
}

/* CF_NO_KEY for one that only pads or masks. */
CF_FORMULA uint32_t cf_real_key(uint32_t key, int disparities) {
  return cf_key_index(key) < disparities && cf_key_sum(key) < CF_NO_SUM ? key : CF_NO_KEY;
}

/* For a dividend below 2^24. Processors divide vectors of floats, but none of integers. */
CF_FORMULA int cf_small_quotient(int dividend, int divisor) {
#ifdef __CUDA_ARCH__
  return dividend / divisor;
#else
  return (int)((float)dividend / (float)divisor);
#endif
}

/* The map's value for a pixel's `best` key, or 0 if its `rival`, the best not next to it, comes too
 * close. The fraction is where two lines of opposite slope through the sums `before` and `after` it
 * meet. */
CF_FORMULA uint16_t cf_sgm_choose(const CfSgm *sgm, int disparities, uint32_t best, uint32_t rival,
                                  int before, int after) {
  const int index = cf_key_index(best);
  if (rival != CF_NO_KEY && cf_key_sum(rival) * (100 - sgm->uniqueness) < cf_key_sum(best) * 100)
    return 0;
  int fraction = 0;
  if (index > 0 &&
      index < disparities - 1) /* Ties go to the first, so `before` is above the best. */
    fraction = cf_small_quotient((CF_SUBPIXELS / 2 - 1) * (before - after),
                                 cf_max(before, after) - cf_key_sum(best));
  return (uint16_t)(1 + index * CF_SUBPIXELS + fraction);
}

enum { CF_CONTRAST_REACH = 4 };

/* From the guide at a pixel, and CF_CONTRAST_REACH to either side. */
CF_FORMULA int cf_sgm_contrast(int before, int level, int after) {
  return cf_max(cf_abs(before - level), cf_abs(after - level));
}

/* By how much the best beats its rival, for four paths. The paths can carry a wide lead into a
 * blank wall or a fence, so it is capped by how the pixel's own costs for the two disparities
 * compare. Amid strong contrast the rival must cost clearly more, or the pattern repeats. */
CF_FORMULA uint8_t cf_sgm_margin(const CfSgm *sgm, int contrast, int lead, int own_cost,
                                 int rival_cost) {
  enum { LEAD_FOR_COST = 8, STRONG = 40, CLEARLY = 6 };
  if (contrast + own_cost == 0) /* A flat area beats nothing but what is out of sight. */
    return 0;
  const int cap = LEAD_FOR_COST * (2 * rival_cost - own_cost - (contrast > STRONG ? CLEARLY : 0));
  return (uint8_t)cf_clamp(cf_min(lead >> (sgm->paths / 8), cap), 0, UINT8_MAX);
}

CF_FORMULA int cf_chosen_index(int choice) {
  return (choice - 1 + CF_SUBPIXELS / 2) / CF_SUBPIXELS;
}

/* The left-right check. The right pixel's best key is at `right[x - index]`. */
CF_FORMULA bool cf_sgm_is_confirmed(const CfStereoPair *pair, const uint32_t *right, int x,
                                    int choice) {
  const int index = cf_chosen_index(choice);
  return choice != 0 && cf_has_match(pair, x, index) &&
         cf_abs(cf_key_index(right[x - index]) - index) <= 1;
}

CF_FORMULA uint16_t cf_sgm_refine(const CfStereoPair *pair, int choice, CfFitSums sums) {
  const int whole = cf_chosen_index(choice) * CF_SUBPIXELS;
  const int value = whole + cf_subpixel_fit(sums, choice - 1 - whole);
  return (uint16_t)(1 + cf_clamp(value, 0, (pair->disparities - 1) * CF_SUBPIXELS));
}
