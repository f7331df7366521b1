// Finding similar blocks; see filters/denoise/groups.h.
//
// A thread keeps a column of cells of 4x4 in registers, and slides it along each row of offsets.
// A block's cost is that of two of its cells and two of the next lane's, so a warp's last lane only
// lends. The best keys stay sorted in registers. Bound by instruction issue.
#include "cuda/denoise/operations.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int WARPS = 2;
constexpr int OFFSETS = 2 * CF_MATCH_REACH + 1;
constexpr int MARGIN = 2; // cells on each side
static_assert(MARGIN * CF_STEP >= CF_MATCH_REACH);

using Four = Vector<float, CF_STEP>;

__device__ Four cell_row(const CfPlane &picture, int cell, int y) {
  return reinterpret_cast<const Four *>(
      cf_nearest_row(&picture, y))[cf_clamp(cell, 0, picture.width / CF_STEP - 1)];
}

// The costs of the cell whose first row is `y`, at each dx.
__device__ void slide_cell(const CfPlane &picture, const Four *centre, int cell, int y,
                           float (&costs)[OFFSETS]) {
#pragma unroll
  for (int row = 0; row < CF_STEP; row++) {
    Four others[2 * MARGIN + 1];
#pragma unroll
    for (int i = 0; i <= 2 * MARGIN; i++)
      others[i] = cell_row(picture, cell + i - MARGIN, y + row);
#pragma unroll
    for (int n = 0; n < OFFSETS * CF_STEP; n++) {
      const int offset = n / CF_STEP;
      const int x = MARGIN * CF_STEP - CF_MATCH_REACH + offset + n % CF_STEP;
      const float difference = centre[row][n % CF_STEP] - others[x / CF_STEP][x % CF_STEP];
      costs[offset] =
          difference * difference + (row == 0 && n % CF_STEP == 0 ? 0.0F : costs[offset]);
    }
  }
}

struct Best {
  uint32_t keys[CF_GROUP - 1];

  __device__ void offer(uint32_t key) {
#pragma unroll
    for (int i = CF_GROUP - 2; i >= 0; i--)
      keys[i] = min(keys[i], i > 0 ? max(keys[i - 1], key) : key);
  }

  __device__ uint64_t group() const {
    uint64_t offsets = cf_offset_code(0, 0);
#pragma unroll
    for (int i = 1; i < CF_GROUP; i++)
      offsets |= uint64_t(keys[i - 1] & UINT8_MAX) << 8 * i;
    return offsets;
  }
};

// A thread has DOWN blocks.
template <int DOWN>
__global__ void __launch_bounds__(WARPS *WARP) match_kernel(const CfMatching job) {
  const int column = int(blockIdx.x * (WARP - 1) + threadIdx.x);
  const int first_row = thread_y() * DOWN;
  if (first_row >= job.variances.height)
    return;
  Four centre[(DOWN + 1) * CF_STEP];
  float overlap_costs[DOWN];
  Best best[DOWN];
#pragma unroll
  for (int y = 0; y < (DOWN + 1) * CF_STEP; y++)
    centre[y] = cell_row(job.picture, column, first_row * CF_STEP + y);
#pragma unroll
  for (int i = 0; i < DOWN; i++) {
    overlap_costs[i] = job.overlap_cost *
                       reinterpret_cast<const float *>(cf_nearest_row(
                           &job.variances, first_row + i))[min(column, job.variances.width - 1)];
    memset(&best[i], UINT8_MAX, sizeof(Best));
  }

#pragma unroll 1
  for (int dy = -CF_MATCH_REACH; dy <= CF_MATCH_REACH; dy++) {
    float cells[DOWN + 1][OFFSETS];
    slide_cell(job.picture, centre, column, first_row * CF_STEP + dy, cells[0]);
#pragma unroll
    for (int i = 0; i < DOWN; i++) {
      const int y = (first_row + i) * CF_STEP + dy;
      slide_cell(job.picture, centre + (i + 1) * CF_STEP, column, y + CF_STEP, cells[i + 1]);
      if (y < 0 || y > job.picture.height - CF_BLOCK)
        continue;
#pragma unroll
      for (int dx = -CF_MATCH_REACH; dx <= CF_MATCH_REACH; dx++) {
        const float half = cells[i][dx + CF_MATCH_REACH] + cells[i + 1][dx + CF_MATCH_REACH];
        const float cost =
            half + __shfl_down_sync(ALL_LANES, half, 1) + overlap_costs[i] * cf_overlap(dx, dy);
        const bool is_inside =
            unsigned(column * CF_STEP + dx) <= unsigned(job.picture.width - CF_BLOCK);
        best[i].offer(is_inside && (dx != 0 || dy != 0) ? cf_match_key(cost, cf_offset_code(dx, dy))
                                                        : UINT32_MAX);
      }
    }
  }

#pragma unroll
  for (int i = 0; i < DOWN; i++)
    if (threadIdx.x < WARP - 1 && column < job.variances.width &&
        first_row + i < job.variances.height)
      *reinterpret_cast<uint64_t *>(cf_group_at(&job.groups, column, first_row + i)) =
          best[i].group();
}

} // namespace

// Two blocks a thread save a quarter of the differences, if there are enough to fill the card.
void find_groups(CfDevice *device, const CfMatching *job) {
  constexpr int BUSY_THREADS = 512; // of a multiprocessor
  const CfPlane &blocks = job->variances;
  const int down =
      blocks.width * blocks.height > BUSY_THREADS * gpu(device).multiprocessors ? 2 : 1;
  launch(device, down == 2 ? match_kernel<2> : match_kernel<1>,
         {dim3(cf_ceil_div(blocks.width, WARP - 1), cf_ceil_div(blocks.height, down * WARPS)),
          dim3(WARP, WARPS)},
         *job);
}

} // namespace cf
