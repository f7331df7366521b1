/* Finding a box's contents again in another frame.
 *
 * The cells of the dense search are too small to know a face from what it passes, and they need the
 * whole of both frames. So a box keeps a template, of a fixed number of samples whatever its size,
 * which is compared at every place within the box's own size of where it is expected. The
 * shares here were chosen on the clips of docs/quality.md. */
#pragma once

#include "core/thread-block.h"

enum {
  CF_TEMPLATE_SIDE = 16,
  CF_TEMPLATE_AREA = CF_TEMPLATE_SIDE * CF_TEMPLATE_SIDE,
  CF_TRACK_REACH = CF_TEMPLATE_SIDE,
  CF_TRACK_PLACES = 2 * CF_TRACK_REACH + 1,                /* along each axis */
  CF_TRACK_WINDOW = CF_TEMPLATE_SIDE + 2 * CF_TRACK_REACH, /* the samples that those cover */
};

/* Arrays of two are across and down, and lengths are in pixels. */
typedef struct __attribute__((aligned(16))) {
  float corner[2], size[2];
  float speed[2]; /* a frame, in the direction in which it is followed */
  float doubt[2]; /* how far from there it may truly be */
  int steps;      /* frames that it has seen; at 0 it has no template yet */
  float samples[CF_TEMPLATE_AREA];
} CfTrack;

/* Moves each track on to this picture, whose data points at its channel. */
typedef struct {
  CfPlane picture;
  CfTrack *tracks;
  int count;
} CfTracking;

typedef struct {
  float window[CF_TRACK_WINDOW][CF_TRACK_WINDOW];
  float samples[CF_TEMPLATE_AREA];
  float costs[CF_TRACK_PLACES][CF_TRACK_PLACES];
  int best;         /* the negated key of the least cost */
  int rivals[2][2]; /* how far places nearly as good lie before and behind that */
  float contrast;
} CfTrackWork;

/* The mean of the pixels under a sample, or of 8x8 of them. */
CF_FORMULA float cf_track_sample(const CfPlane *picture, const CfTrack *track, float x, float y) {
  enum { MOST_TAPS = 8 };
  const float across = track->size[0] / CF_TEMPLATE_SIDE, down = track->size[1] / CF_TEMPLATE_SIDE;
  const int columns = cf_clamp((int)ceilf(across), 2, MOST_TAPS);
  const int rows = cf_clamp((int)ceilf(down), 2, MOST_TAPS);
  float sum = 0.0F;
  for (int v = 0; v < rows; v++) {
    const uint8_t *row = cf_nearest_row(picture, (int)(y + ((float)v + 0.5F) * down / (float)rows));
    for (int u = 0; u < columns; u++) {
      const int column = (int)(x + ((float)u + 0.5F) * (across / (float)columns));
      sum += cf_read(picture, row, cf_clamp(column, 0, picture->width - 1) * picture->channels);
    }
  }
  return sum / (float)(rows * columns);
}

/* A box's corners mostly show the background, so its middle counts most. */
CF_FORMULA float cf_template_weight(int index) {
  return ((float)index + 0.5F) * ((float)(CF_TEMPLATE_SIDE - index) - 0.5F);
}

/* The weighted sum of the absolute differences from samples whose rows lie `pitch` apart. */
CF_FORMULA float cf_template_cost(const float *samples, const float *other, int pitch) {
  float sums[CF_TEMPLATE_SIDE] = {0};
  for (int y = 0; y < CF_TEMPLATE_SIDE; y++)
    for (int x = 0; x < CF_TEMPLATE_SIDE; x++)
      sums[x] +=
          cf_template_weight(y) * fabsf(samples[y * CF_TEMPLATE_SIDE + x] - other[y * pitch + x]);
  float sum = 0.0F;
  for (int x = 0; x < CF_TEMPLATE_SIDE; x++)
    sum += cf_template_weight(x) * sums[x];
  return sum;
}

/* The cost of a flat picture of the template's mean. */
CF_FORMULA float cf_template_contrast(const float *samples) {
  float sum = 0.0F, flat[CF_TEMPLATE_SIDE];
  for (int i = 0; i < CF_TEMPLATE_AREA; i++)
    sum += samples[i];
  for (int x = 0; x < CF_TEMPLATE_SIDE; x++)
    flat[x] = sum / CF_TEMPLATE_AREA;
  return cf_template_cost(samples, flat, 0);
}

/* A place that is the whole reach from where the box is expected must match so much better. */
CF_FORMULA float cf_track_score(const CfTrackWork *work, int place) {
  const int x = place % CF_TRACK_PLACES, y = place / CF_TRACK_PLACES;
  const float away = hypotf((float)(x - CF_TRACK_REACH), (float)(y - CF_TRACK_REACH));
  return work->costs[y][x] + 0.8F * work->contrast * away / CF_TRACK_REACH;
}

/* By the two lines through three costs, which suit absolute differences. */
CF_FORMULA float cf_track_fraction(float before, float middle, float after) {
  const float slope = cf_maxf(before, after) - middle;
  return slope > 0 ? cf_clampf((before - after) / (2 * slope), -0.5F, 0.5F) : 0.0F;
}

enum { CF_PLACE_KEYS = 2048 }; /* a power of two, above the count of places */

CF_FORMULA int cf_best_place(const CfTrackWork *work) {
  return -work->best & (CF_PLACE_KEYS - 1);
}

/* It is found if the best place is clearly more like the template than a flat picture is. */
CF_FORMULA bool cf_is_track_found(const CfTrackWork *work) {
  const int best = cf_best_place(work);
  return work->costs[best / CF_TRACK_PLACES][best % CF_TRACK_PLACES] < 0.6F * work->contrast;
}

/* One that is lost keeps going, and its doubt grows. Else its doubt is half of what it was and more
 * for a poor match, or as far as a rival lies. */
CF_FORMULA void cf_move_track(CfTrack *track, const CfTrackWork *work) {
  const int x = cf_best_place(work) % CF_TRACK_PLACES, y = cf_best_place(work) / CF_TRACK_PLACES;
  const float cost = work->costs[y][x], shorter = cf_minf(track->size[0], track->size[1]);
  for (int axis = 0; axis < 2; axis++) {
    const float size = track->size[axis], step = size / CF_TEMPLATE_SIDE;
    if (!cf_is_track_found(work)) {
      track->corner[axis] += track->speed[axis];
      track->doubt[axis] =
          cf_minf(track->doubt[axis] + 0.5F * fabsf(track->speed[axis]) + 0.15F * shorter, size);
      continue;
    }
    const int place = axis ? y : x, inner = cf_clamp(place, 1, CF_TRACK_PLACES - 2) == place;
    const int dx = axis ? 0 : inner, dy = axis ? inner : 0;
    const float fraction =
        cf_track_fraction(work->costs[y - dy][x - dx], cost, work->costs[y + dy][x + dx]);
    const float surprise = ((float)(place - CF_TRACK_REACH) + fraction) * step;
    track->corner[axis] += track->speed[axis] + surprise;
    track->speed[axis] += (track->steps == 1 ? 1.0F : 0.5F) * surprise;
    const float rivalry = (float)cf_max(work->rivals[axis][0], work->rivals[axis][1]) * step;
    track->doubt[axis] = cf_minf(
        cf_maxf(0.5F * track->doubt[axis] + 0.25F * cost / work->contrast * shorter, rivalry),
        size);
  }
}

CF_COOPERATIVE void cf_search_track(const CfPlane *picture, CfTrack *track, CfTrackWork *work) {
  CF_BLOCK_STRIDE_FOR (i, CF_TEMPLATE_AREA)
    work->samples[i] = track->samples[i];
  CF_BLOCK_STRIDE_FOR (i, CF_TRACK_WINDOW * CF_TRACK_WINDOW) {
    const int x = i % CF_TRACK_WINDOW, y = i / CF_TRACK_WINDOW;
    work->window[y][x] =
        cf_track_sample(picture, track,
                        track->corner[0] + track->speed[0] +
                            (float)(x - CF_TRACK_REACH) * track->size[0] / CF_TEMPLATE_SIDE,
                        track->corner[1] + track->speed[1] +
                            (float)(y - CF_TRACK_REACH) * track->size[1] / CF_TEMPLATE_SIDE);
  }
  cf_sync_threads();
  CF_LAST_THREAD () {
    work->contrast = cf_template_contrast(work->samples);
    work->best = INT32_MIN;
    memset(work->rivals, 0, sizeof work->rivals);
  }
  CF_BLOCK_STRIDE_FOR (i, CF_TRACK_PLACES * CF_TRACK_PLACES) {
    const int x = i % CF_TRACK_PLACES, y = i / CF_TRACK_PLACES;
    work->costs[y][x] = cf_template_cost(
        work->samples, &work->window[0][0] + y * CF_TRACK_WINDOW + x, CF_TRACK_WINDOW);
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, CF_TRACK_PLACES * CF_TRACK_PLACES)
    cf_atomic_max(&work->best,
                  -((cf_float_bits(cf_track_score(work, i)) & (INT32_MAX & -CF_PLACE_KEYS)) | i));
  cf_sync_threads();
  const int best = cf_best_place(work);
  const float nearly = 1.1F * cf_track_score(work, best);
  CF_BLOCK_STRIDE_FOR (i, CF_TRACK_PLACES * CF_TRACK_PLACES) {
    const int offsets[2] = {i % CF_TRACK_PLACES - best % CF_TRACK_PLACES,
                            i / CF_TRACK_PLACES - best / CF_TRACK_PLACES};
    for (int axis = 0; axis < 2 && cf_track_score(work, i) < nearly; axis++)
      cf_atomic_max(&work->rivals[axis][offsets[axis] > 0], cf_abs(offsets[axis]));
  }
  cf_sync_threads();
  CF_FIRST_THREAD ()
    cf_move_track(track, work);
  cf_sync_threads();
}

/* The template follows slow changes of what it shows. */
CF_COOPERATIVE void cf_follow_track(const CfPlane *picture, CfTrack *track, CfTrackWork *work) {
  const bool is_new = track->steps == 0;
  if (!is_new)
    cf_search_track(picture, track, work);
  const bool is_found = is_new || cf_is_track_found(work);
  CF_BLOCK_STRIDE_FOR (i, is_found ? CF_TEMPLATE_AREA : 0) {
    const int x = i % CF_TEMPLATE_SIDE, y = i / CF_TEMPLATE_SIDE;
    const float seen = cf_track_sample(
        picture, track, track->corner[0] + (float)x * track->size[0] / CF_TEMPLATE_SIDE,
        track->corner[1] + (float)y * track->size[1] / CF_TEMPLATE_SIDE);
    track->samples[i] = is_new ? seen : track->samples[i] + 0.25F * (seen - track->samples[i]);
  }
  cf_sync_threads();
  CF_FIRST_THREAD ()
    track->steps++;
}
