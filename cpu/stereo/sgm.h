/* What the stages of semi-global matching share. */
#pragma once

#include "cpu/stereo/operations.h"

enum {
  CF_CHUNK = CF_SHORT_KEY_CELLS, /* disparities, whose bytes fill a vector */
  /* Past the last disparity. No path prefers it, and with a rise it still fits a byte. */
  CF_COST_PADDING = UINT8_MAX - CF_MAX_P2,
  /* A load that straddles two recent stores stalls. So the paths along this many rows take turns,
   * and so do the pixels of as many stretches of a row. */
  CF_TURNS = 2,
};

/* Volumes of a byte a cell, disparities innermost, and the planes that they lead to. */
typedef struct {
  CfSgmViews views;
  CfSgm sgm;
  int cells; /* of a pixel, in whole chunks */
  uint8_t *costs;
  uint8_t *rises[2]; /* each summed over up to three paths that cross the rows */
  CfPlane disparity, margins;
} CfVolumes;

static inline size_t cf_volume_cell(const CfVolumes *volumes, int x, int y) {
  return ((size_t)y * volumes->views.pair.width + x) * volumes->cells;
}

/* Those of one pixel, a row or two ahead. The volumes exceed the cache, and a row of them is too
 * short a stream for the processor to fetch in time by itself. */
CF_FORMULA void cf_prefetch_cells(const CfVolumes *volumes, const uint8_t *cells) {
  enum { LINE_BYTES = 64, FOR_READING = 0, INTO_L2 = 2 };
  for (int i = 0; i < volumes->cells; i += LINE_BYTES)
    __builtin_prefetch(cells + i, FOR_READING, INTO_L2);
}

/* A loop over few chunks costs more than its body, unless the compiler knows their count. */
#define CF_WITH_KNOWN_CELLS(function, cells, ...)                                                  \
  ((cells) == CF_CHUNK       ? function(CF_CHUNK, __VA_ARGS__)                                     \
   : (cells) == 2 * CF_CHUNK ? function(2 * CF_CHUNK, __VA_ARGS__)                                 \
   : (cells) == 4 * CF_CHUNK ? function(4 * CF_CHUNK, __VA_ARGS__)                                 \
                             : function(cells, __VA_ARGS__))

void cf_cpu_sgm_costs(CfDevice *device, const CfVolumes *volumes);

/* Rows come in order, from the one at which `memory` was started. `along` holds the rises of the
 * row's own two paths. */
size_t cf_cpu_choice_bytes(const CfVolumes *volumes);
void cf_cpu_start_choices(const CfVolumes *volumes, void *memory, int y);
void cf_cpu_choose_row(const CfVolumes *volumes, void *memory, const uint8_t *along, int y);

/* The left-right check and the subpixel fit, on a row's choices. They keep strips of the views from
 * one row to the next, so rows come in order from the one at which those were started. */
size_t cf_cpu_strip_bytes(const CfStereoPair *pair);
void cf_cpu_start_strips(const CfSgmViews *views, int16_t *strips, int y);
void cf_cpu_sgm_confirm(const CfSgmViews *views, int16_t *strips, const uint32_t *right_keys, int y,
                        uint16_t *choices, uint8_t *margins);

/* `scratch` has room for five bytes a pixel. */
void cf_cpu_place_runs(const CfSgmViews *views, int y, uint16_t *values, uint8_t *margins,
                       void *scratch);
