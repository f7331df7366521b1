/* Plain surfaces, such as a painted wall, a pole or a car's door.
 *
 * A run is the part of a row between two edges. Nothing in it can be matched, but its edges can. An
 * edge has the disparity of the nearer of its two sides. So if what lies outside is farther than
 * the edge, the edge is the run's own, and tells how near the run is. The sky between two poles
 * owns neither of its edges, and learns nothing from them. */
#pragma once

#include "filters/stereo/matches.h"

enum {
  CF_RUN_OUTSIDE = 4, /* pixels from an edge, where it no longer sways the match */
  CF_RUN_TOLERANCE = 2 * CF_SUBPIXELS,
};

typedef struct {
  const uint16_t *values;
  const uint8_t *margins;
  int width;
} CfMatchedRow;

/* Its margin is 0 if the edge has no match. */
typedef struct {
  int x, value, margin;
  bool is_owned;
} CfRunEnd;

/* `way` leads out of the run. Smoothing spreads an edge, so the better of two pixels counts. */
CF_FORMULA CfRunEnd cf_run_end(const CfMatchedRow *row, int edge, int way) {
  CfRunEnd end = {edge, 0, 0, false};
  for (int i = 0, x = edge; i < 2 && (unsigned)x < (unsigned)row->width; i++, x += way) {
    if (row->margins[x] > cf_max(end.margin, CF_SUPPORT_OF_NOISE)) {
      end.value = row->values[x];
      end.margin = row->margins[x];
    }
  }
  return end;
}

/* `outside` is the first pixel with a sure margin, at least CF_RUN_OUTSIDE past the edge. */
CF_FORMULA bool cf_run_owns(const CfMatchedRow *row, CfRunEnd end, int outside) {
  return (unsigned)outside < (unsigned)row->width &&
         row->values[outside] < end.value - CF_RUN_TOLERANCE;
}

/* A straight line, and what it does to the pixels whose own match is off it. */
typedef struct {
  int x, length, value, rise;
  int margin; /* 0 if it says nothing */
  bool moves_farther_pixels, moves_nearer_pixels;
} CfRun;

/* A run that owns both ends lies between them, unless that would be too steep for one surface. A
 * long one whose other end has no match is taken to be as near as the end that it owns. A short one
 * that owns less can still confirm the matches in it. */
CF_FORMULA CfRun cf_run_between(CfRunEnd left, CfRunEnd right) {
  enum { PIXELS_FOR_A_STEP = 32, SHORT = 48 };
  enum { LIKELY = (CF_SUPPORT_OF_NOISE + CF_SUPPORT_SURE) / 2 }; /* too much for sky */
  const int length = right.x - left.x;
  if (left.margin == 0 || right.margin == 0) {
    const CfRun flat = {left.x,
                        length,
                        left.value + right.value,
                        0,
                        (left.is_owned || right.is_owned) && length >= SHORT ? LIKELY : 0,
                        true,
                        false};
    return flat;
  }
  const int rise = right.value - left.value;
  const bool owns = left.is_owned && right.is_owned;
  const bool counts =
      (owns || length < SHORT) &&
      cf_abs(rise) <= CF_RUN_TOLERANCE + length * (CF_SUBPIXELS / PIXELS_FOR_A_STEP);
  const CfRun line = {
      left.x, length, left.value, rise, counts ? cf_min(left.margin, right.margin) : 0, owns, owns};
  return line;
}

/* For a run that has a margin. A match that is certain stays where it is. */
CF_FORMULA void cf_place_in_run(const CfRun *run, int x, uint16_t *value, uint8_t *margin) {
  const int on_line = run->value + run->rise * (x - run->x) / run->length;
  if (*value != 0 && cf_abs(*value - on_line) <= CF_RUN_TOLERANCE) {
    *margin = (uint8_t)cf_max(*margin, run->margin);
  } else if (*margin < CF_SUPPORT_CERTAIN &&
             (*value < on_line ? run->moves_farther_pixels : run->moves_nearer_pixels)) {
    *value = (uint16_t)on_line;
    *margin = (uint8_t)run->margin;
  }
}
