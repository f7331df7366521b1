/* Which cells truly match another frame, for filters that must not guess.
 *
 * A sum of squares is drawn away by a blotch, so each cell chooses again: among its own vector and
 * eight from beyond a blotch's reach, by a cost that no sample can dominate. It has no match if
 * even then most samples around it differ, or if the other frame lies beyond a cut. */
#pragma once

#include "filters/motion/scene.h"

enum { CF_NO_MATCH = INT16_MIN }; /* as a vector's x */

typedef struct {
  CfStack pictures;
  CfMotion found;
  CfVectors matches;
  float threshold; /* in codes, from which two samples differ */
} CfMatchCheck;

/* A sample of another frame, as bright as the current frame would have it. */
CF_FORMULA float cf_unfaded(const CfScene *scene, const CfPlane *plane, float sample) {
  return scene->gain * sample + scene->offset * cf_code_unit(plane);
}

/* The type is that of the pictures, as a constant. */
CF_FORMULA CfVector cf_match_cell(const CfMatchCheck *job, CfSampleType type, int frame, int column,
                                  int row) {
  enum { GRID = 8, APART = 3, PLACES = GRID * GRID, CELLS_AWAY = 3, CANDIDATES = 9 };
  const CfScene scene = job->found.scenes->of[frame];
  CfVector best = {CF_NO_MATCH, 0};
  if (scene.kind == CF_SCENE_OTHER)
    return best;
  CfPlane current = cf_stack_plane(&job->pictures, job->pictures.current);
  CfPlane other = cf_stack_plane(&job->pictures, frame);
  current.type = other.type = type;
  const int left = column * CF_MOTION_CELL + (CF_MOTION_CELL - (GRID - 1) * APART) / 2;
  const int top = row * CF_MOTION_CELL + (CF_MOTION_CELL - (GRID - 1) * APART) / 2;
  float own[PLACES];
  CF_UNROLL
  for (int i = 0; i < PLACES; i++)
    own[i] = cf_read_mirrored(&current, left + i % GRID * APART, top + i / GRID * APART);

  CfVector tried[CANDIDATES];
  float least = INFINITY;
  for (int n = 0; n < CANDIDATES; n++) {
    const int place = (n + CANDIDATES / 2) % CANDIDATES; /* of 3x3, its own first */
    tried[n] = *cf_motion_cell(&job->found.vectors, frame, column + (place % 3 - 1) * CELLS_AWAY,
                               row + (place / 3 - 1) * CELLS_AWAY);
    if (!cf_is_new_guess(tried, n))
      continue;
    const int x = left + cf_whole_samples(tried[n].x), y = top + cf_whole_samples(tried[n].y);
    float cost = 0.0F;
    int differing = 0;
    CF_UNROLL
    for (int i = 0; i < PLACES; i++) {
      const float moved = cf_read_mirrored(&other, x + i % GRID * APART, y + i / GRID * APART);
      const float difference = fabsf(own[i] - cf_unfaded(&scene, &other, moved));
      cost += cf_minf(difference, job->threshold);
      differing += difference > job->threshold;
    }
    if (cost < least && differing <= PLACES / 2)
      best = tried[n], least = cost;
  }
  return best;
}

/* A plane of a window, each frame moved onto the current one by whole samples. Where a frame
 * has no match, the current one stands in for it. */
typedef struct {
  CfStack src, dst;
  CfShift shift;
  CfVectors matches;
} CfAlignment;

/* Where a sample lies in another frame. */
typedef struct {
  int x, y; /* in eighths */
  bool is_matched, is_inside;
} CfPlace;

CF_FORMULA CfPlace cf_place_of(const CfVectors *matches, int frame, const CfPlane *plane,
                               CfShift shift, int x, int y) {
  const CfVector move = *cf_motion_cell(matches, frame, (x << shift.x) / CF_MOTION_CELL,
                                        (y << shift.y) / CF_MOTION_CELL);
  CfPlace place = {x * (1 << CF_VECTOR_BITS) + (shift.x ? move.x / 2 : move.x),
                   y * (1 << CF_VECTOR_BITS) + (shift.y ? move.y / 2 : move.y),
                   move.x != CF_NO_MATCH, false};
  place.is_inside = place.is_matched &&
                    (unsigned)cf_whole_samples(place.x) < (unsigned)plane->width &&
                    (unsigned)cf_whole_samples(place.y) < (unsigned)plane->height;
  return place;
}

CF_FORMULA void cf_align_pixel(const CfAlignment *job, int frame, int x, int y) {
  const CfStack *src = &job->src;
  CfPlace place = {0, 0, false, false};
  if (frame != src->current)
    place = cf_place_of(&job->matches, frame, &src->plane, job->shift, x, y);
  const bool moves = place.is_inside;
  const int u = moves ? cf_whole_samples(place.x) : x, v = moves ? cf_whole_samples(place.y) : y;
  const CfPlane from = cf_stack_plane(src, moves ? frame : src->current);
  const CfPlane to = cf_stack_plane(&job->dst, frame);
  const int bytes = from.channels * cf_sample_bytes(from.type);
  for (int i = 0; i < bytes; i++)
    cf_row(&to, y)[x * bytes + i] = cf_row(&from, v)[u * bytes + i];
}
