/* What becomes of the pixels that the matcher could not match, or only doubtfully. */
#pragma once

#include "filters/stereo/matches.h"

/* A hole or a weak match among mostly valid pixels is not an occlusion, so it is inpainted: it
 * takes the lower median of the 5x5 neighbours whose guide value is close to its own. */
enum {
  CF_INPAINT_SPACING = 4,
  CF_INPAINT_REACH = 2 * CF_INPAINT_SPACING,
  CF_INPAINT_LEAST_VALID = 8,
  CF_INPAINT_SIMILAR = 5,
};

/* Any other hole takes the nearest valid pixels to its left and right, above and below it, where 0
 * is none. A neighbouring surface is extended into the hole if that puts it outside the right view,
 * which explains why it did not match. Else it takes their median, or the farther of the middle
 * two, since most holes are background that one camera does not see. */
CF_FORMULA uint16_t cf_background(const CfStereoPair *pair, int x, const uint16_t nearest[4]) {
  uint16_t values[5] = {0};
  uint16_t filler = 0;
  CF_UNROLL
  for (int i = 0; i < 5; i++) {
    const bool counts = i < 4 && nearest[i] != 0;
    values[i] = counts ? nearest[i] : filler;
    filler = counts ? filler : (uint16_t)~filler;
  }
  cf_map_sort5(values);
  uint16_t background = values[2];
  CF_UNROLL
  for (int side = 1; side >= 0; side--)
    if ((nearest[side] != 0) & !cf_has_match(pair, x, nearest[side] / CF_SUBPIXELS))
      background = nearest[side];
  return background;
}
