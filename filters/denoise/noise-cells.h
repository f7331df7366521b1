/* The samples that noise is measured on: cells of 2x2 blocks, spread over the picture.
 *
 * Edges, shading and most texture show on the axes of a block's DCT, and noise shows everywhere.
 * So the axes choose the flat cells, and the other coefficients measure them, free of the bias that
 * choosing would bring (after Colom and Buades 2013, on Ponomarenko's method).
 *
 * What stays from frame to frame is texture. Where the difference from another frame, which holds
 * the noise of both, is the quieter, it stands for the cell. */
#pragma once

#include "filters/denoise/noise.h"
#include "filters/motion/scene.h"

enum {
  CF_NOISE_CELL = 2 * CF_BLOCK,
  CF_NOISE_GRID = 32, /* the most cells along a side */
  CF_NOISE_CELLS = CF_NOISE_GRID * CF_NOISE_GRID,
  CF_NOISE_AXES = CF_NOISE_RINGS, /* the index of their energy, after the rings' */
};

typedef struct {
  float brightness;
  float energies[CF_NOISE_RINGS + 1]; /* the mean over its blocks of a sum of squares */
  float bound;                        /* see cf_noise_bound() */
  float blockiness;                   /* the mean of cf_blockiness() */
} CfNoiseCell;

typedef struct {
  int count;
  CfSignal channels[CF_NOISE_CHANNELS];
  CfPatches patches[CF_NOISE_CHANNELS];
  bool is_rgb;
  float given;   /* a deviation of white noise to take instead, if not negative */
  bool restarts; /* forget the earlier frames' model */
  /* On the device. */
  CfMotion motion;
  CfNoiseCell *cells; /* CF_NOISE_CELLS for each channel */
  CfNoiseModel *model;
  float *readings; /* the deviations of luma and of chroma */
} CfNoiseProbe;

/* Which energy a coefficient counts for; -1 for the mean. */
CF_FORMULA int cf_noise_energy_of(int u, int v) {
  if (u == 0 || v == 0)
    return u == v ? -1 : CF_NOISE_AXES;
  return cf_min((int)(sqrtf((float)(u * u + v * v)) + 0.5F), CF_NOISE_RINGS) - 1;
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

/* Whether a frame of the window is the current one again. An encoder gives it nearly, but not
 * exactly: nearby frames then differ by far more, where slow motion only explains 4 times. */
CF_FORMULA bool cf_is_repeat(const CfNoiseProbe *probe, int frame) {
  const CfStack *window = &probe->channels[0].parts[0];
  const CfScene *scenes = probe->motion.scenes->of;
  float usual = 0.0F;
  for (int i = 0; i < CF_NOISE_RESIDUALS && !probe->restarts; i++)
    usual = cf_maxf(usual, probe->model->residuals[i]);
  for (int i = 0; i < cf_min(window->current + 3, window->count); i++)
    if (i != window->current && scenes[i].kind == CF_SCENE_SAME)
      usual = cf_maxf(usual, scenes[i].residual);
  return scenes[frame].kind == CF_SCENE_COPY || scenes[frame].residual < usual / 8;
}

/* The nearest frame that shows the scene with other noise, or -1. */
CF_FORMULA int cf_noise_witness(const CfNoiseProbe *probe) {
  const CfStack *window = &probe->channels[0].parts[0];
  for (int i = 0; i < window->count; i++)
    if (i != window->current && probe->motion.scenes->of[i].kind == CF_SCENE_SAME &&
        !cf_is_repeat(probe, i))
      return i;
  return -1;
}

typedef struct {
  int x, y;
  int other;  /* see cf_noise_witness() */
  int dx, dy; /* the motion to it */
} CfCellPlace;

CF_FORMULA CfCellPlace cf_noise_cell_place(const CfNoiseProbe *probe, int channel, int cell) {
  const CfSignal *signal = &probe->channels[channel];
  const int across = cf_max(cf_noise_cells_along(cf_signal_width(signal)), 1);
  CfCellPlace place = {
      cf_noise_cell_position(cell % across, cell / across, cf_signal_width(signal)),
      cf_noise_cell_position(cell / across, cell % across, cf_signal_height(signal)),
      cf_noise_witness(probe),
      0,
      0,
  };
  if (place.other >= 0) {
    const CfVector move = cf_motion_at(&probe->motion.vectors, place.other, place.x + CF_BLOCK,
                                       place.y + CF_BLOCK, probe->patches[channel].shift);
    place.dx = cf_whole_samples(move.x), place.dy = cf_whole_samples(move.y);
  }
  return place;
}

/* Takes the energies of the difference from another frame, if they say more. */
CF_FORMULA void cf_noise_cell_weigh_time(CfNoiseCell *cell, const float *difference) {
  const float clearly = 0.95F;
  float excess = 0.0F;
  for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
    excess += difference[ring] / 2 - clearly * cell->energies[ring];
  if (excess < 0.0F)
    for (int i = 0; i <= CF_NOISE_AXES; i++)
      cell->energies[i] = difference[i] / 2;
}

enum { CF_NOISE_STEPS = 2 * CF_NOISE_CELL }; /* in a cell: half across, and half down */

/* The square of step `index` of a cell, less the slope on both sides. It crosses an edge of a
 * codec's 8x8 blocks, or if `is_inside`, their middle. A large step is part of the picture. */
CF_FORMULA float cf_noise_step(const CfSignal *signal, CfCellPlace place, int index,
                               bool is_inside) {
  const float largest = 16.0F;
  const bool is_down = index >= CF_NOISE_CELL;
  const int along = (is_down ? place.x : place.y) + index % CF_NOISE_CELL;
  const int edge =
      ((is_down ? place.y : place.x) / CF_BLOCK + 1) * CF_BLOCK + is_inside * CF_BLOCK / 2;
  float step = 0.0F;
  CF_UNROLL
  for (int i = -2; i < 2; i++)
    step += (i == -2   ? 0.5F
             : i == -1 ? -1.5F
             : i == 0  ? 1.5F
                       : -0.5F) *
            cf_signal_at(signal, cf_signal_current(signal), is_down ? along : edge + i,
                         is_down ? edge + i : along);
  return fabsf(step) < largest ? step * step : 0.0F;
}

/* How far a step on a codec's grid exceeds twice one off it, which chance could explain. */
CF_FORMULA float cf_blockiness(const CfSignal *signal, CfCellPlace place, int index) {
  return cf_noise_step(signal, place, index, false) - 2 * cf_noise_step(signal, place, index, true);
}

/* Fills in what the patches tell of a cell. */
CF_FORMULA void cf_noise_cell_describe(CfNoiseCell *cell, const CfPatches *patches,
                                       CfCellPlace place) {
  const int x = place.x + CF_BLOCK / 2;
  const int y = place.y + CF_BLOCK / 2;
  const float mean = cf_block_mean(patches, x, y);
  cell->brightness = cf_brightness(patches, mean);
  cell->bound = cf_noise_bound(patches, x, y, mean);
}
