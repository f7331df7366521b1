// Filtering groups of blocks; see filters/denoise/groups.h.
//
// Eight lanes hold a group in registers, each a column of every block. So the transforms down the
// columns and through the group need no other lane, and that along the rows needs one transposition
// in shared memory. Bound by the loads, transpositions and atomic sums, which share one pipe.
#include "cuda/denoise/block.cuh"

#include <cuda_fp16.h>

namespace cf {
namespace {

constexpr int TURNED = 4; // blocks at a time

using Blocks = Block[CF_GROUP];

struct Group {
  int x, y;
  uint64_t offsets;

  __device__ int code(int member) const { return int(offsets >> 8 * member) & UINT8_MAX; }
  __device__ int left(int member) const { return x + cf_offset_x(code(member)); }
  __device__ int top(int member) const { return y + cf_offset_y(code(member)); }

  __device__ void transform(const CfPlane &picture, Turntable<TURNED> &table,
                            Blocks &blocks) const {
#pragma unroll
    for (int i = 0; i < CF_GROUP; i++)
      load_block(picture, left(i), top(i), blocks[i]);
    cf_haar(blocks, false);
#pragma unroll
    for (int i = 0; i < CF_GROUP; i += TURNED)
      table.dct(blocks + i);
  }
};

__device__ bool is_mean(int member, int row) {
  return member == 0 && row == 0 && block_lane() == 0;
}

// Both turn the coefficients into what is removed of them, and return the lane's part of the
// noise that is kept.
__device__ float threshold(Blocks &blocks, const Block &shape, float variance) {
  float kept = 0.0F;
#pragma unroll
  for (int v = 0; v < CF_BLOCK; v++) {
    const float limit = sqrtf(shape[v] * variance * CF_HARD_THRESHOLD);
#pragma unroll
    for (int i = 0; i < CF_GROUP; i++) {
      const bool keeps = fabsf(blocks[i][v]) >= limit * sqrtf(cf_haar_terms(i)) || is_mean(i, v);
      kept += keeps ? shape[v] : 0.0F;
      blocks[i][v] = keeps ? 0.0F : blocks[i][v] / cf_haar_terms(i);
    }
  }
  return kept;
}

// The losses wait in 16 bits while the picture's own group takes the pilot's registers.
struct WienerLosses {
  __half2 losses[CF_GROUP][CF_BLOCK / 2];

  __device__ float take(Blocks &pilot, const Block &shape, float variance) {
    float kept = 0.0F;
#pragma unroll
    for (int v = 0; v < CF_BLOCK; v++) {
      const float one_term = shape[v] * variance * CF_WIENER_NOISE + FLT_MIN;
      float gains = 0.0F;
#pragma unroll
      for (int i = 0; i < CF_GROUP; i++) {
        const float noise = one_term * cf_haar_terms(i);
        pilot[i][v] =
            is_mean(i, v) ? 0.0F : noise * cf_reciprocal(pilot[i][v] * pilot[i][v] + noise);
        gains += (1.0F - pilot[i][v]) * (1.0F - pilot[i][v]);
        if (v % 2 == 1)
          losses[i][v / 2] = __floats2half2_rn(pilot[i][v - 1], pilot[i][v]);
      }
      kept += gains * shape[v];
    }
    return kept;
  }

  __device__ void apply(Blocks &blocks) const {
#pragma unroll
    for (int n = 0; n < CF_GROUP * CF_BLOCK / 2; n++) {
      const int i = n / (CF_BLOCK / 2);
      const int pair = n % (CF_BLOCK / 2);
      const float2 loss =
          __half22float2(losses[i][pair] * __float2half2_rn(1.0F / cf_haar_terms(i)));
      blocks[i][2 * pair] *= loss.x;
      blocks[i][2 * pair + 1] *= loss.y;
    }
  }
};

template <bool WIENER>
__global__ void __launch_bounds__(TILE_THREADS, WIENER ? 3 : 4)
    filter_kernel(const CfGroupFilter job) {
  __shared__ TileSums<CF_MATCH_REACH> sums;
  __shared__ Turntable<TURNED> tables[TILE_THREADS / WARP];
  Turntable<TURNED> &table = tables[threadIdx.x / WARP];
  const CfPlane &variances = job.noise.variances;
  const float *table_of_shape = job.noise.spectrum->boosted[job.noise.scale];
  const float scale = cf_sum_scale(&job.noise) * cf_block_window(block_lane());
  const int column = min(tile_column(), variances.width - 1);
  const int first_row = int(blockIdx.y) * TILE_DOWN;
  sums.clear();

#pragma unroll 1
  for (int row = first_row; row < min(first_row + TILE_DOWN, variances.height); row++) {
    const Group group = {
        column * CF_STEP, row * CF_STEP,
        *reinterpret_cast<const uint64_t *>(cf_group_at(&job.groups, column, row))};
    const float variance = cf_float_row(&variances, row)[column];
    Blocks blocks;
    Block shape;
    float kept = 0.0F;
    group.transform(WIENER ? job.pilot : job.picture, table, blocks);
    load_table(table_of_shape, shape);
    if constexpr (WIENER) {
      WienerLosses wiener;
      kept = wiener.take(blocks, shape, variance);
      group.transform(job.picture, table, blocks);
      wiener.apply(blocks);
    } else {
      kept = threshold(blocks, shape, variance);
    }
    const float weight = cf_group_weight(block_sum(kept), table_of_shape[0]);
#pragma unroll
    for (int i = 0; i < CF_GROUP; i += TURNED)
      table.dct<true>(blocks + i);
    cf_haar(blocks, true);
    if (column != tile_column())
      continue;
#pragma unroll
    for (int i = 0; i < CF_GROUP; i++)
      sums.add(group.left(i), group.top(i), blocks[i], weight * scale);
    const int x = group.left(block_lane());
    atomicAdd(reinterpret_cast<uint32_t *>(cf_row(&job.sums.weights, group.top(block_lane()))) +
                  x / 2,
              uint32_t(weight) << x % 2 * 16);
  }
  sums.flush(job.sums);
}

} // namespace

void filter_groups(CfDevice *device, const CfGroupFilter *job) {
  cf_device_chose(device, "groups of blocks in registers");
  launch(device, job->pilot.data ? filter_kernel<true> : filter_kernel<false>,
         tiles_of(job->noise.variances), *job);
}

} // namespace cf
