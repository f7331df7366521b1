/* Joining seeds into blotches, with a bit for each pixel in and around a tile; see
 * filters/median/dust.h. */
#pragma once

#include "filters/median/dust-seeds.h"

enum {
  CF_DUST_TILE = 32,
  CF_DUST_MARGIN = 16,
  CF_DUST_SIDE = CF_DUST_TILE + 2 * CF_DUST_MARGIN, /* the bits of a row */
  CF_LARGEST_SPECK = 4, /* pixels, too few to be known again in another frame */
  CF_MOST_BLOTCHES = 64,
  CF_DUST_BAND = 5, /* pixels around a blotch that tell what it belongs to */
};

/* Where a blotch lies among the rows of bits. Both ends belong to it. */
typedef struct {
  int left, top, right, bottom;
  int x, y; /* one of its pixels, in its middle */
  int is_flying, continuation;
} CfBlotch;

typedef struct {
  uint8_t marks[CF_DUST_SIDE][CF_DUST_SIDE];
  uint64_t rows[CF_MARKS][CF_DUST_SIDE];
  uint64_t flooded[CF_DUST_SIDE], dust[CF_DUST_SIDE];
  CfBlotch blotches[CF_MOST_BLOTCHES];
  int seeds, count;
} CfBlotches;

#ifdef __CUDA_ARCH__
#define cf_count_bits __popcll
#else
#define cf_count_bits __builtin_popcountll
#endif

CF_FORMULA int cf_lowest_bit(uint64_t bits) {
  return cf_count_bits(~bits & (bits - 1));
}

/* Bits `first` to `last`, as far as a row has them. */
CF_FORMULA uint64_t cf_bit_span(int first, int last) {
  return UINT64_MAX << cf_max(first, 0) & UINT64_MAX >> cf_max(CF_DUST_SIDE - 1 - last, 0);
}

/* The pixels of row y that are set or touch one. */
CF_FORMULA uint64_t cf_touching(const uint64_t *rows, int y) {
  const uint64_t near = rows[cf_max(y - 1, 0)] | rows[y] | rows[cf_min(y + 1, CF_DUST_SIDE - 1)];
  return near | near << 1 | near >> 1;
}

/* Moves all changed pixels that are connected with a seed to `flooded`, which must be empty. */
CF_FORMULA CfBlotch cf_flood(CfBlotches *work, int x, int y) {
  uint64_t *changed = work->rows[CF_MARK_CHANGED];
  uint64_t columns = work->flooded[y] = (uint64_t)1 << x;
  int top = y, bottom = y;
  changed[y] &= ~columns;
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (int row = cf_max(top - 1, 0); row <= cf_min(bottom + 1, CF_DUST_SIDE - 1); row++) {
      const uint64_t reached = cf_touching(work->flooded, row) & changed[row];
      if (reached == 0)
        continue;
      work->flooded[row] |= reached;
      changed[row] &= ~reached;
      columns |= reached;
      top = cf_min(top, row), bottom = cf_max(bottom, row);
      has_grown = true;
    }
  }
  const int left = cf_lowest_bit(columns), middle = (top + bottom) / 2;
  const CfBlotch blotch = {left,
                           top,
                           left + cf_count_bits(columns) - 1,
                           bottom,
                           cf_lowest_bit(work->flooded[middle]) +
                               cf_count_bits(work->flooded[middle]) / 2,
                           middle,
                           false,
                           0};
  return blotch;
}

/* Two blotches may have run together. Only a tile that sees the whole of it can tell. */
CF_FORMULA bool cf_is_small(CfBlotch blotch, int pixels) {
  return pixels <= CF_WIDEST_BLOTCH * CF_WIDEST_BLOTCH &&
         cf_max(blotch.right - blotch.left, blotch.bottom - blotch.top) <
             2 * (CF_DUST_MARGIN - CF_DUST_BAND) &&
         cf_min(blotch.left, blotch.top) > 0 &&
         cf_max(blotch.right, blotch.bottom) < CF_DUST_SIDE - 1;
}

/* Whether at most a third of a band around it has a mismatch. */
CF_FORMULA bool cf_lies_alone(const CfBlotches *work, CfBlotch blotch) {
  enum { FRINGE = 1, BAND = CF_DUST_BAND };
  const uint64_t outer = cf_bit_span(blotch.left - BAND, blotch.right + BAND);
  const uint64_t inner = cf_bit_span(blotch.left - FRINGE, blotch.right + FRINGE);
  int pixels = 0, mismatches = 0;
  for (int y = cf_max(blotch.top - BAND, 0); y <= cf_min(blotch.bottom + BAND, CF_DUST_SIDE - 1);
       y++) {
    const bool is_beside = y >= blotch.top - FRINGE && y <= blotch.bottom + FRINGE;
    const uint64_t band = is_beside ? outer & ~inner : outer;
    pixels += cf_count_bits(band);
    mismatches += cf_count_bits(band & work->rows[CF_MARK_MISMATCH][y]);
  }
  return mismatches <= pixels / 3;
}

/* Puts small, lone blotches into `dust`, and lists those that could be things. */
CF_FORMULA void cf_find_blotches(CfBlotches *work) {
  const uint64_t own = cf_bit_span(CF_DUST_MARGIN, CF_DUST_MARGIN + CF_DUST_TILE - 1);
  for (int y = CF_DUST_MARGIN; y < CF_DUST_MARGIN + CF_DUST_TILE; y++) {
    while (work->rows[CF_MARK_SEED][y] & own) {
      const CfBlotch blotch = cf_flood(work, cf_lowest_bit(work->rows[CF_MARK_SEED][y] & own), y);
      int pixels = 0;
      for (int row = blotch.top; row <= blotch.bottom; row++)
        pixels += cf_count_bits(work->flooded[row]);
      const bool is_dust = cf_is_small(blotch, pixels) && work->count < CF_MOST_BLOTCHES &&
                           cf_lies_alone(work, blotch);
      for (int row = blotch.top; row <= blotch.bottom; row++) {
        work->dust[row] |= is_dust ? work->flooded[row] : 0;
        work->rows[CF_MARK_SEED][row] &= ~work->flooded[row];
        work->flooded[row] = 0;
      }
      if (is_dust && pixels > CF_LARGEST_SPECK)
        work->blotches[work->count++] = blotch;
    }
  }
}
