// Finding similar blocks; see filters/denoise/groups.h.
//
// A thread keeps a column of cells of 4x4 in registers, and slides it along two rows of offsets at
// a time: an even dx in one, and an odd dx in the next, so that each row of samples is loaded once.
// A block's cost is that of two of its cells and two of the next lane's, so a warp's last lane only
// lends. The best keys stay sorted in registers. Bound by instruction issue.
#include "cuda/columns.cuh"
#include "cuda/denoise/operations.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int OFFSETS = 2 * CF_MATCH_REACH + 1;
constexpr int MARGIN = 2; // cells on each side
static_assert(MARGIN * CF_STEP >= CF_MATCH_REACH && CF_MATCH_REACH % 2 == 1);

using Four = Vector<float, CF_STEP>;

__device__ Four cell_row(const CfPlane &picture, int cell, int y) {
  const auto *top =
      &at<uint8_t>(picture, cf_clamp(cell, 0, picture.width / CF_STEP - 1) * int(sizeof(Four)), 0);
  const float4 four = __ldg(reinterpret_cast<const float4 *>(
      row_from(top, cf_clamp(y, 0, picture.height - 1), int(picture.stride))));
  return {four.x, four.y, four.z, four.w};
}

// Adds the squared differences from a row of samples, at every second dx from `FIRST` on.
template <int FIRST>
__device__ void slide_row(const Four &centre, const Four (&others)[2 * MARGIN + 1],
                          float (&costs)[OFFSETS]) {
#pragma unroll
  for (int offset = FIRST + CF_MATCH_REACH; offset < OFFSETS; offset += 2) {
#pragma unroll
    for (int i = 0; i < CF_STEP; i++) {
      const int x = MARGIN * CF_STEP - CF_MATCH_REACH + offset + i;
      const float difference = centre[i] - others[x / CF_STEP][x % CF_STEP];
      costs[offset] += difference * difference;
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
__global__ void __launch_bounds__(WARP, 12)
    match_kernel(DependentLaunch dependency,
                 const __grid_constant__ Batch<CfMatching, 2 * CF_SCALES> jobs) {
  constexpr int ROWS = (DOWN + 1) * CF_STEP;
  const DependencyGuard guard(dependency);
  const auto tile = jobs.tile();
  const CfMatching &job = tile.job;
  const int column = tile.x * (WARP - 1) + int(threadIdx.x);
  const int first_row = tile.y * DOWN;
  Four centre[ROWS];
  float overlap_costs[DOWN];
  Best best[DOWN];
#pragma unroll
  for (int y = 0; y < ROWS; y++)
    centre[y] = cell_row(job.picture, column, first_row * CF_STEP + y);
#pragma unroll
  for (int i = 0; i < DOWN; i++) {
    overlap_costs[i] = job.overlap_cost *
                       reinterpret_cast<const float *>(cf_nearest_row(
                           &job.variances, first_row + i))[min(column, job.variances.width - 1)];
    memset(&best[i], UINT8_MAX, sizeof(Best));
  }

#pragma unroll 1
  for (int upper = -CF_MATCH_REACH - !job.is_sparse; upper <= CF_MATCH_REACH;
       upper += 1 + job.is_sparse) {
    float cells[DOWN + 1][OFFSETS] = {};
#pragma unroll
    for (int y = 0; y <= ROWS; y++) {
      Four others[2 * MARGIN + 1];
#pragma unroll
      for (int i = 0; i <= 2 * MARGIN; i++)
        others[i] = cell_row(job.picture, column + i - MARGIN, first_row * CF_STEP + upper + y);
      if (y < ROWS)
        slide_row<1 - CF_MATCH_REACH>(centre[y], others, cells[y / CF_STEP]);
      if (y > 0)
        slide_row<-CF_MATCH_REACH>(centre[y - 1], others, cells[(y - 1) / CF_STEP]);
    }
#pragma unroll
    for (int n = 0; n < DOWN * OFFSETS; n++) {
      const int i = n / OFFSETS, offset = n % OFFSETS;
      const int dx = offset - CF_MATCH_REACH, dy = upper + (dx & 1);
      const float half = cells[i][offset] + cells[i + 1][offset];
      const float cost =
          half + __shfl_down_sync(ALL_LANES, half, 1) + overlap_costs[i] * cf_overlap(dx, dy);
      const bool counts =
          abs(dy) <= CF_MATCH_REACH && (dx != 0 || dy != 0) &&
          unsigned(column * CF_STEP + dx) <= unsigned(job.picture.width - CF_BLOCK) &&
          unsigned((first_row + i) * CF_STEP + dy) <= unsigned(job.picture.height - CF_BLOCK);
      best[i].offer(counts ? cf_match_key(cost, cf_offset_code(dx, dy)) : UINT32_MAX);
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
void find_groups(CfDevice *device, const CfMatching *jobs, int count) {
  constexpr int BUSY_THREADS = 512; // of a multiprocessor
  const CfPlane &blocks = jobs->variances;
  const int down =
      blocks.width * blocks.height > BUSY_THREADS * gpu(device).multiprocessors ? 2 : 1;
  launch_batch(device, down == 2 ? match_kernel<2> : match_kernel<1>, jobs, count,
               [&](const CfMatching &job) {
                 return Grid{dim3(cf_ceil_div(job.variances.width, WARP - 1),
                                  cf_ceil_div(job.variances.height, down)),
                             WARP};
               });
}

} // namespace cf
