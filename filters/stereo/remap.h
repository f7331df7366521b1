/* Moving every sample of a picture to where a map says.
 *
 * A lens bends smoothly, so the map only has a node at every fourth sample, and is interpolated
 * between. It is all in integers, so the back ends agree bit for bit. */
#pragma once

#include "core/format.h"

enum {
  CF_REMAP_CELL = 4,
  CF_REMAP_UNIT = 1 << 10,  /* of a position */
  CF_REMAP_WEIGHT = 1 << 8, /* of a sample between two */
};

/* Where in the source a sample comes from. */
typedef struct __attribute__((aligned(8))) {
  int32_t x, y;
} CfPosition;

/* One plane of one view. */
typedef struct {
  CfPlane src, dst; /* their rows need not be aligned */
  const CfPosition *nodes;
  float black[4]; /* for what lies outside the source */
} CfRemapPiece;

typedef struct {
  int count;
  CfRemapPiece pieces[2 * CF_MAX_PLANES];
} CfRemap;

CF_FORMULA int cf_remap_nodes_along(int size) {
  return cf_ceil_div(size, CF_REMAP_CELL) + 1;
}

CF_FORMULA CfPosition cf_position_between(CfPosition a, CfPosition b, int step) {
  const CfPosition between = {a.x + ((b.x - a.x) * step >> 2), a.y + ((b.y - a.y) * step >> 2)};
  return between;
}

/* The first of the two samples along an axis, and the second one's weight. */
typedef struct {
  int first, weight;
  bool is_inside;
} CfTap;

CF_FORMULA CfTap cf_tap(int position, int size) {
  enum { COARSER = CF_REMAP_UNIT / CF_REMAP_WEIGHT };
  const unsigned inside =
      (unsigned)cf_clamp(position + COARSER / 2, 0, (size - 1) * CF_REMAP_UNIT) / COARSER;
  const CfTap tap = {(int)(inside / CF_REMAP_WEIGHT), (int)(inside % CF_REMAP_WEIGHT),
                     (unsigned)(position + CF_REMAP_UNIT / 2) <= (unsigned)size * CF_REMAP_UNIT};
  return tap;
}

/* Of the codes at the top left, top right, bottom left and bottom right. */
CF_FORMULA uint32_t cf_blend_codes(const uint32_t codes[4], int across, int down) {
  const uint32_t top = codes[0] * CF_REMAP_WEIGHT + (codes[1] - codes[0]) * across;
  const uint32_t bottom = codes[2] * CF_REMAP_WEIGHT + (codes[3] - codes[2]) * across;
  return (top * CF_REMAP_WEIGHT + (bottom - top) * down + CF_REMAP_WEIGHT * CF_REMAP_WEIGHT / 2) /
         (CF_REMAP_WEIGHT * CF_REMAP_WEIGHT);
}

/* Gives the bits to store for each channel. `type` and `channels` are the source's, as constants.
 */
CF_FORMULA void cf_remap_pixel(const CfRemapPiece *piece, CfSampleType type, int channels,
                               CfPosition position, uint32_t *stored) {
  const CfPlane *src = &piece->src;
  const CfTap x = cf_tap(position.x, src->width);
  const CfTap y = cf_tap(position.y, src->height);
  const int size = cf_sample_bytes(type);
  const uint8_t *top = cf_row(src, y.first) + x.first * channels * size;
  const uint8_t *bottom = top + (y.weight > 0 ? src->stride : 0);
  const int next = x.weight > 0 ? channels * size : 0;
  const uint8_t *corners[4] = {top, top + next, bottom, bottom + next};
  CF_UNROLL
  for (int c = 0; c < channels; c++) {
    uint32_t codes[4];
    float light = 0.0F;
    CF_UNROLL
    for (int i = 0; i < 4; i++) {
      if (type == CF_F32)
        light += cf_finite(((const float *)corners[i])[c]) *
                 ((float)((i % 2 ? x.weight : CF_REMAP_WEIGHT - x.weight) *
                          (i / 2 ? y.weight : CF_REMAP_WEIGHT - y.weight)) /
                  (CF_REMAP_WEIGHT * CF_REMAP_WEIGHT));
      else
        codes[i] = type == CF_U8 ? corners[i][c] : cf_code(src, ((const uint16_t *)corners[i])[c]);
    }
    const bool is_inside = x.is_inside && y.is_inside;
    if (type == CF_F32)
      stored[c] = (uint32_t)cf_float_bits(is_inside ? light : piece->black[c]);
    else
      stored[c] =
          (is_inside ? cf_blend_codes(codes, x.weight, y.weight) : (uint32_t)piece->black[c])
          << (type == CF_U16 ? src->shift : 0);
  }
}
