/* From a disparity map to what the user asked for. */
#pragma once

#include "core/format.h"
#include "filters/stereo/horizon.h"
#include "filters/stereo/patches.h"

typedef enum {
  CF_OUTPUT_DISPARITY,
  CF_OUTPUT_DEPTH,
  CF_OUTPUT_COLOR,
  CF_OUTPUT_CONFIDENCE,
  CF_OUTPUT_ALL
} CfStereoOutput;

typedef struct {
  CfMatches matches;
  CfStereoPair given; /* before it was steadied */
  CfStereoOutput output;
  int scale;
  float depth_at_one_subpixel; /* in codes */
  float offset;                /* in CF_SUBPIXELS */
  int sky;                     /* the map's value for it */
  int min_confidence;
  CfComponent components[3];
  CfPlane dst;
} CfRendering;

/* A pixel's support is multiplied by the share of its 5x5 neighbours that lie on the same surface.
 * Those that look different are no evidence against it, so a thin object keeps its confidence. A
 * saturating curve then maps CF_SUPPORT_SURE to a half. */
CF_FORMULA int cf_confidence(const CfMatches *matches, int x, int y) {
  enum { SPACING = 2, ALIKE = 8, FEWEST = 12, MOST = 25 * UINT8_MAX, HALF = 25 * CF_SUPPORT_SURE };
  enum { BEND = HALF * MOST / (MOST - 2 * HALF) };
  enum { SLANT = 3 * CF_SUBPIXELS / 2 }; /* of a road, from the middle row to the last */
  const CfPlane *map = &matches->map;
  const int own = cf_u16_row(map, y)[x];
  const int level = cf_guide(&matches->views, x, y);
  int agreeing = 0, telling = 0;
  CF_UNROLL
  for (int i = 0; i < 25; i++) {
    const int column = cf_clamp(x + (i % 5 - 2) * SPACING, 0, map->width - 1);
    const int row = cf_clamp(y + (i / 5 - 2) * SPACING, 0, map->height - 1);
    const int other = cf_u16_row(map, row)[column];
    const bool agrees = own != 0 && other != 0 && cf_abs(own - other) <= SLANT;
    agreeing += agrees;
    telling += agrees | (cf_abs(cf_guide(&matches->views, column, row) - level) <= ALIKE);
  }
  const int trust = 25 * agreeing * cf_row(&matches->support, y)[x] / cf_max(telling, FEWEST);
  return (int)((uint32_t)(UINT16_MAX * trust / (trust + BEND)) * (MOST + BEND) / MOST);
}

CF_FORMULA uint16_t cf_render_disparity(const CfRendering *rendering, int value) {
  const uint32_t scaled = (uint32_t)(value - 1) * (uint32_t)rendering->scale + CF_SUBPIXELS / 2;
  return (uint16_t)(value == 0 ? 0 : cf_max((int)(scaled / CF_SUBPIXELS), 1));
}

CF_FORMULA uint16_t cf_render_depth(const CfRendering *rendering, int value) {
  const int first = rendering->matches.views.pair.min_disparity * CF_SUBPIXELS;
  const float subpixels = (float)(value - 1 + first) + rendering->offset;
  const float depth =
      value != 0 && subpixels > 0 ? rendering->depth_at_one_subpixel / subpixels : 0;
  return depth < (float)UINT16_MAX + 0.5F ? (uint16_t)(depth + 0.5F) : 0;
}

/* Nine colours of viridis (van der Walt and Smith), from far to near, joined by straight lines. */
CF_FORMULA uint32_t cf_render_color(const CfRendering *rendering, int value) {
  enum { STEPS = 8, FINE = 256 };
  const uint32_t stops[STEPS + 1] = {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c,
                                     0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
  const int range = cf_max(rendering->matches.views.pair.disparities - 1, 1) * CF_SUBPIXELS;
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

/* Disparity in pixels, depth in its unit, or NaN where there is none. */
CF_FORMULA float cf_render_float(const CfRendering *rendering, int value, bool is_sky) {
  const float subpixels =
      (float)(value - 1 + rendering->matches.views.pair.min_disparity * CF_SUBPIXELS);
  if (rendering->output == CF_OUTPUT_DISPARITY)
    return value == 0 ? NAN : subpixels / CF_SUBPIXELS;
  const bool has_depth = value != 0 && !is_sky && subpixels + rendering->offset > 0;
  return has_depth ? rendering->depth_at_one_subpixel / (subpixels + rendering->offset) : NAN;
}

CF_FORMULA void cf_render_pixel(const CfRendering *rendering, int x, int y, int in_map,
                                bool is_sky) {
  const CfMatches *matches = &rendering->matches;
  const CfStereoOutput output = rendering->output;
  const bool asks = output >= CF_OUTPUT_CONFIDENCE || rendering->min_confidence > 0;
  const int confidence = asks && !is_sky ? cf_confidence(matches, x, y) : 0;
  const bool is_kept = confidence >= rendering->min_confidence;
  const int value = !is_kept ? 0 : is_sky ? rendering->sky : in_map;
  if (rendering->dst.type == CF_F32) {
    cf_float_row(&rendering->dst, y)[x] = output == CF_OUTPUT_CONFIDENCE
                                              ? (float)(is_kept ? confidence : 0) / UINT16_MAX
                                              : cf_render_float(rendering, value, is_sky);
    return;
  }
  uint16_t *row = cf_u16_row(&rendering->dst, y);
  if (output == CF_OUTPUT_COLOR) {
    const uint32_t pixel = cf_render_color(rendering, value);
    for (int byte = 0; byte < 4; byte++)
      cf_row(&rendering->dst, y)[4 * x + byte] = (uint8_t)(pixel >> 8 * byte);
    return;
  }
  const int at = output == CF_OUTPUT_ALL ? 4 * x : x;
  const int apart = output == CF_OUTPUT_ALL;
  if (apart || output == CF_OUTPUT_DISPARITY)
    row[at] = cf_render_disparity(rendering, value);
  if (apart || output == CF_OUTPUT_DEPTH)
    row[at + apart] = is_sky ? 0 : cf_render_depth(rendering, value);
  if (apart || output == CF_OUTPUT_CONFIDENCE)
    row[at + 2 * apart] = (uint16_t)(is_kept ? confidence : 0);
  if (apart)
    row[at + 3] = (uint16_t)((uint32_t)cf_intensity(&rendering->given, CF_LEFT, x, y) * UINT16_MAX /
                             (uint32_t)cf_max_code(&rendering->given.coding));
}

CF_FORMULA void cf_report_matches(const CfSgmViews *views) {
  views->readings[CF_READING_MATCHED] =
      (float)views->facts->matched / (float)(views->pair.width * views->pair.height);
}
