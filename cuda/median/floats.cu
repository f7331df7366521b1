// The median of 3x3, 5x5 or 3x3x3 floats.
//
// A thread sorts the rows of a short column of windows in registers. Bound by integer instructions.
#include "cuda/median/median.cuh"
#include "filters/median/networks.h"

namespace cf {
namespace {

CF_DEFINE_WINDOW_NETWORKS(key, uint32_t)

constexpr int ROWS = 4;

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

} // namespace

void select_floats_by_network(CfDevice *device, const CfSelection &job, CfOrder order) {
  launch(device,
         job.src.count > 1   ? network_kernel<3, 3>
         : job.radius.x == 1 ? network_kernel<3, 1>
                             : network_kernel<5, 1>,
         cover(cf_row_samples(&job.dst), cf_ceil_div(job.dst.height, ROWS)),
         dependent_launch(order), job);
}

} // namespace cf
