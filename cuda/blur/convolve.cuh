// Separable taps in one pass, for what convolve-bytes.cu leaves, and for cards without tensor
// cores.
//
// A block filters 8 rows of up to 1024 samples. First each thread takes 4 columns straight from the
// plane and filters them downwards into shared memory. Then each takes a run of one row and filters
// it across, eight neighbouring lanes on eight rows so that their banks differ. The loops unroll
// for a bound on the radius, with the weights as constant operands. Bound by memory up to a radius
// of about 2, then by multiply-adds.
#pragma once

#include "cuda/blur/operations.cuh"
#include "cuda/blur/weighting.cuh"

namespace cf {
namespace {

constexpr int THREADS = 256;
constexpr int ROWS = 8;
constexpr int PITCH = 4 * THREADS + 4;

template <class L, int R>
struct Tile {
  static constexpr int C = L::CHANNELS;
  // Only the chroma of 4:2:2 gets to the most taps, and it has half as many across.
  static constexpr int RADIUS_ACROSS = R == CF_MAX_TAPS ? R / 2 : R;
  static constexpr int HALO = (RADIUS_ACROSS * C + 3) / 4 * 4;
  // Long runs share more of what they read; short ones store in longer stretches.
  static constexpr int RUN = C == 3 ? 24 : HALO > 4 ? 32 : 16 / int(sizeof(typename L::Sample));
  static constexpr int UNIT = C == 3 ? 96 : 32;
  static constexpr int MAX_WIDTH = (4 * THREADS - 2 * HALO) / UNIT * UNIT;
};

template <class L, int R>
__device__ void filter_down(const CfPlane &src, const CfTaps &taps, int first, int top,
                            float *column) {
  Vector<float, 4> sums[ROWS] = {};
#pragma unroll
  for (int i = -R; i < ROWS + R; i++) {
    const auto packed = Packed<typename L::Sample, 4>::load(cf_nearest_row(&src, top + i), first);
    float samples[4];
#pragma unroll
    for (int s = 0; s < 4; s++)
      samples[s] = packed.value(src, s);
    weight_by_alpha<L>(src, samples);
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      if (cf_abs(i - row) > R)
        continue;
#pragma unroll
      for (int s = 0; s < 4; s++)
        sums[row][s] += taps.y[cf_abs(i - row)] * samples[s];
    }
  }
#pragma unroll
  for (int row = 0; row < ROWS; row++)
    *reinterpret_cast<Vector<float, 4> *>(column + row * PITCH) = sums[row];
}

// Copies the filtered edge pixels into the part of the tile that lies outside the picture.
template <int C, int HALO>
__device__ void continue_tile(float *tile, int origin, int row_samples) {
  for (int i = int(threadIdx.x); i < ROWS * HALO; i += THREADS) {
    float *row = tile + i % ROWS * PITCH - origin;
    const int outside = i / ROWS;
    if (origin < 0)
      row[-1 - outside] = row[C - 1 - outside % C];
    if (row_samples + outside - origin < 4 * THREADS)
      row[row_samples + outside] = row[row_samples - C + outside % C];
  }
}

template <class L, int R>
__device__ void filter_across(const CfPlane &src, const CfPlane &dst, const CfTaps &taps,
                              const float *line, int first, int y) {
  using T = typename L::Sample;
  constexpr int C = L::CHANNELS;
  constexpr int HALO = Tile<L, R>::HALO;
  constexpr int RUN = Tile<L, R>::RUN;
  Vector<float, 4> in[(RUN + 2 * HALO) / 4];
#pragma unroll
  for (int i = 0; i < (RUN + 2 * HALO) / 4; i++)
    in[i] = reinterpret_cast<const Vector<float, 4> *>(line)[i];

  float sums[RUN] = {};
#pragma unroll
  for (int tap = -Tile<L, R>::RADIUS_ACROSS; tap <= Tile<L, R>::RADIUS_ACROSS; tap++) {
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      const int index = HALO + i + tap * C;
      sums[i] += taps.x[cf_abs(tap)] * in[index / 4][index % 4];
    }
  }
  uint32_t stored[RUN];
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    if (i % C == 0)
      unweight<L>(src, (first + i) / C, y, sums + i);
    stored[i] = stored_bits<T>(dst, sums[i]);
  }
  Packed<T, RUN>::of(stored).store(cf_row(&dst, y), first, cf_row_samples(&dst));
}

template <class L, int R>
__global__ void __launch_bounds__(THREADS, R <= 7 ? 3 : 2)
    convolve_kernel(DependentLaunch dependency, CfPlane src, CfPlane dst, CfTaps taps,
                    int tile_width, CfBatch batch) {
  const DependencyGuard guard(dependency);
  move_to_own_picture(batch, src, dst);
  using Shape = Tile<L, R>;
  __shared__ alignas(16) float tile[ROWS * PITCH];
  const int row_samples = cf_row_samples(&src);
  const int begin = int(blockIdx.x) * tile_width;
  const int end = min(begin + tile_width, row_samples);
  const int origin = begin - Shape::HALO;
  const int top = int(blockIdx.y) * ROWS;

  const int first = origin + 4 * int(threadIdx.x);
  if (first >= 0 && first < min(end + Shape::HALO, row_samples))
    filter_down<L, R>(src, taps, first, top, tile + 4 * threadIdx.x);
  __syncthreads();
  if (origin < 0 || end + Shape::HALO > row_samples) {
    continue_tile<L::CHANNELS, Shape::HALO>(tile, origin, row_samples);
    __syncthreads();
  }

  const int row = int(threadIdx.x % ROWS);
  if (top + row >= src.height)
    return;
  for (int run = int(threadIdx.x / ROWS) * Shape::RUN; begin + run < end;
       run += THREADS / ROWS * Shape::RUN)
    filter_across<L, R>(src, dst, taps, tile + row * PITCH + run, begin + run, top + row);
}

template <class L, int R>
void launch_convolve(CfDevice *device, const CfPlane &src, const CfPlane &dst, const CfTaps &taps,
                     CfBatch batch, CfOrder order) {
  using Shape = Tile<L, R>;
  if (taps.radius.x > Shape::RADIUS_ACROSS)
    return refuse_layout(device, "a radius across", taps.radius.x);
  cf_device_chose(device, "separable taps to radius %d", R);
  const int samples = cf_row_samples(&src);
  const int tiles = cf_ceil_div(samples, Shape::MAX_WIDTH);
  const int tile_width = cf_round_up(cf_ceil_div(samples, tiles), Shape::UNIT);
  const dim3 blocks(cf_ceil_div(samples, tile_width), cf_ceil_div(src.height, ROWS), batch.count);
  launch(device, convolve_kernel<L, R>, {blocks, THREADS}, dependent_launch(order), src, dst, taps,
         tile_width, batch);
}

template <class L, int... RADII>
void convolve_within(CfDevice *device, const CfPlane &src, const CfPlane &dst, const CfTaps &taps,
                     CfBatch batch, CfOrder order) {
  with_bound<RADII...>(device, max(taps.radius.x, taps.radius.y), [&](auto r) {
    launch_convolve<L, decltype(r)::value>(device, src, dst, taps, batch, order);
  });
}

} // namespace
} // namespace cf
