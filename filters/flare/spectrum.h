/* The spectrum of a canvas of light.
 *
 * A row of 2N reals is folded into N complex numbers, its right half imaginary, and number n is
 * twisted by exp(pi i n / 2N). A cyclic convolution of those is one of the reals in which whatever
 * wraps around changes its sign: the right-angle convolution of Crandall and Fagin (1994). The
 * kernel's right half has wrapped, so it is negated. Unlike a real FFT, this pairs no bin with its
 * mirror. Each column is transformed, multiplied by the kernel's and transformed back in one go, so
 * only the kernel's spectrum is ever stored. */
#pragma once

#include "filters/flare/codec.h"

/* A folded canvas's sides are multiples of CF_CANVAS_UNIT, with no prime factor above 5. */
enum { CF_CANVAS_UNIT = 16, CF_LEAST_CANVAS = 32 };

typedef struct __attribute__((aligned(8))) {
  float re, im;
} CfComplex;

/* By channel, then in the back end's order. */
typedef struct {
  CfComplex *bins;
  int row_bins, height; /* half the canvas's width, and its height */
  void *state;          /* the back end's */
} CfSpectrum;

CF_FORMULA CfComplex *cf_spectrum_column(const CfSpectrum *spectrum, int channel, int column) {
  return spectrum->bins + (size_t)(channel * spectrum->row_bins + column) * spectrum->height;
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

/* Number n of a row of `light`, which is 0 past its width. */
CF_FORMULA CfComplex cf_folded(const CfLight *light, const float *row, int n, bool is_kernel) {
  const int right = n + light->pitch / 2;
  const float imaginary = right < light->width ? row[right] : 0.0F;
  return cf_complex(n < light->width ? row[n] : 0.0F, is_kernel ? -imaginary : imaginary);
}

/* Puts number n back, and returns the greater of its values that count, or 0. */
CF_FORMULA float cf_unfold(const CfLight *light, float *row, int n, CfComplex number) {
  const int right = n + light->pitch / 2;
  if (n < light->width)
    row[n] = number.re;
  if (right < light->width)
    row[right] = number.im;
  return cf_maxf(n < light->width ? number.re : 0.0F, right < light->width ? number.im : 0.0F);
}

/* What the kernel's bins are multiplied by, to undo the transforms' scale. With the `sum` of its
 * canvas, its channels then also sum to 1 on average. */
CF_FORMULA float cf_kernel_scale(const CfSpectrum *kernel, const double *sum) {
  return (float)((sum ? 3 / *sum : 1) / kernel->row_bins / kernel->height);
}
