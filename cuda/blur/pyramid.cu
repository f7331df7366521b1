// One or two steps down or up the Gaussian's pyramid; see filters/blur/formulas.h.
//
// Down, a block filters a band of rows into shared memory, a short run of columns to a thread, and
// then filters that across. Up, a thread makes a few pixels of a few rows in registers. Both are
// bound by memory.
#include "cuda/blur/operations.cuh"
#include "cuda/blur/weighting.cuh"

namespace cf {
namespace {

constexpr int ROWS = 4; // that a thread makes, either way
constexpr int THREADS = 128;
constexpr int RUN = 8; // samples
constexpr int BAND_WIDTH = THREADS * RUN;

// The coarse pixels that a block makes in each row.
__host__ __device__ constexpr int pixels_of_band(int channels, int steps) {
  return (((BAND_WIDTH - RUN) / channels - CF_PYRAMID_SPAN(steps) - 1) >> steps) + 1;
}

template <class L, int STEPS>
__global__ void __launch_bounds__(THREADS)
    halve_kernel(DependentLaunch dependency, CfPlane src, CfPlane coarse) {
  constexpr int C = L::CHANNELS;
  constexpr int SPAN = CF_PYRAMID_SPAN(STEPS);
  constexpr int PIXELS = pixels_of_band(C, STEPS);
  constexpr int SKEW =
      C == 3 ? 1 : C; // for each row of banks, so that reading across meets no conflict
  __shared__ alignas(16) float band[ROWS][BAND_WIDTH + BAND_WIDTH / WARP * SKEW];
  const auto skewed = [](unsigned i) { return i + i / WARP * SKEW; };
  const DependencyGuard guard(dependency);
  const int left = int(blockIdx.x) * PIXELS;
  const int top = int(blockIdx.y) * ROWS;
  const int origin = cf_clamp((left << STEPS) - SPAN, 0, src.width - 1) * C / RUN * RUN;

  const int first = origin + int(threadIdx.x) * RUN;
  if (first < cf_row_samples(&src)) {
    float sums[ROWS][RUN] = {};
#pragma unroll
    for (int i = 0; i <= ((ROWS - 1) << STEPS) + SPAN; i++) {
      const auto run = Packed<typename L::Sample, RUN>::load(
          cf_nearest_row(&src, (top << STEPS) - SPAN + i), first,
          sizeof(typename L::Sample) == 4 ? cf_row_samples(&src) : INT_MAX);
      float in[RUN];
#pragma unroll
      for (int s = 0; s < RUN; s++)
        in[s] = run.value(src, s);
      weight_by_alpha<L>(src, in);
      weight_by_alpha<L>(src, in + 4);
#pragma unroll
      for (int row = 0; row < ROWS; row++) {
        const float weight = cf_pyramid_tap(STEPS, i - (row << STEPS));
        if (weight == 0)
          continue;
#pragma unroll
        for (int s = 0; s < RUN; s++)
          sums[row][s] += weight * in[s];
      }
    }
#pragma unroll
    for (int n = 0; n < ROWS * RUN; n++)
      band[n / RUN][skewed(threadIdx.x * RUN) + n % RUN] = sums[n / RUN][n % RUN];
  }
  __syncthreads();

  const int end = min(left + PIXELS, coarse.width) * C;
  for (int sample = left * C + int(threadIdx.x); sample < end; sample += THREADS) {
    float sums[ROWS] = {};
#pragma unroll
    for (int i = 0; i <= SPAN; i++) {
      const unsigned at =
          skewed(cf_clamp((sample / C << STEPS) - i, 0, src.width - 1) * C + sample % C - origin);
#pragma unroll
      for (int row = 0; row < ROWS; row++)
        sums[row] += cf_pyramid_tap(STEPS, i) * band[row][at];
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++)
      if (top + row < coarse.height)
        cf_float_row(&coarse, top + row)[sample] = sums[row];
  }
}

// The fewest coarse pixels that make whole vectors of 4 samples.
__host__ __device__ constexpr int coarse_run(int channels) {
  return channels == 3 ? 4 : 4 / channels;
}

// Fine place x of a run, from coarse values that `coarse(i)` gives.
template <int STEPS, class Coarse>
__device__ __forceinline__ float enlarged(int x, Coarse coarse) {
  const int first = cf_ceil_div(x, 1 << STEPS);
  float sum = cf_enlarging_tap(STEPS, first, x) * coarse(first);
#pragma unroll
  for (int i = first + 1; i <= (x + CF_PYRAMID_SPAN(STEPS)) >> STEPS; i++)
    sum += cf_enlarging_tap(STEPS, i, x) * coarse(i);
  return sum;
}

template <class L, int STEPS>
__global__ void __launch_bounds__(THREADS)
    enlarge_kernel(DependentLaunch dependency, CfPlane coarse, CfPlane original, CfPlane dst) {
  using T = typename L::Sample;
  constexpr int C = L::CHANNELS;
  constexpr int BEYOND = CF_PYRAMID_SPAN(STEPS) >> STEPS;
  constexpr int FINE = coarse_run(C) * C << STEPS;
  constexpr int COARSE = ((coarse_run(C) + BEYOND) * C + 3) / 4 * 4;
  const DependencyGuard guard(dependency);
  const int first = thread_x() * FINE;
  const int top = thread_y() * ROWS;
  if (first >= cf_row_samples(&dst) || top >= dst.height)
    return;

  Packed<float, COARSE> in[(ROWS >> STEPS) + BEYOND];
#pragma unroll
  for (int i = 0; i < (ROWS >> STEPS) + BEYOND; i++)
    in[i] = Packed<float, COARSE>::load(cf_nearest_row(&coarse, (top >> STEPS) + i), first >> STEPS,
                                        cf_row_samples(&coarse));
#pragma unroll
  for (int row = 0; row < ROWS; row++) {
    if (top + row >= dst.height)
      break;
    float down[COARSE];
#pragma unroll
    for (int s = 0; s < COARSE; s++)
      down[s] = enlarged<STEPS>(row, [&](int i) { return __uint_as_float(in[i].words[s]); });
    float samples[FINE];
    uint32_t stored[FINE];
#pragma unroll
    for (int s = 0; s < FINE; s++)
      samples[s] = enlarged<STEPS>(s / C, [&](int i) { return down[i * C + s % C]; });
#pragma unroll
    for (int s = 0; s < FINE; s++) {
      if (s % C == 0)
        unweight<L>(original, (first + s) / C, top + row, samples + s);
      stored[s] = stored_bits<T>(dst, samples[s]);
    }
    Packed<T, FINE>::of(stored).store(cf_row(&dst, top + row), first, cf_row_samples(&dst));
  }
}

} // namespace

// All planes use the same pyramid memory, so neither of these runs beside another kernel.
void halve(CfDevice *device, const CfPlane *src, const CfPlane *coarse, int steps) {
  const dim3 blocks(cf_ceil_div(coarse->width, pixels_of_band(src->channels, steps)),
                    cf_ceil_div(coarse->height, ROWS));
  with_layout(device, *src, [&](auto layout) {
    using L = decltype(layout);
    launch(device, steps == 1 ? halve_kernel<L, 1> : halve_kernel<L, 2>, {blocks, THREADS},
           DependentLaunch{}, *src, *coarse);
  });
}

void enlarge(CfDevice *device, const CfPlane *coarse, const CfPlane *original, const CfPlane *dst,
             int steps) {
  const Grid grid = cover(cf_ceil_div(dst->width, coarse_run(dst->channels) << steps),
                          cf_ceil_div(dst->height, ROWS), {WARP, THREADS / WARP});
  with_layout(device, *dst, [&](auto layout) {
    using L = decltype(layout);
    launch(device, steps == 1 ? enlarge_kernel<L, 1> : enlarge_kernel<L, 2>, grid,
           DependentLaunch{}, *coarse, *original, *dst);
  });
}

} // namespace cf
