// The noise estimate and the search for cuts; see filters/denoise/noise.h.
//
// A warp measures a block of the picture, and one thread reads the level off the histograms. Both
// look at a bounded sample of the frame, so they are bound by latency.
#include "cuda/denoise/operations.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int WARPS = 4;

template <int SCALE>
__device__ void measure_block(const CfNoiseProbe &probe, int block, CfNoiseState *state) {
  if (block >= cf_noise_blocks(&probe, SCALE))
    return;
  const CfNoiseSums own = cf_noise_sums(&probe, SCALE, block, lane_index(), WARP);
  const int bin =
      cf_noise_bin(&probe.planes[0], SCALE, {warp_sum(own.energy), warp_sum(own.brightness)});
  if (lane_index() == 0 && bin >= 0)
    atomicAdd(&state->histogram[SCALE][bin], 1);
}

__global__ void measure_blocks(const __grid_constant__ CfNoiseProbe probe, CfNoiseState *state) {
  if (blockIdx.y == 0)
    measure_block<0>(probe, thread_x() / WARP, state);
  else
    measure_block<1>(probe, thread_x() / WARP, state);
}

// Leaves the histograms empty for the next frame.
__global__ void read_level(CfNoiseState *state, bool restarts) {
  __shared__ int histogram[CF_NOISE_SCALES][CF_NOISE_BINS];
  for (int scale = 0; scale < CF_NOISE_SCALES; scale++) {
    histogram[scale][threadIdx.x] = state->histogram[scale][threadIdx.x];
    state->histogram[scale][threadIdx.x] = 0;
  }
  __syncthreads();
  if (threadIdx.x == 0)
    state->level = cf_noise_follow(state->level, cf_noise_measure(histogram), restarts);
}

__global__ void compare_frames(CfStack src, CfNoiseLevel noise, bool *other_scene) {
  const int differing = __syncthreads_count(
      cf_scene_block_differs(&src, int(blockIdx.x), int(threadIdx.x), cf_noise_level(noise)));
  if (threadIdx.x == 0)
    other_scene[blockIdx.x] = cf_is_other_scene(differing);
}

} // namespace

void estimate_noise(CfDevice *device, const CfNoiseProbe *probe, CfNoiseState *state) {
  const int blocks = std::max(cf_noise_blocks(probe, 0), 1);
  launch(device, measure_blocks, cover(blocks * WARP, CF_NOISE_SCALES, {WARPS * WARP, 1}), *probe,
         state);
  launch(device, read_level, {1, CF_NOISE_BINS}, state, probe->restarts);
}

void find_cuts(CfDevice *device, const CfStack *src, CfNoiseLevel noise, bool *other_scene) {
  launch(device, compare_frames, {dim3(src->count), CF_SCENE_BLOCKS}, *src, noise, other_scene);
}

} // namespace cf
