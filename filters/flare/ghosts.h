/* The reflections of lights between a lens's surfaces. */
#pragma once

#include "filters/flare/codec.h"

enum { CF_MAX_GHOSTS = 8 };

typedef struct {
  int count;
  float gain;
  CfLight image;       /* the lights seen through the aperture; its pixel is at */
  float scale, origin; /* scale * the frame's + origin */
} CfGhosts;

CF_FORMULA float cf_sample_ghost(const CfGhosts *ghosts, int channel, float x, float y) {
  const CfLight *image = &ghosts->image;
  const float u = cf_clampf(x * ghosts->scale + ghosts->origin, 0, (float)(image->width - 2));
  const float v = cf_clampf(y * ghosts->scale + ghosts->origin, 0, (float)(image->height - 2));
  const float across = u - (float)(int)u;
  const float *above = cf_light_row(image, (int)v, channel) + (int)u;
  const float *below = cf_light_row(image, (int)v + 1, channel) + (int)u;
  const float upper = above[0] + across * (above[1] - above[0]);
  const float lower = below[0] + across * (below[1] - below[0]);
  return upper + (v - (float)(int)v) * (lower - upper);
}

/* Each ghost is the image mirrored and scaled, each colour by a little more than the last, and
 * tinted as by a lens's coatings. The constants are artistic choices. */
CF_FORMULA void cf_add_ghosts_at(const CfGhosts *ghosts, const CfLight *flare, int channel, int x,
                                 int y) {
  const float magnifications[CF_MAX_GHOSTS] = {1.0F, 0.42F, 1.55F, 0.68F, 0.2F, 2.2F, 1.24F, 0.3F};
  const float fringe = 0.012F; /* of the magnification, from one colour to the next */
  const float fades_in_height = 12.0F;
  const float centre_x = 0.5F * (float)(flare->width - 1);
  const float centre_y = 0.5F * (float)(flare->height - 1);
  float sum = 0.0F;
  for (int i = 0; i < CF_MAX_GHOSTS; i++) {
    const float shrink = (1.0F + fringe * (float)(channel - 1)) / magnifications[i];
    const float dx = (centre_x - (float)x) * shrink;
    const float dy = (centre_y - (float)y) * shrink;
    /* A light fades as it nears the frame's edge, so that its ghost is never cut off. */
    const float inset = cf_minf(centre_x - fabsf(dx), centre_y - fabsf(dy)) + 0.5F;
    if (i >= ghosts->count || inset <= 0.0F)
      continue;
    const float fade = cf_minf(inset * fades_in_height / (float)flare->height, 1.0F);
    const int hue = (channel + i) % 3;
    const float coating = hue == 2 ? 1.4F : hue == 1 ? 1.0F : 0.6F;
    sum += fade * coating / magnifications[i] *
           cf_sample_ghost(ghosts, channel, centre_x + dx, centre_y + dy);
  }
  cf_light_row(flare, y, channel)[x] += ghosts->gain * sum;
}
