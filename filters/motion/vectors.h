/* Motion between the current frame and each other frame of its window.
 *
 * Every cell of 8x8 samples gets the vector under which the 16x16 samples around it have the least
 * sum of squared differences. The search goes down a pyramid of halved pictures. At each level it
 * starts from the best of no motion and the four nearest vectors above, and steps to the best of
 * the eight neighbours while that clearly helps. A parabola through the costs gives the fraction.
 */
#pragma once

#include "filters/motion/pyramid.h"

enum {
  CF_MOTION_CELL = 8,
  CF_MOTION_WINDOW = 16,
  CF_MOTION_MARGIN = (CF_MOTION_WINDOW - CF_MOTION_CELL) / 2,
  CF_MOTION_GUESSES = 5,
  CF_VECTOR_BITS = 3, /* of a vector's fraction */
};

/* In eighths of a sample. */
typedef struct __attribute__((aligned(4))) {
  int16_t x, y;
} CfVector;

typedef struct {
  CfVector *cells; /* on the device: frame by frame, row by row. NULL where there are none. */
  int across, down;
} CfVectors;

/* One level of the search. */
typedef struct {
  CfStack pictures;
  CfVectors above, found;
  int level;
} CfMotionSearch;

/* Higher levels are cheap, and it is there that small, fast objects are found. */
CF_FORMULA int cf_motion_steps(int level) {
  return cf_min(level + 1, 4);
}

CF_FORMULA CfVector *cf_motion_cell(const CfVectors *vectors, int frame, int column, int row) {
  return vectors->cells +
         ((size_t)frame * vectors->down + cf_clamp(row, 0, vectors->down - 1)) * vectors->across +
         cf_clamp(column, 0, vectors->across - 1);
}

CF_FORMULA int cf_whole_samples(int eighths) {
  return (eighths + (1 << (CF_VECTOR_BITS - 1))) >> CF_VECTOR_BITS;
}

/* How far a sample has moved in another frame, in a plane that is subsampled by `shift`. */
CF_FORMULA CfVector cf_motion_at(const CfVectors *vectors, int frame, int x, int y, CfShift shift) {
  const CfVector full = *cf_motion_cell(vectors, frame, (x << shift.x) / CF_MOTION_CELL,
                                        (y << shift.y) / CF_MOTION_CELL);
  const CfVector scaled = {(int16_t)(shift.x ? full.x / 2 : full.x),
                           (int16_t)(shift.y ? full.y / 2 : full.y)};
  return scaled;
}

/* Of equally good guesses, the first wins. */
CF_FORMULA CfVector cf_motion_guess(const CfVectors *above, int frame, int column, int row,
                                    int index) {
  const int corner = index - 1;
  CfVector guess = {0, 0};
  if (corner >= 0 && above->cells)
    guess = *cf_motion_cell(above, frame, column / 2 + corner % 2 * (column % 2 * 2 - 1),
                            row / 2 + corner / 2 * (row % 2 * 2 - 1));
  guess.x *= 2;
  guess.y *= 2;
  return guess;
}

CF_FORMULA bool cf_is_new_guess(const CfVector *guesses, int index) {
  bool is_new = true;
  for (int known = 0; known < index; known++)
    is_new &= cf_whole_samples(guesses[known].x) != cf_whole_samples(guesses[index].x) ||
              cf_whole_samples(guesses[known].y) != cf_whole_samples(guesses[index].y);
  return is_new;
}

/* Along one axis, from the costs at three samples around `before`, of which `best` was chosen. The
 * less the costs curve against their noise, the more the fraction of `before` stays. */
CF_FORMULA int16_t cf_motion_refine(float lower, float middle, float upper, int best, int before) {
  const float eighths = 1 << CF_VECTOR_BITS;
  const int centre = cf_whole_samples(before);
  const float curve = 2 * cf_maxf(lower + upper - 2 * middle, 0.0F) + FLT_MIN;
  const float kept = (float)before / eighths - (float)centre;
  const float least = (lower - upper + middle * kept) / (curve + middle);
  /* A cost cannot fall below 0, so an exact match stays exact. */
  const float cost = best < 0 ? lower : best > 0 ? upper : middle;
  const float reach = cf_minf(2 * sqrtf(cost / curve), 0.5F);
  return (int16_t)rintf(eighths *
                        ((float)(centre + best) + cf_clampf(least - (float)best, -reach, reach)));
}

/* Moves to the best of the 3x3 costs around a vector. False if that is the centre. */
CF_FORMULA bool cf_motion_step(const float costs[9], CfVector *vector) {
  const float clearly = 0.83F; /* noise alone makes a window's costs differ by half of that step */
  const int centre = 4;
  int best = centre;
  float least = clearly * costs[centre];
  CF_UNROLL
  for (int i = 0; i < 9; i++) {
    best = costs[i] < least ? i : best;
    least = cf_minf(costs[i], least);
  }
  const int dx = best % 3 - 1, dy = best / 3 - 1;
  float across[3], down[3];
  CF_UNROLL
  for (int i = 0; i < 3; i++) {
    across[i] = dy < 0 ? costs[i] : dy > 0 ? costs[6 + i] : costs[3 + i];
    down[i] = dx < 0 ? costs[3 * i] : dx > 0 ? costs[3 * i + 2] : costs[3 * i + 1];
  }
  vector->x = cf_motion_refine(across[0], across[1], across[2], dx, vector->x);
  vector->y = cf_motion_refine(down[0], down[1], down[2], dy, vector->y);
  return best != centre;
}
