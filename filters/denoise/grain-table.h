/* A film-grain table in libaom's text format, with an entry for each scene. The last entry is
 * rewritten after each frame and has no end, so the file is whole whenever the stream stops. */
#pragma once

#include "core/filter.h"
#include "filters/denoise/grain.h"
#include "filters/motion/scene.h"

#include <stdio.h>

/* It starts zeroed. */
typedef struct {
  const char *location;
  FILE *file;
  long entry_offset;
  double origin, start, latest; /* the times of the first frame, the entry, and the latest frame */
  CfGrainSums sums[CF_GRAIN_CHANNELS];
  uint8_t *frames; /* the input and the output, on the host */
} CfGrainTable;

/* Adds a finished frame, and so waits for it. `earlier` is on the device, and may be NULL. Frames
 * without a time are taken to come at `rate`. Another location, or a time that goes back, starts
 * the table afresh. */
void cf_grain_table_add(CfGrainTable *table, const CfTask *task, const char *location, double rate,
                        const CfScene *earlier);

void cf_grain_table_close(CfGrainTable *table);
