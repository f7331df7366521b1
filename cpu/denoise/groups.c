/* Filtering groups of blocks, one group at a time. */
#include "cpu/denoise/block.h"

typedef CfLanes Blocks[CF_GROUP][CF_BLOCK];

CF_FORMULA void transform(const CfPlane *picture, const CfGroup *group, int x, int y,
                          Blocks blocks) {
  for (int i = 0; i < CF_GROUP; i++) {
    CfLanes block[CF_BLOCK];
    cf_load_block(picture, x + cf_offset_x(group->offsets[i]), y + cf_offset_y(group->offsets[i]),
                  block);
    cf_dct(block);
    memcpy(blocks[i], block, sizeof block);
  }
  cf_haar(blocks, false);
}

/* Turns the coefficients into what is removed of them, and returns the group's weight. */
CF_FORMULA float shrink(Blocks blocks, Blocks pilot, const CfLanes *shape, float variance) {
  const CfLanes one = {1, 1, 1, 1, 1, 1, 1, 1};
  CfLanes kept = {0};
  for (int i = 0; i < CF_GROUP; i++) {
    const float terms = cf_haar_terms(i);
    CF_UNROLL
    for (int v = 0; v < CF_BLOCK; v++) {
      const CfLanes noise =
          shape[v] * (variance * terms * (pilot ? CF_WIENER_NOISE : CF_HARD_THRESHOLD));
      CfLanes loss;
      if (pilot)
        loss = noise / (pilot[i][v] * pilot[i][v] + noise + FLT_MIN);
      else
        loss = (CfLanes)((CfWords)(blocks[i][v] * blocks[i][v] < noise) & (CfWords)one);
      if (i == 0 && v == 0)
        loss[0] = 0.0F;
      kept += (1.0F - loss) * (1.0F - loss) * shape[v];
      blocks[i][v] *= loss * (1.0F / terms);
    }
  }
  return cf_group_weight(cf_sum_lanes(&kept), shape[0][0]);
}

CF_VECTORISED static void filter_row(const void *data, int row) {
  const CfGroupFilter job = *(const CfGroupFilter *)data;
  const CfLanes *shape = (const CfLanes *)job.noise.spectrum->boosted[job.noise.scale];
  const float scale = cf_sum_scale(&job.noise);
  const int y = row * CF_STEP;
  for (int column = 0; column < job.noise.variances.width; column++) {
    const CfGroup group = *cf_group_at(&job.groups, column, row);
    const float variance = cf_float_row(&job.noise.variances, row)[column];
    const int x = column * CF_STEP;
    _Alignas(sizeof(CfLanes)) Blocks blocks;
    _Alignas(sizeof(CfLanes)) Blocks pilot;
    transform(&job.picture, &group, x, y, blocks);
    if (job.pilot.data)
      transform(&job.pilot, &group, x, y, pilot);
    const float weight = job.pilot.data ? shrink(blocks, pilot, shape, variance)
                                        : shrink(blocks, NULL, shape, variance);
    cf_haar(blocks, true);
    for (int i = 0; i < CF_GROUP; i++) {
      CfLanes block[CF_BLOCK];
      memcpy(block, blocks[i], sizeof block);
      cf_inverse_dct(block);
      cf_add_block(&job.sums, x + cf_offset_x(group.offsets[i]), y + cf_offset_y(group.offsets[i]),
                   block, weight, scale);
    }
  }
}

void cf_cpu_filter_groups(CfDevice *device, const CfGroupFilter *job) {
  cf_device_chose(device, "groups of blocks in vectors");
  cf_cpu_for_block_rows(device, job->noise.variances.height, filter_row, job);
}
