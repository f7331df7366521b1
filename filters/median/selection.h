/* What every median is made of. */
#pragma once

#include "core/plane.h"

/* Of each window's samples in rising order, the one at index `rank`. */
typedef struct {
  CfStack src;
  CfPlane dst;
  CfRadius radius;
  int rank;
} CfSelection;

CF_FORMULA int cf_window_samples(const CfSelection *job) {
  return cf_window_area(job->radius) * job->src.count;
}

/* Whether it is the median of 3x3, 5x5 or 3x3x3, for which there are networks. */
static inline bool cf_has_network(const CfSelection *job) {
  const CfRadius radius = job->radius;
  const int frames = job->src.count;
  const bool fits = radius.x == 1 ? frames == 1 || frames == 3 : radius.x == 2 && frames == 1;
  return fits && radius.y == radius.x && job->rank == cf_window_samples(job) / 2;
}
