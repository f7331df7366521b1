/* One pass of a separable filter: a window along one axis. */
#pragma once

#include "filters/array/axis.h"
#include "filters/array/samples.h"

typedef enum { CF_WEIGHTED, CF_MEAN, CF_LEAST, CF_MOST } CfCombination;

/* NaN is left out by filtering the other samples and their presence, and dividing. */
typedef enum { CF_READ_ALL, CF_READ_NUMBERS, CF_READ_PRESENCE } CfReading;

/* The array is `blocks` of `axis.length` rows of `axis.stride` samples. It is worked on in doubles
 * if either type is wide, and else in floats. */
typedef struct {
  CfSamples from, to;
  int64_t blocks;
  CfAxis axis;
  CfCombination combination;
  const void *weights; /* of that type */
  double constant;     /* beyond the ends, once it has been read */
  CfReading reading;
  void *divisors; /* NULL, or an array like `to` */
} CfLinePass;

CF_FORMULA bool cf_takes_doubles(const CfLinePass *pass) {
  return cf_is_wide(pass->from.type) || cf_is_wide(pass->to.type);
}

/* NaN sorts last, as in the rank filters. */
#define CF_COMBINED(combination, a, b)                                                             \
  ((combination) == CF_LEAST  ? ((a) < (b) || (b) != (b) ? (a) : (b))                              \
   : (combination) == CF_MOST ? ((a) > (b) || (a) != (a) ? (a) : (b))                              \
                              : (a) + (b))

#define CF_AS_READ(reading, value)                                                                 \
  ((reading) == CF_READ_PRESENCE                        ? (value) == (value)                       \
   : (reading) == CF_READ_NUMBERS && (value) != (value) ? 0                                        \
                                                        : (value))

/* What a combination is multiplied by. For an integer it is a few last bits more, or else rounding
 * would cut a flat area to the integer below. */
CF_FORMULA double cf_pass_scale(const CfLinePass *pass) {
  const bool is_cut =
      pass->to.type < CF_FLOAT16 && pass->combination <= CF_MEAN && pass->axis.size > 1;
  const double spare = is_cut ? 4 * (cf_takes_doubles(pass) ? DBL_EPSILON : FLT_EPSILON) : 0;
  return (1 + spare) / (pass->combination == CF_MEAN ? pass->axis.size : 1);
}
