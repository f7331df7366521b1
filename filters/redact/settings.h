/* What the parts of the redaction share. */
#pragma once

#include "core/filter.h"
#include "filters/redact/bitmap.h"

typedef struct {
  int method, color, cells;
  const char *zones, *mask_location, *detections_location, *labels;
  double min_confidence, margin;
  int is_ellipse, hold, lookahead, follows, feather, inverts;
} CfRedactSettings;

/* Ways in which a region would show, though the settings can be used. */
typedef enum {
  CF_ZONE_OUTSIDE,
  CF_MASK_EMPTY,
  CF_MASK_COLORED,
  CF_FILE_EMPTY,
  CF_FILE_OUTSIDE,
  CF_REDACT_WARNINGS
} CfRedactWarning;

static inline CfBox cf_frame_box(const CfTask *task) {
  return (CfBox){0, 0, task->video->width, task->video->height};
}
