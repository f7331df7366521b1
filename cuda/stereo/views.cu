// Prepares the views for the matcher.
//
// A thread takes a few rows of one column. One more block compares the views' brightness,
// adding up in shared memory. Bound by the launch.
#include "cuda/stereo/operations.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int THREADS = 256;
constexpr int ROWS = 8;

// With what it takes to read a sample known to the compiler, and with `view` as the left one.
template <CfSampleType TYPE>
__device__ CfStereoPair pair_of(const CfSgmViews &views, int view = CF_LEFT) {
  CfStereoPair pair = views.pair;
  pair.coding.type = TYPE;
  pair.views[CF_LEFT] = views.pair.views[view];
  return pair;
}

__device__ void measure_gain(const CfSgmViews &views) {
  __shared__ uint32_t totals[2];
  if (threadIdx.x < 2)
    totals[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll
  for (int view = CF_LEFT; view <= CF_RIGHT; view++) {
    uint32_t sum = 0;
#pragma unroll
    for (int i = 0; i < CF_GAIN_GRID * CF_GAIN_GRID; i += THREADS)
      sum += cf_gain_sample(&views.pair, view, i + int(threadIdx.x));
    sum = warp_sum(sum);
    if (lane_index() == 0)
      atomicAdd(&totals[view], sum);
  }
  __syncthreads();
  if (threadIdx.x == 0)
    views.facts->gain = cf_gain(totals[CF_LEFT], totals[CF_RIGHT]);
}

template <CfSampleType TYPE>
__global__ void smooth_kernel(DependentLaunch dependency,
                              const __grid_constant__ CfSgmViews views) {
  const DependencyGuard guard(dependency);
  const int view = int(blockIdx.z);
  const CfStereoPair pair = pair_of<TYPE>(views, view);
  const int x = thread_x();
  const int top = (thread_y() - 1) * ROWS;
  if (blockIdx.x + blockIdx.y + blockIdx.z == 0)
    measure_gain(views);
  if (x >= pair.width || top < 0)
    return;
  int across[ROWS + 2];
#pragma unroll
  for (int i = 0; i < ROWS + 2; i++)
    across[i] = cf_intensity(&pair, CF_LEFT, x - 1, top + i - 1) +
                2 * cf_intensity(&pair, CF_LEFT, x, top + i - 1) +
                cf_intensity(&pair, CF_LEFT, x + 1, top + i - 1);
#pragma unroll
  for (int i = 0; i < ROWS; i++)
    if (top + i < pair.height)
      views.guides[view][(top + i) * pair.width + x] =
          cf_guide_level(&pair, across[i] + 2 * across[i + 1] + across[i + 2]);
}

template <CfSampleType TYPE>
__global__ void copy_kernel(DependentLaunch dependency, const __grid_constant__ CfSgmViews views) {
  __shared__ int drifts[ROWS][CF_ZONES_ALONG];
  const DependencyGuard guard(dependency);
  const CfStereoPair pair = pair_of<TYPE>(views);
  const int x = thread_x() - CF_VIEW_MARGIN;
  const int top = thread_y() * ROWS - CF_VIEW_MARGIN;
  if (threadIdx.x < ROWS)
    cf_row_drifts(&views, cf_clamp(top + int(threadIdx.x), 0, pair.height - 1),
                  drifts[threadIdx.x]);
  __syncthreads();
  uint16_t values[ROWS][2];
#pragma unroll
  for (int i = 0; i < ROWS; i++) {
    const int y = cf_clamp(top + i, 0, pair.height - 1);
    values[i][CF_LEFT] = uint16_t(cf_intensity(&pair, CF_LEFT, x, y));
    values[i][CF_RIGHT] = cf_aligned_intensity(
        &pair, x, y, cf_drift_at(&pair, drifts[i], cf_clamp(x, 0, pair.width - 1)));
  }
#pragma unroll
  for (int i = 0; i < 2 * ROWS; i++)
    if (x < pair.width + CF_VIEW_MARGIN && top + i / 2 < pair.height + CF_VIEW_MARGIN)
      *cf_view_pixel(&views, i % 2, x, top + i / 2) = values[i / 2][i % 2];
}

} // namespace

void smooth_views(CfDevice *device, const CfSgmViews *views) {
  Grid grid = cover(views->pair.width, 1 + cf_ceil_div(views->pair.height, ROWS), THREADS);
  grid.blocks.z = 2;
  launch(device, views->pair.coding.type == CF_U8 ? smooth_kernel<CF_U8> : smooth_kernel<CF_U16>,
         grid, DependentLaunch{}, *views);
}

void copy_views(CfDevice *device, const CfSgmViews *views) {
  launch(device, views->pair.coding.type == CF_U8 ? copy_kernel<CF_U8> : copy_kernel<CF_U16>,
         cover(views->pair.width + 2 * CF_VIEW_MARGIN,
               cf_ceil_div(views->pair.height + 2 * CF_VIEW_MARGIN, ROWS), THREADS),
         DependentLaunch{}, *views);
}

} // namespace cf
