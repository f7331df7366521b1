/* A disparity map, and how far each of its pixels can be trusted.
 *
 * A pixel's margin says by how much its match beat its rival, and is 0 where it has none. Its
 * support is the mean margin around it. */
#pragma once

#include "core/network.h"
#include "filters/stereo/sgm-views.h"

enum {
  CF_SUPPORT_RADIUS = 4,
  CF_SUPPORT_OF_NOISE = 26, /* what chance gives a blank area, at most */
  CF_SUPPORT_SURE = 42,     /* above it, fewer than two matches in a hundred are wrong */
  CF_SUPPORT_CERTAIN = 100,
  CF_EDGE_STEP = 6, /* in the guide, across two pixels */
};

typedef struct {
  CfSgmViews views;
  CfPlane map, support;
  uint16_t *horizon; /* on the device: the blank rows at the top of each column */
  int sky_within;    /* see horizon.h */
} CfMatches;

/* In a row of the guide. */
CF_FORMULA bool cf_is_edge(const uint8_t *guide, int width, int x) {
  return cf_abs(guide[cf_min(x + 1, width - 1)] - guide[cf_max(x - 1, 0)]) > CF_EDGE_STEP;
}

/* Whether two neighbours belong to one surface. */
CF_FORMULA bool cf_disparities_join(int a, int b) {
  return (a != 0) & (b != 0) & (cf_abs(a - b) <= CF_SUBPIXELS);
}

CF_DEFINE_NETWORKS(cf_map, uint16_t)
