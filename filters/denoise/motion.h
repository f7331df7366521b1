/* Motion between the current frame and each other frame of its window.
 *
 * Every cell of 8x8 samples gets the vector under which the 16x16 samples around it have the least
 * sum of squared differences. The search goes down a pyramid of halved pictures. At each level it
 * starts from the best of no motion and the four nearest vectors above, and steps to the best of
 * the eight neighbours while that helps. */
#pragma once

#include "filters/denoise/signal.h"

enum {
  CF_MOTION_CELL = 8,
  CF_MOTION_WINDOW = 16,
  CF_MOTION_MARGIN = (CF_MOTION_WINDOW - CF_MOTION_CELL) / 2,
  CF_MOTION_GUESSES = 5,
};

typedef struct __attribute__((aligned(4))) {
  int16_t x, y;
} CfVector;

typedef struct {
  CfVector *vectors; /* on the device: frame by frame, row by row. NULL where there is none. */
  int across, down;
} CfMotion;

typedef struct {
  CfSignal pictures; /* of one part */
  CfMotion above, found;
  int steps;
} CfMotionSearch;

CF_FORMULA CfVector *cf_motion_cell(const CfMotion *motion, int frame, int column, int row) {
  return motion->vectors +
         ((size_t)frame * motion->down + cf_clamp(row, 0, motion->down - 1)) * motion->across +
         cf_clamp(column, 0, motion->across - 1);
}

/* The motion at a sample of a plane that is subsampled by `shift`, in that plane's samples. */
CF_FORMULA CfVector cf_motion_at(const CfMotion *motion, int frame, int x, int y, CfShift shift) {
  const CfVector full = *cf_motion_cell(motion, frame, (x << shift.x) / CF_MOTION_CELL,
                                        (y << shift.y) / CF_MOTION_CELL);
  const CfVector scaled = {(int16_t)(full.x / (1 << shift.x)), (int16_t)(full.y / (1 << shift.y))};
  return scaled;
}

/* Of equally good guesses, the first wins. */
CF_FORMULA CfVector cf_motion_guess(const CfMotion *above, int frame, int column, int row,
                                    int index) {
  const int corner = index - 1;
  CfVector guess = {0, 0};
  if (corner >= 0 && above->vectors)
    guess = *cf_motion_cell(above, frame, column / 2 + corner % 2 * (column % 2 * 2 - 1),
                            row / 2 + corner / 2 * (row % 2 * 2 - 1));
  guess.x *= 2;
  guess.y *= 2;
  return guess;
}

CF_FORMULA bool cf_is_new_guess(const CfVector *guesses, int index) {
  bool is_new = true;
  for (int known = 0; known < index; known++)
    is_new &= guesses[known].x != guesses[index].x || guesses[known].y != guesses[index].y;
  return is_new;
}

/* Moves to the best of the 3x3 costs around a vector. False if that is the centre. */
CF_FORMULA bool cf_motion_step(const float costs[9], CfVector *vector) {
  const int centre = 4;
  int best = centre;
  float least = costs[centre];
  for (int i = 0; i < 9; i++) {
    best = costs[i] < least ? i : best;
    least = cf_minf(costs[i], least);
  }
  vector->x = (int16_t)(vector->x + best % 3 - 1);
  vector->y = (int16_t)(vector->y + best / 3 - 1);
  return best != centre;
}
