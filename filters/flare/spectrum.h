/* The spectrum of a canvas of light.
 *
 * A row of reals is transformed as half as many complex numbers, even samples real and odd ones
 * imaginary. The real FFT's split step twiddles a bin of that and its mirror bin into two bins of
 * the row's own spectrum, which stay together as a pair. A column of pairs is transformed,
 * multiplied by the kernel's and transformed back in one go, so only the kernel's spectrum is ever
 * stored. */
#pragma once

#include "filters/flare/codec.h"

/* A canvas's sides are multiples of CF_CANVAS_UNIT, with no prime factor above 5. */
enum { CF_CANVAS_UNIT = 16, CF_LEAST_CANVAS = 32 };

typedef struct __attribute__((aligned(8))) {
  float re, im;
} CfComplex;

typedef struct __attribute__((aligned(16))) {
  CfComplex at[2];
} CfBinPair;

/* By channel, then by column. The order within a column is the back end's, but starts with 0 Hz. */
typedef struct {
  CfBinPair *bins;
  int row_bins, height; /* half the canvas's width, and its height */
} CfSpectrum;

CF_FORMULA int cf_spectrum_columns(const CfSpectrum *spectrum) {
  return spectrum->row_bins / 2 + 1;
}

CF_FORMULA CfBinPair *cf_spectrum_column(const CfSpectrum *spectrum, int channel, int column) {
  return spectrum->bins +
         (size_t)(channel * cf_spectrum_columns(spectrum) + column) * spectrum->height;
}

CF_FORMULA CfComplex cf_complex(float re, float im) {
  const CfComplex number = {re, im};
  return number;
}

CF_FORMULA CfComplex cf_plus(CfComplex a, CfComplex b) {
  return cf_complex(a.re + b.re, a.im + b.im);
}

CF_FORMULA CfComplex cf_minus(CfComplex a, CfComplex b) {
  return cf_complex(a.re - b.re, a.im - b.im);
}

CF_FORMULA CfComplex cf_times(CfComplex a, CfComplex b) {
  return cf_complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

CF_FORMULA CfComplex cf_scaled(CfComplex a, float scale) {
  return cf_complex(scale * a.re, scale * a.im);
}

/* Where a column's pairs come from, in rows that were transformed in place. */
typedef struct {
  CfComplex *first_row;
  ptrdiff_t pitch;
  int bin, mirror;
  CfComplex twiddle; /* of the odd samples: exp(-pi i column / row_bins) */
} CfPackedColumn;

CF_FORMULA CfPackedColumn cf_packed_column(const CfLight *rows, int channel, int column,
                                           CfComplex twiddle) {
  const int row_bins = rows->pitch / 2;
  const CfPackedColumn packed = {(CfComplex *)cf_light_row(rows, 0, channel),
                                 (ptrdiff_t)3 * row_bins, column,
                                 column > 0 ? row_bins - column : 0, twiddle};
  return packed;
}

CF_FORMULA CfBinPair cf_read_packed(const CfPackedColumn *packed, int y) {
  const CfComplex *row = packed->first_row + y * packed->pitch;
  const CfBinPair bins = {{row[packed->bin], row[packed->mirror]}};
  return bins;
}

/* Doubles the bins, as does cf_merge_step(). */
CF_FORMULA CfBinPair cf_split_step(const CfPackedColumn *packed, CfBinPair bins) {
  const CfComplex a = bins.at[0];
  const CfComplex b = bins.at[1];
  const CfComplex even = cf_complex(a.re + b.re, a.im - b.im);
  const CfComplex odd = cf_times(cf_complex(a.im + b.im, b.re - a.re), packed->twiddle);
  const CfBinPair pair = {{cf_plus(even, odd), cf_minus(even, odd)}};
  return pair;
}

CF_FORMULA void cf_merge_step(const CfPackedColumn *packed, int y, CfBinPair pair) {
  const CfComplex even = cf_plus(pair.at[0], pair.at[1]);
  const CfComplex odd = cf_times(cf_minus(pair.at[0], pair.at[1]),
                                 cf_complex(packed->twiddle.re, -packed->twiddle.im));
  CfComplex *row = packed->first_row + y * packed->pitch;
  row[packed->bin] = cf_complex(even.re - odd.im, even.im + odd.re);
  row[packed->mirror] = cf_complex(even.re + odd.im, odd.re - even.im);
}

/* Undoes the transforms' scale and, if `normalise`, the kernel's sum, which is its first bins. */
CF_FORMULA float cf_product_scale(const CfSpectrum *kernel, bool normalise) {
  float sum = 0.0F;
  for (int c = 0; c < 3; c++)
    sum += 0.5F * cf_spectrum_column(kernel, c, 0)->at[0].re;
  return (normalise ? 3.0F / sum : 1.0F) / (8.0F * (float)kernel->row_bins * (float)kernel->height);
}

CF_FORMULA CfBinPair cf_product(CfBinPair picture, CfBinPair kernel, float scale) {
  const CfBinPair product = {{cf_times(picture.at[0], cf_scaled(kernel.at[0], scale)),
                              cf_times(picture.at[1], cf_scaled(kernel.at[1], scale))}};
  return product;
}
