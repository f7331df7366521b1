// The motion search; see filters/motion/motion.h.
//
// A block halves a tile several times in shared memory. A few lanes search for one cell in one
// frame, each with a column of the window, or four of bytes, bound by instruction issue. A block
// compares one frame, or follows one track, and a thread checks one cell's match. Those are bound
// by latency.
#include "cuda/columns.cuh"
#include "filters/motion/motion.h"

namespace cf {
namespace {

constexpr int WINDOW = CF_MOTION_WINDOW;
constexpr int SEARCHING_THREADS = 128;

constexpr int LEVELS_AT_ONCE = 6;
constexpr int SIDE = 1 << (LEVELS_AT_ONCE - 1); // of a tile at the first of them
constexpr int HALVING_THREADS = 8 * SIDE;

// Makes the levels above `base`, whose samples have the TYPE.
template <CfSampleType TYPE>
__global__ void __launch_bounds__(HALVING_THREADS)
    halve_kernel(DependentLaunch dependency, const __grid_constant__ CfPyramid pyramid, int base) {
  const DependencyGuard guard(dependency);
  __shared__ float tiles[2][SIDE][SIDE + 1];
  const int thread = int(threadIdx.x % HALVING_THREADS); // a known range lets loops unroll
#pragma unroll
  for (int i = 0; i < LEVELS_AT_ONCE; i++) {
    if (base + i + 1 == pyramid.count)
      return;
    CfPlane src = cf_stack_plane(&pyramid.levels[base + i], int(blockIdx.z));
    src.type = TYPE;
    const CfPlane dst = cf_stack_plane(&pyramid.levels[base + i + 1], int(blockIdx.z));
    const float factor = cf_pyramid_factor(&pyramid, base + i);
    const int side = SIDE >> i, left = int(blockIdx.x) * side, top = int(blockIdx.y) * side;
    const auto below = [&](int x, int y) {
      const int column = min(2 * left + x, src.width - 1), row = min(2 * top + y, src.height - 1);
      return i == 0 ? cf_read(&src, &at<uint8_t>(src, 0, row), column * src.channels)
                    : tiles[(i - 1) % 2][row - 2 * top][column - 2 * left];
    };
    const int x = thread % side, first = thread / side, step = HALVING_THREADS / side;
#pragma unroll
    for (int y = first; y < side; y += step)
      tiles[i % 2][y][x] = factor * ((below(2 * x, 2 * y) + below(2 * x + 1, 2 * y)) +
                                     (below(2 * x, 2 * y + 1) + below(2 * x + 1, 2 * y + 1)));
#pragma unroll
    for (int y = first; y < side; y += step) // afterwards, or each load would wait for a store
      if (left + x < dst.width && top + y < dst.height)
        at<float>(dst, left + x, top + y) = tiles[i % 2][y][x];
    __syncthreads();
  }
}

// A level of the pyramid holds floats that are known to be finite.
using Level = void;
// A plane of bytes with no other channel is read four columns at a time.
using FourBytes = uint32_t;

template <class T>
constexpr int COLUMNS = std::is_same_v<T, FourBytes> ? 4 : 1; // of a lane
template <class T>
constexpr int LANES = WINDOW / COLUMNS<T>; // of a cell
template <class T>
using Held = std::conditional_t<COLUMNS<T> == 1, float, T>;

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

// Four columns lie in two words even where they are mirrored, so one permutation finds them all.
template <class T, int N>
__device__ void load(const CfPlane &plane, int x, const MirroredRows<N> &rows,
                     FourBytes (&out)[N]) {
  int columns[4];
#pragma unroll
  for (int i = 0; i < 4; i++)
    columns[i] = cf_mirror(x + i, plane.width);
  int other_word = columns[0] / 4, selector = 0;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const bool is_other = columns[i] / 4 != columns[0] / 4;
    other_word = is_other ? columns[i] / 4 : other_word;
    selector |= (4 * is_other + columns[i] % 4) << 4 * i;
  }
  rows.template load<T>(plane, columns[0] / 4, [&](int i, T word) { out[i] = word; });
  rows.template load<T>(plane, other_word,
                        [&](int i, T word) { out[i] = __byte_perm(out[i], word, selector); });
}

__device__ float plus_squares(float sum, float a, float b) {
  return sum + (a - b) * (a - b);
}

__device__ uint32_t plus_squares(uint32_t sum, FourBytes a, FourBytes b) {
  return __dp4a(__vabsdiffu4(a, b), __vabsdiffu4(a, b), sum);
}

template <class T>
__device__ float cost_of(const T (&here)[WINDOW], const T *there) {
  T sum = 0;
#pragma unroll
  for (int i = 0; i < WINDOW; i++)
    sum = plus_squares(sum, here[i], there[i]);
#pragma unroll
  for (int distance = LANES<T> / 2; distance > 0; distance /= 2)
    sum += __shfl_xor_sync(ALL_LANES, sum, distance);
  return float(sum);
}

// All the warp's cells take every turn that any needs, which changes no result.
template <class T>
__device__ CfVector search_cell(const CfMotionSearch &job, int frame, int column, int row) {
  const CfStack &stack = job.pictures;
  const CfPlane other = cf_stack_plane(&stack, frame);
  const int x =
      column * CF_MOTION_CELL - CF_MOTION_MARGIN + int(threadIdx.x % LANES<T>) * COLUMNS<T>;
  const int y = row * CF_MOTION_CELL - CF_MOTION_MARGIN;
  CfVector guesses[CF_MOTION_GUESSES];
#pragma unroll
  for (int i = 0; i < CF_MOTION_GUESSES; i++)
    guesses[i] = cf_motion_guess(&job.above, frame, column, row, i);
  Held<T> here[WINDOW];
  load<T>(cf_stack_plane(&stack, stack.current), x, {y, other.height}, here);

  CfVector best = guesses[0];
  float least = INFINITY;
#pragma unroll
  for (int i = 0; i < CF_MOTION_GUESSES; i++) {
    if (!__any_sync(ALL_LANES, cf_is_new_guess(guesses, i)))
      continue;
    Held<T> there[WINDOW];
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
      Held<T> there[WINDOW + 2];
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
__global__ void __launch_bounds__(SEARCHING_THREADS, 4)
    search_kernel(DependentLaunch dependency, const __grid_constant__ CfMotionSearch job) {
  const DependencyGuard guard(dependency);
  const int column = min(thread_x() / LANES<T>, job.found.across - 1);
  const int frame = other_frame(job.pictures, blockIdx.z);
  const CfVector found = search_cell<T>(job, frame, column, int(blockIdx.y));
  if (thread_x() == column * LANES<T>)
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
    grid.threads = HALVING_THREADS;
    with_bound<CF_U8, CF_U16, CF_F32>(device, pyramid->levels[base].plane.type, [&](auto type) {
      launch(device, halve_kernel<CfSampleType(type.value)>, grid, {}, *pyramid, base);
    });
  }
}

template <class T>
void search_as(CfDevice *device, const CfMotionSearch &job) {
  Grid grid = cover(job.found.across * LANES<T>, job.found.down, SEARCHING_THREADS);
  grid.blocks.z = job.pictures.count - 1;
  launch(device, search_kernel<T>, grid, {}, job);
}

void search(CfDevice *device, const CfMotionSearch *job) {
  const CfPlane &plane = job->pictures.plane;
  const bool has_words =
      plane.channels == 1 &&
      (uintptr_t(plane.data) | plane.stride | job->pictures.slot_bytes) % sizeof(FourBytes) == 0;
  (job->level > 0         ? search_as<Level>
   : plane.type == CF_F32 ? search_as<float>
   : plane.type == CF_U16 ? search_as<uint16_t>
   : has_words            ? search_as<FourBytes>
                          : search_as<uint8_t>)(device, *job);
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
