/* The regions of a frame: fixed ones from the settings, and detections from it and its neighbours.
 */
#pragma once

#include "core/filter.h"
#include "filters/redact/bitmap.h"

typedef struct {
  int method, color, cells;
  const char *zones, *mask_location, *labels;
  double min_confidence, margin;
  int is_ellipse, hold, lookahead, feather, inverts;
} CfRedactSettings;

typedef struct {
  GQueue sightings; /* the frames that had detections, oldest first */

  bool is_ready;
  CfRedactSettings settings; /* that the rest is for */
  char **labels;             /* folded in case; NULL for all */
  GArray *fixed;
  CfBuffer fixed_bitmaps, moving_bitmap;

  GArray *current; /* of CfRegion, the coarsest first, whose grids are not placed yet */
} CfRegions;

void cf_regions_note(CfRegions *regions, GArray *detections, int64_t frame);

/* Fills `current`, or fails the device. */
bool cf_regions_gather(CfRegions *regions, const CfTask *task);
void cf_regions_release(CfRegions *regions, CfDevice *device);
