// Prepares the views for the matcher.
//
// A thread for each pixel, margins included. The first block also compares the views' brightness,
// adding up in shared memory. Bound by the launch.
#include "cuda/stereo/operations.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int THREADS = 256;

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
    *views.gain = cf_gain(totals[CF_LEFT], totals[CF_RIGHT]);
}

__global__ void prepare_kernel(CfSgmViews views) {
  if (blockIdx.x == 0 && blockIdx.y == 0)
    measure_gain(views);
  if (thread_x() < views.pair.width + 2 * CF_VIEW_MARGIN)
    cf_prepare_pixel(&views, thread_x() - CF_VIEW_MARGIN, thread_y() - CF_VIEW_MARGIN);
}

} // namespace

void prepare_views(CfDevice *device, const CfSgmViews *views) {
  launch(device, prepare_kernel,
         cover(views->pair.width + 2 * CF_VIEW_MARGIN, views->pair.height + 2 * CF_VIEW_MARGIN,
               THREADS),
         *views);
}

} // namespace cf
