/* Shapes that have no formula, drawn on the host. A pixel belongs to one if it touches it at all.
 */
#pragma once

#include "core/detection.h"
#include "filters/redact/cover.h"

typedef struct {
  CfBox box;
  uint8_t *shares; /* row by row */
} CfBitmap;

/* A percentage that stands for a whole pixel may miss it by a rounding error. */
#define CF_HAIR 1e-7

static inline int cf_first_touched(double from) {
  enum { FARTHEST = 64 * CF_MAX_SIZE }; /* outside any frame, but with room for arithmetic */
  return (int)(CLAMP(from + CF_HAIR, -FARTHEST, FARTHEST) + FARTHEST) - FARTHEST;
}

static inline int cf_end_touched(double to) {
  return -cf_first_touched(-to);
}

/* These two give the pixels that a rectangle touches. They may lie outside any frame. */
static inline CfBox cf_box_between(double left, double top, double right, double bottom) {
  return (CfBox){cf_first_touched(left), cf_first_touched(top), cf_end_touched(right),
                 cf_end_touched(bottom)};
}

static inline CfBox cf_box_touched(double x, double y, double width, double height) {
  return width > 0 && height > 0 ? cf_box_between(x, y, x + width, y + height) : (CfBox){0};
}

static inline bool cf_box_is_empty(CfBox box) {
  return box.right <= box.left || box.bottom <= box.top;
}

static inline size_t cf_box_pixels(CfBox box) {
  return cf_box_is_empty(box) ? 0 : (size_t)(box.right - box.left) * (box.bottom - box.top);
}

static inline CfBox cf_box_grown(CfBox box, int by) {
  return (CfBox){box.left - by, box.top - by, box.right + by, box.bottom + by};
}

static inline CfBox cf_box_within(CfBox box, CfBox bounds) {
  return (CfBox){MAX(box.left, bounds.left), MAX(box.top, bounds.top), MIN(box.right, bounds.right),
                 MIN(box.bottom, bounds.bottom)};
}

static inline CfBox cf_box_union(CfBox a, CfBox b) {
  if (cf_box_is_empty(a) || cf_box_is_empty(b))
    return cf_box_is_empty(a) ? b : a;
  return (CfBox){MIN(a.left, b.left), MIN(a.top, b.top), MAX(a.right, b.right),
                 MAX(a.bottom, b.bottom)};
}

/* `corners` holds each x and y. Where the outline crosses itself, all that it winds around is
 * inside.
 */
void cf_bitmap_add_polygon(const CfBitmap *bitmap, const double *corners, int count);

/* Returns the pixels that it may have set. With no shares, it only measures. */
CfBox cf_bitmap_add_mask(const CfBitmap *bitmap, const CfDetection *masked);

/* False if there is not enough memory. */
bool cf_bitmap_feather(const CfBitmap *bitmap, int feather, bool inverts);
