/* How another frame of the window relates to the current one as a whole, judged at a grid of
 * places. Medians keep moving objects out of the result. */
#pragma once

#include "core/thread-block.h"
#include "filters/motion/vectors.h"

typedef enum {
  CF_SCENE_SAME,
  CF_SCENE_COPY,  /* the same picture, noise and all */
  CF_SCENE_OTHER, /* beyond a cut or a flash */
} CfSceneKind;

typedef struct {
  CfSceneKind kind;
  float gain, offset; /* that undo a fade of the other frame's brightness, in 8-bit code values */
  float residual;     /* the mean square of the difference, at the median place; FLT_MAX in a pan */
} CfScene;

typedef struct {
  CfScene of[CF_MAX_FRAMES]; /* each frame of the window but the current one */
  int64_t latest_cut;        /* the number of the first frame after it, or 0 */
} CfScenes;

/* All that is known of a window's motion. Without `scenes` it is empty. */
typedef struct {
  CfVectors vectors;
  const CfScenes *scenes;
} CfMotion;

enum {
  CF_SCENE_GRID = 16,
  CF_SCENE_PLACES = CF_SCENE_GRID * CF_SCENE_GRID,
  CF_SCENE_LEVEL = 3, /* of the pyramid, whose samples are then the means of cells */
};

typedef struct {
  CfStack pictures;
  CfStack overview; /* the pyramid at CF_SCENE_LEVEL */
  CfVectors vectors;
  int64_t number; /* of the current frame */
  bool restarts;  /* nothing is known of earlier cuts */
  CfScenes *scenes;
} CfSceneProbe;

/* A value that sorts as an integer, with its place in the low bits, so that no two are equal. */
typedef int32_t CfKey;

CF_FORMULA CfKey cf_key(float value, int place) {
  return (cf_float_order(value) & -CF_SCENE_PLACES) | place;
}

CF_FORMULA float cf_key_value(CfKey key) {
  return cf_float_from_order(key < 0 ? key | (CF_SCENE_PLACES - 1) : key & -CF_SCENE_PLACES);
}

CF_FORMULA int cf_rank_of(const CfKey *keys, int count, CfKey own) {
  int rank = 0;
  for (int i = 0; i < count; i++)
    rank += keys[i] < own;
  return rank;
}

/* What is measured at each place. Its level lies halfway between the two frames, and the size is
 * that of the change. */
enum { CF_MOVE_X, CF_MOVE_Y, CF_LEVEL, CF_SIZE, CF_RESIDUAL, CF_MEASURES };

typedef struct __attribute__((aligned(16))) {
  CfKey measures[CF_MEASURES][CF_SCENE_PLACES];
  CfKey changes[CF_SCENE_PLACES]; /* from the other frame to the current one */
  CfKey changes_by_level[CF_SCENE_PLACES];
  float medians[CF_MEASURES];
  float level[2], change[2]; /* the medians of the darker and of the brighter half */
  int unequal, unlike;
} CfSceneWork;

CF_FORMULA int cf_scene_position(int index, int size) {
  return (2 * index + 1) * size / (2 * CF_SCENE_GRID);
}

/* 4x4 samples that lie `apart`. With the type as a constant, a GPU has all loads in flight. */
CF_FORMULA void cf_read_grid_as(CfPlane plane, CfSampleType type, int x, int y, int apart,
                                float samples[16]) {
  plane.type = type;
  CF_UNROLL
  for (int i = 0; i < 16; i++)
    samples[i] = cf_read_mirrored(&plane, x + (i % 4 - 2) * apart, y + (i / 4 - 2) * apart);
}

CF_FORMULA void cf_read_grid(CfPlane plane, int x, int y, int apart, float samples[16]) {
  if (plane.type == CF_U8)
    cf_read_grid_as(plane, CF_U8, x, y, apart, samples);
  else if (plane.type == CF_U16)
    cf_read_grid_as(plane, CF_U16, x, y, apart, samples);
  else
    cf_read_grid_as(plane, CF_F32, x, y, apart, samples);
}

CF_FORMULA float cf_grid_mean(CfPlane level, int x, int y, int apart) {
  float samples[16], sum = 0.0F;
  cf_read_grid_as(level, CF_F32, x, y, apart, samples);
  CF_UNROLL
  for (int i = 0; i < 16; i++)
    sum += samples[i];
  return sum / 16;
}

/* Follows each place into the other frame. */
CF_COOPERATIVE void cf_scene_follow(const CfSceneProbe *probe, int frame, CfSceneWork *work) {
  const CfPlane current = cf_stack_plane(&probe->pictures, probe->pictures.current);
  const CfPlane other = cf_stack_plane(&probe->pictures, frame);
  const float to_codes = 1.0F / cf_code_unit(&current);
  const CfShift unshifted = {0, 0};
  CF_BLOCK_STRIDE_FOR (i, CF_SCENE_PLACES) {
    const int x = cf_scene_position(i % CF_SCENE_GRID, current.width);
    const int y = cf_scene_position(i / CF_SCENE_GRID, current.height);
    const CfVector move = cf_motion_at(&probe->vectors, frame, x, y, unshifted);
    const int dx = cf_whole_samples(move.x), dy = cf_whole_samples(move.y);
    float own[16], moved[16];
    cf_read_grid(current, x, y, 3, own);
    cf_read_grid(other, x + dx, y + dy, 3, moved);
    float here = 0.0F, there = 0.0F, squares = 0.0F;
    CF_UNROLL
    for (int n = 0; n < 16; n++)
      here += own[n], there += moved[n], squares += (own[n] - moved[n]) * (own[n] - moved[n]);
    const float change = (here - there) * to_codes / 16;
    const float measures[CF_MEASURES] = {(float)dx, (float)dy, (here + there) * to_codes / 32,
                                         fabsf(change), squares * to_codes * to_codes / 16};
    CF_UNROLL
    for (int m = 0; m < CF_MEASURES; m++)
      work->measures[m][i] = cf_key(measures[m], i);
    work->changes[i] = cf_key(change, i);
    cf_atomic_add(&work->unequal, here != there || dx != 0 || dy != 0);
  }
}

/* Counts the areas whose brightness differs once the camera's pan is undone. They are so large that
 * noise and parallax hardly show. */
CF_COOPERATIVE void cf_scene_count_unlike(const CfSceneProbe *probe, int frame, CfSceneWork *work) {
  const CfPlane current = cf_stack_plane(&probe->overview, probe->overview.current);
  const CfPlane other = cf_stack_plane(&probe->overview, frame);
  /* 4 codes. Floats may have any scale, so their brighter half is taken for mid-gray. */
  const float visible_step =
      4.0F * (probe->pictures.plane.type == CF_F32 ? fabsf(work->level[1]) / 128 : 1.0F);
  const int apart = cf_max(current.width / (4 * CF_SCENE_GRID), 1);
  const float pan_x = work->medians[CF_MOVE_X] / (1 << CF_SCENE_LEVEL);
  const float pan_y = work->medians[CF_MOVE_Y] / (1 << CF_SCENE_LEVEL);
  CF_BLOCK_STRIDE_FOR (i, CF_SCENE_PLACES) {
    const int x = cf_scene_position(i % CF_SCENE_GRID, current.width);
    const int y = cf_scene_position(i / CF_SCENE_GRID, current.height);
    float difference = cf_grid_mean(current, x, y, apart);
    for (int n = 0; n < 4; n++) { /* half a cell off, a picture of high contrast would be unlike */
      const float dx = floorf(pan_x) + (float)(n % 2), dy = floorf(pan_y) + (float)(n >> 1);
      const float weight = (1 - fabsf(dx - pan_x)) * (1 - fabsf(dy - pan_y));
      if (weight > 0)
        difference -= weight * cf_grid_mean(other, x + (int)dx, y + (int)dy, apart);
    }
    cf_atomic_add(&work->unlike, fabsf(difference) > visible_step);
  }
}

/* A fade is the line through the changes of the darker and of the brighter half. Changes that noise
 * could explain, at three deviations of a median, are none. */
CF_COOPERATIVE CfScene cf_scene_verdict(const CfSceneWork *work) {
  const float dark = work->level[0] - work->change[0] / 2;
  const float bright = work->level[1] - work->change[1] / 2;
  /* A picture whose contrast is within a few times the changes says nothing of the slope. */
  const float doubt = 4 * work->medians[CF_SIZE];
  const float slope = (work->change[1] - work->change[0]) * (bright - dark) /
                      ((bright - dark) * (bright - dark) + doubt * doubt + FLT_MIN);
  const bool fades =
      cf_maxf(fabsf(work->change[0]), fabsf(work->change[1])) > work->medians[CF_SIZE] / 2;
  const CfScene scene = {
      work->unlike > CF_SCENE_PLACES * 5 / 8 ? CF_SCENE_OTHER
      : work->unequal == 0                   ? CF_SCENE_COPY
                                             : CF_SCENE_SAME,
      fades ? 1.0F + slope : 1.0F,
      fades ? (work->change[0] + work->change[1] - slope * (dark + bright)) / 2 : 0.0F,
      work->medians[CF_MOVE_X] == 0 && work->medians[CF_MOVE_Y] == 0 ? work->medians[CF_RESIDUAL]
                                                                     : FLT_MAX,
  };
  return scene;
}

CF_COOPERATIVE void cf_compare_scenes(const CfSceneProbe *probe, int frame, CfSceneWork *work) {
  const int half = CF_SCENE_PLACES / 2;
  CF_FIRST_THREAD ()
    work->unequal = work->unlike = 0;
  cf_sync_threads();
  cf_scene_follow(probe, frame, work);
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (n, CF_MEASURES * CF_SCENE_PLACES) {
    const int measure = n / CF_SCENE_PLACES, i = n % CF_SCENE_PLACES;
    const CfKey own = work->measures[measure][i];
    const int rank = cf_rank_of(work->measures[measure], CF_SCENE_PLACES, own);
    if (rank == half)
      work->medians[measure] = cf_key_value(own);
    if (measure == CF_LEVEL)
      work->changes_by_level[rank] = work->changes[i];
    if (measure == CF_LEVEL && rank % half == half / 2)
      work->level[rank / half] = cf_key_value(own);
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, CF_SCENE_PLACES) {
    const CfKey own = work->changes_by_level[i];
    if (cf_rank_of(work->changes_by_level + i / half * half, half, own) == half / 2)
      work->change[i / half] = cf_key_value(own);
  }
  cf_scene_count_unlike(probe, frame, work);
  cf_sync_threads();
  CF_FIRST_THREAD () {
    CfScenes *scenes = probe->scenes;
    scenes->of[frame] = cf_scene_verdict(work);
    const bool is_cut = scenes->of[frame].kind == CF_SCENE_OTHER;
    if (frame == probe->pictures.current - 1 && (is_cut || probe->restarts || probe->number == 1))
      scenes->latest_cut = is_cut ? probe->number : 0;
  }
}
