// Short Fourier transforms in registers, of any length whose factors are small.
#pragma once

#include "filters/flare/spectrum.h"

namespace cf {

// exp(2 pi i k / N), from its series at compile time.
template <int N>
struct Roots {
  CfComplex at[N] = {};

  __host__ __device__ constexpr Roots() {
    for (int k = 0; k < N; k++) {
      double sums[4] = {};
      double term = 1;
      for (int n = 0; n < 48; n++) {
        sums[n % 4] += term;
        term *= 2 * M_PI * k / N / (n + 1);
      }
      at[k] = {float(sums[0] - sums[2]), float(sums[1] - sums[3])};
    }
  }
};

// `value` times exp(SIGN * 2 pi i k / N), for a k that the compiler knows.
template <int SIGN, int N>
__device__ __forceinline__ CfComplex twiddled(CfComplex value, int k) {
  constexpr Roots<N> ROOTS;
  if (k == 0)
    return value;
  if (4 * k == N)
    return {-SIGN * value.im, SIGN * value.re};
  return cf_times(value, {ROOTS.at[k].re, SIGN * ROOTS.at[k].im});
}

// Samples j and N - j meet the same cosine and opposite sines.
template <int SIGN, int N>
__device__ __forceinline__ void dft_of_odd_length(CfComplex (&v)[N]) {
  constexpr Roots<N> ROOTS;
  const CfComplex first = v[0];
  CfComplex sums[N / 2 + 1];
  CfComplex differences[N / 2 + 1];
#pragma unroll
  for (int j = 1; j <= N / 2; j++) {
    sums[j] = cf_plus(v[j], v[N - j]);
    differences[j] = cf_minus(v[j], v[N - j]);
    v[0] = cf_plus(v[0], sums[j]);
  }
#pragma unroll
  for (int k = 1; k <= N / 2; k++) {
    CfComplex cosines = first;
    CfComplex sines = cf_scaled(differences[1], ROOTS.at[k].im);
#pragma unroll
    for (int j = 1; j <= N / 2; j++) {
      cosines = cf_plus(cosines, cf_scaled(sums[j], ROOTS.at[j * k % N].re));
      if (j > 1)
        sines = cf_plus(sines, cf_scaled(differences[j], ROOTS.at[j * k % N].im));
    }
    v[k] = cf_plus(cosines, twiddled<SIGN, 4>(sines, 1));
    v[N - k] = cf_minus(cosines, twiddled<SIGN, 4>(sines, 1));
  }
}

// v[k] becomes the sum of v[j] * exp(SIGN * 2 pi i j k / N).
template <int SIGN, int N>
__device__ __forceinline__ void dft(CfComplex (&v)[N]) {
  constexpr int P = N % 2 == 0 ? 2 : N % 3 == 0 ? 3 : N;
  constexpr int Q = N / P;
  if constexpr (N == 2) {
    const CfComplex sum = cf_plus(v[0], v[1]);
    v[1] = cf_minus(v[0], v[1]);
    v[0] = sum;
  } else if constexpr (Q == 1) {
    dft_of_odd_length<SIGN>(v);
  } else {
    CfComplex parts[P][Q];
#pragma unroll
    for (int q = 0; q < Q; q++) {
      CfComplex butterfly[P];
#pragma unroll
      for (int p = 0; p < P; p++)
        butterfly[p] = v[q + p * Q];
      dft<SIGN>(butterfly);
#pragma unroll
      for (int p = 0; p < P; p++)
        parts[p][q] = twiddled<SIGN, N>(butterfly[p], p * q);
    }
#pragma unroll
    for (int p = 0; p < P; p++) {
      dft<SIGN>(parts[p]);
#pragma unroll
      for (int q = 0; q < Q; q++)
        v[p + q * P] = parts[p][q];
    }
  }
}

} // namespace cf
