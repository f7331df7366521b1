/* Fitting the model of noise to the cells of one channel, by the iteration of Liu, Tanaka and
 * Okutomi (2013).
 *
 * The model starts as the mean of all cells, which texture makes too large. In each round, a cell
 * supports the model as far as it looks like that noise, and the model becomes the mean of its
 * supporters. Noise is the same in many cells, so the descent ends there. Texture differs from cell
 * to cell and favours the axes, so on texture the support runs out, and without support there is no
 * noise. The limits are empirical, from the data in docs/quality.md. */
#pragma once

#include "core/thread-block.h"
#include "filters/denoise/noise-cells.h"

enum {
  CF_FIT_ROUNDS = 8,
  CF_FIT_UNIT = 2048, /* of the sums: integers, so that the order of threads does not matter */
  CF_FIT_MOST = INT32_MAX / CF_FIT_UNIT / CF_NOISE_CELLS, /* that a cell may add to one */
};

typedef struct {
  int support[CF_NOISE_BANDS];
  int excess[CF_NOISE_BANDS]; /* over the band's level, in stops */
  int rings[CF_NOISE_RINGS];  /* the ratio to the spectrum */
  int ring_weight;
} CfFitSums;

typedef struct {
  int extremes[2]; /* of brightness, by cf_float_order(): the least negated, and the most */
  int blockiness;
  CfFitSums sums;
  float stops[CF_NOISE_BANDS]; /* log2 of the levels */
  float next_stops[CF_NOISE_BANDS];
  float population[CF_NOISE_BANDS];
  float spectrum[CF_NOISE_RINGS]; /* as measured */
  float axes;                     /* what a level of 1 puts there */
  CfNoiseCurves curves;
} CfFitWork;

CF_COOPERATIVE void cf_fit_add(int *sum, float value) {
  cf_atomic_add(sum, (int)rintf(cf_clampf(value, -CF_FIT_MOST, CF_FIT_MOST) * CF_FIT_UNIT));
}

/* The mean energy of a coefficient in the rings from `first` to before `end`. */
CF_COOPERATIVE float cf_ring_mean(const CfNoiseCell *cell, int first, int end) {
  const float before[CF_NOISE_RINGS + 1] = {0, 1, 3, 6, 13, 19, 28, 49}; /* cf_noise_energy_of() */
  return cf_ring_energy(cell->energies, first, end) / (before[end] - before[first]);
}

/* Noise is dense, so a cell that holds a far quieter patch shows something else. */
CF_COOPERATIVE bool cf_may_be_noise(const CfNoiseCell *cell) {
  const float finest = cf_ring_mean(cell, CF_NOISE_RINGS - 1, CF_NOISE_RINGS);
  return finest > 0.0F && finest <= cell->bound &&
         cf_ring_energy(cell->energies, 0, CF_NOISE_AXES + 1) <= FLT_MAX;
}

/* From 1 well below the limit to 0 well above it. */
CF_COOPERATIVE float cf_below(float value, float limit) {
  const float square = value / limit * (value / limit);
  return cf_maxf(1.0F / (1.0F + square * square * square), 0.0F); /* which also catches 0 / 0 */
}

/* How far a cell of level `own` looks like noise of `level`. Its finest rings must bear that level
 * out. Its axes must hold no more than the noise would, unless the rest is white, as texture is
 * not: then they hold shading or an edge. */
CF_COOPERATIVE float cf_cell_support(const CfFitWork *work, const CfNoiseCell *cell, float own,
                                     float level) {
  const float fine = (cf_ring_mean(cell, 5, 6) / work->spectrum[5] +
                      cf_ring_mean(cell, 6, 7) / work->spectrum[6]) /
                     2;
  const float flat = cf_below(cell->energies[CF_NOISE_AXES], 1.2F * level * work->axes);
  const float white = cf_below(cf_ring_mean(cell, 0, 4), 0.8F * cf_ring_mean(cell, 5, 7));
  return cf_maxf(flat, white) * cf_below(own, 2 * cf_minf(level, fine)) * cf_below(level, 8 * own);
}

CF_COOPERATIVE void cf_fit_begin(const CfNoiseCell *cells, int count, bool is_float,
                                 CfFitWork *work) {
  const float most_stops = 12.0F; /* a sensor spans that; the black of floats is endlessly far */
  const float ringing = 2.5F;     /* a codec's whole error, for each unit of blockiness */
  const float rounding = 1.0F / 12;
  CF_FIRST_THREAD () {
    work->extremes[0] = work->extremes[1] = -INT32_MAX;
    work->blockiness = 0;
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, count) {
    cf_atomic_max(&work->extremes[0], cf_float_order(-cells[i].brightness));
    cf_atomic_max(&work->extremes[1], cf_float_order(cells[i].brightness));
    cf_fit_add(&work->blockiness, cells[i].blockiness);
  }
  cf_sync_threads();
  CF_FIRST_THREAD () {
    CfNoiseCurves *curves = &work->curves;
    const float blockiness = (float)work->blockiness / CF_FIT_UNIT / (float)cf_max(count, 1);
    const float darkest = count > 0 ? -cf_float_from_order(work->extremes[0]) : 0.0F;
    curves->brightest = count > 0 ? cf_float_from_order(work->extremes[1]) : 0.0F;
    curves->darkest = is_float ? cf_maxf(darkest, curves->brightest - most_stops) : darkest;
    curves->compression = cf_maxf(ringing * blockiness - rounding, 0.0F);
    for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
      work->spectrum[ring] = 1.0F;
    for (int band = 0; band < CF_NOISE_BANDS; band++)
      work->stops[band] = 0.0F;
  }
}

CF_COOPERATIVE void cf_fit_sum_cells(const CfNoiseCell *cells, int count, bool is_first,
                                     CfFitWork *work) {
  CF_BLOCK_STRIDE_FOR (i, (int)(sizeof(CfFitSums) / sizeof(int)))
    ((int *)&work->sums)[i] = 0;
  cf_sync_threads();
  float usual_stops = 0.0F;
  for (int band = 0; band < CF_NOISE_BANDS; band++)
    usual_stops += work->stops[band] / CF_NOISE_BANDS;
  CF_BLOCK_STRIDE_FOR (i, count) {
    const CfNoiseCell cell = cells[i];
    if (!cf_may_be_noise(&cell))
      continue;
    const float place = cf_noise_place(&work->curves, cell.brightness) * CF_NOISE_BANDS;
    const int band = (int)cf_clampf(place, 0.0F, CF_NOISE_BANDS - 1);
    const float level = exp2f(work->stops[band]);
    float own = FLT_MIN;
    CF_UNROLL
    for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
      own += cell.energies[ring] / work->spectrum[ring] / ((CF_BLOCK - 1) * (CF_BLOCK - 1));
    const float support = is_first ? 1.0F : cf_cell_support(work, &cell, own, level);
    cf_fit_add(&work->sums.support[band], support);
    cf_fit_add(&work->sums.excess[band], support * (log2f(own) - work->stops[band]));
    /* The shape is that of the noise that shows, so a quiet band has less say in it. */
    const float weight = support / (1.0F + exp2f(usual_stops - work->stops[band] - 2));
    cf_fit_add(&work->sums.ring_weight, weight);
    CF_UNROLL
    for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
      cf_fit_add(&work->sums.rings[ring],
                 weight * cf_ring_mean(&cell, ring, ring + 1) / own / work->spectrum[ring]);
  }
  cf_sync_threads();
}

/* No camera's noise grows with frequency. Blur makes it fall ever faster, whereas texture falls
 * fastest at first: so in luma, which has most of that, the lowest rings may not fall faster than
 * the others. */
CF_COOPERATIVE void cf_fit_shape(CfFitWork *work, bool is_luma) {
  const float inertia = CF_FIT_UNIT / 10.0F; /* without support, the spectrum stays */
  float *spectrum = work->spectrum;
  float *shape = work->curves.shape;
  for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
    spectrum[ring] *=
        ((float)work->sums.rings[ring] + inertia) / ((float)work->sums.ring_weight + inertia);
  shape[CF_NOISE_RINGS - 1] = spectrum[CF_NOISE_RINGS - 1];
  float steepest = 1.0F;
  for (int ring = CF_NOISE_RINGS - 2; ring >= 0; ring--) {
    spectrum[ring] = cf_maxf(spectrum[ring], spectrum[ring + 1]);
    const float step = spectrum[ring] / spectrum[ring + 1];
    shape[ring] = shape[ring + 1] * (is_luma && ring < 2 ? cf_minf(step, sqrtf(steepest)) : step);
    steepest = ring < 2 ? steepest : cf_maxf(steepest, step);
  }
  work->axes = 0.0F;
  for (int u = 1; u < CF_BLOCK; u++)
    work->axes += 2 * cf_noise_shape(shape, u, 0);
}

/* A band stands alone if well over a twentieth of its cells support it. Otherwise it follows the
 * others, the nearest most. It moves by at most `reach` stops. */
CF_COOPERATIVE float cf_fit_band_stops(const CfFitWork *work, int band, float reach) {
  float sum = 0.0F;
  float weights = FLT_MIN;
  for (int other = 0; other < CF_NOISE_BANDS; other++) {
    const float support = (float)work->sums.support[other];
    const float stops = work->stops[other] + (float)work->sums.excess[other] / (support + FLT_MIN);
    const float trust = support / (support + work->population[other] / 20 + CF_FIT_UNIT);
    const float weight = trust * trust / (float)(1 + 10 * (other - band) * (other - band));
    sum += weight * cf_clampf(stops - work->stops[band], -reach, reach);
    weights += weight;
  }
  return work->stops[band] + sum / weights;
}

/* The levels count in full once well over a hundredth of the cells support them. */
CF_COOPERATIVE void cf_fit_finish(CfFitWork *work, int count) {
  CfNoiseCurves *curves = &work->curves;
  float mean = 0.0F;
  for (int i = 0; i < CF_BLOCK_AREA; i++)
    mean += cf_noise_shape(curves->shape, i, 0) / CF_BLOCK_AREA;
  for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
    curves->shape[ring] /= mean;
  float support = 0.0F;
  float population = FLT_MIN;
  for (int band = 0; band < CF_NOISE_BANDS; band++) {
    support += (float)work->sums.support[band] / CF_FIT_UNIT;
    population += work->population[band];
  }
  const float trust = support / (support + (float)count / 100 + 1);
  curves->overall = 0.0F;
  for (int band = 0; band < CF_NOISE_BANDS; band++) {
    curves->levels[band] = trust * mean * exp2f(work->stops[band]);
    curves->overall += work->population[band] / population * curves->levels[band];
  }
}

CF_COOPERATIVE void cf_fit_noise(const CfNoiseProbe *probe, int channel, CfFitWork *work) {
  const CfNoiseCell *cells = probe->cells + channel * CF_NOISE_CELLS;
  const int count = cf_noise_cells(&probe->channels[channel]);
  cf_fit_begin(cells, count, probe->patches[channel].is_float, work);
  for (int round = 0; round < CF_FIT_ROUNDS; round++) {
    cf_fit_sum_cells(cells, count, round == 0, work);
    if (round == 0) {
      CF_BLOCK_STRIDE_FOR (band, CF_NOISE_BANDS)
        work->population[band] = (float)work->sums.support[band];
      cf_sync_threads();
    }
    CF_BLOCK_STRIDE_FOR (band, CF_NOISE_BANDS)
      work->next_stops[band] = cf_fit_band_stops(work, band, round == 0 ? FLT_MAX : 1.5F);
    cf_sync_threads();
    CF_BLOCK_STRIDE_FOR (band, CF_NOISE_BANDS)
      work->stops[band] = work->next_stops[band];
    CF_FIRST_THREAD ()
      cf_fit_shape(work, channel == 0);
    cf_sync_threads();
  }
  CF_FIRST_THREAD () {
    cf_fit_finish(work, count);
    probe->model->measured[channel] = work->curves;
  }
}
