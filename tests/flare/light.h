/* The flare by its definition, in doubles, as a direct sum. */
#pragma once

#include "tests/support/harness.h"

#define LINEAR_RGB "1:1:1:1"

typedef struct {
  double threshold, knee, intensity;
  bool flare_only;
  /* The share of a channel's light at an offset from its source; NULL for the tent. */
  double (*kernel)(const void *data, int c, int dx, int dy);
  const void *data;
} Flare;

Picture *flare_by_definition(const Picture *in, const Flare *flare);

/* Opaque black, 16 bits, in linear light. */
Picture *dark_picture(int width, int height);
