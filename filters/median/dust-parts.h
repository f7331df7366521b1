/* Whether a blotch is the tip of a larger thing; see filters/median/dust.h. */
#pragma once

#include "filters/median/dust-flight.h"

/* What a pixel around it counts for, if that looks like the blotch. */
enum {
  CF_MISMATCHED_WEIGHT = 4, /* a finger goes on, across the place of another finger */
  CF_MATCHED_WEIGHT = 1,    /* the motion has followed the palm, but not its edge */
  CF_MOST_CONTINUATION = CF_MISMATCHED_WEIGHT * 3 * (CF_DUST_BAND - 1), /* a line of 3 pixels */
};

/* Whether the motion changes by more than a cell's width within two cells of a pixel. */
CF_FORMULA bool cf_is_motion_edge(const CfDust *job, int x, int y) {
  const int column = x / CF_MOTION_CELL, row = y / CF_MOTION_CELL;
  int most = 0;
  for (int i = 0; i < 2 * 9; i++) {
    const int frame = job->references[i / 9];
    const CfVector own = *cf_motion_cell(&job->matches, frame, column, row);
    const CfVector other =
        *cf_motion_cell(&job->matches, frame, column + 2 * (i % 3 - 1), row + 2 * (i / 3 % 3 - 1));
    most = cf_max(most, cf_max(cf_abs(own.x - other.x), cf_abs(own.y - other.y)));
  }
  return most > CF_MOTION_CELL << CF_VECTOR_BITS;
}

/* The rows of bits begin at (left, top) of the frame. Other dust, which has changed, does not
 * count. */
CF_COOPERATIVE void cf_weigh_continuation(const CfDust *job, const CfBlotches *work,
                                          const CfLook *look, int left, int top, CfBlotch *blotch) {
  const CfTrajectory *path = &look->path;
  const CfPlane *plane = &job->src[0].plane;
  const int first_x = cf_max(blotch->left - CF_DUST_BAND, cf_max(-left, 0));
  const int first_y = cf_max(blotch->top - CF_DUST_BAND, cf_max(-top, 0));
  const int width =
      cf_min(blotch->right + CF_DUST_BAND + 1, cf_min(plane->width - left, CF_DUST_SIDE)) - first_x;
  const int height =
      cf_min(blotch->bottom + CF_DUST_BAND + 1, cf_min(plane->height - top, CF_DUST_SIDE)) -
      first_y;
  const bool is_at_edge = cf_is_motion_edge(job, left + blotch->x, top + blotch->y);
  CF_BLOCK_STRIDE_FOR (i, width * height) {
    const int x = first_x + i % width, y = first_y + i / width;
    const int weight = work->marks[y][x] == 1 << CF_MARK_MISMATCH ? CF_MISMATCHED_WEIGHT
                       : work->marks[y][x] == 0 && is_at_edge     ? CF_MATCHED_WEIGHT
                                                                  : 0;
    if (weight == 0 || (cf_clamp(x, blotch->left, blotch->right) == x &&
                        cf_clamp(y, blotch->top, blotch->bottom) == y))
      continue;
    const float value =
        cf_dust_read(&path->pictures[2], path->x[2] + ((x - blotch->x) >> look->shift.x),
                     path->y[2] + ((y - blotch->y) >> look->shift.y));
    if (fabsf(value - path->values[2]) < fabsf(path->values[2] - cf_further(path)) / 4)
      cf_atomic_add(&blotch->continuation, weight);
  }
}
