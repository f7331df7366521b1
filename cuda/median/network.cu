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

// The minima that suit samples of type T, and the cube's network on them.
template <class T>
struct Order : Pairs<T(UINT16_MAX)> {
  using P = Pairs<T(UINT16_MAX)>;

  __device__ static Pair pair_min(Pair a, Pair b) { return P::min(a, b); }
  __device__ static Pair pair_max(Pair a, Pair b) { return P::max(a, b); }
  __device__ static void pair_order(Pair *v, int low, int high) { P::order(v[low], v[high]); }
  __device__ static void pair_sort3(Pair (&v)[3]) { sort<P>(v); }
  CF_DEFINE_CUBE(__device__ __forceinline__ static, pair, Pair)
};

// A byte is doubled to fill its lane, which keeps the order and is free. Without Hopper's minima it
// must stay small.
template <class T>
__device__ Pair in_lanes(Pair doubled) {
  return sizeof(T) == 1 && !HAS_PAIR_MINIMA ? doubled & 0x00ff00ff : doubled;
}

// cf_code() on both lanes, as they are stored.
template <class T>
__device__ Pair within_depth(const CfPlane &plane, Pair pair) {
  const Pair largest = uint32_t(cf_max_code(&plane) << plane.shift) * 0x10001U;
  return sizeof(T) == 1 ? pair : AnyPairs::min(pair, largest) & largest;
}

// Samples `index` and `index + 1` of consecutive vectors.
template <class T>
__device__ Pair pair_at(const Packed<T, RUN> *vectors, int index) {
  constexpr int PER_WORD = Packed<T, RUN>::PER_WORD;
  const int next = index + 1;
  const uint32_t low = vectors[index / RUN].words[index % RUN / PER_WORD];
  const uint32_t high = vectors[next / RUN].words[next % RUN / PER_WORD];
  if constexpr (sizeof(T) == 2)
    return index % 2 ? straddle(low, high) : low;
  else if (HAS_PAIR_MINIMA || next % 4 == 0)
    return in_lanes<T>(
        pick_bytes(low, high, A0 + index % 4, A0 + index % 4, B0 + next % 4, B0 + next % 4));
  else
    return pick_bytes(low, 0, A0 + index % 4, B0, A0 + next % 4, B0);
}

template <class T>
__device__ Packed<T, RUN> run_of(const Pair (&pairs)[RUN / 2]) {
  if constexpr (sizeof(T) == 1)
    return {unzip_bytes(pairs[0], pairs[1])};
  else
    return {pairs[0], pairs[1]};
}

// The median in the lanes where it is at least `threshold` away, and else the sample.
template <class T>
__device__ Pair median_if_far(Pair sample, Pair median, Pair threshold) {
  const Pair distance = Order<T>::max(sample, median) - Order<T>::min(sample, median);
  return choose_bits(__vcmpgeu2(distance, in_lanes<T>(threshold)), median, sample);
}

template <class T, int C, int R>
__global__ void network_kernel(DependentLaunch dependency, CfPlane src, CfPlane dst,
                               Pair threshold) {
  const DependencyGuard guard(dependency);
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

  Pair medians[ROWS][RUN / 2];
#pragma unroll
  for (int s = 0; s < RUN; s += 2) {
    Pair rows[ROWS + 2 * R][N];
#pragma unroll
    for (int i = 0; i < ROWS + 2 * R; i++) {
#pragma unroll
      for (int j = 0; j < N; j++)
        rows[i][j] = pair_at(in[i], SIDE * RUN + s + (j - R) * C);
      sort<Order<T>>(rows[i]);
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++)
      medians[i][s / 2] = within_depth<T>(src, median_of_sorted_rows<Order<T>>(rows + i));
  }
  if (threshold > 0) {
#pragma unroll
    for (int n = 0; n < ROWS * RUN; n += 2) {
      const Pair sample = within_depth<T>(src, pair_at(in[n / RUN + R], SIDE * RUN + n % RUN));
      Pair &median = medians[n / RUN][n % RUN / 2];
      median = median_if_far<T>(sample, median, threshold);
    }
  }
#pragma unroll
  for (int i = 0; i < ROWS; i++)
    if (top + i < dst.height)
      run_of<T>(medians[i]).store(cf_row(&dst, top + i), first, row_samples);
}

// One row of the cube's windows, for a run of samples.
template <class T>
struct Slices {
  Packed<T, RUN> runs[3][3]; // by frame: to the left, here and to the right
};

// How a thread picks the pairs one pixel to the left and to the right of its own. At the picture's
// edge a sample is its own neighbour, which only takes other bytes of the same two words.
template <class T, int C>
struct Neighbours {
  static constexpr int PER_WORD = Packed<T, RUN>::PER_WORD;
  uint32_t selectors[RUN / 2][2] = {};

  // The word other than its own that the pair from sample s reaches into.
  __device__ static constexpr int other_word(int s, bool right) {
    return (RUN + (right ? s + 1 + C : s - C)) / PER_WORD;
  }

  __device__ Neighbours(int first, int row_samples) {
#pragma unroll
    for (int i = 0; i < 2 * RUN; i++) {
      const int s = i / 2;
      const bool right = i % 2;
      const int wanted = right ? s + C : s - C;
      const int at = RUN + (unsigned(first + wanted) < unsigned(row_samples) ? wanted : s);
      const int byte =
          (at / PER_WORD == (RUN + s) / PER_WORD ? A0 : B0) + at % PER_WORD * sizeof(T);
      selectors[s / 2][right] |= (byte | (byte + sizeof(T) - 1) << 4) << s % 2 * 8;
    }
  }

  __device__ void sort_into(const Slices<T> &slices, Pair (&sorted)[RUN / 2][9]) const {
#pragma unroll
    for (int s = 0; s < RUN; s += 2) {
#pragma unroll
      for (int frame = 0; frame < 3; frame++) {
        const auto word = [&](int i) {
          return slices.runs[frame][i * PER_WORD / RUN].words[i % (RUN / PER_WORD)];
        };
        Pair *line = sorted[s / 2] + 3 * frame;
#pragma unroll
        for (int right = 0; right < 2; right++)
          line[right] = in_lanes<T>(__byte_perm(
              word((RUN + s) / PER_WORD), word(other_word(s, right)), selectors[s / 2][right]));
        line[2] = pair_at(slices.runs[frame], RUN + s);
      }
      Order<T>::pair_sort9(sorted[s / 2]);
    }
  }
};

template <class T, int C>
__global__ void __launch_bounds__(128, 4)
    cube_kernel(DependentLaunch dependency, CfStack src, CfPlane dst) {
  const DependencyGuard guard(dependency);
  using Run = Packed<T, RUN>;
  const int first = thread_x() * RUN;
  const int top = thread_y() * CUBE_ROWS;
  const int row_samples = cf_row_samples(&dst);
  if (first >= row_samples || top >= dst.height)
    return;
  const Neighbours<T, C> neighbours(first, row_samples);
  const bool exists[] = {first > 0, true, first + RUN < row_samples};
  const auto read = [&](int y) {
    const uint8_t *own = cf_nearest_row(&src.plane, y) + first * int(sizeof(T));
    Slices<T> slices = {};
#pragma unroll
    for (int i = 0; i < 9; i++)
      if (exists[i % 3])
        slices.runs[i / 3][i % 3] =
            Run::load(own + cf_stack_offset(&src, i / 3), (i % 3 - 1) * RUN);
    return slices;
  };

  Pair rows[4][RUN / 2][9];
  const Slices<T> before[] = {read(top - 1), read(top)};
  Slices<T> next[] = {read(top + 1), read(top + 2)};
  neighbours.sort_into(before[0], rows[2]);
  neighbours.sort_into(before[1], rows[3]);
#pragma unroll 1
  for (int y = top; y < min(top + CUBE_ROWS, dst.height); y += 2) {
#pragma unroll
    for (int i = 0; i < RUN * 9; i++)
      rows[i / 18][i / 9 % 2][i % 9] = rows[2 + i / 18][i / 9 % 2][i % 9];
    neighbours.sort_into(next[0], rows[2]);
    neighbours.sort_into(next[1], rows[3]);
    if (y + 2 < top + CUBE_ROWS)
      next[0] = read(y + 3), next[1] = read(y + 4);

    Pair medians[2][RUN / 2];
#pragma unroll
    for (int pair = 0; pair < RUN / 2; pair++) {
      Pair middle[10];
      Order<T>::pair_merge9(rows[1][pair], rows[2][pair], middle);
#pragma unroll
      for (int i = 0; i < 2; i++)
        medians[i][pair] = within_depth<T>(dst, Order<T>::pair_median27(middle, rows[3 * i][pair]));
    }
#pragma unroll
    for (int i = 0; i < 2; i++)
      if (y + i < dst.height)
        run_of<T>(medians[i]).store(cf_row(&dst, y + i), first, row_samples);
  }
}

} // namespace

void select_by_network(CfDevice *device, const CfSelection &job, CfOrder order, int threshold) {
  const bool is_cube = job.src.count > 1;
  const Grid grid = cover(cf_ceil_div(cf_row_samples(&job.dst), RUN),
                          cf_ceil_div(job.dst.height, is_cube ? CUBE_ROWS : ROWS), {32, 4});
  with_integer_layout(device, job.dst, [&](auto layout) {
    using T = typename decltype(layout)::Sample;
    constexpr int C = decltype(layout)::CHANNELS;
    if (is_cube)
      return launch(device, cube_kernel<T, C>, grid, dependent_launch(order), job.src, job.dst);
    launch(device, job.radius.x == 1 ? network_kernel<T, C, 1> : network_kernel<T, C, 2>, grid,
           dependent_launch(order), cf_stack_plane(&job.src, 0), job.dst,
           Pair(threshold << job.dst.shift) * (sizeof(T) == 1 ? 0x01010101 : 0x10001));
  });
}

} // namespace cf
