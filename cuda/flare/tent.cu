// The tent filter in linear time, along the rows and then down the columns, in place.
//
// A line is cut into segments, a thread for each. Seen from outside, a segment is only its sum and
// its first moment, and what all other segments add to a thread's own is a straight line. Those
// sums have positive weights, so highlights never cancel. Bound by the L2 cache.
#include "cuda/flare/operations.cuh"
#include "cuda/samples.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int COLUMNS = 16, SEGMENTS = 32; // of a block on the way down
constexpr int BATCH = 17;                  // two of these cover a segment of 1080 rows

// Some samples: their sum, and the sum of each times its distance from one end of the line.
struct alignas(8) Moments {
  float sum, weighted;

  __device__ Moments operator+(Moments other) const {
    return {sum + other.sum, weighted + other.weighted};
  }
};

// A thread's stretch of a line, from sample `begin` on.
struct Segment {
  float begin, length;
  float sum = 0.0F, sum_of_sums = 0.0F;
  float weighted = 0.0F, slope = 0.0F;

  __device__ void count(float sample) {
    sum += sample;
    sum_of_sums += sum;
  }

  // These two follow that many counts.
  __device__ Moments from_start(int counts) const {
    return {sum, (begin + float(counts)) * sum - sum_of_sums};
  }
  __device__ Moments from_end(int counts) const {
    return {sum, (length - begin - float(counts)) * sum + sum_of_sums};
  }

  // `before` holds the earlier segments' from_start, and `rest` this and the later ones' from_end.
  __device__ void place(Moments before, Moments rest) {
    weighted = (length - begin) * before.sum + before.weighted + begin * rest.sum + rest.weighted;
    slope = rest.sum - before.sum;
  }

  // The weighted sum at each sample in turn. Passing one bends the line.
  __device__ float filter(float sample) {
    const float own = weighted;
    slope -= 2.0F * sample;
    weighted += slope;
    return own;
  }
};

// A block takes a row of one channel, and a thread keeps FOURS vectors of it in registers.
template <int FOURS>
__global__ void __launch_bounds__(WARP *WARP)
    tent_across(DependentLaunch dependency, CfLight light) {
  __shared__ Moments from_start[WARP];
  __shared__ Moments from_end[WARP];
  const DependencyGuard guard(dependency);
  const int begin = 4 * FOURS * int(threadIdx.x);
  Segment segment = {float(begin), float(light.width)};
  auto *own =
      reinterpret_cast<Vector<float, 4> *>(cf_light_row(&light, 0, int(blockIdx.x)) + begin);
  Vector<float, 4> fours[FOURS] = {};
#pragma unroll
  for (int i = 0; i < FOURS; i++)
    if (begin + 4 * i < light.width)
      fours[i] = own[i];
  if (begin + 4 * FOURS > light.width) {
#pragma unroll
    for (int i = 0; i < 4 * FOURS; i++)
      fours[i / 4][i % 4] = begin + i < light.width ? fours[i / 4][i % 4] : 0.0F;
  }
#pragma unroll
  for (int i = 0; i < 4 * FOURS; i++)
    segment.count(fours[i / 4][i % 4]);

  const int warp = int(threadIdx.x / WARP);
  const Moments through = {warp_prefix_sum(segment.sum),
                           warp_prefix_sum(segment.from_start(4 * FOURS).weighted)};
  Moments rest = {warp_suffix_sum(segment.sum),
                  warp_suffix_sum(segment.from_end(4 * FOURS).weighted)};
  Moments before = {__shfl_up_sync(ALL_LANES, through.sum, 1),
                    __shfl_up_sync(ALL_LANES, through.weighted, 1)};
  if (lane_index() == WARP - 1)
    from_start[warp] = through;
  if (lane_index() == 0) {
    from_end[warp] = rest;
    before = {};
  }
  __syncthreads();
#pragma unroll 1
  for (int other = 0; other < warp; other++)
    before = before + from_start[other];
#pragma unroll 1
  for (int other = warp + 1; other < int(blockDim.x / WARP); other++)
    rest = rest + from_end[other];
  segment.place(before, rest);

#pragma unroll
  for (int i = 0; i < 4 * FOURS; i++) {
    fours[i / 4][i % 4] = segment.filter(fours[i / 4][i % 4]);
    if (i % 4 == 3 && begin + i - 3 < light.width)
      own[i / 4] = fours[i / 4];
  }
}

// A block takes a few columns of one channel, and reads them twice, the second time from cache.
// It also divides by the sum of the weights, for both ways.
__global__ void __launch_bounds__(COLUMNS *SEGMENTS, 2)
    tent_down(DependentLaunch dependency, CfLight light) {
  __shared__ Moments before[SEGMENTS][COLUMNS];
  __shared__ Moments rest[SEGMENTS][COLUMNS];
  const DependencyGuard guard(dependency);
  const int number = int(threadIdx.y), column = int(threadIdx.x);
  const int span = cf_ceil_div(light.height, SEGMENTS), begin = number * span;
  const int count = thread_x() < light.width ? min(span, light.height - begin) : 0;
  float *const own = cf_light_row(&light, begin, int(blockIdx.y)) + thread_x();
  const int step = 3 * light.pitch;
  const auto load = [&](int i) { return own[i * step]; };

  Segment segment = {float(begin), float(light.height)};
  in_batches<BATCH>(0, count, 1, load, [&](int /*i*/, float sample) { segment.count(sample); });
  before[number][column] = segment.from_start(count);
  rest[number][column] = segment.from_end(count);
  __syncthreads();

  // A thread sums each column up, and another sums it down.
  const int thread = int(threadIdx.y * blockDim.x + threadIdx.x);
  Moments passed = {};
  if (thread < COLUMNS) {
#pragma unroll
    for (int i = 0; i < SEGMENTS; i++) {
      const Moments next = passed + before[i][thread];
      before[i][thread] = passed;
      passed = next;
    }
  } else if (thread >= WARP && thread < WARP + COLUMNS) {
#pragma unroll
    for (int i = SEGMENTS - 1; i >= 0; i--)
      rest[i][thread - WARP] = passed = passed + rest[i][thread - WARP];
  }
  __syncthreads();

  segment.place(before[number][column], rest[number][column]);
  const float across = cf_tent_total(float(thread_x()), float(light.width));
  in_batches<BATCH>(0, count, 1, load, [&](int i, float sample) {
    own[i * step] = cf_quotient(segment.filter(sample),
                                across * cf_tent_total(float(begin + i), segment.length));
  });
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
