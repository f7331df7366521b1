// How far the scene reaches; see filters/stereo/horizon.h.
//
// A block finds the horizon of a few columns, each thread taking every 128th row. One more block
// finds the farthest edge meanwhile. Bound by latency.
#include "cuda/stereo/operations.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int COLUMNS = 8;
constexpr int TURNS = 128; // threads of a column
constexpr int ROWS = 5;    // of a thread that removes matches

__device__ void follow_columns(const CfMatches &matches, int first_column) {
  __shared__ int rows[COLUMNS], support[COLUMNS];
  const int column = int(threadIdx.x) % COLUMNS;
  const int turn = int(threadIdx.x) / COLUMNS;
  const int x = first_column + column;
  const int height = x < matches.map.width ? matches.map.height : 0;
  if (turn == 0)
    rows[column] = height, support[column] = 0;
  __syncthreads();
  int end = height;
#pragma unroll 4
  for (int y = turn; y < height; y += TURNS)
    end = cf_ends_sky(&matches.views, x, y) ? min(end, y) : end;
  atomicMin(&rows[column], end);
  __syncthreads();
  int sum = 0;
#pragma unroll 4
  for (int y = turn; y < rows[column]; y += TURNS)
    sum += cf_row(&matches.support, y)[x];
  atomicAdd(&support[column], sum);
  __syncthreads();
  if (turn == 0 && height > 0)
    matches.horizon[x] = cf_horizon(rows[column], support[column]);
}

__global__ void __launch_bounds__(COLUMNS *TURNS)
    horizon_kernel(DependentLaunch dependency, const __grid_constant__ CfMatches matches) {
  __shared__ CfFarthestWork work;
  const DependencyGuard guard(dependency);
  if (blockIdx.x == 0)
    cf_find_farthest(&matches, &work);
  else
    follow_columns(matches, int(blockIdx.x - 1) * COLUMNS);
}

__global__ void too_far_kernel(DependentLaunch dependency,
                               const __grid_constant__ CfMatches matches) {
  __shared__ int of_block;
  const DependencyGuard guard(dependency);
  const bool is_first = threadIdx.x + threadIdx.y == 0;
  if (is_first)
    of_block = 0;
  __syncthreads();
  const int x = thread_x();
  const int sky = cf_rows_of_sky(&matches, x);
  const int farthest = matches.views.facts->farthest;
  uint32_t matched = 0;
  each_own_row<ROWS>(
      matches.map.width, matches.map.height,
      [&](int y) {
        return int2{cf_u16_row(&matches.map, y)[x], cf_row(&matches.support, y)[x]};
      },
      [&](int y, int2 own) {
        if (cf_is_too_far(&matches.views.pair, farthest, x, own.x, own.y))
          cf_u16_row(&matches.map, y)[x] = 0;
        else
          matched += own.x != 0 && y >= sky;
      });
  matched = warp_sum(matched);
  if (lane_index() == 0)
    atomicAdd(&of_block, int(matched));
  __syncthreads();
  if (is_first)
    atomicAdd(&matches.views.facts->matched, of_block);
}

} // namespace

void find_horizon(CfDevice *device, const CfMatches *matches) {
  launch(device, horizon_kernel, {1 + cf_ceil_div(matches->map.width, COLUMNS), COLUMNS * TURNS},
         DependentLaunch{}, *matches);
}

void remove_too_far(CfDevice *device, const CfMatches *matches) {
  launch(device, too_far_kernel, cover(matches->map.width, cf_ceil_div(matches->map.height, ROWS)),
         DependentLaunch{}, *matches);
}

} // namespace cf
