// The merge in time; see filters/denoise/merge.h.
//
// Eight lanes take a block through the frames, with its sums in registers. Bound by instruction
// issue.
#include "cuda/denoise/block.cuh"

namespace cf {
namespace {

// Gives what is removed, and returns the factor on the block's variance.
__device__ float merge_block(const CfMerge &job, Turntable<1> &table, int x, int y, float variance,
                             Block &block) {
  Block current;
  Block shape;
  CfMergeSums sums;
  load_block(job.current, x, y, current);
  load_table(job.noise.spectrum->shape, shape);
  cf_merge_begin(&sums, shape, variance);
  for (int frame = 0; frame < job.window.parts[0].count; frame++) {
    const CfScene scene = job.scenes[frame];
    if (scene.kind != CF_SCENE_SAME)
      continue;
    const CfVector move =
        cf_motion_at(&job.motion, frame, x + CF_BLOCK / 2, y + CF_BLOCK / 2, job.shift);
    const float offset = cf_fade_offset(&job, &scene);
    float energy = 0.0F;
    load_column(job.window, frame, x + move.x + block_lane(), y + move.y, block);
#pragma unroll
    for (int i = 0; i < CF_BLOCK; i++) {
      block[i] = block[i] * scene.gain + offset - current[i];
      energy += block[i] * block[i];
    }
    table.dct(&block);
    cf_merge_add(&sums, block, block_sum(energy), variance);
  }
  float left = 0.0F;
  cf_merge_end(&sums, shape, block, &left);
  table.dct<true>(&block);
  return block_sum(left);
}

__global__ void __launch_bounds__(TILE_THREADS, 6)
    merge_kernel(const __grid_constant__ CfMerge job) {
  __shared__ TileSums<0> sums;
  __shared__ Turntable<1> tables[TILE_THREADS / WARP];
  const CfPlane &variances = job.noise.variances;
  const float factor = CF_FULL_WEIGHT * cf_sum_scale(&job.noise) * cf_block_window(block_lane());
  const int column = min(tile_column(), variances.width - 1);
  const bool is_spare = column != tile_column();
  const int first_row = int(blockIdx.y) * TILE_DOWN;
  sums.clear();

  for (int row = first_row; row < min(first_row + TILE_DOWN, variances.height); row++) {
    const int x = column * CF_STEP;
    const int y = row * CF_STEP;
    const float variance = is_spare ? 0.0F : cf_float_row(&variances, row)[column];
    Block removed;
    const float left = merge_block(job, tables[threadIdx.x / WARP], x, y, variance, removed);
    if (is_spare)
      continue;
    sums.add(x, y, removed, factor);
    if (block_lane() == 0) {
      cf_float_row(&variances, row)[column] = variance * left;
      cf_u16_row(&job.sums.weights, y)[x] = CF_FULL_WEIGHT;
    }
  }
  sums.flush(job.sums);
}

} // namespace

void merge(CfDevice *device, const CfMerge *job) {
  launch(device, merge_kernel, tiles_of(job->noise.variances), *job);
}

} // namespace cf
