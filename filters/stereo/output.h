/* From a disparity map to what the user asked for. */
#pragma once

#include "filters/stereo/sgm.h"

typedef enum { CF_OUTPUT_DISPARITY, CF_OUTPUT_DEPTH, CF_OUTPUT_COLOR } CfStereoOutput;

typedef struct {
  CfStereoOutput output;
  int min_disparity, disparities;
  int scale;
  float depth_at_one_subpixel; /* millimetres */
  CfComponent components[3];
} CfRendering;

CF_FORMULA uint16_t cf_render_number(const CfRendering *rendering, int value) {
  if (value == 0)
    return 0;
  if (rendering->output == CF_OUTPUT_DISPARITY) {
    const uint32_t scaled = (uint32_t)(value - 1) * (uint32_t)rendering->scale + CF_SUBPIXELS / 2;
    return (uint16_t)cf_max((int)(scaled / CF_SUBPIXELS), 1);
  }
  const int subpixels = value - 1 + rendering->min_disparity * CF_SUBPIXELS;
  const float depth = subpixels > 0 ? rendering->depth_at_one_subpixel / (float)subpixels : 0.0F;
  return depth < (float)UINT16_MAX + 0.5F ? (uint16_t)(depth + 0.5F) : 0;
}

/* Nine colours of viridis (van der Walt and Smith), from far to near, joined by straight lines. */
CF_FORMULA uint32_t cf_render_color(const CfRendering *rendering, int value) {
  enum { STEPS = 8, FINE = 256 };
  const uint32_t stops[STEPS + 1] = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                     0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
  const int range = cf_max(rendering->disparities - 1, 1) * CF_SUBPIXELS;
  const int position = cf_clamp((value - 1) * STEPS * FINE / range, 0, STEPS * FINE - 1);
  uint32_t pixel = UINT32_MAX;
  for (int c = 0; c < 3; c++) {
    const int from = (int)(stops[position / FINE] >> (16 - 8 * c) & 0xff);
    const int to = (int)(stops[position / FINE + 1] >> (16 - 8 * c) & 0xff);
    const int code = value == 0 ? 0 : from + (to - from) * (position % FINE) / (FINE - 1);
    pixel ^= (uint32_t)(code ^ 0xff) << 8 * rendering->components[c].channel;
  }
  return pixel;
}

CF_FORMULA void cf_render_pixel(const CfRendering *rendering, const CfPlane *disparity,
                                const CfPlane *dst, int x, int y) {
  const int value = cf_u16_row(disparity, y)[x];
  if (rendering->output == CF_OUTPUT_COLOR) {
    const uint32_t pixel = cf_render_color(rendering, value);
    for (int byte = 0; byte < 4; byte++)
      cf_row(dst, y)[4 * x + byte] = (uint8_t)(pixel >> 8 * byte);
  } else {
    cf_u16_row(dst, y)[x] = cf_render_number(rendering, value);
  }
}
