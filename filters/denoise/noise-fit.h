/* Fitting the model of noise to the cells of one channel, by the iteration of Liu, Tanaka and
 * Okutomi (2013).
 *
 * The model starts above the mean of all cells, which texture makes too large. In each round, a
 * cell supports the model as far as it looks like that noise, and the model becomes the mean of its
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
  int say;                    /* the sum of their weights */
} CfFitSums;

typedef struct {
  int extremes[2]; /* of brightness, by cf_float_order(): the least negated, and the most */
  int blockiness;
  CfFitSums rounds[CF_FIT_ROUNDS];                /* in the first, all cells count in full */
  float stops[CF_FIT_ROUNDS + 1][CF_NOISE_BANDS]; /* log2 of the levels before each round */
  float spectrum[CF_NOISE_RINGS];                 /* as measured */
  float axes;                                     /* what a level of 1 puts there */
  CfNoiseCurves curves;
} CfFitWork;

CF_COOPERATIVE void cf_fit_add(int *sum, float value) {
  cf_atomic_add(sum, (int)rintf(cf_clampf(value, -CF_FIT_MOST, CF_FIT_MOST) * CF_FIT_UNIT));
}

/* In cells. */
CF_COOPERATIVE float cf_fit_support(const CfFitSums *sums) {
  int sum = 0;
  for (int band = 0; band < CF_NOISE_BANDS; band++)
    sum += sums->support[band];
  return (float)sum / CF_FIT_UNIT;
}

/* From 1 well below the limit to 0 well above it. */
CF_COOPERATIVE float cf_below(float value, float limit) {
  const float square = value / limit * (value / limit);
  return cf_maxf(1.0F / (1.0F + square * square * square), 0.0F); /* which also catches 0 / 0 */
}

CF_COOPERATIVE void cf_fit_begin(const CfNoiseCell *cells, int count, bool is_float,
                                 CfFitWork *work) {
  const float most_stops = 12.0F; /* a sensor spans that; the black of floats is endlessly far */
  CF_BLOCK_STRIDE_FOR (round, CF_FIT_ROUNDS)
    memset(&work->rounds[round], 0, sizeof(CfFitSums));
  CF_LAST_THREAD () {
    work->extremes[0] = work->extremes[1] = count > 0 ? -INT32_MAX : 0;
    work->blockiness = 0;
    memset(work->stops[0], 0, sizeof work->stops[0]);
    for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
      work->spectrum[ring] = 1.0F;
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, count) {
    cf_atomic_max(&work->extremes[0], cf_float_order(-cells[i].brightness));
    cf_atomic_max(&work->extremes[1], cf_float_order(cells[i].brightness));
    cf_fit_add(&work->blockiness, cells[i].blockiness);
  }
  cf_sync_threads();
  CF_FIRST_THREAD () {
    const float darkest = -cf_float_from_order(work->extremes[0]);
    work->curves.brightest = cf_float_from_order(work->extremes[1]);
    work->curves.darkest =
        is_float ? cf_maxf(darkest, work->curves.brightest - most_stops) : darkest;
  }
}

/* A cell looks like noise of a level as far as it is not much louder, its finest ring holds its
 * share, and its axes hold no more than that noise would, unless the rest is white, as texture is
 * not. A panel's faint hiss cancels in time, but in a single picture only its being far quieter
 * tells it from the noise. */
CF_COOPERATIVE void cf_fit_cell(const CfNoiseCell *cell, int round, bool has_time,
                                CfFitWork *work) {
  const float coefficients[CF_NOISE_RINGS] = {1, 2, 3, 7, 6, 9, 21}; /* cf_noise_energy_of() */
  float ratios[CF_NOISE_RINGS], own = FLT_MIN;
  CF_UNROLL
  for (int ring = 0; ring < CF_NOISE_RINGS; ring++) {
    ratios[ring] = cell->energies[ring] / work->spectrum[ring];
    own += ratios[ring] / ((CF_BLOCK - 1) * (CF_BLOCK - 1));
  }
  /* Noise is dense, so a cell that holds a far quieter patch shows something else. */
  const float finest = cell->energies[CF_NOISE_RINGS - 1] / coefficients[CF_NOISE_RINGS - 1];
  if (!(finest > 0.0F && finest <= cell->bound && own + cell->energies[CF_NOISE_AXES] <= FLT_MAX))
    return;
  const float place = cf_noise_place(&work->curves, cell->brightness) * CF_NOISE_BANDS;
  const int band = (int)cf_clampf(place, 0.0F, CF_NOISE_BANDS - 1);
  const float level = exp2f(work->stops[round][band]);
  const float *energies = cell->energies;
  const float low = energies[0] + energies[1] + energies[2] + energies[3];
  const float flat = cf_maxf(cf_below(energies[CF_NOISE_AXES], 1.2F * level * work->axes),
                             cf_below(low / 13, 0.8F * (energies[5] + energies[6]) / 30));
  const float spread = cf_below(own, 3 * finest / work->spectrum[CF_NOISE_RINGS - 1]);
  const float support = round == 0 ? 1.0F
                                   : flat * spread * cf_below(own, 2 * level) *
                                         (has_time ? 1.0F : cf_below(level, 8 * own));
  CfFitSums *sums = &work->rounds[round];
  cf_fit_add(&sums->support[band], support);
  cf_fit_add(&sums->excess[band], support * (log2f(own) - work->stops[round][band]));
  /* The shape is that of the noise that shows, so a quiet band has less say in it. */
  float usual = 0.0F;
  for (int other = 0; other < CF_NOISE_BANDS; other++)
    usual += work->stops[round][other] / CF_NOISE_BANDS;
  const float say = support * level / (level + exp2f(usual - 2));
  cf_fit_add(&sums->say, say);
  CF_UNROLL
  for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
    cf_fit_add(&sums->rings[ring], say / own * ratios[ring] * (1.0F / coefficients[ring]));
}

/* No camera's noise grows with frequency. Blur makes it fall ever faster, whereas texture falls
 * fastest at first: so in luma, which has most of that, the lowest rings may not fall faster than
 * the others. */
CF_COOPERATIVE void cf_fit_shape(CfFitWork *work, const CfFitSums *sums, bool is_luma) {
  const float inertia = 0.1F; /* in cells: without support, the spectrum stays */
  float *shape = work->curves.shape;
  float finer = 0.0F, steepest = 1.0F;
  CF_UNROLL
  for (int ring = CF_NOISE_RINGS - 1; ring >= 0; ring--) {
    const float ratio = ((float)sums->rings[ring] / CF_FIT_UNIT + inertia) /
                        ((float)sums->say / CF_FIT_UNIT + inertia);
    const float own = cf_maxf(work->spectrum[ring] * ratio, finer);
    steepest = ring < 2 || finer == 0 ? steepest : cf_maxf(steepest, own / finer);
    shape[ring] =
        ring >= 2 || !is_luma ? own : shape[ring + 1] * cf_minf(own / finer, sqrtf(steepest));
    finer = work->spectrum[ring] = own;
  }
  work->axes = 0.0F;
  CF_UNROLL
  for (int u = 1; u < CF_BLOCK; u++)
    work->axes += 2 * cf_noise_shape(shape, u, 0);
}

/* A band stands alone if well over a twentieth of its cells support it, and half a cell counts for
 * nothing. Otherwise it follows the others, the nearest most. It starts a stop too high, so that a
 * quiet panel cannot capture it. */
CF_COOPERATIVE float cf_fit_band(const CfFitWork *work, int round, int band) {
  const CfFitSums *sums = &work->rounds[round];
  const float *stops = work->stops[round];
  const float reach = round == 0 ? FLT_MAX : 1.5F;
  float sum = 0.0F, weights = FLT_MIN;
  for (int other = 0; other < CF_NOISE_BANDS; other++) {
    const float support = (float)sums->support[other];
    const float wanted = stops[other] + (float)sums->excess[other] / (support + FLT_MIN);
    const float trust = cf_maxf(support - 0.5F * CF_FIT_UNIT, 0.0F) /
                        (support + (float)work->rounds[0].support[other] / 20 + CF_FIT_UNIT);
    const float weight = trust * trust / (float)(1 + 10 * (other - band) * (other - band));
    sum += weight * cf_clampf(wanted - stops[band], -reach, reach);
    weights += weight;
  }
  return stops[band] + sum / weights + (float)(round == 0);
}

/* The levels count in full once well over a hundredth of the cells support them. */
CF_COOPERATIVE CfNoiseCurves cf_fit_result(const CfFitWork *work, int count) {
  const float ringing = 2.5F; /* a codec's whole error, for each unit of blockiness */
  const float rounding = 1.0F / 12;
  const float support = cf_fit_support(&work->rounds[CF_FIT_ROUNDS - 1]);
  const float trust = support / (support + (float)count / 70 + 1);
  CfNoiseCurves curves = work->curves;
  const float mean = cf_mean_shape(curves.shape, 1);
  for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
    curves.shape[ring] /= mean;
  curves.overall = 0.0F;
  for (int band = 0; band < CF_NOISE_BANDS; band++) {
    curves.levels[band] = trust * mean * exp2f(work->stops[CF_FIT_ROUNDS][band]);
    curves.overall += (float)work->rounds[0].support[band] / CF_FIT_UNIT /
                      (cf_fit_support(&work->rounds[0]) + FLT_MIN) * curves.levels[band];
  }
  const float blockiness = (float)work->blockiness / CF_FIT_UNIT / (float)cf_max(count, 1);
  curves.compression = cf_maxf(ringing * blockiness - rounding, 0.0F);
  return curves;
}

CF_COOPERATIVE void cf_fit_noise(const CfNoiseProbe *probe, int channel, CfFitWork *work) {
  const CfNoiseCell *cells = probe->cells + channel * CF_NOISE_CELLS;
  const CfPatches *patches = &probe->patches[channel];
  const int count = cf_noise_cells(&probe->channels[channel]);
  const bool has_time = cf_noise_witness(probe) >= 0;
  cf_fit_begin(cells, count, patches->is_float, work);
  for (int round = 0; round < CF_FIT_ROUNDS; round++) {
    cf_sync_threads();
    CF_BLOCK_STRIDE_FOR (i, count)
      cf_fit_cell(&cells[i], round, has_time, work);
    cf_sync_threads();
    CF_BLOCK_STRIDE_FOR (band, CF_NOISE_BANDS)
      work->stops[round + 1][band] = cf_fit_band(work, round, band);
    CF_LAST_THREAD ()
      cf_fit_shape(work, &work->rounds[round], channel == 0);
  }
  cf_sync_threads();
  CF_FIRST_THREAD ()
    probe->model->measured[channel] = cf_fit_result(work, count);
}
