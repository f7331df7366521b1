/* Telling dust on film from what moves.
 *
 * Dust is in one frame alone. Two other frames, its references, are followed by their motion:
 * - A *seed* lies the threshold beyond nearly all samples around its place in both. Detail that is
 *   a pixel out of place is no seed.
 * - A seed and all that has changed next to it form a blotch. It is small, and what lies around it
 *   matches and does not continue it. That spares the parts of a larger thing, such as fingers.
 * - It is not seen in the references at places that lie on a line with it, as a ball in flight is.
 * The blotch and a pixel around it then take the median of the three frames.
 *
 * A block of threads takes the blotches that reach its tile. */
#pragma once

#include "filters/median/dust-parts.h"

typedef struct {
  CfBlotches blotches;
  CfLook look;
  CfSightings sightings;
} CfDustWork;

/* Marks the tile's pixels, or those around it. Returns whether the tile has a seed. */
CF_COOPERATIVE bool cf_mark_pixels(const CfDust *job, CfSampleType type, int left, int top,
                                   bool around, CfBlotches *work) {
  const int side = around ? CF_DUST_SIDE : CF_DUST_TILE, first = (CF_DUST_SIDE - side) / 2;
  CF_BLOCK_STRIDE_FOR (i, side * side) {
    const int x = first + i % side, y = first + i / side;
    if (around && cf_min(x, y) >= CF_DUST_MARGIN && cf_max(x, y) < CF_DUST_MARGIN + CF_DUST_TILE)
      continue;
    work->marks[y][x] = (uint8_t)cf_dust_marks(job, type, left + x, top + y);
    if (!around && work->marks[y][x] & 1 << CF_MARK_SEED)
      cf_atomic_max(&work->seeds, 1);
  }
  cf_sync_threads();
  return work->seeds > 0;
}

/* Blocks beside each other may write the same pixel, but then with the same value. */
CF_FORMULA void cf_replace_dust(const CfDust *job, CfSampleType type, int x, int y) {
  for (int c = 0; c < job->components; c++) {
    const CfTrajectory path = cf_trajectory(job, type, c, x, y);
    const CfPlane *dst = &job->dst[c];
    if (!path.is_matched || (unsigned)path.x[2] >= (unsigned)dst->width ||
        (unsigned)path.y[2] >= (unsigned)dst->height)
      continue;
    const float *values = path.values;
    const float median =
        cf_clampf(values[2], cf_minf(values[0], values[1]), cf_maxf(values[0], values[1]));
    const bool is_dust_too = fabsf(median - values[2]) < job->threshold && cf_is_seed(job, &path);
    cf_write(dst, cf_row(dst, path.y[2]), path.x[2] * dst->channels,
             is_dust_too ? cf_further(&path) : median);
  }
}

CF_COOPERATIVE void cf_remove_dust_in_tile(const CfDust *job, CfSampleType type, int column,
                                           int row, CfDustWork *memory) {
  CfBlotches *work = &memory->blotches;
  const int left = column * CF_DUST_TILE - CF_DUST_MARGIN,
            top = row * CF_DUST_TILE - CF_DUST_MARGIN;
  CF_FIRST_THREAD ()
    work->seeds = work->count = 0;
  cf_sync_threads();
  for (int around = 0; around < 2; around++)
    if (!cf_mark_pixels(job, type, left, top, around, work))
      return;
  CF_BLOCK_STRIDE_FOR (i, CF_MARKS * CF_DUST_SIDE) {
    const int mark = i % CF_MARKS, y = i / CF_MARKS;
    uint64_t bits = 0;
    for (int x = 0; x < CF_DUST_SIDE; x++)
      bits |= (uint64_t)(work->marks[y][x] >> mark & 1) << x;
    work->rows[mark][y] = bits;
    if (mark == 0)
      work->flooded[y] = work->dust[y] = 0;
  }
  cf_sync_threads();
  CF_FIRST_THREAD ()
    cf_find_blotches(work);
  cf_sync_threads();
  for (CfBlotch *blotch = work->blotches; blotch < work->blotches + work->count; blotch++) {
    cf_take_look(job, type, work, blotch, left, top, &memory->look);
    cf_weigh_continuation(job, work, &memory->look, left, top, blotch);
    cf_look_for_flight(job, &memory->look, &memory->sightings, blotch);
  }
  CF_BLOCK_STRIDE_FOR (y, CF_DUST_SIDE)
    for (const CfBlotch *thing = work->blotches; thing < work->blotches + work->count; thing++)
      if ((thing->is_flying || thing->continuation > CF_MOST_CONTINUATION) && y >= thing->top &&
          y <= thing->bottom)
        work->dust[y] &= ~cf_bit_span(thing->left, thing->right);
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, CF_DUST_SIDE * CF_DUST_SIDE)
    if (cf_touching(work->dust, i / CF_DUST_SIDE) >> i % CF_DUST_SIDE & 1)
      cf_replace_dust(job, type, left + i % CF_DUST_SIDE, top + i / CF_DUST_SIDE);
}
