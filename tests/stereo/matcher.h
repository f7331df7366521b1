/* cudastereo as docs/cudastereo.md defines it, written for clarity alone. */
#pragma once

#include "tests/stereo/views.h"

typedef struct {
  int disparities, min_disparity, paths, p1, p2, uniqueness, speckle_size;
  bool fills_holes;
} Matcher;

/* At a disparity-scale of 128, and with align-rows=false and match-brightness=false. */
Picture *match_by_definition(const Views *views, const Matcher *matcher, Picture **confidence);
