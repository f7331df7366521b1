/* The spectrum of a canvas of light.
 *
 * A row of reals is transformed as half as many complex numbers, even samples real and odd ones
 * imaginary. A term of that and its opposite untangle into two terms of the row's own spectrum,
 * which stay together as twins. A column of twins is transformed, multiplied by the kernel's and
 * transformed back in one go, so only the kernel's spectrum is ever stored. */
#pragma once

#include "filters/flare/codec.h"

/* A canvas's sides are multiples of the first, with no prime factor above 5. */
enum { CF_CANVAS_UNIT = 16, CF_LEAST_CANVAS = 32 };

typedef struct __attribute__((aligned(8))) {
  float re, im;
} CfComplex;

typedef struct __attribute__((aligned(16))) {
  CfComplex at[2];
} CfTwins;

/* By channel, then by column. The order within a column is the back end's, but starts with 0 Hz. */
typedef struct {
  CfTwins *terms;
  int row_terms, height; /* half the canvas's width, and its height */
} CfSpectrum;

CF_FORMULA int cf_spectrum_columns(const CfSpectrum *spectrum) {
  return spectrum->row_terms / 2 + 1;
}

CF_FORMULA CfTwins *cf_spectrum_column(const CfSpectrum *spectrum, int channel, int column) {
  return spectrum->terms +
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

/* Where a column's twins come from, in rows that were transformed in place. */
typedef struct {
  CfComplex *first_row;
  ptrdiff_t pitch;
  int term, opposite;
  CfComplex delay; /* of the odd samples: exp(-pi i column / row_terms) */
} CfTangle;

CF_FORMULA CfTangle cf_tangle_of(const CfLight *rows, int channel, int column, CfComplex delay) {
  const int row_terms = rows->pitch / 2;
  const CfTangle tangle = {(CfComplex *)cf_light_row(rows, 0, channel), (ptrdiff_t)3 * row_terms,
                           column, column > 0 ? row_terms - column : 0, delay};
  return tangle;
}

CF_FORMULA CfTwins cf_read_tangled(const CfTangle *tangle, int y) {
  const CfComplex *row = tangle->first_row + y * tangle->pitch;
  const CfTwins tangled = {{row[tangle->term], row[tangle->opposite]}};
  return tangled;
}

/* Doubles the terms, as does cf_tangle(). */
CF_FORMULA CfTwins cf_untangle(const CfTangle *tangle, CfTwins tangled) {
  const CfComplex a = tangled.at[0];
  const CfComplex b = tangled.at[1];
  const CfComplex even = cf_complex(a.re + b.re, a.im - b.im);
  const CfComplex odd = cf_times(cf_complex(a.im + b.im, b.re - a.re), tangle->delay);
  const CfTwins twins = {{cf_plus(even, odd), cf_minus(even, odd)}};
  return twins;
}

CF_FORMULA void cf_tangle(const CfTangle *tangle, int y, CfTwins twins) {
  const CfComplex even = cf_plus(twins.at[0], twins.at[1]);
  const CfComplex odd =
      cf_times(cf_minus(twins.at[0], twins.at[1]), cf_complex(tangle->delay.re, -tangle->delay.im));
  CfComplex *row = tangle->first_row + y * tangle->pitch;
  row[tangle->term] = cf_complex(even.re - odd.im, even.im + odd.re);
  row[tangle->opposite] = cf_complex(even.re + odd.im, odd.re - even.im);
}

/* Undoes the transforms' scale and, if `normalise`, the kernel's sum, which is its first terms. */
CF_FORMULA float cf_product_scale(const CfSpectrum *kernel, bool normalise) {
  float sum = 0.0F;
  for (int c = 0; c < 3; c++)
    sum += 0.5F * cf_spectrum_column(kernel, c, 0)->at[0].re;
  return (normalise ? 3.0F / sum : 1.0F) /
         (8.0F * (float)kernel->row_terms * (float)kernel->height);
}

CF_FORMULA CfTwins cf_product(CfTwins picture, CfTwins kernel, float scale) {
  const CfTwins product = {{cf_times(picture.at[0], cf_scaled(kernel.at[0], scale)),
                            cf_times(picture.at[1], cf_scaled(kernel.at[1], scale))}};
  return product;
}
