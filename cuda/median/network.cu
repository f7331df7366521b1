// The median of 3x3, 5x5 and 3x3x3 by minima and maxima, on two 16-bit lanes a register.
//
// A thread makes 4 samples in each of a few rows. It sorts each window's rows once, for all the
// windows that share them. With a square's columns sorted too, only the middle anti-diagonals can
// hold the median, and the compiler drops the comparisons that lead elsewhere. No shared memory.
// 3x3 is bound by the launch, the others by the comparisons.
#include "cuda/median/median.cuh"
#include "cuda/network.cuh"
#include "cuda/samples.cuh"
#include "filters/median/cube.h"

namespace cf {
namespace {

constexpr int RUN = 4;
constexpr int ROWS = 4;
constexpr int CUBE_ROWS = 8;

__device__ Pair pair_min(Pair a, Pair b) {
  return __vminu2(a, b);
}
__device__ Pair pair_max(Pair a, Pair b) {
  return __vmaxu2(a, b);
}
__device__ void pair_order(Pair *v, int low, int high) {
  order(v[low], v[high]);
}
__device__ void pair_sort3(Pair (&v)[3]) {
  sort(v);
}
CF_DEFINE_CUBE(__device__ __forceinline__, pair, Pair)

// cf_code() on both lanes, as they are stored.
template <class T>
__device__ Pair within_depth(const CfPlane &plane, Pair pair) {
  const Pair largest = uint32_t(cf_max_code(&plane) << plane.shift) * 0x10001U;
  return sizeof(T) == 1 ? pair : __vminu2(pair, largest) & largest;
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

// The median in the lanes where it is at least `threshold` away, and else the sample.
__device__ Pair median_if_far(Pair sample, Pair median, Pair threshold) {
  const Pair is_far = __vcmpgeu2(__vmaxu2(sample, median) - __vminu2(sample, median), threshold);
  return (median & is_far) | (sample & ~is_far);
}

template <class T, int C, int R, bool HAS_THRESHOLD>
__global__ void network_kernel(Turn turn, CfPlane src, CfPlane dst, Pair threshold) {
  const InTurn in_turn(turn);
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
      Pair median = within_depth<T>(src, median_of_sorted_rows<N>(rows + i));
      if constexpr (HAS_THRESHOLD)
        median = median_if_far(within_depth<T>(src, pair_at(in[i + R], SIDE * RUN + s)), median,
                               threshold);
      stored[i][s] = median;
      stored[i][s + 1] = median >> 16;
    }
  }
#pragma unroll
  for (int i = 0; i < ROWS; i++)
    if (top + i < dst.height)
      Run::of(stored[i]).store(cf_row(&dst, top + i), first, row_samples);
}

// One row of the cube's windows in all three frames, for a run of samples.
template <class T, int C>
struct Slices {
  using Run = Packed<T, RUN>;
  Run runs[3][3]; // by frame: to the left, here and to the right

  template <class Read>
  __device__ Slices(const CfStack &src, int first, int y, Read read) {
#pragma unroll
    for (int i = 0; i < 9; i++)
      runs[i / 3][i % 3] = read(cf_nearest_row(&src.plane, y) + cf_stack_offset(&src, i / 3),
                                first + (i % 3 - 1) * RUN);
  }

  __device__ void sort_into(Pair (&sorted)[RUN / 2][9]) const {
#pragma unroll
    for (int pair = 0; pair < RUN / 2; pair++) {
#pragma unroll
      for (int i = 0; i < 9; i++)
        sorted[pair][i] = pair_at(runs[i / 3], RUN + 2 * pair + (i % 3 - 1) * C);
      pair_sort9(sorted[pair]);
    }
  }
};

template <class T, int C>
__global__ void __launch_bounds__(128, 4) cube_kernel(Turn turn, CfStack src, CfPlane dst) {
  const InTurn in_turn(turn);
  using Run = Packed<T, RUN>;
  const int first = thread_x() * RUN;
  const int top = thread_y() * CUBE_ROWS;
  const int row_samples = cf_row_samples(&dst);
  if (first >= row_samples || top >= dst.height)
    return;
  const auto read = [&](int y) {
    if (first > 0 && first + 2 * RUN <= row_samples)
      return Slices<T, C>(src, first, y,
                          [](const uint8_t *row, int from) { return Run::load(row, from); });
    return Slices<T, C>(src, first, y, [&](const uint8_t *row, int from) {
      return Run::template gather<C>(row, from, dst.width);
    });
  };

  Pair rows[4][RUN / 2][9];
  const Slices<T, C> before[] = {read(top - 1), read(top)};
  Slices<T, C> next[] = {read(top + 1), read(top + 2)};
  before[0].sort_into(rows[2]);
  before[1].sort_into(rows[3]);
#pragma unroll 1
  for (int y = top; y < min(top + CUBE_ROWS, dst.height); y += 2) {
#pragma unroll
    for (int i = 0; i < RUN * 9; i++)
      rows[i / 18][i / 9 % 2][i % 9] = rows[2 + i / 18][i / 9 % 2][i % 9];
    next[0].sort_into(rows[2]);
    next[1].sort_into(rows[3]);
    if (y + 2 < top + CUBE_ROWS)
      next[0] = read(y + 3), next[1] = read(y + 4);

    uint32_t stored[2][RUN];
#pragma unroll
    for (int pair = 0; pair < RUN / 2; pair++) {
      Pair middle[10];
      pair_merge9(rows[1][pair], rows[2][pair], middle);
#pragma unroll
      for (int i = 0; i < 2; i++) {
        stored[i][2 * pair] = within_depth<T>(dst, pair_median27(middle, rows[3 * i][pair]));
        stored[i][2 * pair + 1] = stored[i][2 * pair] >> 16;
      }
    }
#pragma unroll
    for (int i = 0; i < 2; i++)
      if (y + i < dst.height)
        Run::of(stored[i]).store(cf_row(&dst, y + i), first, row_samples);
  }
}

} // namespace

void select_by_network(CfDevice *device, const CfSelection &job, int threshold) {
  const bool is_cube = job.src.count > 1;
  const Grid grid = cover(cf_ceil_div(cf_row_samples(&job.dst), RUN),
                          cf_ceil_div(job.dst.height, is_cube ? CUBE_ROWS : ROWS), {32, 4});
  with_integer_layout(device, job.dst, [&](auto layout) {
    using T = typename decltype(layout)::Sample;
    constexpr int C = decltype(layout)::CHANNELS;
    if (is_cube)
      return launch(device, cube_kernel<T, C>, grid, turn_of(device), job.src, job.dst);
    const decltype(&network_kernel<T, C, 1, false>) kernels[2][2] = {
        {network_kernel<T, C, 1, false>, network_kernel<T, C, 1, true>},
        {network_kernel<T, C, 2, false>, network_kernel<T, C, 2, true>}};
    launch(device, kernels[job.radius.x - 1][threshold > 0], grid, turn_of(device),
           cf_stack_plane(&job.src, 0), job.dst,
           Pair(threshold << job.dst.shift) * (sizeof(T) == 1 ? 0x01010101 : 0x10001));
  });
}

} // namespace cf
