// See filters/flare/exposure.h.
//
// To measure, a thread takes a column of a cell, and eight lanes join theirs. To weigh, it takes a
// cell. Each block adds to the scene's sums, from which one thread then updates the key or the
// gain. Bound by the gaps between four short launches.
#include "cuda/flare/operations.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int WARPS = 8;

// For every thread of a block.
__device__ void add_up(CfCellSums own, CfCellSums *total) {
  __shared__ CfCellSums of_warps[WARPS];
  for (unsigned long long &sum : own.at)
    sum = warp_sum(sum);
  if (lane_index() == 0)
    of_warps[threadIdx.y] = own;
  __syncthreads();
  if (threadIdx.y > 0 || lane_index() >= CF_CELL_SUMS)
    return;
  unsigned long long sum = 0;
  for (const CfCellSums &sums : of_warps)
    sum += sums.at[lane_index()];
  atomicAdd(&total->at[lane_index()], sum);
}

template <CfSampleType TYPE>
__global__ void measure_kernel(DependentLaunch dependency, CfAdaptation job) {
  const DependencyGuard guard(dependency);
  for (CfPlane &plane : job.components)
    plane.type = TYPE;
  job.codec.alpha.type = TYPE;
  float peak = 0.0F;
  float sum = 0.0F;
#pragma unroll
  for (int i = 0; i < CF_SCENE_CELL; i++) {
    const float level = cf_level_at(&job, thread_x(), thread_y() * CF_SCENE_CELL + i);
    peak = fmaxf(level, peak);
    sum += level;
  }
#pragma unroll
  for (int distance = 1; distance < CF_SCENE_CELL; distance *= 2) {
    peak = fmaxf(__shfl_xor_sync(ALL_LANES, peak, distance), peak);
    sum += __shfl_xor_sync(ALL_LANES, sum, distance);
  }
  const int x = thread_x() / CF_SCENE_CELL;
  const bool notes =
      lane_index() % CF_SCENE_CELL == 0 && x < job.cells.width && thread_y() < job.cells.height;
  add_up(notes ? cf_measure_cell(&job, x, thread_y(), peak, sum) : CfCellSums{}, &job.scene->sums);
}

__global__ void weigh_kernel(DependentLaunch dependency, CfAdaptation job) {
  const DependencyGuard guard(dependency);
  const bool is_inside = thread_x() < job.cells.width && thread_y() < job.cells.height;
  add_up(is_inside ? cf_weigh_cell(&job, thread_x(), thread_y()) : CfCellSums{}, &job.scene->sums);
}

template <bool KEY>
__global__ void update_kernel(DependentLaunch dependency, CfAdaptation job) {
  const DependencyGuard guard(dependency);
  KEY ? cf_update_key(&job) : cf_update_gain(&job);
}

} // namespace

void adapt(CfDevice *device, const CfAdaptation *job) {
  const decltype(&measure_kernel<CF_U8>) measure[] = {measure_kernel<CF_U8>, measure_kernel<CF_U16>,
                                                      measure_kernel<CF_F32>};
  const CfPlane &cells = job->cells;
  launch(device, measure[job->components[0].type],
         cover(cells.width * CF_SCENE_CELL, cells.height, {WARP, WARPS}), DependentLaunch{}, *job);
  launch(device, update_kernel<true>, {1, 1}, DependentLaunch{}, *job);
  launch(device, weigh_kernel, cover(cells.width, cells.height, {WARP, WARPS}), DependentLaunch{},
         *job);
  launch(device, update_kernel<false>, {1, 1}, DependentLaunch{}, *job);
}

} // namespace cf
