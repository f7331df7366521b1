/* Repainting the rim of a plane, as both back ends do it. */
#pragma once

#include "core/plane.h"

typedef struct {
  CfRadius radius;
  bool copies;    /* the source, or else */
  float color[4]; /* these codes */
} CfBorderPaint;

CF_FORMULA bool cf_window_leaves(int position, int radius, int size) {
  return position < radius || position >= size - radius;
}

CF_FORMULA void cf_paint_pixel(const CfPlane *src, const CfPlane *dst, const CfBorderPaint *paint,
                               int x, int y) {
  for (int channel = 0; channel < dst->channels; channel++) {
    const int index = x * dst->channels + channel;
    cf_write(dst, cf_row(dst, y), index,
             paint->copies ? cf_read(src, cf_row(src, y), index) : paint->color[channel]);
  }
}
