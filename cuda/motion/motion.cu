// The motion search; see filters/motion/motion.h.
//
// A block halves a tile several times in shared memory. Half a warp searches for one cell in one
// frame, each lane with a column of the window, bound by instruction issue. A block compares one
// frame, or follows one track, and a thread checks one cell's match. Those are bound by latency.
#include "cuda/columns.cuh"
#include "filters/motion/motion.h"

namespace cf {
namespace {

constexpr int WINDOW = CF_MOTION_WINDOW;
constexpr int CELLS = 8; // of a block

constexpr int LEVELS_AT_ONCE = 5;
constexpr int SIDE = 1 << (LEVELS_AT_ONCE - 1); // of a tile at the first of them

// Makes the levels above `base`.
__global__ void halve_kernel(DependentLaunch dependency, const __grid_constant__ CfPyramid pyramid,
                             int base) {
  const DependencyGuard guard(dependency);
  __shared__ float tiles[2][SIDE][SIDE + 1];
  const int frame = int(blockIdx.z), x = int(threadIdx.x), y = int(threadIdx.y);
  for (int i = 0; i < min(LEVELS_AT_ONCE, pyramid.count - 1 - base); i++) {
    const CfPlane src = cf_stack_plane(&pyramid.levels[base + i], frame);
    const CfPlane dst = cf_stack_plane(&pyramid.levels[base + i + 1], frame);
    const int side = SIDE >> i;
    const int column = int(blockIdx.x) * side + x, row = int(blockIdx.y) * side + y;
    if (x < side && y < side && column < dst.width && row < dst.height) {
      const int right = 2 * column + 1 < src.width, below = 2 * row + 1 < src.height;
      const auto at = [&](int dx, int dy) {
        return i == 0 ? cf_read(&src, cf_row(&src, 2 * row + dy), (2 * column + dx) * src.channels)
                      : tiles[(i - 1) % 2][2 * y + dy][2 * x + dx];
      };
      cf_float_row(&dst, row)[column] = tiles[i % 2][y][x] =
          cf_pyramid_factor(&pyramid, base + i) *
          ((at(0, 0) + at(right, 0)) + (at(0, below) + at(right, below)));
    }
    __syncthreads();
    if (y >= max(side / 2, WARP / SIDE))
      return;
  }
}

// A level of the pyramid holds floats that are known to be finite.
using Level = void;

// Only differences count, so integers stay on top of the 2^23 that made them floats cheaply.
template <class T, int N>
__device__ void load(const CfPlane &plane, int x, const MirroredRows<N> &rows, float (&out)[N]) {
  using Sample = std::conditional_t<std::is_same_v<T, Level>, float, T>;
  rows.template load<Sample>(plane, cf_mirror(x, plane.width), [&](int i, Sample sample) {
    if constexpr (sizeof(Sample) == 4)
      out[i] = std::is_same_v<T, Level> ? sample : cf_finite(sample);
    else
      out[i] = __int_as_float(__float_as_int(0x1p23F) |
                              (sizeof(Sample) == 1 ? sample : cf_code(&plane, sample)));
  });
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
  const CfStack &stack = job.pictures;
  const CfPlane other = cf_stack_plane(&stack, frame);
  const int x = column * CF_MOTION_CELL - CF_MOTION_MARGIN + int(threadIdx.x % WINDOW);
  const int y = row * CF_MOTION_CELL - CF_MOTION_MARGIN;
  CfVector guesses[CF_MOTION_GUESSES];
#pragma unroll
  for (int i = 0; i < CF_MOTION_GUESSES; i++)
    guesses[i] = cf_motion_guess(&job.above, frame, column, row, i);
  float here[WINDOW];
  load<T>(cf_stack_plane(&stack, stack.current), x, {y, other.height}, here);

  CfVector best = guesses[0];
  float least = INFINITY;
#pragma unroll
  for (int i = 0; i < CF_MOTION_GUESSES; i++) {
    if (!__any_sync(ALL_LANES, cf_is_new_guess(guesses, i)))
      continue;
    float there[WINDOW];
    load<T>(other, x + cf_whole_samples(guesses[i].x),
            {y + cf_whole_samples(guesses[i].y), other.height}, there);
    const float cost = cost_of(here, there);
    best = cost < least ? guesses[i] : best;
    least = fminf(cost, least);
  }
  bool is_moving = true;
  for (int step = 0; step < cf_motion_steps(job.level) && __any_sync(ALL_LANES, is_moving);
       step++) {
    const MirroredRows<WINDOW + 2> rows(y + cf_whole_samples(best.y) - 1, other.height);
    float costs[9];
#pragma unroll
    for (int dx = 0; dx < 3; dx++) {
      float there[WINDOW + 2];
      load<T>(other, x + cf_whole_samples(best.x) + dx - 1, rows, there);
#pragma unroll
      for (int dy = 0; dy < 3; dy++)
        costs[3 * dy + dx] = cost_of(here, there + dy);
    }
    is_moving = is_moving && cf_motion_step(costs, &best);
  }
  return best;
}

// The grids leave out the current frame.
__device__ int other_frame(const CfStack &window, unsigned index) {
  return int(index) + (int(index) >= window.current);
}

template <class T>
__global__ void __launch_bounds__(CELLS *WINDOW, 8)
    search_kernel(DependentLaunch dependency, const __grid_constant__ CfMotionSearch job) {
  const DependencyGuard guard(dependency);
  const int column = min(thread_x() / WINDOW, job.found.across - 1);
  const int frame = other_frame(job.pictures, blockIdx.z);
  const CfVector found = search_cell<T>(job, frame, column, int(blockIdx.y));
  if (thread_x() == column * WINDOW)
    *cf_motion_cell(&job.found, frame, column, int(blockIdx.y)) = found;
}

constexpr int COMPARING_THREADS = CF_MEASURES * CF_SCENE_PLACES / 2;

__global__ void __launch_bounds__(COMPARING_THREADS)
    compare_kernel(DependentLaunch dependency, const __grid_constant__ CfSceneProbe probe) {
  const DependencyGuard guard(dependency);
  __shared__ CfSceneWork work;
  cf_compare_scenes(&probe, other_frame(probe.pictures, blockIdx.x), &work);
}

template <CfSampleType TYPE>
__global__ void check_kernel(DependentLaunch dependency, const __grid_constant__ CfMatchCheck job) {
  const DependencyGuard guard(dependency);
  const int frame = other_frame(job.pictures, blockIdx.z);
  if (thread_x() < job.matches.across && thread_y() < job.matches.down)
    *cf_motion_cell(&job.matches, frame, thread_x(), thread_y()) =
        cf_match_cell(&job, TYPE, frame, thread_x(), thread_y());
}

__global__ void align_kernel(const __grid_constant__ CfAlignment job) {
  if (thread_x() < job.src.plane.width && thread_y() < job.src.plane.height)
    cf_align_pixel(&job, int(blockIdx.z), thread_x(), thread_y());
}

constexpr int TRACKING_THREADS = CF_TRACK_WINDOW * CF_TRACK_WINDOW / 3;

template <CfSampleType TYPE>
__global__ void __launch_bounds__(TRACKING_THREADS) follow_kernel(CfTracking job) {
  __shared__ CfTrackWork work;
  job.picture.type = TYPE;
  cf_follow_track(&job.picture, &job.tracks[blockIdx.x], &work);
}

void build_pyramid(CfDevice *device, const CfPyramid *pyramid) {
  for (int base = 0; base + 1 < pyramid->count; base += LEVELS_AT_ONCE) {
    const CfStack &first = pyramid->levels[base + 1];
    Grid grid = cover(first.plane.width, first.plane.height, {SIDE, SIDE});
    grid.blocks.z = first.count;
    launch(device, halve_kernel, grid, {}, *pyramid, base);
  }
}

void search(CfDevice *device, const CfMotionSearch *job) {
  const CfStack &stack = job->pictures;
  launch(device,
         job->level > 0               ? search_kernel<Level>
         : stack.plane.type == CF_U8  ? search_kernel<uint8_t>
         : stack.plane.type == CF_U16 ? search_kernel<uint16_t>
                                      : search_kernel<float>,
         {dim3(cf_ceil_div(job->found.across, CELLS), job->found.down, stack.count - 1),
          CELLS * WINDOW},
         {}, *job);
}

void compare_scenes(CfDevice *device, const CfSceneProbe *probe) {
  launch(device, compare_kernel, {dim3(probe->pictures.count - 1), COMPARING_THREADS}, {}, *probe);
}

void check_matches(CfDevice *device, const CfMatchCheck *job) {
  Grid grid = cover(job->matches.across, job->matches.down, {16, 4});
  grid.blocks.z = job->pictures.count - 1;
  with_bound<CF_U8, CF_U16, CF_F32>(device, job->pictures.plane.type, [&](auto type) {
    launch(device, check_kernel<CfSampleType(type.value)>, grid, {}, *job);
  });
}

void align(CfDevice *device, const CfAlignment *job) {
  Grid grid = cover(job->src.plane.width, job->src.plane.height);
  grid.blocks.z = job->src.count;
  launch(device, align_kernel, grid, *job);
}

void follow_tracks(CfDevice *device, const CfTracking *job) {
  with_bound<CF_U8, CF_U16, CF_F32>(device, job->picture.type, [&](auto type) {
    launch(device, follow_kernel<CfSampleType(type.value)>, {dim3(job->count), TRACKING_THREADS},
           *job);
  });
}

} // namespace
} // namespace cf

extern "C" const CfMotionOperations cf_cuda_motion = {cf::build_pyramid,  cf::search,
                                                      cf::compare_scenes, cf::check_matches,
                                                      cf::align,          cf::follow_tracks};
