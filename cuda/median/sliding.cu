// Selection from any window: the way for large deep windows, and for huge 8-bit ones.
//
// A block walks down one column of one channel, its threads sharing the rows that enter and leave
// the window. Shared memory holds the window's histogram of the top 8 bits, and of whole codes for
// a range of 1024 round the answer. That is all of them up to 10 bits. At 16, the window is counted
// again when the answer leaves the range. Bound by atomics in shared memory.
#include "cuda/median/median.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int COARSE_BINS = 256;
constexpr int FINE_BINS = 1024;

// The bin, of up to 256, that holds sample `rank`, which becomes the rank within that bin.
__device__ int find_bin(const int *bins, int count, int &rank) {
  constexpr int PER_LANE = COARSE_BINS / WARP;
  const int first = lane_index() * PER_LANE;
  int own[PER_LANE];
  int total = 0;
#pragma unroll
  for (int i = 0; i < PER_LANE; i += 4) {
    const int4 four =
        first + i < count ? *reinterpret_cast<const int4 *>(bins + first + i) : int4{};
    own[i] = four.x, own[i + 1] = four.y, own[i + 2] = four.z, own[i + 3] = four.w;
    total += four.x + four.y + four.z + four.w;
  }
  const int through = warp_prefix_sum(total);
  int rest = rank - (through - total);
  int bin = first;
#pragma unroll
  for (int i = 0; i < PER_LANE - 1; i++) {
    const bool above = bin == first + i && rest >= own[i];
    rest -= above ? own[i] : 0;
    bin += int(above);
  }
  const int holder = __ffs(int(__ballot_sync(ALL_LANES, through > rank))) - 1;
  rank = __shfl_sync(ALL_LANES, rest, holder);
  return __shfl_sync(ALL_LANES, bin, holder);
}

// Visits the codes of `height` rows of the window, from `top` on, in all frames.
template <class T, class Visit>
__device__ void visit_rows(const Selection &job, int x, int channel, int top, int height,
                           Visit visit) {
  const CfPlane &src = job.src.plane;
  // A row of the block spans the window's width, and its rows share out the lines.
  if (int(threadIdx.x) > 2 * job.radius.x)
    return;
  const int index =
      cf_clamp(x - job.radius.x + int(threadIdx.x), 0, src.width - 1) * src.channels + channel;
  const bool splits_frames = job.src.count > height;
  const int line = int(threadIdx.y);
  const int lines = int(blockDim.y);
  for (int frame = splits_frames ? line : 0; frame < job.src.count;
       frame += splits_frames ? lines : 1) {
    const size_t offset = cf_stack_offset(&job.src, frame);
#pragma unroll 4
    for (int y = splits_frames ? 0 : line; y < height; y += splits_frames ? 1 : lines) {
      const auto *row = reinterpret_cast<const T *>(cf_nearest_row(&src, top + y) + offset);
      visit(cf_code(&src, __ldg(row + index)));
    }
  }
}

template <class T>
__global__ void sliding_kernel(Selection job, int first_block, int band_height) {
  __shared__ alignas(16) int coarse[COARSE_BINS];
  __shared__ alignas(16) int fine[FINE_BINS];
  const CfPlane &dst = job.dst;
  const int block = first_block + int(blockIdx.x);
  const int index = block % cf_row_samples(&dst);
  const int x = index / dst.channels;
  const int channel = index % dst.channels;
  const int top = block / cf_row_samples(&dst) * band_height;
  const int thread = int(threadIdx.y * blockDim.x + threadIdx.x);
  const int threads = int(blockDim.x * blockDim.y);
  const int low_bits = dst.depth - 8;
  const int height = 2 * job.radius.y + 1;

  int base = 0; // the code of the first fine bin
  const auto count_fine = [&](int code, int change) {
    if (sizeof(T) == 2 && unsigned(code - base) < FINE_BINS)
      atomicAdd(&fine[code - base], change);
  };
  const auto count_rows = [&](int first, int rows, int change) {
    visit_rows<T>(job, x, channel, first, rows, [&](int code) {
      atomicAdd(&coarse[code >> low_bits], change);
      count_fine(code, change);
    });
  };
  const auto clear = [&](int *bins, int count) {
    for (int i = thread; i < count / 4; i += threads)
      reinterpret_cast<int4 *>(bins)[i] = {};
  };

  clear(coarse, COARSE_BINS);
  clear(fine, FINE_BINS);
  __syncthreads();
  count_rows(top - job.radius.y, height - 1, 1);
  for (int y = top; y < min(top + band_height, dst.height); y++) {
    count_rows(y + job.radius.y, 1, 1);
    __syncthreads();
    int rank = job.rank;
    int code = find_bin(coarse, COARSE_BINS, rank) << low_bits;
    if constexpr (sizeof(T) == 2) {
      if (unsigned(code - base) >= FINE_BINS) {
        base = max(code - FINE_BINS / 2, 0);
        clear(fine, FINE_BINS);
        __syncthreads();
        visit_rows<T>(job, x, channel, y - job.radius.y, height,
                      [&](int other) { count_fine(other, 1); });
        __syncthreads();
      }
      code += find_bin(fine + code - base, 1 << low_bits, rank);
    }
    if (thread == 0)
      reinterpret_cast<T *>(cf_row(&dst, y))[index] = T(code << dst.shift);
    __syncthreads();
    count_rows(y - job.radius.y, 1, -1);
  }
}

} // namespace

void select_by_sliding_histogram(CfDevice *device, const Selection &job) {
  // On one multiprocessor, with every atomic of a warp in conflict.
  constexpr double NS_PER_SAMPLE = 1.0;
  constexpr double NS_PER_SELECTION = 100;
  constexpr int MAX_BAND_HEIGHT = 128;
  constexpr int MAX_THREADS = 512;
  const CfPlane &dst = job.dst;

  const int width = cf_round_up(2 * job.radius.x + 1, WARP);
  const dim3 threads(width, cf_clamp(job.src.count / 8, 1, MAX_THREADS / width));
  const double window_ns = NS_PER_SAMPLE * job.samples();
  const double step_ns = NS_PER_SELECTION + 2 * window_ns / (2 * job.radius.y + 1) +
                         (1 << dst.depth > FINE_BINS ? window_ns : 0);
  const int band_height =
      cf_clamp(int(LAUNCH_BUDGET_NS / 4 / step_ns), 1, std::min(dst.height, MAX_BAND_HEIGHT));
  const int blocks = cf_ceil_div(dst.height, band_height) * cf_row_samples(&dst);
  const int per_launch = gpu(device).multiprocessors *
                         std::max(int(LAUNCH_BUDGET_NS / (window_ns + band_height * step_ns)), 1);
  for (int first = 0; first < blocks; first += per_launch)
    launch(device, dst.type == CF_U8 ? sliding_kernel<uint8_t> : sliding_kernel<uint16_t>,
           {dim3(std::min(per_launch, blocks - first)), threads}, job, first, band_height);
}

} // namespace cf
