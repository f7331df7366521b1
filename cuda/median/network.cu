// The median of 3x3 and 5x5 by minima and maxima, on two 16-bit lanes a register.
//
// A thread makes 4 samples in each of 4 rows. It sorts each window's rows once, for all the windows
// that share them. With the columns sorted too, only the middle anti-diagonals can hold the median,
// and the compiler drops the comparisons that lead elsewhere. No shared memory. 3x3 is bound by
// the launch, 5x5 by the comparisons.
#include "cuda/median/median.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int RUN = 4;
constexpr int ROWS = 4;

using Pair = uint32_t;

__device__ void order(Pair &low, Pair &high) {
  const Pair least = __vminu2(low, high);
  high = __vmaxu2(low, high);
  low = least;
}

__device__ void sort(Pair (&v)[3]) {
  const Pair least = __vimin3_u16x2(v[0], v[1], v[2]);
  const Pair most = __vimax3_u16x2(v[0], v[1], v[2]);
  v[1] ^= v[0] ^ v[2] ^ least ^ most;
  v[0] = least;
  v[2] = most;
}

__device__ void sort(Pair (&v)[5]) {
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

// Samples `index` and `index + 1` of consecutive vectors.
template <class T>
__device__ Pair pair_at(const Packed<T, RUN> *vectors, int index) {
  constexpr int PER_WORD = Packed<T, RUN>::PER_WORD;
  const int next = index + 1;
  const uint32_t low = vectors[index / RUN].words[index % RUN / PER_WORD];
  const uint32_t high = vectors[next / RUN].words[next % RUN / PER_WORD];
  if constexpr (sizeof(T) == 1) // Doubling a byte keeps the order.
    return pick_bytes(low, high, A0 + index % 4, A0 + index % 4, B0 + next % 4, B0 + next % 4);
  else
    return index % 2 ? straddle(low, high) : low;
}

template <class T, int C, int R>
__global__ void network_kernel(CfPlane src, CfPlane dst) {
  constexpr int N = 2 * R + 1;
  constexpr int SIDE = (R * C + RUN - 1) / RUN; // vectors on each side
  using Run = Packed<T, RUN>;
  const int first = thread_x() * RUN;
  const int top = thread_y() * ROWS;
  const int row_samples = cf_row_samples(&src);
  if (first >= row_samples || top >= src.height)
    return;

  Run in[ROWS + 2 * R][2 * SIDE + 1];
#pragma unroll
  for (int v = 0; v <= 2 * SIDE; v++) {
    const int from = first + (v - SIDE) * RUN;
    if (from >= 0 && from + RUN <= row_samples) {
#pragma unroll
      for (int i = 0; i < ROWS + 2 * R; i++)
        in[i][v] = Run::load(cf_nearest_row(&src, top - R + i), from);
    } else {
#pragma unroll
      for (int i = 0; i < ROWS + 2 * R; i++)
        in[i][v] = Run::template gather<C>(cf_nearest_row(&src, top - R + i), from, src.width);
    }
  }

  uint32_t stored[ROWS][RUN];
#pragma unroll
  for (int s = 0; s < RUN; s += 2) {
    Pair rows[ROWS + 2 * R][N];
#pragma unroll
    for (int i = 0; i < ROWS + 2 * R; i++) {
#pragma unroll
      for (int j = 0; j < N; j++)
        rows[i][j] = pair_at(in[i], SIDE * RUN + s + (j - R) * C);
      sort(rows[i]);
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
      Pair median = median_of_sorted_rows<N>(rows + i);
      if constexpr (sizeof(T) == 2) { // cf_code() on both lanes
        const Pair largest = uint32_t(cf_max_code(&src) << src.shift) * 0x10001U;
        median = __vminu2(median, largest) & largest;
      }
      stored[i][s] = median;
      stored[i][s + 1] = median >> 16;
    }
  }
#pragma unroll
  for (int i = 0; i < ROWS; i++)
    if (top + i < dst.height)
      Run::of(stored[i]).store(cf_row(&dst, top + i), first, row_samples);
}

} // namespace

void select_by_network(CfDevice *device, const Selection &job) {
  const Grid grid =
      cover(cf_ceil_div(cf_row_samples(&job.dst), RUN), cf_ceil_div(job.dst.height, ROWS), {32, 4});
  with_integer_layout(device, job.dst, [&](auto layout) {
    using L = decltype(layout);
    launch(device,
           job.radius.x == 1 ? network_kernel<typename L::Sample, L::CHANNELS, 1>
                             : network_kernel<typename L::Sample, L::CHANNELS, 2>,
           grid, cf_stack_plane(&job.src, 0), job.dst);
  });
}

} // namespace cf
