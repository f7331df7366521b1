// Selection from large 8-bit windows, at a cost that hardly depends on their size.
//
// A block walks down a strip of one channel, a thread for each column. Shared memory holds every
// column's histogram over the window's rows and frames, in two levels of 16 bins. A thread adds up
// the coarse level across its window, picks a bin, then does the same for that bin's fine level.
// For wide windows there are also histograms of 8 columns together. Bound by shared memory.
#include "cuda/median/median.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

using Octet = Vector<uint32_t, 4>; // 8 bins of 16 bits

constexpr int COARSE_LEVEL = 16; // after the 16 fine ones
constexpr int OCTETS = 2 * (COARSE_LEVEL + 1);
constexpr int GROUP = 8;
constexpr int WIDEST_WITHOUT_GROUPS = 11;
constexpr int MAX_THREADS = 384;

// 16 bins, summed across a window, two to a word. In a huge window the lower ones carry into the
// upper ones, which are then also summed by themselves.
template <bool IS_HUGE>
struct Level {
  uint32_t words[8] = {}, uppers[8] = {};

  __device__ void add(int i, uint32_t word, uint32_t sign) {
    words[i] += sign * word;
    uppers[i] += IS_HUGE ? sign * (word >> 16) : 0;
  }

  // The bin that holds sample `rank`, which becomes the rank within that bin.
  __device__ int find(int &rank) {
    int bin = 0;
#pragma unroll
    for (int step = 0; step < 4; step++) {
      const int half = 4 >> step; // in words
      uint32_t both = 0;
      uint32_t upper = 0;
#pragma unroll
      for (int i = 0; i < max(half, 1); i++)
        both += words[i], upper += uppers[i];
      upper = IS_HUGE ? upper : both >> 16;
      const int before = int(both - (upper << 16) + (half > 0 ? upper : 0));
      const bool above = rank >= before;
      rank -= above ? before : 0;
      bin += above ? max(2 * half, 1) : 0;
#pragma unroll
      for (int i = 0; i < half; i++) {
        words[i] = above ? words[half + i] : words[i];
        uppers[i] = above ? uppers[half + i] : uppers[i];
      }
    }
    return bin;
  }
};

// One octet of all columns lies together, followed by that of the groups.
template <bool GROUPED, bool IS_HUGE>
struct Histograms {
  using Sum = Level<IS_HUGE>;
  Octet *octets;
  int columns, pitch;

  __device__ void count_in(int column, int bin, int change) const {
    atomicAdd(&octets[bin / 8 * pitch + column][bin % 8 / 2], uint32_t(change) << (bin % 2 * 16));
  }

  __device__ void count(unsigned code, int change) const {
    const int column = int(threadIdx.x);
    const int coarse = COARSE_LEVEL * 16 + int(code / 16);
    count_in(column, int(code), change);
    count_in(column, coarse, change);
    if (GROUPED) {
      count_in(columns + column / GROUP, int(code), change);
      count_in(columns + column / GROUP, coarse, change);
    }
  }

  __device__ void add_column(Sum &sum, int level, int column, uint32_t sign) const {
    const Octet low = octets[2 * level * pitch + column];
    const Octet high = octets[(2 * level + 1) * pitch + column];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      sum.add(i, low[i], sign);
      sum.add(4 + i, high[i], sign);
    }
  }

  __device__ void add(Sum &sum, int level, int begin, int end) const {
#pragma unroll 4
    for (int column = begin; column < end; column++)
      add_column(sum, level, column, 1);
  }

  // Adds columns `from` up to `to`, or takes them away if `to` comes first. Every lane makes the
  // same count of steps, so that the loads overlap.
  __device__ void adjust(Sum &sum, int level, int from, int to) const {
    const int count = abs(to - from);
#pragma unroll
    for (int i = 0; i < GROUP / 2; i++)
      add_column(sum, level, min(from, to) + min(i, max(count - 1, 0)),
                 i >= count  ? 0
                 : from < to ? 1
                             : -1);
  }

  __device__ Sum across(int level, int begin, int end) const {
    Sum sum;
    if (GROUPED) {
      const int first_group = (begin + GROUP / 2) / GROUP;
      const int end_group = (end + GROUP / 2) / GROUP;
      add(sum, level, columns + first_group, columns + end_group);
      adjust(sum, level, begin, first_group * GROUP);
      adjust(sum, level, end_group * GROUP, end);
    } else {
      add(sum, level, begin, end);
    }
    return sum;
  }
};

__host__ __device__ int pitch_of(int columns, bool grouped) {
  return grouped ? cf_round_up(columns + columns / GROUP, 8) : columns;
}

template <bool GROUPED, bool IS_HUGE>
__global__ void __launch_bounds__(MAX_THREADS)
    column_kernel(DependentLaunch dependency, CfSelection job, Rows rows, int band_height) {
  constexpr int BATCH = 8; // loads in flight
  const int columns = int(blockDim.x);
  const int thread = int(threadIdx.x);
  const Histograms<GROUPED, IS_HUGE> histograms{dynamic_shared<Octet>(), columns,
                                                pitch_of(columns, GROUPED)};
  for (int i = thread; i < OCTETS * histograms.pitch; i += columns)
    histograms.octets[i] = {};
  __syncthreads();
  const DependencyGuard guard(dependency);

  const CfPlane &src = job.src.plane;
  const CfRadius radius = job.radius;
  const int frames = job.src.count;
  const int strip_width = columns - 2 * radius.x;
  const int x = int(blockIdx.x) * strip_width + thread;
  const int top = rows.begin + int(blockIdx.y) * band_height;
  const int own = cf_clamp(x - radius.x, 0, src.width - 1) * src.channels + int(blockIdx.z);
  const auto read = [&](int frame, int y) -> unsigned {
    return __ldg(cf_nearest_row(&src, y) + cf_stack_offset(&job.src, frame) + own);
  };

  for (int frame = 0; frame < frames; frame++)
    in_batches<2 * BATCH>(
        top - radius.y - 1, top + radius.y, 1, [&](int y) { return read(frame, y); },
        [&](int /*y*/, unsigned code) { histograms.count(code, 1); });

  unsigned entering = read(0, top + radius.y);
  unsigned leaving = read(0, top - radius.y - 1);
  for (int y = top; y < min(top + band_height, rows.end); y++) {
    histograms.count(entering, 1);
    histograms.count(leaving, -1);
    for (int frame = 1; frame < frames; frame += BATCH / 2) {
      unsigned codes[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        codes[i] = read(min(frame + i / 2, frames - 1), i % 2 ? y - radius.y - 1 : y + radius.y);
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        if (frame + i / 2 < frames)
          histograms.count(codes[i], i % 2 ? -1 : 1);
    }
    entering = read(0, y + 1 + radius.y);
    leaving = read(0, y - radius.y);
    __syncthreads();

    if (thread < strip_width && x < src.width) {
      const int end = thread + 2 * radius.x + 1;
      int rank = job.rank;
      const int high = histograms.across(COARSE_LEVEL, thread, end).find(rank);
      const int low = histograms.across(high, thread, end).find(rank);
      cf_row(&job.dst, y)[x * src.channels + int(blockIdx.z)] = uint8_t(high * 16 + low);
    }
    __syncthreads();
  }
}

struct Shape {
  bool grouped;
  int columns, resident_blocks;

  size_t shared_bytes() const { return sizeof(Octet) * OCTETS * pitch_of(columns, grouped); }
};

// Several narrow blocks hide each other's barriers, as long as their margins stay small.
Shape choose_shape(CfDevice *device, const CfSelection &job) {
  const int radius = job.radius.x;
  const bool groups_fit = GROUP * (2 * job.radius.y + 2) * job.src.count <= UINT16_MAX;
  for (int resident = 3;; resident--) {
    Shape shape = {radius > WIDEST_WITHOUT_GROUPS && groups_fit, MAX_THREADS, resident};
    while (shape.shared_bytes() * resident > size_t(gpu(device).shared_limit))
      shape.columns -= WARP;
    if (resident == 1 || shape.columns >= 6 * radius)
      return shape;
  }
}

} // namespace

double cost_by_column_histograms(CfDevice *device, const CfSelection &job) {
  const bool fits =
      job.dst.type == CF_U8 && choose_shape(device, job).columns >= 2 * job.radius.x + WARP / 2;
  return fits ? 25 + 9 * min(job.radius.x, WIDEST_WITHOUT_GROUPS) + 10 * job.src.count : INFINITY;
}

void select_by_column_histograms(CfDevice *device, const CfSelection &job) {
  const CfPlane &dst = job.dst;
  const Shape shape = choose_shape(device, job);
  const bool is_huge = cf_window_samples(&job) > UINT16_MAX;
  cf_device_chose(device, "%scolumn histograms%s, %d to a multiprocessor", is_huge ? "huge " : "",
                  shape.grouped ? " in groups" : "", shape.resident_blocks);
  const decltype(&column_kernel<false, false>) kernels[2][2] = {
      {column_kernel<false, false>, column_kernel<true, false>},
      {column_kernel<false, true>, column_kernel<true, true>}};
  const int strips = cf_ceil_div(dst.width, shape.columns - 2 * job.radius.x);
  const int resident = gpu(device).multiprocessors * shape.resident_blocks;
  const double ns_per_column = 0.1 + 0.02 * job.src.count;
  in_slices(dst.height, ns_per_column * strips * shape.columns * dst.channels, 1, [&](Rows rows) {
    const int bands = max(resident / (strips * dst.channels), 1);
    const int band_height = cf_ceil_div(rows.count(), bands);
    const dim3 blocks(strips, cf_ceil_div(rows.count(), band_height), dst.channels);
    launch(device, kernels[is_huge][shape.grouped],
           {blocks, dim3(shape.columns), shape.shared_bytes()}, DependentLaunch{}, job, rows,
           band_height);
  });
}

} // namespace cf
