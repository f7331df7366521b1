/* The samples that noise is measured on: cells of 2x2 blocks, spread over the picture.
 *
 * Edges, shading and most texture show on the axes of a block's DCT, and noise shows everywhere.
 * So the axes choose the flat cells, and the other coefficients measure them, free of the bias that
 * choosing would bring (after Colom and Buades 2013, on Ponomarenko's method).
 *
 * What stays from frame to frame is texture. Where the difference from another frame, which holds
 * the noise of both, is clearly the quieter, it stands for the cell. */
#pragma once

#include "filters/denoise/noise.h"
#include "filters/denoise/scene.h"

enum {
  CF_NOISE_CELL = 2 * CF_BLOCK,
  CF_NOISE_GRID = 64, /* the most cells along a side */
  CF_NOISE_CELLS = CF_NOISE_GRID * CF_NOISE_GRID,
  CF_NOISE_AXES = CF_NOISE_RINGS, /* the index of their energy, after the rings' */
};

typedef struct {
  float brightness;
  float energies[CF_NOISE_RINGS + 1]; /* the mean over its blocks of a sum of squares */
} CfNoiseCell;

typedef struct {
  int count;
  CfSignal channels[CF_NOISE_CHANNELS];
  CfShift chroma_shift;
  bool is_rgb;
  float given;   /* a deviation of white noise to take instead, if not negative */
  bool restarts; /* forget the earlier frames' model */
  /* On the device. */
  CfMotion motion;
  const CfScene *scenes; /* with the motion, of each frame */
  CfNoiseCell *cells;    /* CF_NOISE_CELLS for each channel */
  CfNoiseModel *model;
  float *readings; /* the deviations of luma and of chroma */
} CfNoiseProbe;

/* Which energy a coefficient counts for; -1 for the mean. */
CF_FORMULA int cf_noise_energy_of(int u, int v) {
  if (u == 0 || v == 0)
    return u == v ? -1 : CF_NOISE_AXES;
  return cf_min((int)(sqrtf((float)(u * u + v * v)) + 0.5F), CF_NOISE_RINGS) - 1;
}

CF_FORMULA float cf_ring_energy(const float *energies, int first, int end) {
  float sum = 0.0F;
  for (int ring = first; ring < end; ring++)
    sum += energies[ring];
  return sum;
}

/* Cells may overlap by about half. */
CF_FORMULA int cf_noise_cells_along(int size) {
  return size < CF_NOISE_CELL ? 0
                              : cf_min((size - CF_NOISE_CELL) / (CF_BLOCK - 1) + 1, CF_NOISE_GRID);
}

CF_FORMULA int cf_noise_cells(const CfSignal *signal) {
  return cf_noise_cells_along(cf_signal_width(signal)) *
         cf_noise_cells_along(cf_signal_height(signal));
}

/* Each line of cells is staggered, so that they do not keep to the blocks of a codec. */
CF_FORMULA int cf_noise_cell_position(int index, int line, int size) {
  const int last = size - CF_NOISE_CELL;
  return cf_min(index * last / cf_max(cf_noise_cells_along(size) - 1, 1) + line * 3 % CF_BLOCK,
                last);
}

typedef struct {
  int x, y;
  CfShift shift;
  int other; /* the nearest frame that shows the scene with other noise, or -1 */
  CfVector move;
} CfCellPlace;

CF_FORMULA CfCellPlace cf_noise_cell_place(const CfNoiseProbe *probe, int channel, int cell) {
  const CfSignal *signal = &probe->channels[channel];
  const CfStack *window = &signal->parts[0];
  const int across = cf_max(cf_noise_cells_along(cf_signal_width(signal)), 1);
  const CfShift unshifted = {0, 0};
  CfCellPlace place = {
      cf_noise_cell_position(cell % across, cell / across, cf_signal_width(signal)),
      cf_noise_cell_position(cell / across, cell % across, cf_signal_height(signal)),
      channel > 0 ? probe->chroma_shift : unshifted,
      -1,
      {0, 0},
  };
  for (int i = 2; i < 2 * window->count && place.other < 0; i++) {
    const int frame = window->current + (i % 2 ? i / 2 : -i / 2);
    if (frame < 0 || frame >= window->count || probe->scenes[frame].kind != CF_SCENE_SAME)
      continue;
    place.other = frame;
    place.move =
        cf_motion_at(&probe->motion, frame, place.x + CF_BLOCK, place.y + CF_BLOCK, place.shift);
  }
  return place;
}

/* Takes the energies of the difference from another frame, if they say more. */
CF_FORMULA void cf_noise_cell_weigh_time(CfNoiseCell *cell, const float *difference) {
  const float clearly = 0.7F; /* for white noise alone, three deviations below 1 */
  const float in_time = cf_ring_energy(difference, 0, CF_NOISE_RINGS) / 2;
  if (in_time > 0.0F && in_time < clearly * cf_ring_energy(cell->energies, 0, CF_NOISE_RINGS))
    for (int i = 0; i <= CF_NOISE_AXES; i++)
      cell->energies[i] = difference[i] / 2;
}
