/* The regions of a frame: fixed ones from the settings, and detections from it and its neighbours.
 */
#pragma once

#include "filters/redact/held.h"

/* It starts zeroed. */
typedef struct {
  CfHeld held;

  bool is_ready;
  CfRedactSettings settings; /* that the rest is for */
  int warnings;              /* a bit for each CfRedactWarning */
  GArray *fixed;
  CfBuffer fixed_bitmaps, moving_bitmap;

  GArray *current; /* of CfRegion, the coarsest first, whose grids are not placed yet */
} CfRegions;

/* Fills `current`, or fails the device. */
bool cf_regions_gather(CfRegions *regions, const CfTask *task);
void cf_regions_release(CfRegions *regions, CfDevice *device);
