// The search for motion and the comparison of scenes; see filters/denoise/motion.h and scene.h.
//
// A warp searches for one cell in one frame, each lane with half a column of the window. Bound by
// instruction issue. A block compares one frame, and is bound by latency.
#include "cuda/denoise/block.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int WARPS = 4;
constexpr int ROWS = CF_MOTION_WINDOW * CF_MOTION_WINDOW / WARP; // of a lane

__device__ float cost_of(const float (&here)[ROWS], const float *there) {
  float sum = 0.0F;
#pragma unroll
  for (int i = 0; i < ROWS; i++)
    sum += (here[i] - there[i]) * (here[i] - there[i]);
  return warp_sum(sum);
}

__device__ CfVector search_cell(const CfMotionSearch &job, int frame, int column, int row) {
  const int x = column * CF_MOTION_CELL - CF_MOTION_MARGIN + lane_index() % CF_MOTION_WINDOW;
  const int y = row * CF_MOTION_CELL - CF_MOTION_MARGIN + lane_index() / CF_MOTION_WINDOW * ROWS;
  float here[ROWS];
  load_column(job.pictures, cf_signal_current(&job.pictures), x, y, here);

  CfVector guesses[CF_MOTION_GUESSES];
  const int count = cf_motion_guesses(&job.above, frame, column, row, guesses);
  CfVector best = guesses[0];
  float least = INFINITY;
  for (int i = 0; i < count && count > 1; i++) {
    float there[ROWS];
    load_column(job.pictures, frame, x + guesses[i].x, y + guesses[i].y, there);
    const float cost = cost_of(here, there);
    best = cost < least ? guesses[i] : best;
    least = fminf(cost, least);
  }
  for (int step = 0; step < job.steps; step++) {
    float costs[9];
#pragma unroll
    for (int dx = 0; dx < 3; dx++) {
      float there[ROWS + 2];
      load_column(job.pictures, frame, x + best.x + dx - 1, y + best.y - 1, there);
#pragma unroll
      for (int dy = 0; dy < 3; dy++)
        costs[3 * dy + dx] = cost_of(here, there + dy);
    }
    if (!cf_motion_step(costs, &best))
      break;
  }
  return best;
}

__global__ void search_kernel(const __grid_constant__ CfMotionSearch job) {
  const int column = thread_x() / WARP;
  const int frame = int(blockIdx.z);
  if (column >= job.found.across)
    return;
  const CfVector found = frame == cf_signal_current(&job.pictures)
                             ? CfVector{}
                             : search_cell(job, frame, column, int(blockIdx.y));
  if (lane_index() == 0)
    *cf_motion_cell(&job.found, frame, column, int(blockIdx.y)) = found;
}

__global__ void compare_kernel(const __grid_constant__ CfSceneProbe probe, CfScene *scenes) {
  __shared__ CfSceneWork work;
  cf_compare_scenes(&probe, int(blockIdx.x), &work, &scenes[blockIdx.x]);
}

} // namespace

void search_motion(CfDevice *device, const CfMotionSearch *job) {
  launch(
      device, search_kernel,
      {dim3(cf_ceil_div(job->found.across, WARPS), job->found.down, job->pictures.parts[0].count),
       WARPS * WARP},
      *job);
}

void compare_scenes(CfDevice *device, const CfSceneProbe *probe, CfScene *scenes) {
  launch(device, compare_kernel, {dim3(probe->brightness.parts[0].count), CF_SCENE_PLACES}, *probe,
         scenes);
}

} // namespace cf
