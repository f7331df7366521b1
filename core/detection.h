/* What a detector found in a frame, which travels with it. */
#pragma once

#include "core/base.h"

CF_BEGIN_DECLS

typedef struct {
  double x, y, width, height; /* pixels */
  GQuark label;               /* 0 if it has none */
  double confidence;          /* negative if it has none */
  /* If there is a mask, only where that is not 0. It has a byte for each of its samples, and is
   * stretched to the box. */
  GBytes *mask;
  int mask_width, mask_height;
  int age;                 /* frames since it was found, if it has been held */
  double doubt_x, doubt_y; /* how far it may have moved meanwhile */
} CfDetection;

static inline void cf_detection_clear(void *detection) {
  g_clear_pointer(&((CfDetection *)detection)->mask, g_bytes_unref);
}

static inline CfDetection cf_detection_copy(const CfDetection *detection) {
  if (detection->mask)
    g_bytes_ref(detection->mask);
  return *detection;
}

static inline GArray *cf_detections_new(void) {
  GArray *detections = g_array_new(FALSE, FALSE, sizeof(CfDetection));
  g_array_set_clear_func(detections, cf_detection_clear);
  return detections;
}

/* Takes its mask. The array is made for the first, so a frame without any has NULL. */
static inline void cf_detections_add(GArray **detections, CfDetection detection) {
  if (!*detections)
    *detections = cf_detections_new();
  g_array_append_val(*detections, detection);
}

CF_END_DECLS
