/* Whether a blotch is a thing in flight; see filters/median/dust.h. The shares
 * here were chosen on balls of 3 to 12 pixels, with and without motion blur, drawn over real
 * footage. */
#pragma once

#include "filters/median/dust-blotches.h"

enum {
  CF_FASTEST_BALL = 64, /* pixels a frame */
  CF_LOOK_GRID = 7,
  CF_LOOK_PROBES = CF_LOOK_GRID * CF_LOOK_GRID,
};

typedef struct {
  int x, y; /* from the blotch's middle */
  float value;
  float contrast; /* with the first reference, or 0 beside the blotch */
} CfProbe;

/* What a blotch and its surroundings look like, in the component where it is plainest. */
typedef struct {
  CfTrajectory path; /* of its middle */
  CfShift shift;
  bool is_shaded;
  CfProbe probes[CF_LOOK_PROBES];
} CfLook;

CF_FORMULA int cf_plainest_component(const CfDust *job, CfSampleType type, int x, int y) {
  int plainest = 0;
  float most = 0.0F;
  for (int c = 0; c < job->components; c++) {
    const CfTrajectory path = cf_trajectory(job, type, c, x, y);
    const float contrast = fabsf(path.values[2] - cf_further(&path));
    plainest = contrast > most ? c : plainest;
    most = cf_maxf(contrast, most);
  }
  return plainest;
}

/* Line `i` of a grid that reaches two pixels past both ends. */
CF_FORMULA int cf_grid_line(int first, int last, int i) {
  enum { PAST = 2, GAPS = CF_LOOK_GRID - 1 };
  return cf_clamp(first - PAST + ((last - first + 2 * PAST) * i + GAPS / 2) / GAPS, 0,
                  CF_DUST_SIDE - 1);
}

/* Opaque dust has one value all over. A thing that came through the lens hardly ever has. */
CF_FORMULA bool cf_is_shaded(const CfLook *look) {
  const float middle = look->path.values[2], contrast = fabsf(middle - cf_further(&look->path));
  int inside = 0, others = 0;
  for (int i = 0; i < CF_LOOK_PROBES; i++) {
    inside += look->probes[i].contrast != 0;
    others +=
        look->probes[i].contrast != 0 && fabsf(look->probes[i].value - middle) > contrast / 10;
  }
  return others > inside / 7;
}

/* The rows of bits begin at (left, top) of the frame. */
CF_COOPERATIVE void cf_take_look(const CfDust *job, CfSampleType type, const CfBlotches *work,
                                 const CfBlotch *blotch, int left, int top, CfLook *look) {
  CF_BLOCK_STRIDE_FOR (i, CF_LOOK_PROBES) {
    const int c = cf_plainest_component(job, type, left + blotch->x, top + blotch->y);
    const CfTrajectory path = cf_trajectory(job, type, c, left + blotch->x, top + blotch->y);
    const int x = cf_grid_line(blotch->left, blotch->right, i % CF_LOOK_GRID);
    const int y = cf_grid_line(blotch->top, blotch->bottom, i / CF_LOOK_GRID);
    const int u = (x - blotch->x) >> job->shifts[c].x, v = (y - blotch->y) >> job->shifts[c].y;
    const float value = cf_dust_read(&path.pictures[2], path.x[2] + u, path.y[2] + v);
    const float under = cf_dust_read(&path.pictures[0], path.x[0] + u, path.y[0] + v);
    const uint64_t *rows = work->dust;
    /* Its rim may belong to it in another frame, which has it between other pixels. */
    const bool is_inside = rows[y] >> x & 1, is_rim = !is_inside && cf_touching(rows, y) >> x & 1;
    const CfProbe probe = {u, v, is_rim ? path.values[2] : value, is_inside ? value - under : 0.0F};
    look->probes[i] = probe;
    if (i == 0)
      look->path = path, look->shift = job->shifts[c];
  }
  cf_sync_threads();
  CF_FIRST_THREAD ()
    look->is_shaded = cf_is_shaded(look);
  cf_sync_threads();
}

/* How far a sample is from what the probe would show before another background. Motion blur lets up
 * to half of that through the blotch, and all of it through its surroundings. */
CF_FORMULA float cf_probe_error(CfProbe probe, float seen, float background) {
  const float under = probe.value - probe.contrast;
  const float through = probe.value + (probe.contrast != 0 ? 0.5F : 1.0F) * (background - under);
  return fabsf(seen -
               cf_clampf(seen, cf_minf(probe.value, through), cf_maxf(probe.value, through)));
}

typedef enum {
  CF_BLOTCH_ABSENT,
  CF_BLOTCH_HIDDEN, /* it would not show before that background */
  CF_BLOTCH_ALIKE,  /* but for its shape, which may have turned */
  CF_BLOTCH_SEEN,
} CfSighting;

/* Looks in a reference, so far from the blotch's place. It must stand out there from both other
 * frames, since either may have dust. */
CF_FORMULA CfSighting cf_sighting(const CfLook *look, int reference, int dx, int dy) {
  const CfTrajectory *path = &look->path;
  const CfDustPicture *current = &path->pictures[2], *other = &path->pictures[reference];
  const int x = path->x[reference] + dx, y = path->y[reference] + dy;
  const int own_x = path->x[2] + dx, own_y = path->y[2] + dy;
  const CfProbe middle = {0, 0, path->values[2], path->values[2] - cf_further(path)};
  if (cf_probe_error(middle, cf_dust_read(other, x, y), cf_dust_read(current, own_x, own_y)) >=
      0.3F * fabsf(middle.contrast))
    return CF_BLOTCH_ABSENT;

  float error = 0.0F, own_error = 0.0F, change = 0.0F, contrast = 0.0F;
  for (int i = 0; i < CF_LOOK_PROBES; i++) {
    const CfProbe probe = look->probes[i];
    const float seen = cf_dust_read(other, x + probe.x, y + probe.y);
    const float background = cf_dust_read(current, own_x + probe.x, own_y + probe.y);
    const float off = cf_probe_error(probe, seen, background);
    error += off;
    if (probe.contrast == 0)
      continue;
    own_error += off;
    const float side = probe.contrast > 0 ? 1.0F : -1.0F;
    const float also =
        path->frames[0] == path->frames[1]
            ? background
            : cf_dust_read(&path->pictures[1 - reference], path->x[1 - reference] + dx + probe.x,
                           path->y[1 - reference] + dy + probe.y);
    change += cf_minf(side * (seen - background), side * (seen - also));
    contrast += fabsf(probe.contrast);
  }
  if (change > 0.3F * contrast && error < change / 3)
    return CF_BLOTCH_SEEN;
  if (look->is_shaded && change > 0.4F * contrast && own_error < 0.4F * contrast)
    return CF_BLOTCH_ALIKE;
  return own_error < 0.07F * contrast ? CF_BLOTCH_HIDDEN : CF_BLOTCH_ABSENT;
}

enum { CF_MOST_SIGHTINGS = 512 };

/* Where each reference has it, from its place there. They are in no order. */
typedef struct {
  CfVector moves[2][CF_MOST_SIGHTINGS];
  int counts[2];
} CfSightings;

/* Tries every speed. */
CF_COOPERATIVE void cf_list_sightings(const CfLook *look, CfSightings *seen) {
  const int across = CF_FASTEST_BALL >> look->shift.x, down = CF_FASTEST_BALL >> look->shift.y;
  CF_FIRST_THREAD ()
    seen->counts[0] = seen->counts[1] = 0;
  cf_sync_threads();
  for (int reference = 0; reference < 2; reference++) {
    CF_BLOCK_STRIDE_FOR (n, (2 * across + 1) * (2 * down + 1)) {
      const CfVector move = {(int16_t)(n % (2 * across + 1) - across),
                             (int16_t)(n / (2 * across + 1) - down)};
      if (cf_sighting(look, reference, move.x, move.y) < CF_BLOTCH_ALIKE)
        continue;
      const int place = cf_atomic_add(&seen->counts[reference], 1);
      if (place < CF_MOST_SIGHTINGS)
        seen->moves[reference][place] = move;
    }
  }
  cf_sync_threads();
}

/* Whether the other reference has it on a line with this sighting, or would hide it there. */
CF_FORMULA bool cf_flies_on(const CfDust *job, const CfLook *look, const CfSightings *seen,
                            int reference, CfVector move) {
  const int current = job->src[0].current;
  const int other = 1 - reference, own_time = look->path.frames[reference] - current;
  const int time = look->path.frames[other] - current;
  if (time == own_time) /* A plain blotch may be other dust, but two frames can tell no more. */
    return look->is_shaded || job->references[0] == job->references[1];
  const int x = move.x * time / own_time, y = move.y * time / own_time;
  const int speed = cf_max(cf_abs(x), cf_abs(y));
  /* Perspective bends the line, and a limb's swing does far more. */
  const int bend = look->is_shaded ? 8 + speed / 8 : 2 + speed / 16;
  for (int i = 0; i < seen->counts[other]; i++)
    if (cf_max(cf_abs(seen->moves[other][i].x - x), cf_abs(seen->moves[other][i].y - y)) <= bend)
      return true;
  const CfPlane *plane = &look->path.pictures[other].plane;
  const bool has_left = (unsigned)(look->path.x[other] + x) >= (unsigned)plane->width ||
                        (unsigned)(look->path.y[other] + y) >= (unsigned)plane->height;
  return cf_sighting(look, reference, move.x, move.y) == CF_BLOTCH_SEEN &&
         ((has_left && look->is_shaded) || cf_sighting(look, other, x, y) == CF_BLOTCH_HIDDEN);
}

CF_COOPERATIVE void cf_look_for_flight(const CfDust *job, const CfLook *look, CfSightings *seen,
                                       CfBlotch *blotch) {
  cf_list_sightings(look, seen);
  const bool is_everywhere = cf_max(seen->counts[0], seen->counts[1]) > CF_MOST_SIGHTINGS;
  for (int reference = 0; reference < 2; reference++)
    CF_BLOCK_STRIDE_FOR (i, seen->counts[reference])
      if (is_everywhere || cf_flies_on(job, look, seen, reference, seen->moves[reference][i]))
        cf_atomic_max(&blotch->is_flying, 1);
  cf_sync_threads();
}
