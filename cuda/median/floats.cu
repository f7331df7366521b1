// Selection among floats, where bit planes do not serve.
//
// For 3x3, 5x5 and 3x3x3, a thread sorts the rows of a short column of windows in registers. Bound
// by integer instructions. For a window too large for shared memory, a warp counts its keys a byte
// at a time, from the top. Bound by atomics in shared memory.
#include "cuda/median/median.cuh"
#include "cuda/warp.cuh"
#include "filters/median/networks.h"

namespace cf {
namespace {

CF_DEFINE_WINDOW_NETWORKS(key, uint32_t)

constexpr int ROWS = 4;
constexpr int WARPS = 8;
constexpr int BINS = 256;

__device__ uint32_t key_at(const CfStack &src, int frame, int x, int y, int channel) {
  const auto *row = reinterpret_cast<const uint32_t *>(cf_nearest_row(&src.plane, y) +
                                                       cf_stack_offset(&src, frame));
  return cf_key_of_bits(
      __ldg(row + cf_clamp(x, 0, src.plane.width - 1) * src.plane.channels + channel));
}

template <int SIDE, int FRAMES>
__global__ void network_kernel(DependentLaunch dependency, CfSelection job) {
  constexpr int LINE = SIDE * FRAMES;
  const DependencyGuard guard(dependency);
  const int top = thread_y() * ROWS;
  if (thread_x() >= cf_row_samples(&job.dst) || top >= job.dst.height)
    return;
  const int x = thread_x() / job.dst.channels;
  uint32_t lines[(ROWS + SIDE - 1) * LINE];
#pragma unroll
  for (int row = 0; row < ROWS + SIDE - 1; row++) {
    uint32_t *line = lines + row * LINE;
#pragma unroll
    for (int i = 0; i < LINE; i++)
      line[i] = key_at(job.src, i / SIDE, x + i % SIDE - SIDE / 2, top + row - SIDE / 2,
                       thread_x() % job.dst.channels);
    key_sort_line(line, LINE);
  }
#pragma unroll
  for (int row = 0; row < ROWS; row++) {
    const uint32_t median = key_median_of_lines(lines + row * LINE, LINE);
    if (top + row < job.dst.height)
      reinterpret_cast<uint32_t *>(cf_row(&job.dst, top + row))[thread_x()] =
          cf_bits_of_key(median);
  }
}

// The bin that holds sample `rank`, which becomes the rank within that bin. Empties the bins.
__device__ uint32_t find_bin(int *bins, int &rank) {
  uint32_t passed = 0;
  int before = 0;
  int through = 0;
  for (int i = lane_index(); i < BINS; i += WARP) {
    const int sum = through + warp_prefix_sum(bins[i]);
    passed += __popc(__ballot_sync(ALL_LANES, sum <= rank));
    before += sum <= rank ? bins[i] : 0;
    through = __shfl_sync(ALL_LANES, sum, WARP - 1);
    bins[i] = 0;
  }
  rank -= warp_sum(before);
  return passed;
}

__global__ void radix_kernel(CfSelection job, long long begin, long long end) {
  __shared__ int all_bins[WARPS][BINS];
  const long long sample = begin + static_cast<long long>(blockIdx.x) * WARPS + threadIdx.y;
  if (sample >= end)
    return;
  const int y = int(sample / cf_row_samples(&job.dst));
  const int index = int(sample % cf_row_samples(&job.dst));
  const int left = index / job.dst.channels - job.radius.x;
  int *bins = all_bins[threadIdx.y];
  for (int i = lane_index(); i < BINS; i += WARP)
    bins[i] = 0;
  int rank = job.rank;
  uint32_t found = 0;
  for (int shift = 24; shift >= 0; shift -= 8) {
    __syncwarp();
    for (int frame = 0; frame < job.src.count; frame++) {
      for (int dy = -job.radius.y; dy <= job.radius.y; dy++) {
        for (int i = lane_index(); i <= 2 * job.radius.x; i += WARP) {
          const uint32_t bin =
              (key_at(job.src, frame, left + i, y + dy, index % job.dst.channels) ^ found) >> shift;
          if (bin < BINS)
            atomicAdd(&bins[bin], 1);
        }
      }
    }
    __syncwarp();
    found |= find_bin(bins, rank) << shift;
  }
  if (lane_index() == 0)
    reinterpret_cast<uint32_t *>(cf_row(&job.dst, y))[index] = cf_bits_of_key(found);
}

} // namespace

void select_floats_by_network(CfDevice *device, const CfSelection &job, CfOrder order) {
  launch(device,
         job.src.count > 1   ? network_kernel<3, 3>
         : job.radius.x == 1 ? network_kernel<3, 1>
                             : network_kernel<5, 1>,
         cover(cf_row_samples(&job.dst), cf_ceil_div(job.dst.height, ROWS)),
         dependent_launch(order), job);
}

void select_floats_by_radix(CfDevice *device, const CfSelection &job) {
  constexpr double NS_PER_LINE = 0.5; // of a window, in all four passes
  cf_device_chose(device, "radix selection");
  const long long count = static_cast<long long>(cf_row_samples(&job.dst)) * job.dst.height;
  const int lines =
      job.src.count * (2 * job.radius.y + 1) * cf_ceil_div(2 * job.radius.x + 1, WARP);
  const auto step = max(static_cast<long long>(LAUNCH_BUDGET_NS / (NS_PER_LINE * lines)),
                        static_cast<long long>(WARPS) * gpu(device).multiprocessors);
  for (long long begin = 0; begin < count; begin += step) {
    const long long end = min(begin + step, count);
    launch(device, radix_kernel, {dim3(cf_ceil_div(int(end - begin), WARPS)), dim3(WARP, WARPS)},
           job, begin, end);
  }
}

} // namespace cf
