// See filters/array/bricks.h.
//
// A warp takes a row, so that its place in the array is worked out once for many samples. Gathering
// and scattering are bound by memory, and bisection by integer instructions.
#include "cuda/array/operations.cuh"

namespace cf {
namespace {

constexpr int WARPS = 8;

template <CfArrayType TYPE>
__global__ void gather_kernel(const __grid_constant__ CfBricks job) {
  if (thread_y() < cf_gathered_rows(&job))
    cf_gather_row(&job, TYPE, thread_y(), thread_x(), WARP);
}

template <CfArrayType TYPE, bool BISECTS>
__global__ void scatter_kernel(const __grid_constant__ CfBricks job, Rows rows) {
  if (thread_y() < rows.count())
    cf_scatter_row(&job, TYPE, BISECTS, rows.begin + thread_y(), thread_x(), int(gridDim.x * WARP),
                   1);
}

#define GATHER_KERNEL(type) gather_kernel<type>,
#define SCATTER_KERNELS(type) {scatter_kernel<type, false>, scatter_kernel<type, true>},

void gather(CfDevice *device, const CfBricks *job) {
  void (*const kernels[])(CfBricks) = { CF_EACH_ARRAY_TYPE(GATHER_KERNEL) };
  launch(device, kernels[job->from.type], cover(WARP, cf_gathered_rows(job), {WARP, WARPS}), *job);
}

void scatter(CfDevice *device, const CfBricks *job) {
  constexpr double NS_PER_SAMPLE = 0.02; // of a window: 20 scans, each of 30 instructions
  void (*const kernels[][2])(CfBricks, Rows) = { CF_EACH_ARRAY_TYPE(SCATTER_KERNELS) };
  double samples = job->sides[CF_X];
  for (const CfAxis &axis : job->axes)
    samples *= job->bisects ? axis.size : 1;
  in_slices(cf_result_rows(job), NS_PER_SAMPLE * samples, WARPS, [&](Rows rows) {
    launch(device, kernels[job->from.type][job->bisects],
           cover(job->bisects ? job->sides[CF_X] : WARP, rows.count(), {WARP, WARPS}), *job, rows);
  });
}

} // namespace
} // namespace cf

extern "C" const CfArrayOperations cf_cuda_array = {cf::pass_along, cf::gather, cf::scatter};
