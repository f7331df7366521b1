/* The formats that staging unpacks, so that filters only see planar ones.
 *
 * A row of packed 4:2:2 is a sequence of samples, four for every two pixels, in the order that the
 * format's components give. YUY2 and UYVY have a byte for each. v210 has three in the low 30 bits
 * of each little-endian word, and pads a row to whole groups of six pixels. Either is described as
 * a plane of four bytes a pixel. */
#pragma once

#include "core/frame.h"

enum {
  CF_GROUP_BYTES = 16,
  CF_V210_GROUP_PIXELS = 6,
  CF_V210_BITS = 10,
};

/* The width of the plane that holds rows of so many pixels. */
CF_FORMULA int cf_stored_width(CfStorage storage, int pixels) {
  if (storage == CF_PACKED_V210)
    return cf_ceil_div(pixels, CF_V210_GROUP_PIXELS) * CF_GROUP_BYTES / 4;
  return storage == CF_PACKED_BYTES ? cf_ceil_div(pixels, 2) : pixels;
}

/* Where sample x of Y, U or V comes in the sequence. `luma` is the place of the first Y, 0 or 1. */
CF_FORMULA int cf_place_in_sequence(int luma, int component, int x) {
  return component == 0 ? 2 * x + luma : 4 * x + 2 * component - 1 - luma;
}

CF_FORMULA uint32_t cf_v210_sample(const uint32_t *words, int place) {
  return words[place / 3] >> (place % 3 * CF_V210_BITS) & ((1 << CF_V210_BITS) - 1);
}

/* Into words that started as 0. A code too large for its depth is stored as the largest. */
CF_FORMULA void cf_v210_add(uint32_t *words, int place, int code) {
  words[place / 3] |= (uint32_t)cf_min(code, (1 << CF_V210_BITS) - 1) << (place % 3 * CF_V210_BITS);
}
