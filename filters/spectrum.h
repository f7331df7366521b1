/* The spectrum of a canvas of light.
 *
 * A row of reals is transformed as half as many complex numbers, even samples real and odd ones
 * imaginary. Untangling the two would take a pass of its own each way, so it is left to the product
 * of spectra, which reads every term anyway. */
#pragma once

#include "filters/flare-light.h"

typedef struct __attribute__((aligned(8))) {
  float re, im;
} CfComplex;

/* Terms lie by channel, then by column, so that each column is one stretch of memory. */
typedef struct {
  CfComplex *terms;
  int columns, height; /* half the canvas's width, and its height */
} CfSpectrum;

CF_FORMULA CfComplex *cf_spectrum_column(const CfSpectrum *spectrum, int channel, int column) {
  return spectrum->terms + (size_t)(channel * spectrum->columns + column) * spectrum->height;
}

CF_FORMULA CfComplex cf_complex(float re, float im) {
  const CfComplex number = {re, im};
  return number;
}

CF_FORMULA CfComplex cf_times(CfComplex a, CfComplex b) {
  return cf_complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

CF_FORMULA CfComplex cf_plus(CfComplex a, CfComplex b) {
  return cf_complex(a.re + b.re, a.im + b.im);
}

/* Twice the terms of the even samples and of the odd, from a term and its opposite. */
CF_FORMULA CfComplex cf_even_part(CfComplex term, CfComplex opposite) {
  return cf_complex(term.re + opposite.re, term.im - opposite.im);
}

CF_FORMULA CfComplex cf_odd_part(CfComplex term, CfComplex opposite) {
  return cf_complex(term.im + opposite.im, opposite.re - term.re);
}

/* Undoes the transforms' scale and, if `normalise`, the kernel's sum, which is its first terms. */
CF_FORMULA float cf_product_scale(const CfSpectrum *kernel, bool normalise) {
  float sum = 0.0F;
  for (int c = 0; c < 3; c++)
    sum += cf_spectrum_column(kernel, c, 0)->re + cf_spectrum_column(kernel, c, 0)->im;
  return (normalise ? 3.0F / sum : 1.0F) / (4.0F * (float)kernel->columns * (float)kernel->height);
}

/* Convolves a term and its opposite. Columns 0 to columns / 2 between them cover all terms.
 * `delay` is exp(-2 pi i column / columns): two odd samples meet one pair further on. */
CF_FORMULA void cf_multiply_terms(const CfSpectrum *picture, const CfSpectrum *kernel, int channel,
                                  int column, int row, CfComplex delay, float scale) {
  const int opposite_column = column > 0 ? picture->columns - column : 0;
  const int opposite_row = row > 0 ? picture->height - row : 0;
  if (opposite_column == column && opposite_row < row)
    return;
  CfComplex *term = cf_spectrum_column(picture, channel, column) + row;
  CfComplex *opposite = cf_spectrum_column(picture, channel, opposite_column) + opposite_row;
  const CfComplex k = cf_spectrum_column(kernel, channel, column)[row];
  const CfComplex k_opposite = cf_spectrum_column(kernel, channel, opposite_column)[opposite_row];

  const CfComplex even = cf_even_part(*term, *opposite);
  const CfComplex odd = cf_odd_part(*term, *opposite);
  const CfComplex k_even = cf_even_part(k, k_opposite);
  const CfComplex k_odd = cf_odd_part(k, k_opposite);
  const CfComplex new_even = cf_plus(cf_times(even, k_even), cf_times(delay, cf_times(odd, k_odd)));
  const CfComplex new_odd = cf_plus(cf_times(even, k_odd), cf_times(odd, k_even));
  *term = cf_complex(scale * (new_even.re - new_odd.im), scale * (new_even.im + new_odd.re));
  *opposite = cf_complex(scale * (new_even.re + new_odd.im), scale * (new_odd.re - new_even.im));
}
