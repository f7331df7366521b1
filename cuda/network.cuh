// The networks of core/network.h on two 16-bit lanes a register, with Hopper's three-way minima.
#pragma once

#include <cstdint>

namespace cf {

using Pair = uint32_t;

__device__ inline void order(Pair &low, Pair &high) {
  const Pair least = __vminu2(low, high);
  high = __vmaxu2(low, high);
  low = least;
}

__device__ inline void sort(Pair (&v)[3]) {
  const Pair least = __vimin3_u16x2(v[0], v[1], v[2]);
  const Pair most = __vimax3_u16x2(v[0], v[1], v[2]);
  v[1] ^= v[0] ^ v[2] ^ least ^ most;
  v[0] = least;
  v[2] = most;
}

__device__ inline void sort(Pair (&v)[5]) {
  order(v[0], v[3]), order(v[1], v[4]);
  order(v[0], v[2]), order(v[1], v[3]);
  order(v[0], v[1]), order(v[2], v[4]);
  order(v[1], v[2]), order(v[3], v[4]);
  order(v[2], v[3]);
}

template <int N>
__device__ Pair median_of_sorted_rows(const Pair (*rows)[N]) {
  Pair columns[N][N];
  Pair diagonal[N];
#pragma unroll
  for (int i = 0; i < N; i++) {
#pragma unroll
    for (int j = 0; j < N; j++)
      columns[i][j] = rows[j][i];
    sort(columns[i]);
    diagonal[i] = columns[i][N - 1 - i];
  }
  sort(diagonal);
  if constexpr (N == 3) {
    return diagonal[1];
  } else {
    Pair finalists[3] = {
        __vmaxu2(__vimax3_u16x2(columns[0][3], columns[1][2], columns[2][1]), columns[3][0]),
        diagonal[2],
        __vminu2(__vimin3_u16x2(columns[1][4], columns[2][3], columns[3][2]), columns[4][1])};
    sort(finalists);
    return finalists[1];
  }
}

} // namespace cf
