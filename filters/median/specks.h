/* Telling a speck from detail.
 *
 * A speck stands out in space: it lies at least the threshold above or below the median around it
 * in its own frame. And it stands out in time: hardly any sample next to its place in the other
 * frames comes within the threshold of it, from that side. Fine detail that moves by a pixel fails
 * the second test, and a larger moving object fails the first. */
#pragma once

#include "filters/median/selection.h"

typedef struct {
  CfStack src;         /* the current frame, and those that it is compared with */
  CfSelection medians; /* whose `dst` also takes the result */
  float threshold;     /* in codes */
} CfSpecks;

/* Of 3x3 samples in each other frame, one may be alike by chance, or be a speck itself. */
CF_FORMULA float cf_most_alike(const CfStack *src) {
  return (float)(src->count - 1);
}

/* A sample is alike if it times `side` exceeds `bound`. */
typedef struct {
  float side, bound;
  bool stands_out; /* in space */
} CfSuspect;

CF_FORMULA CfSuspect cf_suspect(float sample, float median, float threshold) {
  const float side = sample < median ? -1.0F : 1.0F;
  const CfSuspect suspect = {side, side * sample - threshold, fabsf(sample - median) >= threshold};
  return suspect;
}
