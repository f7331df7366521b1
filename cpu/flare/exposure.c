/* See filters/flare/exposure.h. */
#include "cpu/flare/operations.h"

static void add_to(CfCellSums *total, CfCellSums sums) {
  for (int i = 0; i < CF_CELL_SUMS; i++)
    total->at[i] += sums.at[i];
}

static void publish(const CfAdaptation *job, CfCellSums sums) {
  for (int i = 0; i < CF_CELL_SUMS; i++)
    __atomic_fetch_add(&job->scene->sums.at[i], sums.at[i], __ATOMIC_RELAXED);
}

CF_VECTORISED static void measure_rows(const void *data, const CfCpuPart *part) {
  const CfAdaptation job = *(const CfAdaptation *)data;
  CfCellSums sums = {0};
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    for (int x = 0; x < job.cells.width; x++) {
      float peak = 0.0F;
      float sum = 0.0F;
      for (int i = 0; i < CF_SCENE_CELL * CF_SCENE_CELL; i++) {
        const float level = cf_level_at(&job, x * CF_SCENE_CELL + i % CF_SCENE_CELL,
                                        y * CF_SCENE_CELL + i / CF_SCENE_CELL);
        peak = cf_maxf(level, peak);
        sum += level;
      }
      add_to(&sums, cf_measure_cell(&job, x, y, peak, sum));
    }
  }
  publish(&job, sums);
}

static void weigh_rows(const void *data, const CfCpuPart *part) {
  const CfAdaptation *job = data;
  CfCellSums sums = {0};
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int x = 0; x < job->cells.width; x++)
      add_to(&sums, cf_weigh_cell(job, x, y));
  publish(job, sums);
}

void cf_cpu_adapt(CfDevice *device, const CfAdaptation *job) {
  cf_cpu_run(device, job->cells.height, 0, measure_rows, job);
  cf_update_key(job);
  cf_cpu_run(device, job->cells.height, 0, weigh_rows, job);
  cf_update_gain(job);
}
