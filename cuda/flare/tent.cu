// The tent filter in linear time, along the rows and then down the columns.
//
// A line is cut into segments, a thread for each. Seen from outside, a segment is only its sum and
// its first moment, and what all other segments add to a thread's own is a straight line. Those
// sums have positive weights, so highlights never cancel. Bound by the L2 cache.
#include "cuda/flare/operations.cuh"
#include "cuda/flare/packed.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int MOST_THREADS = WARP * WARP, RUN = 8; // along a row, and the samples of each
constexpr int COLUMNS = 16, SEGMENTS = 32;         // of a block on the way down
constexpr int BATCH = 17;                          // two of these cover a segment of 1080 rows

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

// Filters the block's row of so many channels, from `first_channel` on, and writes it. Each thread
// brings N successive samples of each, which are 0 past the row's end.
template <int CHANNELS, int N>
__device__ __forceinline__ void filter_row(const CfLight &light, int first_channel,
                                           Vector<float, N> (&samples)[CHANNELS]) {
  __shared__ Moments from_start[CHANNELS][WARP], from_end[CHANNELS][WARP];
  const int begin = N * int(threadIdx.x), warp = int(threadIdx.x / WARP);
  Moments before[CHANNELS], rest[CHANNELS];
#pragma unroll
  for (int c = 0; c < CHANNELS; c++) {
    Segment segment = {float(begin), float(light.width)};
#pragma unroll
    for (int i = 0; i < N; i++)
      segment.count(samples[c][i]);
    const Moments through = {warp_prefix_sum(segment.sum),
                             warp_prefix_sum(segment.from_start(N).weighted)};
    rest[c] = {warp_suffix_sum(segment.sum), warp_suffix_sum(segment.from_end(N).weighted)};
    before[c] = {__shfl_up_sync(ALL_LANES, through.sum, 1),
                 __shfl_up_sync(ALL_LANES, through.weighted, 1)};
    if (lane_index() == WARP - 1)
      from_start[c][warp] = through;
    if (lane_index() == 0) {
      from_end[c][warp] = rest[c];
      before[c] = {};
    }
  }
  __syncthreads();
#pragma unroll 1
  for (int other = 0; other < warp; other++)
    for (int c = 0; c < CHANNELS; c++)
      before[c] = before[c] + from_start[c][other];
#pragma unroll 1
  for (int other = warp + 1; other < int(blockDim.x / WARP); other++)
    for (int c = 0; c < CHANNELS; c++)
      rest[c] = rest[c] + from_end[c][other];

#pragma unroll
  for (int c = 0; c < CHANNELS; c++) {
    Segment segment = {float(begin), float(light.width)};
    segment.place(before[c], rest[c]);
#pragma unroll
    for (int i = 0; i < N; i++)
      samples[c][i] = segment.filter(samples[c][i]);
    if (begin < light.width)
      *reinterpret_cast<Vector<float, N> *>(
          cf_light_row(&light, int(blockIdx.x), first_channel + c) + begin) = samples[c];
  }
}

// A block takes a row of one channel of the light.
template <int N>
__global__ void __launch_bounds__(MOST_THREADS)
    tent_across(DependentLaunch dependency, CfLight light) {
  const DependencyGuard guard(dependency);
  const int begin = N * int(threadIdx.x), channel = int(blockIdx.y);
  Vector<float, N> samples[1] = {};
  if (begin < light.width)
    samples[0] = *reinterpret_cast<Vector<float, N> *>(
        cf_light_row(&light, int(blockIdx.x), channel) + begin);
#pragma unroll
  for (int i = 0; i < N; i++)
    samples[0][i] = begin + i < light.width ? samples[0][i] : 0.0F;
  filter_row(light, channel, samples);
}

// A block takes a row of packed pixels, which saves the light one way out and back.
template <class L>
__global__ void __launch_bounds__(MOST_THREADS / 2)
    tent_across_packed(DependentLaunch dependency, CfLightCodec codec, CfPlane src, CfLight light) {
  constexpr int C = L::CHANNELS;
  const DependencyGuard guard(dependency);
  const int begin = RUN * int(threadIdx.x), y = int(blockIdx.x);
  src = of_layout<L>(src);
  const auto stored = Packed<typename L::Sample, RUN * C>::template load<true>(
      cf_row(&src, y), begin * C, light.width * C);
  Vector<float, RUN> samples[3];
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    Vector<float, C> pixel;
#pragma unroll
    for (int c = 0; c < C; c++)
      pixel[c] = stored.value(src, i * C + c);
    const CfTriple bright = bright_part<L>(codec, pixel, min(begin + i, light.width - 1), y);
#pragma unroll
    for (int c = 0; c < 3; c++)
      samples[c][i] = begin + i < light.width ? bright.at[c] : 0.0F;
  }
  filter_row(light, 0, samples);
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

void tent(CfDevice *device, const CfLightCodec *codec, const CfFrame *src, const CfLight *light) {
  const auto grid = [&](int run, int channels) {
    return Grid{dim3(light->height, channels),
                dim3(cf_round_up(cf_ceil_div(light->width, run), WARP))};
  };
  if (src && src->n_planes == 1 && light->width <= RUN * MOST_THREADS / 2) {
    with_packed_layout(device, src->planes[0], [&](auto layout) {
      launch(device, tent_across_packed<decltype(layout)>, grid(RUN, 1), DependentLaunch{}, *codec,
             src->planes[0], *light);
    });
  } else {
    if (src)
      extract_light(device, codec, src, light);
    with_bound<RUN, 2 * RUN>(device, cf_ceil_div(light->width, MOST_THREADS), [&](auto run) {
      launch(device, tent_across<run.value>, grid(run.value, 3), DependentLaunch{}, *light);
    });
  }
  launch(device, tent_down, {dim3(cf_ceil_div(light->width, COLUMNS), 3), dim3(COLUMNS, SEGMENTS)},
         DependentLaunch{}, *light);
}

} // namespace cf
