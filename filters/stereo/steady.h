/* Steadying the views before they are matched. A map flickers because the cameras' noise does, so
 * each frame is averaged with where the earlier ones have moved to. That only happens where they
 * differ by no more than noise, so what is new or moves on its own is taken as it is. */
#pragma once

#include "filters/motion/scene.h"
#include "filters/stereo/sgm-views.h"

enum {
  CF_HISTORY_ONE = 256,        /* a weight */
  CF_LARGEST_CHANGE = 16 << 8, /* of 16 bits. It is never noise, and a cell's squares fit a word. */
};

/* What is usual in a frame. */
typedef struct {
  int noise; /* the mean square of a change that is only noise */
  CfVector motion;
} CfUsualChange;

/* All planes hold both views, as the input does. */
typedef struct {
  CfSgmViews views;
  CfPlane in;
  CfPlane history, steadied; /* at 16 bits */
  CfPlane bytes[2];          /* of the history and of `in`, for the motion search */
  CfMotion motion;           /* empty for a first frame */
  CfUsualChange *usual;      /* on the device */
  bool knows_noise;          /* from the frame before */
  int weight;                /* of the history, at most */
} CfSteadying;

CF_FORMULA int cf_fresh_sample(const CfSteadying *job, int x, int y) {
  const CfPlane *in = &job->in;
  const uint8_t *row = cf_nearest_row(in, y);
  const int index = cf_min(x, in->width - 1) * in->channels;
  return in->type == CF_U8 ? row[index] << 8
                           : cf_code(in, ((const uint16_t *)row)[index]) << (16 - in->depth);
}

CF_FORMULA uint8_t cf_search_byte(int spare_bits, int sample) {
  return (uint8_t)cf_min(sample >> (8 - spare_bits), UINT8_MAX);
}

/* By how much the history exceeds a fresh sample, at the place that its cell has come from. */
CF_FORMULA int cf_change_at(const CfSteadying *job, CfVector moved, int x, int y, int fresh) {
  enum { ONE = 1 << CF_VECTOR_BITS };
  const CfPlane *history = &job->history;
  const int right = moved.x & (ONE - 1), down = moved.y & (ONE - 1);
  const int left = x + (moved.x - right) / ONE, top = y + (moved.y - down) / ONE;
  int sum = ONE * ONE / 2;
  CF_UNROLL
  for (int i = 0; i < 4; i++)
    sum += (i % 2 ? right : ONE - right) * (i / 2 ? down : ONE - down) *
           ((const uint16_t *)cf_nearest_row(
               history, top + i / 2))[cf_clamp(left + i % 2, 0, history->width - 1)];
  return cf_clamp(sum / (ONE * ONE) - fresh, -CF_LARGEST_CHANGE, CF_LARGEST_CHANGE);
}

enum { CF_CELL_AREA = CF_MOTION_CELL * CF_MOTION_CELL };

/* A row of a cell's squared changes. Cells continue past the picture with its edge pixels. */
CF_FORMULA int cf_squared_changes(const CfSteadying *job, CfVector moved, int column, int row,
                                  int line) {
  const int y = cf_min(row * CF_MOTION_CELL + line, job->in.height - 1);
  int squares = 0;
  CF_UNROLL
  for (int i = 0; i < CF_MOTION_CELL; i++) {
    const int x = cf_min(column * CF_MOTION_CELL + i, job->in.width - 1);
    const int change = cf_change_at(job, moved, x, y, cf_fresh_sample(job, x, y));
    squares += change * change;
  }
  return squares;
}

enum { CF_CHANGE_GRID = 11, CF_CHANGE_PLACES = CF_CHANGE_GRID * CF_CHANGE_GRID };

typedef struct {
  int squares[CF_CHANGE_PLACES], across[CF_CHANGE_PLACES], down[CF_CHANGE_PLACES];
} CfChangeWork;

/* Takes the medians of a grid of cells. The noise may only double from frame to frame, so an object
 * that fills the view at once does not pass for it. */
CF_COOPERATIVE void cf_measure_change(const CfSteadying *job, CfChangeWork *work) {
  const CfVectors *cells = &job->motion.vectors;
  const int one_code = 1 << 2 * (8 - cf_spare_bits(&job->views));
  const int most = job->knows_noise ? 2 * job->usual->noise + one_code : INT32_MAX;
  CF_BLOCK_STRIDE_FOR (place, CF_CHANGE_PLACES)
    work->squares[place] = 0;
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, CF_CHANGE_PLACES * CF_MOTION_CELL) {
    const int place = i / CF_MOTION_CELL, line = i % CF_MOTION_CELL;
    const int column = (2 * (place % CF_CHANGE_GRID) + 1) * cells->across / (2 * CF_CHANGE_GRID);
    const int row = (2 * (place / CF_CHANGE_GRID) + 1) * cells->down / (2 * CF_CHANGE_GRID);
    const CfVector moved = *cf_motion_cell(cells, 0, column, row);
    cf_atomic_add(&work->squares[place], cf_squared_changes(job, moved, column, row, line));
    if (line == 0)
      work->across[place] = moved.x, work->down[place] = moved.y;
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (place, CF_CHANGE_PLACES) {
    if (cf_is_median(work->squares, CF_CHANGE_PLACES, CF_CHANGE_PLACES, place))
      job->usual->noise = cf_min(work->squares[place] / CF_CELL_AREA, most);
    if (cf_is_median(work->across, CF_CHANGE_PLACES, CF_CHANGE_PLACES, place))
      job->usual->motion.x = (int16_t)work->across[place];
    if (cf_is_median(work->down, CF_CHANGE_PLACES, CF_CHANGE_PLACES, place))
      job->usual->motion.y = (int16_t)work->down[place];
  }
}

/* In faint texture the search finds no motion, or follows the noise, and the history would smear
 * what little there is. So a cell moves with the camera, unless its own motion is clearly better.
 */
CF_FORMULA bool cf_moves_alone(int squares_alone, int squares_as_usual) {
  return squares_alone < squares_as_usual - squares_as_usual / 5;
}

/* A cell whose history has only just begun changes up to twice as much as most. Past that, the
 * weight falls to 0. */
CF_FORMULA int cf_history_weight(const CfSteadying *job, int noise, int squares) {
  enum { FULL = 2, NONE = 3, STEPS = 16 };
  if (job->motion.scenes->of[0].kind == CF_SCENE_OTHER)
    return 0;
  const int share = STEPS * (NONE * noise - squares / CF_CELL_AREA) / ((NONE - FULL) * noise + 1);
  return job->weight * cf_clamp(share, 0, STEPS) / STEPS;
}

/* A single sample that changes by over four deviations is something small and new. */
CF_FORMULA uint16_t cf_steadied_sample(int noise, int weight, int fresh, int change) {
  const bool is_new = change * change > 16 * noise || cf_abs(change) == CF_LARGEST_CHANGE;
  return (uint16_t)(fresh + (is_new ? 0 : change * weight / CF_HISTORY_ONE));
}
