/* A colour whose alpha lies in another plane is blurred as the first channel of four, with its
 * alpha as the last. */
#pragma once

#include "core/format.h"

enum { CF_JOINED_CHANNELS = 4 };

typedef struct {
  CfPlane color, alpha; /* of integers and one channel */
  CfShift shift;        /* of the colour against its alpha */
  CfPlane joined;
} CfAlphaJob;

/* Chroma takes the mean alpha of the pixels that it covers, rounded up so that it shows if any do.
 */
CF_FORMULA void cf_join_pixel(const CfAlphaJob *job, int x, int y) {
  int sum = 0;
  for (int i = 0; i < 4; i++)
    sum += (int)cf_read(&job->alpha,
                        cf_nearest_row(&job->alpha, (y << job->shift.y) + i / 2 * job->shift.y),
                        cf_min((x << job->shift.x) + i % 2 * job->shift.x, job->alpha.width - 1));
  const uint32_t color = (uint32_t)cf_read(&job->color, cf_row(&job->color, y), x);
  const uint32_t alpha = (uint32_t)cf_ceil_div(sum, 4);
  if (job->joined.type == CF_U8)
    ((uint32_t *)cf_row(&job->joined, y))[x] = color | alpha << 24;
  else
    ((uint64_t *)cf_row(&job->joined, y))[x] = color | (uint64_t)alpha << 48;
}

CF_FORMULA void cf_part_pixel(const CfPlane *joined, const CfPlane *color, int x, int y) {
  cf_write(color, cf_row(color, y), x, cf_read(joined, cf_row(joined, y), CF_JOINED_CHANNELS * x));
}
