/* Weighted quantiles of energies, to about a percent, without sorting. */
#pragma once

#include "core/thread-block.h"

enum {
  CF_HISTOGRAM_BITS = 3, /* of a float's mantissa that choose the bin */
  CF_HISTOGRAM_SHIFT = FLT_MANT_DIG - 1 - CF_HISTOGRAM_BITS,
  CF_HISTOGRAM_BINS = 64 << CF_HISTOGRAM_BITS,
  CF_HISTOGRAM_RUN = 16, /* bins that are also counted together, to shorten the search */
};

/* Where the 64 octaves begin: far below the rounding of 16 bits. */
#define CF_HISTOGRAM_FLOOR 0x1p-28F

typedef struct {
  int runs[CF_HISTOGRAM_BINS / CF_HISTOGRAM_RUN];
  int bins[CF_HISTOGRAM_BINS];
} CfHistogram;

CF_COOPERATIVE void cf_histograms_clear(CfHistogram *histograms, int count) {
  CF_BLOCK_STRIDE_FOR (i, count * (int)(sizeof *histograms / sizeof(int)))
    ((int *)histograms)[i] = 0;
}

CF_COOPERATIVE void cf_histogram_add(CfHistogram *histogram, float value, int weight) {
  const int above =
      cf_float_bits(cf_maxf(value, CF_HISTOGRAM_FLOOR)) - cf_float_bits(CF_HISTOGRAM_FLOOR);
  const int bin = cf_min(above >> CF_HISTOGRAM_SHIFT, CF_HISTOGRAM_BINS - 1);
  cf_atomic_add(&histogram->runs[bin / CF_HISTOGRAM_RUN], weight);
  cf_atomic_add(&histogram->bins[bin], weight);
}

CF_COOPERATIVE int cf_histogram_total(const CfHistogram *histogram) {
  int total = 0;
  for (int run = 0; run < CF_HISTOGRAM_BINS / CF_HISTOGRAM_RUN; run++)
    total += histogram->runs[run];
  return total;
}

/* The value that `share`, which is below 1, of the weight lies under. 0 if there is none. */
CF_COOPERATIVE float cf_histogram_quantile(const CfHistogram *histogram, float share) {
  const int total = cf_histogram_total(histogram);
  if (total == 0)
    return 0.0F;
  int rest = (int)(share * (float)total);
  int run = 0;
  for (; histogram->runs[run] <= rest; run++)
    rest -= histogram->runs[run];
  int bin = run * CF_HISTOGRAM_RUN;
  for (; histogram->bins[bin] <= rest; bin++)
    rest -= histogram->bins[bin];
  const float within = (float)rest / (float)histogram->bins[bin];
  return cf_float_from_bits(cf_float_bits(CF_HISTOGRAM_FLOOR) + (bin << CF_HISTOGRAM_SHIFT) +
                            (int)(within * (1 << CF_HISTOGRAM_SHIFT)));
}
