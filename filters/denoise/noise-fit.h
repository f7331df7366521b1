/* Fitting the model of noise to the cells of one channel.
 *
 * The shape comes from the flattest cells of all, and the level of each band of brightness from its
 * own flattest. A band may hold nothing but texture. That shows in cells that disagree, or have
 * more on their axes than noise would put there. Such a band follows the others, and where all are
 * such, the flattest cells of all. */
#pragma once

#include "filters/denoise/histogram.h"
#include "filters/denoise/noise-cells.h"

enum {
  CF_FIT_ALL = CF_NOISE_BANDS, /* the index of all bands together */
  CF_FIT_SHADES = 32 * CF_NOISE_BANDS,
  CF_FIT_VOTE = 256, /* the weight of one cell */
  CF_FIT_LOW_RINGS = 4,
  CF_FIT_HISTOGRAMS = 2 * (CF_FIT_ALL + 1),
};

typedef struct {
  CfHistogram histograms[CF_FIT_HISTOGRAMS];
  int extremes[2]; /* of brightness, as bits: the least negated, and the most */
  int crowds[CF_FIT_SHADES];
  int sizes[CF_NOISE_RINGS];      /* coefficients in each */
  float flatness[CF_FIT_ALL + 1]; /* the most energy on the axes of a flat cell */
  float axes[CF_FIT_ALL + 1];     /* the median among those */
  float shares[CF_FIT_ALL + 1];   /* of the picture, in even bands */
  float shape[CF_NOISE_RINGS];    /* as measured */
  float table[CF_BLOCK_AREA];
  float levels[CF_FIT_ALL + 1], trust[CF_FIT_ALL + 1];
  CfNoiseCurves curves;
} CfFitWork;

CF_COOPERATIVE int cf_fit_shade(const CfFitWork *work, const CfNoiseCell *cell) {
  const float place = cf_noise_place(&work->curves, cell->brightness);
  return cf_min((int)(place * CF_FIT_SHADES), CF_FIT_SHADES - 1);
}

CF_COOPERATIVE int cf_fit_band(const CfFitWork *work, const CfNoiseCell *cell) {
  return cf_fit_shade(work, cell) / (CF_FIT_SHADES / CF_NOISE_BANDS);
}

/* A bar or a banner has one shade however large it is, so no shade gets more than twice its even
 * share of the votes. A cell with no noise at all, such as a clipped one, gets none. */
CF_COOPERATIVE int cf_fit_vote(const CfFitWork *work, const CfNoiseCell *cell, int count) {
  if (!(cf_ring_energy(cell->energies, 0, CF_NOISE_RINGS) > CF_BLOCK_AREA * CF_HISTOGRAM_FLOOR))
    return 0;
  const int crowd = work->crowds[cf_fit_shade(work, cell)];
  return cf_clamp(2 * count * CF_FIT_VOTE / (CF_FIT_SHADES * crowd), 1, CF_FIT_VOTE);
}

CF_COOPERATIVE void cf_fit_shades(const CfNoiseCell *cells, int count, CfFitWork *work) {
  CF_BLOCK_STRIDE_FOR (i, CF_FIT_SHADES)
    work->crowds[i] = 0;
  CF_BLOCK_STRIDE_FOR (ring, CF_NOISE_RINGS)
    work->sizes[ring] = 0;
  CF_BLOCK_STRIDE_FOR (i, 2)
    work->extremes[i] = i == 0 ? -cf_float_bits(FLT_MAX) : 0;
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, count) {
    cf_atomic_max(&work->extremes[0], -cf_float_bits(cells[i].brightness));
    cf_atomic_max(&work->extremes[1], cf_float_bits(cells[i].brightness));
  }
  CF_BLOCK_STRIDE_FOR (i, CF_BLOCK_AREA)
    if (i % CF_BLOCK > 0 && i / CF_BLOCK > 0)
      cf_atomic_add(&work->sizes[cf_noise_energy_of(i % CF_BLOCK, i / CF_BLOCK)], 1);
  cf_sync_threads();
  CF_FIRST_THREAD () {
    work->curves.brightest = cf_float_from_bits(work->extremes[1]);
    work->curves.darkest = cf_minf(cf_float_from_bits(-work->extremes[0]), work->curves.brightest);
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, count)
    cf_atomic_add(&work->crowds[cf_fit_shade(work, &cells[i])], 1);
}

/* The flattest 15% of a band and 5% of all, or in a small picture, enough for a steady median. */
CF_COOPERATIVE void cf_fit_flatness(const CfNoiseCell *cells, int count, CfFitWork *work) {
  cf_histograms_clear(work->histograms, CF_FIT_ALL + 1);
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, count) {
    const int vote = cf_fit_vote(work, &cells[i], count);
    const float axes = cells[i].energies[CF_NOISE_AXES];
    cf_histogram_add(&work->histograms[cf_fit_band(work, &cells[i])], axes, vote);
    cf_histogram_add(&work->histograms[CF_FIT_ALL], axes, vote);
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (band, CF_FIT_ALL + 1) {
    const float voters = (float)cf_histogram_total(&work->histograms[band]) / CF_FIT_VOTE;
    const float share =
        cf_clampf(32.0F / (float)(count + 1), band == CF_FIT_ALL ? 0.05F : 0.15F, 0.9F);
    work->flatness[band] = cf_histogram_quantile(&work->histograms[band], share);
    work->axes[band] = cf_histogram_quantile(&work->histograms[band], share / 2);
    work->shares[band] = voters * CF_NOISE_BANDS / (float)(count + 1);
  }
  cf_sync_threads();
}

/* No camera's noise grows with frequency. Blur makes it fall ever faster, whereas texture falls
 * fastest at first: so in luma, which has most of that, the lowest rings may not fall faster than
 * the others. */
CF_COOPERATIVE void cf_fit_limit_shape(CfFitWork *work, bool is_luma) {
  float *shape = work->curves.shape;
  float steepest = 1.0F;
  shape[CF_NOISE_RINGS - 1] = work->shape[CF_NOISE_RINGS - 1];
  for (int ring = CF_NOISE_RINGS - 2; ring >= 0; ring--) {
    work->shape[ring] = cf_maxf(work->shape[ring], work->shape[ring + 1]);
    const float step = work->shape[ring] / work->shape[ring + 1];
    const bool is_limited = is_luma && ring < 2;
    shape[ring] = shape[ring + 1] * (is_limited ? cf_minf(step, sqrtf(steepest)) : step);
    steepest = ring < 2 ? steepest : cf_maxf(steepest, step);
  }
}

CF_COOPERATIVE void cf_fit_shape(const CfNoiseCell *cells, int count, bool is_luma,
                                 CfFitWork *work) {
  cf_histograms_clear(work->histograms, CF_NOISE_RINGS);
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, count)
    for (int ring = 0; ring < CF_NOISE_RINGS; ring++)
      if (cells[i].energies[CF_NOISE_AXES] <= work->flatness[CF_FIT_ALL])
        cf_histogram_add(&work->histograms[ring], cells[i].energies[ring],
                         cf_fit_vote(work, &cells[i], count));
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (ring, CF_NOISE_RINGS) {
    /* The median of a mean of n squares is about (1 - 2 / 9n)^3 (Wilson and Hilferty 1931). */
    const float root = 1.0F - 2.0F / (float)(9 * 4 * work->sizes[ring]);
    const float median = cf_histogram_quantile(&work->histograms[ring], 0.5F);
    work->shape[ring] =
        cf_maxf(median, CF_HISTOGRAM_FLOOR) / (root * root * root * (float)work->sizes[ring]);
  }
  cf_sync_threads();
  CF_FIRST_THREAD ()
    cf_fit_limit_shape(work, is_luma);
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, CF_BLOCK_AREA)
    work->table[i] = cf_noise_shape(work->curves.shape, i, 0);
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (ring, CF_NOISE_RINGS) {
    const float mean = cf_ring_energy(work->table, 0, CF_BLOCK_AREA) / CF_BLOCK_AREA;
    work->shape[ring] /= mean;
    work->curves.shape[ring] /= mean;
  }
}

/* The level that some of a cell's rings speak for. */
CF_COOPERATIVE float cf_fit_cell_level(const CfFitWork *work, const CfNoiseCell *cell, int first,
                                       int end) {
  float sum = 0.0F;
  int size = 0;
  for (int ring = first; ring < end; ring++) {
    sum += cell->energies[ring] / work->shape[ring];
    size += work->sizes[ring];
  }
  return sum / (float)size;
}

/* Texture only ever adds, so of the low and the high frequencies the quieter are believed. */
CF_COOPERATIVE void cf_fit_band_level(CfFitWork *work, int band) {
  /* The median over the value one deviation below it. Chance gives 1.25 in the low rings, and the
   * level's own change across a band as much again. */
  const float even_spread = 1.55F;
  const float slack = 1.1F; /* on the axes, for the gentle shading that flat cells have */
  const float low = cf_histogram_quantile(&work->histograms[2 * band], 0.5F);
  const float high = cf_histogram_quantile(&work->histograms[2 * band + 1], 0.5F);
  const float below = cf_histogram_quantile(&work->histograms[2 * band], 0.16F);
  const float level = cf_minf(low, high);
  float noise_on_axes = 0.0F;
  for (int u = 1; u < CF_BLOCK; u++)
    noise_on_axes += 2 * level * cf_noise_shape(work->curves.shape, u, 0);
  const float evenness = cf_minf(even_spread * below / (low + FLT_MIN), 1.0F);
  const float flatness = cf_minf(slack * noise_on_axes / (work->axes[band] + FLT_MIN), 1.0F);
  work->levels[band] = band == CF_FIT_ALL ? level : level * evenness;
  work->trust[band] = powf(evenness * flatness * flatness, 4.0F);
}

CF_COOPERATIVE void cf_fit_levels(const CfNoiseCell *cells, int count, CfFitWork *work) {
  cf_histograms_clear(work->histograms, CF_FIT_HISTOGRAMS);
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (i, count) {
    const CfNoiseCell *cell = &cells[i];
    const int bands[2] = {cf_fit_band(work, cell), CF_FIT_ALL};
    for (int j = 0; j < 2; j++) {
      if (!(cell->energies[CF_NOISE_AXES] <= work->flatness[bands[j]]))
        continue;
      CfHistogram *halves = &work->histograms[2 * bands[j]];
      const int vote = cf_fit_vote(work, cell, count);
      cf_histogram_add(&halves[0], cf_fit_cell_level(work, cell, 0, CF_FIT_LOW_RINGS), vote);
      cf_histogram_add(&halves[1], cf_fit_cell_level(work, cell, CF_FIT_LOW_RINGS, CF_NOISE_RINGS),
                       vote);
    }
  }
  cf_sync_threads();
  CF_BLOCK_STRIDE_FOR (band, CF_FIT_ALL + 1)
    cf_fit_band_level(work, band);
  cf_sync_threads();
}

/* A geometric mean of the band's own level and what the others let expect, the nearest most. A bar
 * is quiet, so a band that is not counts by all of its cells, however few its shades. */
CF_COOPERATIVE float cf_fit_steady_level(const CfFitWork *work, int band, int count) {
  const float hearsay = 0.1F; /* counts as this much of an even band */
  const float all = work->levels[CF_FIT_ALL];
  if (all == 0.0F)
    return 0.0F;
  float sum = 0.0F;
  float weights = hearsay / 2; /* of `all` */
  for (int other = 0; other < CF_NOISE_BANDS; other++) {
    const float breadth = cf_minf(work->shares[other], 1.0F); /* a bar speaks only for itself */
    const float weight = work->trust[other] * work->shares[other] * breadth * breadth /
                         (float)(1 << cf_abs(other - band));
    sum += weight > 0.0F ? weight * log2f(work->levels[other] / all) : 0.0F;
    weights += weight;
  }
  int cells = 0;
  for (int shade = 0; shade < CF_FIT_SHADES / CF_NOISE_BANDS; shade++)
    cells += work->crowds[band * (CF_FIT_SHADES / CF_NOISE_BANDS) + shade];
  const float expected = sum / weights;
  const float own = work->trust[band] > 0.0F ? log2f(work->levels[band] / all) : 0.0F;
  const float weight =
      work->trust[band] *
      (own > expected ? (float)(cells * CF_NOISE_BANDS) / (float)count : work->shares[band]);
  return all * exp2f((weight * own + hearsay * expected) / (weight + hearsay));
}

CF_COOPERATIVE void cf_fit_noise(const CfNoiseProbe *probe, int channel, CfFitWork *work) {
  const CfNoiseCell *cells = probe->cells + channel * CF_NOISE_CELLS;
  const int count = cf_noise_cells(&probe->channels[channel]);
  cf_fit_shades(cells, count, work);
  cf_fit_flatness(cells, count, work);
  cf_fit_shape(cells, count, channel == 0, work);
  cf_fit_levels(cells, count, work);
  CF_BLOCK_STRIDE_FOR (band, CF_NOISE_BANDS)
    work->curves.levels[band] = cf_fit_steady_level(work, band, count);
  cf_sync_threads();
  CF_FIRST_THREAD () {
    float sum = 0.0F;
    for (int band = 0; band < CF_NOISE_BANDS; band++)
      sum += work->shares[band] * work->curves.levels[band];
    work->curves.overall = sum / (work->shares[CF_FIT_ALL] + FLT_MIN);
    probe->model->measured[channel] = work->curves;
  }
}
