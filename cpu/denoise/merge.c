/* The merge in time, a block at a time. */
#include "cpu/denoise/block.h"

CF_FORMULA void merge_block(const CfMerge *job, int x, int y, float *variance, float scale) {
  const CfLanes *shape = (const CfLanes *)job->noise.spectrum->shape;
  CfLanes current[CF_BLOCK];
  CfLanes block[CF_BLOCK];
  CfMergeSums sums;
  cf_load_block(&job->current, x, y, current);
  cf_merge_begin(&sums, shape, *variance);
  for (int frame = 0; frame < job->window.parts[0].count; frame++) {
    const CfScene *scene = &job->scenes[frame];
    if (scene->kind != CF_SCENE_SAME)
      continue;
    const CfVector move =
        cf_motion_at(&job->motion, frame, x + CF_BLOCK / 2, y + CF_BLOCK / 2, job->shift);
    const float offset = cf_fade_offset(job, scene);
    CfLanes squares = {0};
    cf_gather(&job->window, frame, x + move.x, y + move.y, CF_BLOCK, CF_BLOCK, (float *)block);
    CF_UNROLL
    for (int i = 0; i < CF_BLOCK; i++) {
      block[i] = block[i] * scene->gain + offset - current[i];
      squares += block[i] * block[i];
    }
    cf_dct(block);
    cf_merge_add(&sums, block, cf_sum_lanes(&squares), *variance);
  }
  CfLanes left;
  cf_merge_end(&sums, shape, block, &left);
  *variance *= cf_sum_lanes(&left);
  cf_inverse_dct(block);
  cf_add_block(&job->sums, x, y, block, CF_FULL_WEIGHT, scale);
}

CF_VECTORISED static void merge_row(const void *data, int row) {
  const CfMerge *job = data;
  const float scale = cf_sum_scale(&job->noise);
  float *variances = cf_float_row(&job->noise.variances, row);
  for (int column = 0; column < job->noise.variances.width; column++)
    merge_block(job, column * CF_STEP, row * CF_STEP, &variances[column], scale);
}

void cf_cpu_merge(CfDevice *device, const CfMerge *job) {
  cf_cpu_for_block_rows(device, job->noise.variances.height, merge_row, job);
}
