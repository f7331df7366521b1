/* What the stages of semi-global matching share. */
#pragma once

#include "cpu/stereo/operations.h"

enum {
  CF_CHUNK = CF_SHORT_KEY_CELLS, /* disparities, whose bytes fill a vector */
  /* Past the last disparity. No path prefers it, and with a rise it still fits a byte. */
  CF_COST_PADDING = UINT8_MAX - CF_MAX_P2,
};

/* Volumes of a byte a cell, disparities innermost. */
typedef struct {
  CfSgmViews views;
  CfSgm sgm;
  int cells; /* of a pixel, in whole chunks */
  uint8_t *costs;
  uint8_t *rises[2]; /* each summed over up to three paths that cross the rows */
} CfVolumes;

static inline size_t cf_volume_cell(const CfVolumes *volumes, int x, int y) {
  return ((size_t)y * volumes->views.pair.width + x) * volumes->cells;
}

void cf_cpu_sgm_costs(CfDevice *device, const CfVolumes *volumes);

/* The left-right check and the subpixel fit, on a row's choices. They keep strips of the views from
 * one row to the next, so rows come in order from the one at which those were started. */
size_t cf_cpu_strip_bytes(const CfStereoPair *pair);
void cf_cpu_start_strips(const CfSgmViews *views, int16_t *strips, int y);
void cf_cpu_sgm_confirm(const CfSgmViews *views, int16_t *strips, const uint32_t *right_keys, int y,
                        uint16_t *choices, uint8_t *margins);

/* `scratch` has room for a row of both. */
void cf_cpu_place_runs(const CfSgmViews *views, int y, uint16_t *values, uint8_t *margins,
                       void *scratch);
