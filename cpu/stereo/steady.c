/* Steadies the views, a cell of the motion search at a time; see filters/stereo/steady.h. */
#include "cpu/stereo/operations.h"

CF_VECTORISED static void narrow_rows(const void *data, const CfCpuPart *part) {
  const CfSteadying job = *(const CfSteadying *)data;
  const int spare_bits = cf_spare_bits(&job.views);
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int x = 0; x < job.in.width; x++)
      cf_row(&job.bytes[1], y)[x] = cf_search_byte(spare_bits, cf_fresh_sample(&job, x, y));
}

void cf_cpu_narrow_views(CfDevice *device, const CfSteadying *job) {
  cf_cpu_run(device, job->in.height, 0, narrow_rows, job);
}

/* Returns the sum of their squares. */
CF_FORMULA int find_changes(const CfSteadying *job, CfVector moved, int left, int top,
                            const int *fresh, int *changes) {
  int squares = 0;
  for (int i = 0; i < CF_CELL_AREA; i++) {
    const int x = cf_min(left + i % CF_MOTION_CELL, job->in.width - 1);
    const int y = cf_min(top + i / CF_MOTION_CELL, job->in.height - 1);
    changes[i] = cf_change_at(job, moved, x, y, fresh[i]);
    squares += changes[i] * changes[i];
  }
  return squares;
}

CF_FORMULA void steady_cell(const CfSteadying *job, int column, int row) {
  const int left = column * CF_MOTION_CELL, top = row * CF_MOTION_CELL;
  const bool has_history = job->motion.scenes != NULL;
  int fresh[CF_CELL_AREA], both[2][CF_CELL_AREA] = {0}, sums[2] = {0, 0};
  for (int i = 0; i < CF_CELL_AREA; i++)
    fresh[i] = cf_fresh_sample(job, left + i % CF_MOTION_CELL, top + i / CF_MOTION_CELL);
  if (has_history) {
    const CfVector own = *cf_motion_cell(&job->motion.vectors, 0, column, row);
    sums[0] = find_changes(job, job->usual->motion, left, top, fresh, both[0]);
    sums[1] = find_changes(job, own, left, top, fresh, both[1]);
  }
  const bool is_alone = cf_moves_alone(sums[1], sums[0]);
  const int *changes = both[is_alone], squares = sums[is_alone];
  const int noise = has_history ? job->usual->noise : 0;
  const int weight = has_history ? cf_history_weight(job, noise, squares) : 0;
  const int spare_bits = cf_spare_bits(&job->views);
  for (int y = top; y < cf_min(top + CF_MOTION_CELL, job->in.height); y++) {
    for (int x = left; x < cf_min(left + CF_MOTION_CELL, job->in.width); x++) {
      const int i = (y - top) * CF_MOTION_CELL + x - left;
      const uint16_t sample = cf_steadied_sample(noise, weight, fresh[i], changes[i]);
      cf_u16_row(&job->steadied, y)[x] = sample;
      cf_row(&job->bytes[0], y)[x] = cf_search_byte(spare_bits, sample);
    }
  }
}

CF_VECTORISED static void steady_rows(const void *data, const CfCpuPart *part) {
  const CfSteadying job = *(const CfSteadying *)data;
  for (int row = part->begin; cf_cpu_has(part, row); row++)
    for (int column = 0; column * CF_MOTION_CELL < job.in.width; column++)
      steady_cell(&job, column, row);
}

void cf_cpu_steady_views(CfDevice *device, const CfSteadying *job) {
  CfChangeWork work;
  if (job->motion.scenes && cf_device_goes_on(device))
    cf_measure_change(job, &work);
  cf_cpu_run(device, cf_ceil_div(job->in.height, CF_MOTION_CELL), 0, steady_rows, job);
}
