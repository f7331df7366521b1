/* The two views as the matcher reads them: row on row, equally bright, and using all their bits.
 *
 * All of the matcher is in integers, so that the back ends agree bit for bit. Its thresholds are in
 * 8-bit code values, and were tuned as docs/quality.md tells. */
#pragma once

#include "core/thread-block.h"
#include "filters/stereo/pair.h"

#include <assert.h>

enum {
  CF_VIEW_MARGIN = 7, /* pixels of continued picture around each view */
  /* A disparity map holds 1 + (d - min-disparity) * CF_SUBPIXELS, or 0 where it has none. */
  CF_SUBPIXELS = 128,
  CF_SUBROWS = 32,
  CF_AS_BRIGHT = 128,
  CF_CODE_BITS = 8, /* of a corrected sample, below its 8-bit code value */
  CF_ZONES_ALONG = 4,
  CF_ZONES = CF_ZONES_ALONG * CF_ZONES_ALONG,
};

/* How the right view differs from the left: by how many CF_SUBROWS it lies lower, and by how many
 * parts in CF_AS_BRIGHT it is brighter. */
enum { CF_DRIFT, CF_SHADING, CF_MISMATCHES };

/* What is learnt of the views as a whole. */
typedef struct {
  int spare_bits;                           /* that no sample uses, from the top */
  int corrections[CF_MISMATCHES][CF_ZONES]; /* see cf_correction() */
  int farthest;                             /* see horizon.h */
  int matched;                              /* pixels */
} CfViewFacts;

/* All pointers are the device's. */
typedef struct {
  CfStereoPair pair;
  bool is_deep; /* the input has more than 8 bits, of which some may be spare */
  bool corrects[CF_MISMATCHES];
  /* Pixel (0, 0) of each corrected view, at 16 bits, and after a 3x3 binomial. Their margins
   * spare a neighbourhood all checks. */
  uint16_t *intensities[2], *smoothed[2];
  int pitch;
  uint8_t *guides[2]; /* as given but smoothed, `pair.width` bytes a row */
  CfViewFacts *facts;
  float *readings;
} CfSgmViews;

CF_FORMULA uint16_t *cf_view_pixel(const CfSgmViews *views, int view, int x, int y) {
  return views->intensities[view] + (y * views->pitch + x);
}

CF_FORMULA int cf_guide(const CfSgmViews *views, int x, int y) {
  return views->guides[CF_LEFT][cf_clamp(y, 0, views->pair.height - 1) * views->pair.width +
                                cf_clamp(x, 0, views->pair.width - 1)];
}

/* Whether values[i] is the median of the `known` smallest values. */
CF_FORMULA bool cf_is_median(const int *values, int count, int known, int i) {
  int rank = 0;
  for (int other = 0; other < count; other++)
    rank += values[other] - (other < i) < values[i];
  return rank == known / 2 && known > 0;
}

/* Cameras often put 10 or 12 bits at the bottom of 16. A grid of samples shows how many they use.
 */
CF_COOPERATIVE void cf_count_spare_bits(const CfSgmViews *views, int *brightest) {
  enum { GRID = 64 };
  const CfStereoPair *pair = &views->pair;
  CF_FIRST_THREAD ()
    *brightest = UINT8_MAX;
  cf_sync_threads();
  int own = 0;
  CF_BLOCK_STRIDE_FOR (i, GRID * GRID) {
    const int x = i % GRID * pair->width / GRID, y = i / GRID * pair->height / GRID;
    own =
        cf_max(own, cf_max(cf_intensity(pair, CF_LEFT, x, y), cf_intensity(pair, CF_RIGHT, x, y)));
  }
  cf_atomic_max(brightest, own);
  cf_sync_threads();
  CF_FIRST_THREAD ()
    views->facts->spare_bits = pair->coding.depth - cf_bit_width((uint32_t)*brightest);
}

CF_FORMULA int cf_spare_bits(const CfSgmViews *views) {
  return views->is_deep ? views->facts->spare_bits : 0;
}

/* From the sum of a 3x3 binomial. */
CF_FORMULA uint8_t cf_guide_level(const CfStereoPair *pair, int spare_bits, int sum) {
  return (uint8_t)cf_min(sum >> (pair->coding.depth - spare_bits - 4), UINT8_MAX);
}

enum { CF_ZONE_STEPS = 64 };

/* In CF_ZONE_STEPS from the centre of the first zone. */
CF_FORMULA int cf_zone_position(int position, int size) {
  return (2 * position + 1) * CF_ZONES_ALONG * CF_ZONE_STEPS / (2 * size) - CF_ZONE_STEPS / 2;
}

/* On the line through the two nearest zones, times CF_ZONE_STEPS. */
CF_FORMULA int cf_between_zones(const int *values, int apart, int position) {
  const int before = cf_clamp(position / CF_ZONE_STEPS, 0, CF_ZONES_ALONG - 2);
  const int first = values[before * apart];
  return first * CF_ZONE_STEPS +
         (position - before * CF_ZONE_STEPS) * (values[(before + 1) * apart] - first);
}

/* For a row: each correction under each column of zones. */
typedef struct {
  int at[CF_MISMATCHES][CF_ZONES_ALONG];
} CfRowCorrections;

CF_FORMULA CfRowCorrections cf_row_corrections(const CfSgmViews *views, int y) {
  CfRowCorrections row;
  for (int kind = 0; kind < CF_MISMATCHES; kind++)
    for (int i = 0; i < CF_ZONES_ALONG; i++)
      row.at[kind][i] = cf_between_zones(views->facts->corrections[kind] + i, CF_ZONES_ALONG,
                                         cf_zone_position(y, views->pair.height));
  return row;
}

enum { CF_ZONE_BITS = 12, CF_GAIN_BITS = 12 };
static_assert(1 << CF_ZONE_BITS == CF_ZONE_STEPS * CF_ZONE_STEPS, "two interpolations");

CF_FORMULA int cf_drift_at(const CfRowCorrections *row, int position) {
  return (cf_between_zones(row->at[CF_DRIFT], 1, position) + (1 << (CF_ZONE_BITS - 1))) >>
         CF_ZONE_BITS;
}

/* A zone's drift as it is, or the gain that undoes a shading of up to two stops. */
CF_FORMULA int cf_correction(int kind, int mismatch) {
  const int brightness = cf_clamp(CF_AS_BRIGHT + mismatch, CF_AS_BRIGHT / 4, 4 * CF_AS_BRIGHT);
  return kind == CF_DRIFT ? mismatch : (CF_AS_BRIGHT << CF_GAIN_BITS) / brightness;
}

/* Its steps are too small to pass for edges. */
CF_FORMULA int cf_gain_at(const CfRowCorrections *row, int position) {
  const int gain = cf_between_zones(row->at[CF_SHADING], 1, position) >> CF_ZONE_BITS;
  return cf_clamp(gain, 0, 4 << CF_GAIN_BITS);
}

/* The shift from a code of the input to a corrected sample. */
CF_FORMULA int cf_correction_shift(const CfSgmViews *views) {
  return 16 - views->pair.coding.depth + cf_spare_bits(views);
}

/* To the middle of what the code stands for, so that a small correction leaves its top byte. */
CF_FORMULA uint16_t cf_widened(int shift, int code) {
  return (uint16_t)cf_min((code << shift) + (1 << shift) / 2, UINT16_MAX);
}

CF_FORMULA uint16_t cf_amplified(int gain, int sample) {
  return (uint16_t)cf_min(sample * gain >> CF_GAIN_BITS, UINT16_MAX);
}

/* A drift takes the right view from this row and the next. */
CF_FORMULA int cf_drifted_row(int y, int drift) {
  return y + (drift - (drift & (CF_SUBROWS - 1))) / CF_SUBROWS;
}

CF_FORMULA int cf_between_rows(int upper, int lower, int drift) {
  const int share = drift & (CF_SUBROWS - 1);
  return ((CF_SUBROWS - share) * upper + share * lower + CF_SUBROWS / 2) / CF_SUBROWS;
}
