// Prepares the views for the matcher.
//
// A thread takes a few rows of one column. To smooth the corrected views it asks the lanes beside
// it, so warps overlap by two columns. Bound by the launch, and by integer instructions.
#include "cuda/stereo/operations.cuh"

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

__global__ void spare_bits_kernel(DependentLaunch dependency,
                                  const __grid_constant__ CfSgmViews views) {
  __shared__ int brightest;
  const DependencyGuard guard(dependency);
  cf_count_spare_bits(&views, &brightest);
}

template <CfSampleType TYPE>
__global__ void smooth_kernel(DependentLaunch dependency,
                              const __grid_constant__ CfSgmViews views) {
  await_previous(dependency);
  const int view = int(blockIdx.z);
  const CfStereoPair pair = pair_of<TYPE>(views, view);
  const int x = thread_x();
  const int top = thread_y() * ROWS;
  if (x >= pair.width)
    return;
  const int spare_bits = cf_spare_bits(&views);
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
          cf_guide_level(&pair, spare_bits, across[i] + 2 * across[i + 1] + across[i + 2]);
}

constexpr int OWN_COLUMNS = WARP - 2;

template <CfSampleType TYPE>
__global__ void correct_kernel(DependentLaunch dependency,
                               const __grid_constant__ CfSgmViews views) {
  __shared__ CfRowCorrections corrections[ROWS + 2];
  const DependencyGuard guard(dependency);
  const CfStereoPair pair = pair_of<TYPE>(views);
  const int lane = lane_index();
  const int x = thread_x() / WARP * OWN_COLUMNS + lane - 1 - CF_VIEW_MARGIN;
  const int top = thread_y() * ROWS - CF_VIEW_MARGIN;
  const auto row = [&](int i) { return cf_clamp(top + i - 1, 0, pair.height - 1); };
  if (threadIdx.x < ROWS + 2)
    corrections[threadIdx.x] = cf_row_corrections(&views, row(int(threadIdx.x)));
  const int shift = cf_correction_shift(&views);
  const int position = cf_zone_position(cf_clamp(x, 0, pair.width - 1), pair.width);
  const auto sample = [&](int view, int y) {
    return cf_widened(shift, cf_intensity(&pair, view, x, y));
  };
  __syncthreads();
  int values[2][ROWS + 2];
#pragma unroll
  for (int i = 0; i < ROWS + 2; i++) {
    const int drift = cf_drift_at(&corrections[i], position);
    const int y = cf_drifted_row(row(i), drift);
    values[CF_LEFT][i] = sample(CF_LEFT, row(i));
    values[CF_RIGHT][i] =
        cf_amplified(cf_gain_at(&corrections[i], position),
                     cf_between_rows(sample(CF_RIGHT, y), sample(CF_RIGHT, y + 1), drift));
  }
  const bool is_own = lane > 0 && lane <= OWN_COLUMNS && x < pair.width + CF_VIEW_MARGIN;
#pragma unroll
  for (int n = 0; n < 2 * ROWS; n++) {
    const int view = n % 2, i = n / 2;
    const int down = values[view][i] + 2 * values[view][i + 1] + values[view][i + 2];
    const int sum =
        __shfl_up_sync(ALL_LANES, down, 1) + 2 * down + __shfl_down_sync(ALL_LANES, down, 1);
    if (is_own && top + i < pair.height + CF_VIEW_MARGIN) {
      views.intensities[view][(top + i) * views.pitch + x] = uint16_t(values[view][i + 1]);
      views.smoothed[view][(top + i) * views.pitch + x] = uint16_t(sum / 16);
    }
  }
}

} // namespace

void count_spare_bits(CfDevice *device, const CfSgmViews *views) {
  launch(device, spare_bits_kernel, {1, 4 * THREADS}, DependentLaunch{}, *views);
}

void smooth_views(CfDevice *device, const CfSgmViews *views) {
  Grid grid = cover(views->pair.width, cf_ceil_div(views->pair.height, ROWS), THREADS);
  grid.blocks.z = 2;
  launch(device, views->pair.coding.type == CF_U8 ? smooth_kernel<CF_U8> : smooth_kernel<CF_U16>,
         grid, DependentLaunch{}, *views);
}

void correct_views(CfDevice *device, const CfSgmViews *views) {
  launch(device, views->pair.coding.type == CF_U8 ? correct_kernel<CF_U8> : correct_kernel<CF_U16>,
         cover(cf_ceil_div(views->pair.width + 2 * CF_VIEW_MARGIN, OWN_COLUMNS) * WARP,
               cf_ceil_div(views->pair.height + 2 * CF_VIEW_MARGIN, ROWS), THREADS / 2),
         DependentLaunch{}, *views);
}

} // namespace cf
