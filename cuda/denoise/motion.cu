// The search for motion and the comparison of scenes; see filters/denoise/motion.h and scene.h.
//
// Half a warp searches for one cell in one frame, each lane with a column of the window. Bound by
// instruction issue. A block compares one frame, and is bound by latency.
#include "cuda/denoise/operations.cuh"

namespace cf {
namespace {

constexpr int WINDOW = CF_MOTION_WINDOW;
constexpr int CELLS = 8; // of a block

// Only differences count, so integers stay on top of the 2^23 that made them floats cheaply.
template <class T>
__device__ float comparable(const CfPlane &plane, const uint8_t *at) {
  const T sample = __ldg(reinterpret_cast<const T *>(at));
  if constexpr (sizeof(T) == 4)
    return cf_finite(sample);
  else
    return __int_as_float(__float_as_int(0x1p23F) |
                          (sizeof(T) == 1 ? sample : cf_code(&plane, sample)));
}

template <class T, int N>
__device__ void load(const CfPlane &plane, int x, int y, float (&out)[N]) {
  const uint8_t *column = plane.data + cf_mirror(x, plane.width) * plane.channels * int(sizeof(T));
  if (y >= 0 && y + N <= plane.height) {
    column += y * plane.stride;
#pragma unroll
    for (int i = 0; i < N; i++)
      out[i] = comparable<T>(plane, column + int64_t(i) * int(plane.stride));
  } else {
#pragma unroll
    for (int i = 0; i < N; i++)
      out[i] = comparable<T>(plane, column + cf_mirror(y + i, plane.height) * plane.stride);
  }
}

__device__ float cost_of(const float (&here)[WINDOW], const float *there) {
  float sum = 0.0F;
#pragma unroll
  for (int i = 0; i < WINDOW; i++)
    sum += (here[i] - there[i]) * (here[i] - there[i]);
#pragma unroll
  for (int distance = WINDOW / 2; distance > 0; distance /= 2)
    sum += __shfl_xor_sync(ALL_LANES, sum, distance);
  return sum;
}

// Both halves of the warp take every turn that either needs, which changes neither's result.
template <class T>
__device__ CfVector search_cell(const CfMotionSearch &job, int frame, int column, int row) {
  const CfStack &stack = job.pictures.parts[0];
  const CfPlane other = cf_stack_plane(&stack, frame);
  const int x = column * CF_MOTION_CELL - CF_MOTION_MARGIN + int(threadIdx.x % WINDOW);
  const int y = row * CF_MOTION_CELL - CF_MOTION_MARGIN;
  CfVector guesses[CF_MOTION_GUESSES];
#pragma unroll
  for (int i = 0; i < CF_MOTION_GUESSES; i++)
    guesses[i] = cf_motion_guess(&job.above, frame, column, row, i);
  float here[WINDOW];
  load<T>(cf_stack_plane(&stack, stack.current), x, y, here);

  CfVector best = guesses[0];
  float least = INFINITY;
#pragma unroll
  for (int i = 0; i < CF_MOTION_GUESSES; i++) {
    if (!__any_sync(ALL_LANES, cf_is_new_guess(guesses, i)))
      continue;
    float there[WINDOW];
    load<T>(other, x + guesses[i].x, y + guesses[i].y, there);
    const float cost = cost_of(here, there);
    best = cost < least ? guesses[i] : best;
    least = fminf(cost, least);
  }
  for (int step = 0; step < job.steps; step++) {
    float costs[9];
#pragma unroll
    for (int dx = 0; dx < 3; dx++) {
      float there[WINDOW + 2];
      load<T>(other, x + best.x + dx - 1, y + best.y - 1, there);
#pragma unroll
      for (int dy = 0; dy < 3; dy++)
        costs[3 * dy + dx] = cost_of(here, there + dy);
    }
    if (!__any_sync(ALL_LANES, cf_motion_step(costs, &best)))
      break;
  }
  return best;
}

template <class T>
__global__ void __launch_bounds__(CELLS *WINDOW, 8)
    search_kernel(const __grid_constant__ CfMotionSearch job) {
  const int column = min(thread_x() / WINDOW, job.found.across - 1);
  const int frame = int(blockIdx.z);
  const CfVector found = frame == cf_signal_current(&job.pictures)
                             ? CfVector{}
                             : search_cell<T>(job, frame, column, int(blockIdx.y));
  if (thread_x() == column * WINDOW)
    *cf_motion_cell(&job.found, frame, column, int(blockIdx.y)) = found;
}

__global__ void compare_kernel(const __grid_constant__ CfSceneProbe probe, CfScene *scenes) {
  __shared__ CfSceneWork work;
  cf_compare_scenes(&probe, int(blockIdx.x), &work, &scenes[blockIdx.x]);
}

} // namespace

void search_motion(CfDevice *device, const CfMotionSearch *job) {
  const CfStack &stack = job->pictures.parts[0];
  launch(
      device,
      stack.plane.type == CF_U8    ? search_kernel<uint8_t>
      : stack.plane.type == CF_U16 ? search_kernel<uint16_t>
                                   : search_kernel<float>,
      {dim3(cf_ceil_div(job->found.across, CELLS), job->found.down, stack.count), CELLS * WINDOW},
      *job);
}

void compare_scenes(CfDevice *device, const CfSceneProbe *probe, CfScene *scenes) {
  launch(device, compare_kernel, {dim3(probe->brightness.parts[0].count), CF_SCENE_PLACES}, *probe,
         scenes);
}

} // namespace cf
