/* A window of frames, and copies of it that are halved again and again. */
#pragma once

#include "core/plane.h"

enum { CF_PYRAMID_LEVELS = 9 };

/* Level 0 is given. A sample of another is the mean of 2x2 below it, continued with their edge
 * pixels, as a float in 8-bit code values. */
typedef struct {
  int count;
  CfStack levels[CF_PYRAMID_LEVELS];
} CfPyramid;

/* What the sum of four samples of a level is multiplied by. */
CF_FORMULA float cf_pyramid_factor(const CfPyramid *pyramid, int level) {
  return level == 0 ? 0.25F / cf_code_unit(&pyramid->levels[0].plane) : 0.25F;
}
