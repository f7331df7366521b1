/* The pixels that are in one frame alone; see filters/median/dust.h. */
#pragma once

#include "filters/motion/matches.h"

enum { CF_WIDEST_BLOTCH = 14 }; /* 12 pixels, and a soft edge */

/* `dst` already holds the current frame. */
typedef struct CfDust {
  int components;
  CfStack src[3]; /* each with its data at its channel; the first is that of the motion */
  CfPlane dst[3];
  CfShift shifts[3];
  int fading;        /* the count of components that a fade changes: all but chroma */
  int references[2]; /* the same one twice in a window of two frames */
  CfVectors matches;
  const CfScenes *scenes;
  float threshold; /* in codes */
} CfDust;

typedef enum {
  CF_MARK_SEED,
  CF_MARK_CHANGED,  /* half the threshold beyond both references */
  CF_MARK_MISMATCH, /* the threshold from either */
  CF_MARKS
} CfMark;

/* A component of a frame, whose type is a constant. */
typedef struct {
  CfPlane plane;
  float gain, offset;
} CfDustPicture;

CF_FORMULA CfDustPicture cf_dust_picture(const CfDust *job, CfSampleType type, int c, int frame) {
  CfDustPicture picture = {cf_stack_plane(&job->src[c], frame), 1.0F, 0.0F};
  picture.plane.type = type;
  if (c < job->fading && frame != job->src[c].current) {
    picture.gain = job->scenes->of[frame].gain;
    picture.offset = job->scenes->of[frame].offset * cf_code_unit(&picture.plane);
  }
  return picture;
}

CF_FORMULA float cf_dust_read(const CfDustPicture *picture, int x, int y) {
  return picture->gain * cf_read_mirrored(&picture->plane, x, y) + picture->offset;
}

/* A sample in the references and, last, in the current frame. Where it has left the picture in one
 * reference, the other counts twice. */
typedef struct {
  CfDustPicture pictures[3];
  CfPlace places[2];
  int x[3], y[3]; /* the nearest samples */
  float values[3];
  int frames[2];
  bool is_matched;
} CfTrajectory;

CF_FORMULA CfTrajectory cf_trajectory(const CfDust *job, CfSampleType type, int c, int x, int y) {
  CfTrajectory path;
  path.x[2] = x >> job->shifts[c].x;
  path.y[2] = y >> job->shifts[c].y;
  CfPlace places[2];
  CF_UNROLL
  for (int i = 0; i < 2; i++)
    places[i] = cf_place_of(&job->matches, job->references[i], &job->src[c].plane, job->shifts[c],
                            path.x[2], path.y[2]);
  path.is_matched =
      places[0].is_matched && places[1].is_matched && (places[0].is_inside || places[1].is_inside);
  CF_UNROLL
  for (int i = 0; i < 2; i++) {
    const bool is_own = places[i].is_inside;
    path.places[i] = is_own ? places[i] : places[1 - i];
    path.frames[i] = is_own ? job->references[i] : job->references[1 - i];
    path.x[i] = cf_whole_samples(path.places[i].x);
    path.y[i] = cf_whole_samples(path.places[i].y);
  }
  CF_UNROLL
  for (int i = 0; i < 3; i++) {
    path.pictures[i] = cf_dust_picture(job, type, c, i < 2 ? path.frames[i] : job->src[c].current);
    path.values[i] = cf_dust_read(&path.pictures[i], path.x[i], path.y[i]);
  }
  return path;
}

/* How far the current sample lies above the four around its place in a reference, or below. */
CF_FORMULA float cf_excess(const CfTrajectory *path, int reference) {
  const CfPlace place = path->places[reference];
  const int nearly_one = (1 << CF_VECTOR_BITS) - 1;
  float least = FLT_MAX, most = -FLT_MAX;
  CF_UNROLL
  for (int i = 0; i < 4; i++) {
    const float value =
        cf_dust_read(&path->pictures[reference], (place.x + i % 2 * nearly_one) >> CF_VECTOR_BITS,
                     (place.y + i / 2 * nearly_one) >> CF_VECTOR_BITS);
    least = cf_minf(least, value), most = cf_maxf(most, value);
  }
  return path->values[2] - cf_clampf(path->values[2], least, most);
}

/* With one reference, a blotch there looks like one here. The frame that has it is the one in which
 * the sample is further from those around the blotch. */
CF_FORMULA bool cf_is_the_stranger(const CfTrajectory *path) {
  const int away = CF_WIDEST_BLOTCH * 2 / 3;
  float vote = 0.0F;
  for (int i = 0; i < 9; i++) {
    const int x = path->x[2] + (i % 3 - 1) * away, y = path->y[2] + (i / 3 - 1) * away;
    const float around = cf_dust_read(&path->pictures[2], x, y);
    vote += i == 4 ? 0.0F : fabsf(path->values[2] - around) - fabsf(path->values[0] - around);
  }
  return vote > 4 * fabsf(path->values[2] - path->values[0]); /* half of the most that it can be */
}

/* The reference that is further from the current sample. The other may have a speck there too. */
CF_FORMULA float cf_further(const CfTrajectory *path) {
  const float *values = path->values;
  return fabsf(values[2] - values[0]) > fabsf(values[2] - values[1]) ? values[0] : values[1];
}

/* The range of 3x3 samples, without the least and the most, which may be specks. */
CF_FORMULA float cf_inner_range(const float *samples) {
  float least[2] = {FLT_MAX, FLT_MAX}, most[2] = {-FLT_MAX, -FLT_MAX};
  CF_UNROLL
  for (int i = 0; i < 9; i++) {
    least[1] = cf_clampf(samples[i], least[0], least[1]), least[0] = cf_minf(samples[i], least[0]);
    most[1] = cf_clampf(samples[i], most[1], most[0]), most[0] = cf_maxf(samples[i], most[0]);
  }
  return most[1] - least[1];
}

/* A highlight is sharper in some frames than in others, but leaves a trace in all. So the contrast
 * around the place adds to the threshold. */
CF_FORMULA bool cf_is_seed(const CfDust *job, const CfTrajectory *path) {
  const float side = path->values[2] > cf_further(path) ? 1.0F : -1.0F;
  float near[2 * 9];
  CF_UNROLL
  for (int i = 0; i < 2 * 9; i++)
    near[i] = cf_dust_read(&path->pictures[i / 9], path->x[i / 9] + i % 3 - 1,
                           path->y[i / 9] + i / 3 % 3 - 1);
  const float contrast = cf_minf(cf_inner_range(near), cf_inner_range(near + 9));
  int alike = 0;
  CF_UNROLL
  for (int i = 0; i < 2 * 9; i++)
    alike += side * (path->values[2] - near[i]) < job->threshold + contrast;
  /* One in each reference may be a speck itself. */
  return alike <= 2 && (path->frames[0] != path->frames[1] || cf_is_the_stranger(path));
}

/* A bit for each CfMark, which any component can set. */
CF_FORMULA int cf_dust_marks(const CfDust *job, CfSampleType type, int x, int y) {
  const CfPlane *first = &job->src[0].plane;
  int marks = 0;
  if ((unsigned)x >= (unsigned)first->width || (unsigned)y >= (unsigned)first->height)
    return marks;
  for (int c = 0; c < job->components; c++) {
    const CfTrajectory path = cf_trajectory(job, type, c, x, y);
    if (!path.is_matched)
      return 1 << CF_MARK_MISMATCH;
    const float difference = fabsf(path.values[2] - cf_further(&path));
    if (difference < job->threshold / 2)
      continue; /* most do, which saves reading more */
    const float a = cf_excess(&path, 0), b = cf_excess(&path, 1);
    const float beyond = (a > 0) == (b > 0) ? cf_minf(fabsf(a), fabsf(b)) : 0.0F;
    marks |= (cf_maxf(fabsf(a), fabsf(b)) >= job->threshold) << CF_MARK_MISMATCH;
    marks |= (beyond >= job->threshold / 2) << CF_MARK_CHANGED;
    if (difference >= job->threshold && cf_is_seed(job, &path))
      marks |= 1 << CF_MARK_SEED | 1 << CF_MARK_CHANGED;
  }
  return marks;
}
