// The tent filter in linear time, along the rows and then down the columns, in place.
//
// A line is cut into segments, a thread for each. Seen from outside, a segment is only its sum and
// its first moment, and what all other segments add to a thread's own is a straight line. Every
// weight is positive, so highlights never cancel. Bound by memory.
#include "cuda/flare/operations.cuh"
#include "cuda/samples.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int COLUMNS = 16, SEGMENTS = 32; // of a block on the way down
constexpr int BATCH = 17;                  // two of these cover a segment of 1080 rows

// Some samples: their sum, and the sum of each times its distance from one end of the line.
struct Moments {
  float sum, weighted;

  __device__ Moments operator+(Moments other) const {
    return {sum + other.sum, weighted + other.weighted};
  }
};

// A thread's stretch of a line, from sample `begin` on.
struct Segment {
  int begin, length;
  Moments from_start = {}, from_end = {};
  float start = 0.0F, slope = 0.0F, passed = 0.0F, bend = 0.0F;

  __device__ void count(int i, float sample) {
    from_start = from_start + Moments{sample, float(begin + i) * sample};
    from_end = {from_start.sum, from_end.weighted + float(length - begin - i) * sample};
  }

  // `before` holds the earlier segments' from_start, and `rest` this and the later ones' from_end.
  __device__ void place(Moments before, Moments rest) {
    start = float(length - begin) * before.sum + before.weighted + float(begin) * rest.sum +
            rest.weighted;
    slope = rest.sum - before.sum;
  }

  // The filtered value of each sample in turn. Passing one bends the line.
  __device__ float filter(int i, float sample) {
    const float sum = start + float(i) * slope - 2.0F * bend;
    passed += sample;
    bend += passed;
    return __fdividef(sum, cf_tent_total(begin + i, length));
  }
};

// A block takes a row of one channel, and a thread keeps FOURS vectors of it in registers.
template <int FOURS>
__global__ void __launch_bounds__(WARP *WARP)
    tent_across(DependentLaunch dependency, CfLight light) {
  __shared__ Moments from_start[WARP];
  __shared__ Moments from_end[WARP];
  const DependencyGuard guard(dependency);
  Segment segment = {4 * FOURS * int(threadIdx.x), light.width};
  auto *own = reinterpret_cast<Vector<float, 4> *>(cf_light_row(&light, 0, int(blockIdx.x)) +
                                                   segment.begin);
  Vector<float, 4> fours[FOURS] = {};
#pragma unroll
  for (int i = 0; i < FOURS; i++)
    if (segment.begin + 4 * i < light.width)
      fours[i] = own[i];
#pragma unroll
  for (int i = 0; i < 4 * FOURS; i++)
    segment.count(i, segment.begin + i < light.width ? fours[i / 4][i % 4] : 0.0F);

  const int warp = int(threadIdx.x / WARP);
  const Moments through = {warp_prefix_sum(segment.from_start.sum),
                           warp_prefix_sum(segment.from_start.weighted)};
  Moments rest = {warp_suffix_sum(segment.from_end.sum),
                  warp_suffix_sum(segment.from_end.weighted)};
  Moments before = {__shfl_up_sync(ALL_LANES, through.sum, 1),
                    __shfl_up_sync(ALL_LANES, through.weighted, 1)};
  if (lane_index() == WARP - 1)
    from_start[warp] = through;
  if (lane_index() == 0) {
    from_end[warp] = rest;
    before = {};
  }
  __syncthreads();
  for (int other = 0; other < warp; other++)
    before = before + from_start[other];
  for (int other = warp + 1; other < int(blockDim.x / WARP); other++)
    rest = rest + from_end[other];
  segment.place(before, rest);

#pragma unroll
  for (int i = 0; i < 4 * FOURS; i++) {
    fours[i / 4][i % 4] = segment.filter(i, fours[i / 4][i % 4]);
    if (i % 4 == 3 && segment.begin + i - 3 < light.width)
      own[i / 4] = fours[i / 4];
  }
}

// A block takes a few columns of one channel, and reads them twice, the second time from cache.
__global__ void __launch_bounds__(COLUMNS *SEGMENTS)
    tent_down(DependentLaunch dependency, CfLight light) {
  __shared__ Moments from_start[SEGMENTS][COLUMNS];
  __shared__ Moments from_end[SEGMENTS][COLUMNS];
  const DependencyGuard guard(dependency);
  const int number = int(threadIdx.y);
  const int span = cf_ceil_div(light.height, SEGMENTS);
  Segment segment = {number * span, light.height};
  const int count = thread_x() < light.width ? min(span, light.height - segment.begin) : 0;
  float *own = cf_light_row(&light, segment.begin, int(blockIdx.y)) + thread_x();
  const int step = 3 * light.pitch;
  const auto load = [&](int i) { return own[i * step]; };

  in_batches<BATCH>(0, count, 1, load, [&](int i, float sample) { segment.count(i, sample); });
  from_start[number][threadIdx.x] = segment.from_start;
  from_end[number][threadIdx.x] = segment.from_end;
  __syncthreads();
  Moments before = {};
  Moments rest = {};
  for (int other = 0; other < number; other++)
    before = before + from_start[other][threadIdx.x];
  for (int other = number; other < SEGMENTS; other++)
    rest = rest + from_end[other][threadIdx.x];
  segment.place(before, rest);
  in_batches<BATCH>(0, count, 1, load,
                    [&](int i, float sample) { own[i * step] = segment.filter(i, sample); });
}

} // namespace

void tent(CfDevice *device, const CfLight *light) {
  with_bound<2, 4>(device, cf_ceil_div(light->width, 4 * WARP * WARP), [&](auto fours) {
    const int threads = cf_round_up(cf_ceil_div(light->width, 4 * fours.value), WARP);
    launch(device, tent_across<fours.value>, {dim3(3 * light->height), dim3(threads)},
           DependentLaunch{}, *light);
  });
  launch(device, tent_down, {dim3(cf_ceil_div(light->width, COLUMNS), 3), dim3(COLUMNS, SEGMENTS)},
         DependentLaunch{}, *light);
}

} // namespace cf
