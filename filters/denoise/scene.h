/* How another frame of the window relates to the current one as a whole, judged at a grid of
 * places. Medians keep moving objects out of the result. */
#pragma once

#include "core/thread-block.h"
#include "filters/denoise/motion.h"

typedef enum {
  CF_SCENE_SAME,
  CF_SCENE_COPY,  /* the same picture, noise and all */
  CF_SCENE_OTHER, /* beyond a cut or a flash */
} CfSceneKind;

typedef struct {
  CfSceneKind kind;
  float gain, offset; /* that undo a fade of the other frame's brightness */
  float residual;     /* the mean square of the difference, at the median place; FLT_MAX in a pan */
} CfScene;

enum {
  CF_SCENE_GRID = 16,
  CF_SCENE_PLACES = CF_SCENE_GRID * CF_SCENE_GRID,
  CF_SCENE_LEVEL = 3, /* of the pyramid, whose samples are then the means of cells */
};

typedef struct {
  CfSignal brightness;
  CfSignal overview; /* the pyramid at CF_SCENE_LEVEL */
  CfMotion motion;
} CfSceneProbe;

typedef struct {
  float moves[2][CF_SCENE_PLACES];
  float levels[CF_SCENE_PLACES];  /* halfway between the two frames */
  float changes[CF_SCENE_PLACES]; /* from the other frame to the current one */
  float sizes[CF_SCENE_PLACES];   /* of the changes */
  float residuals[CF_SCENE_PLACES];
  float sorted_levels[CF_SCENE_PLACES], sorted_changes[CF_SCENE_PLACES];
  float pan[2], size, residual,
      change[2]; /* medians; the last of the darker and the brighter half */
  int unequal, unlike;
} CfSceneWork;

/* Whether a frame is the current one again, as an encoder gives it: nearly, but not exactly.
 * Another that is at most twice as far away then differs by far more, and slow motion only explains
 * 4 times. */
CF_FORMULA bool cf_scene_repeats(const CfScene *scenes, const CfStack *window, int frame) {
  const int reach = 2 * cf_abs(frame - window->current);
  bool repeats = false;
  for (int i = cf_max(window->current - reach, 0);
       i <= cf_min(window->current + reach, window->count - 1); i++)
    repeats |= scenes[i].kind == CF_SCENE_SAME && scenes[i].residual / 8 > scenes[frame].residual;
  return repeats;
}

CF_FORMULA int cf_scene_position(int index, int size) {
  return (2 * index + 1) * size / (2 * CF_SCENE_GRID);
}

/* Of 4x4 samples that lie `apart`. */
CF_FORMULA float cf_mean_around(const CfSignal *signal, int frame, int x, int y, int apart) {
  float sum = 0.0F;
  for (int i = 0; i < 16; i++)
    sum += cf_signal_at(signal, frame, x + (i % 4 - 2) * apart, y + (i / 4 - 2) * apart);
  return sum / 16;
}

/* Follows each place into the other frame. */
CF_COOPERATIVE void cf_scene_follow(const CfSceneProbe *probe, int frame, CfSceneWork *work) {
  const CfSignal *signal = &probe->brightness;
  const CfShift unshifted = {0, 0};
  CF_BLOCK_STRIDE_FOR (i, CF_SCENE_PLACES) {
    const int x = cf_scene_position(i % CF_SCENE_GRID, cf_signal_width(signal));
    const int y = cf_scene_position(i / CF_SCENE_GRID, cf_signal_height(signal));
    const CfVector move = cf_motion_at(&probe->motion, frame, x, y, unshifted);
    float here = 0.0F, there = 0.0F, squares = 0.0F;
    for (int n = 0; n < 16; n++) {
      const int u = x + (n % 4 - 2) * 3, v = y + (n / 4 - 2) * 3;
      const float own = cf_signal_at(signal, cf_signal_current(signal), u, v);
      const float other = cf_signal_at(signal, frame, u + move.x, v + move.y);
      here += own / 16, there += other / 16, squares += (own - other) * (own - other) / 16;
    }
    work->residuals[i] = squares;
    work->moves[0][i] = (float)move.x;
    work->moves[1][i] = (float)move.y;
    work->levels[i] = (here + there) / 2;
    work->changes[i] = here - there;
    work->sizes[i] = fabsf(here - there);
    cf_atomic_add(&work->unequal, here != there || move.x != 0 || move.y != 0);
  }
}

/* Counts the areas whose brightness differs once the camera's pan is undone. They are so large that
 * noise and parallax hardly show. */
CF_COOPERATIVE void cf_scene_count_unlike(const CfSceneProbe *probe, int frame, CfSceneWork *work) {
  const CfSignal *signal = &probe->overview;
  /* 4 codes. Floats may have any scale, so their brighter half is taken for mid-gray. */
  const float visible_step = 4.0F * (probe->brightness.parts[0].plane.type == CF_F32
                                         ? fabsf(work->sorted_levels[CF_SCENE_PLACES * 3 / 4]) / 128
                                         : 1.0F);
  const int apart = cf_max(cf_signal_width(signal) / (4 * CF_SCENE_GRID), 1);
  const int pan_x = (int)roundf(work->pan[0] / (1 << CF_SCENE_LEVEL));
  const int pan_y = (int)roundf(work->pan[1] / (1 << CF_SCENE_LEVEL));
  CF_BLOCK_STRIDE_FOR (i, CF_SCENE_PLACES) {
    const int x = cf_scene_position(i % CF_SCENE_GRID, cf_signal_width(signal));
    const int y = cf_scene_position(i / CF_SCENE_GRID, cf_signal_height(signal));
    const float here = cf_mean_around(signal, cf_signal_current(signal), x, y, apart);
    const float there = cf_mean_around(signal, frame, x + pan_x, y + pan_y, apart);
    cf_atomic_add(&work->unlike, fabsf(here - there) > visible_step);
  }
}

/* A fade is the line through the changes of the darker and of the brighter half. */
CF_COOPERATIVE CfScene cf_scene_verdict(const CfSceneWork *work) {
  const float dark = work->sorted_levels[CF_SCENE_PLACES / 4] - work->change[0] / 2;
  const float bright = work->sorted_levels[CF_SCENE_PLACES * 3 / 4] - work->change[1] / 2;
  /* A picture whose contrast is within a few times the changes says nothing of the slope. */
  const float doubt = 4 * work->size;
  const float slope = (work->change[1] - work->change[0]) * (bright - dark) /
                      ((bright - dark) * (bright - dark) + doubt * doubt + FLT_MIN);
  const CfScene scene = {
      work->unlike > CF_SCENE_PLACES * 5 / 8 ? CF_SCENE_OTHER
      : work->unequal == 0                   ? CF_SCENE_COPY
                                             : CF_SCENE_SAME,
      1.0F + slope,
      (work->change[0] + work->change[1] - slope * (dark + bright)) / 2,
      work->pan[0] == 0 && work->pan[1] == 0 ? work->residual : FLT_MAX,
  };
  return scene;
}

CF_COOPERATIVE void cf_compare_scenes(const CfSceneProbe *probe, int frame, CfSceneWork *work,
                                      CfScene *scene) {
  const int half = CF_SCENE_PLACES / 2;
  CF_FIRST_THREAD ()
    work->unequal = work->unlike = 0;
  cf_sync_threads();
  cf_scene_follow(probe, frame, work);
  cf_sync_threads();
  for (int axis = 0; axis < 2; axis++)
    cf_cooperative_median(work->moves[axis], CF_SCENE_PLACES, &work->pan[axis]);
  cf_cooperative_median(work->sizes, CF_SCENE_PLACES, &work->size);
  cf_cooperative_median(work->residuals, CF_SCENE_PLACES, &work->residual);
  CF_BLOCK_STRIDE_FOR (i, CF_SCENE_PLACES) {
    const int rank = cf_rank_of(work->levels, CF_SCENE_PLACES, i);
    work->sorted_levels[rank] = work->levels[i];
    work->sorted_changes[rank] = work->changes[i];
  }
  cf_sync_threads();
  for (int i = 0; i < 2; i++)
    cf_cooperative_median(work->sorted_changes + i * half, half, &work->change[i]);
  cf_scene_count_unlike(probe, frame, work);
  cf_sync_threads();
  CF_FIRST_THREAD ()
    *scene = cf_scene_verdict(work);
}
