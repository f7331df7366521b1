// The networks of core/network.h on two 16-bit lanes a register. P is one of the Pairs.
#pragma once

#include "cuda/pairs.cuh"

namespace cf {

template <class P>
__device__ void sort(Pair (&v)[3]) {
  const Pair least = P::min(v[0], v[1], v[2]);
  const Pair most = P::max(v[0], v[1], v[2]);
  v[1] ^= v[0] ^ v[2] ^ least ^ most;
  v[0] = least;
  v[2] = most;
}

template <class P>
__device__ void sort(Pair (&v)[5]) {
  P::order(v[0], v[3]), P::order(v[1], v[4]);
  P::order(v[0], v[2]), P::order(v[1], v[3]);
  P::order(v[0], v[1]), P::order(v[2], v[4]);
  P::order(v[1], v[2]), P::order(v[3], v[4]);
  P::order(v[2], v[3]);
}

template <class P, int N>
__device__ Pair median_of_sorted_rows(const Pair (*rows)[N]) {
  Pair columns[N][N];
  Pair diagonal[N];
#pragma unroll
  for (int i = 0; i < N; i++) {
#pragma unroll
    for (int j = 0; j < N; j++)
      columns[i][j] = rows[j][i];
    sort<P>(columns[i]);
    diagonal[i] = columns[i][N - 1 - i];
  }
  sort<P>(diagonal);
  if constexpr (N == 3) {
    return diagonal[1];
  } else {
    Pair finalists[3] = {
        P::max(P::max(columns[0][3], columns[1][2], columns[2][1]), columns[3][0]), diagonal[2],
        P::min(P::min(columns[1][4], columns[2][3], columns[3][2]), columns[4][1])};
    sort<P>(finalists);
    return finalists[1];
  }
}

} // namespace cf
