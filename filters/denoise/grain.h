/* What was removed, as AV1 describes film grain (section 7.18.3 of its specification): white noise
 * goes through an autoregressive filter, and is scaled by a function of the picture's luma. */
#pragma once

#include "core/frame.h"

enum {
  CF_GRAIN_CHANNELS = 3,
  CF_GRAIN_BANDS = 10, /* of luma: the most points that chroma may have */
  CF_GRAIN_LAG = 3,
  CF_GRAIN_TAPS = 2 * CF_GRAIN_LAG * (CF_GRAIN_LAG + 1),
};

/* Sums over the samples of one channel, in 8-bit code values. They start zeroed. */
typedef struct {
  double counts[CF_GRAIN_BANDS], lumas[CF_GRAIN_BANDS], squares[CF_GRAIN_BANDS];
  double products[CF_GRAIN_LAG + 1][4 * CF_GRAIN_LAG + 1]; /* by dy, and dx from -2 lags on */
} CfGrainSums;

/* Adds patches of two frames on the host, at places that differ with `number`. RGB counts as the
 * BT.709 of limited range and 4:2:0 that an encoder would be given. */
void cf_grain_measure(CfGrainSums sums[CF_GRAIN_CHANNELS], const CfFrame *noisy,
                      const CfFrame *clean, int64_t number);

/* The names are the specification's. */
typedef struct {
  bool apply_grain;
  int ar_coeff_shift, grain_scale_shift, scaling_shift;
  int num_points[CF_GRAIN_CHANNELS];
  int points[CF_GRAIN_CHANNELS][CF_GRAIN_BANDS][2]; /* luma, and the scaling there */
  int ar_coeffs[CF_GRAIN_CHANNELS][CF_GRAIN_TAPS];
} CfGrain;

CfGrain cf_grain_fit(const CfGrainSums sums[CF_GRAIN_CHANNELS]);
