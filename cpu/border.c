#include "cpu/cpu.h"

void cf_cpu_paint_border(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                         const CfBorderPaint *paint) {
  for (int y = 0; y < dst->height && cf_device_goes_on(device); y++) {
    const bool whole_row = cf_window_leaves(y, paint->radius.y, dst->height);
    const int left = whole_row ? dst->width : cf_min(paint->radius.x, dst->width);
    for (int x = 0; x < left; x++)
      cf_paint_pixel(src, dst, paint, x, y);
    for (int x = cf_max(left, dst->width - paint->radius.x); x < dst->width; x++)
      cf_paint_pixel(src, dst, paint, x, y);
  }
}

void cf_cpu_continue_row(void *row, int width, size_t pixel_bytes, int margin) {
  uint8_t *first = row;
  uint8_t *last = first + (width - 1) * pixel_bytes;
  for (int i = 1; i <= margin; i++) {
    memcpy(first - i * pixel_bytes, first, pixel_bytes);
    memcpy(last + i * pixel_bytes, last, pixel_bytes);
  }
}
