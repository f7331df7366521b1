/* The merge in time, a row of blocks at a time. Each finishes the samples that it shares with the
 * row above, so a core begins one row early. */
#include "cpu/denoise/block.h"

/* What a row of blocks removes: by the past alone, and by all frames. */
enum { PAST, ALL, KINDS };

typedef struct {
  const CfMerge *job;
  float *removed[KINDS]; /* CF_BLOCK rows of the picture's width */
  CfLanes down;          /* each row's share */
  bool is_own_row;
} Work;

CF_FORMULA float energy_between(const CfLanes a[CF_BLOCK], const CfLanes b[CF_BLOCK]) {
  CfLanes squares = {0};
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++)
    squares += (a[i] - b[i]) * (a[i] - b[i]);
  return cf_sum_lanes(&squares);
}

/* At the nearest whole position. */
CF_FORMULA void load_nearest(const CfMerge *job, int frame, const CfNeighbour *at, CfLanes *block) {
  cf_gather(&job->window, frame, at->x.nearest, at->y.nearest, CF_BLOCK, CF_BLOCK, (float *)block);
}

enum { PITCH = 2 * CF_BLOCK }; /* whole vectors, of which CF_TAPPED samples are used */

CF_FORMULA void apply_history(const CfMerge *job, int left, int top, float *restrict samples) {
  const int width = cf_signal_width(&job->window);
  for (int y = 0; y < CF_TAPPED; y++) {
    const uint16_t *row =
        cf_u16_row(&job->earlier.removed, cf_mirror(top + y, cf_signal_height(&job->window)));
    if (left >= 0 && left + PITCH <= width)
      for (int x = 0; x < PITCH; x++)
        samples[y * PITCH + x] -= cf_from_bfloat(row[left + x]);
    else
      for (int x = 0; x < CF_TAPPED; x++)
        samples[y * PITCH + x] -= cf_from_bfloat(row[cf_mirror(left + x, width)]);
  }
}

CF_FORMULA void add_frame(const Work *work, CfMergeSums *sums, const CfLanes *current, int frame,
                          const CfNeighbour *at, CfMatch match, float variance) {
  const CfMerge *job = work->job;
  float samples[CF_TAPPED * PITCH];
  CfLanes rows[CF_TAPPED] = {{0}}, block[CF_BLOCK] = {{0}};
  cf_gather(&job->window, frame, at->x.first, at->y.first, PITCH, CF_TAPPED, samples);
  if (frame < cf_signal_current(&job->window) && job->earlier.removed.data)
    apply_history(job, at->x.first, at->y.first, samples);
#pragma GCC unroll 64
  for (int i = 0; i < CF_TAPPED * CF_TAPS; i++)
    rows[i / CF_TAPS] +=
        at->x.taps[i % CF_TAPS] * *(const CfLanes *)(samples + i / CF_TAPS * PITCH + i % CF_TAPS);
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK * CF_TAPS; i++)
    block[i / CF_TAPS] += at->y.taps[i % CF_TAPS] * rows[i / CF_TAPS + i % CF_TAPS];
  CfLanes squares = {0};
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++) {
    block[i] = block[i] * at->gain + at->offset - current[i];
    squares += block[i] * block[i];
  }
  match.energy = cf_sum_lanes(&squares);
  match.error = at->error;
  cf_dct(block);
  cf_merge_add(sums, block, match, (const CfLanes *)job->noise.spectrum->inverse_shape, variance);
}

/* Returns the share of the variance that is left. */
CF_FORMULA float add_result(const Work *work, const CfMergeSums *sums, int column, int kind) {
  const CfMerge *job = work->job;
  CfLanes removed[CF_BLOCK], left, across;
  cf_merge_result(sums, (const CfLanes *)job->noise.spectrum->shape, removed, &left);
  cf_inverse_dct(removed);
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++)
    across[i] = cf_merge_share(column, job->variances.width, i);
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++)
    *(CfLanes *)(work->removed[kind] + i * job->picture.width + column * CF_STEP) +=
        removed[i] * across * work->down[i];
  return cf_sum_lanes(&left);
}

CF_FORMULA void merge_block(const Work *work, int column, int row) {
  const CfMerge *job = work->job;
  const CfStack *window = &job->window.parts[0];
  const int x = column * CF_STEP, y = row * CF_STEP;
  const float variance = cf_float_row(&job->noise.variances, row)[column];
  CfLanes current[CF_BLOCK], other[CF_BLOCK], before[CF_BLOCK];
  CfMergeSums sums;
  cf_gather(&job->window, window->current, x, y, CF_BLOCK, CF_BLOCK, (float *)current);

  if (cf_merge_takes(job, window->current - 1)) {
    const CfNeighbour at = cf_merge_neighbour(job, 0, x, y);
    load_nearest(job, 0, &at, other);
    cf_merge_begin(&sums, cf_novelty(energy_between(other, current), variance));
    add_frame(work, &sums, current, 0, &at,
              (CfMatch){.ratio = cf_earlier_ratio(job, &at), .novelty = 1.0F}, variance);
  } else {
    cf_merge_begin(&sums, 1.0F);
  }
  float left = add_result(work, &sums, column, PAST);
  if (work->is_own_row && job->next.ratios.data)
    cf_float_row(&job->next.ratios, row)[column] = cf_minf(left, 1.0F);

  memcpy(before, current, sizeof before);
  for (int frame = window->current + 1; frame < window->count; frame++) {
    if (!cf_merge_takes(job, frame))
      continue;
    const CfNeighbour at = cf_merge_neighbour(job, frame, x, y);
    load_nearest(job, frame, &at, other);
    const float novelty = cf_novelty(energy_between(other, before), variance);
    add_frame(work, &sums, current, frame, &at, (CfMatch){.ratio = 1.0F, .novelty = novelty},
              variance);
    memcpy(before, other, sizeof before);
  }
  if (work->removed[ALL] != work->removed[PAST])
    left = add_result(work, &sums, column, ALL);
  if (work->is_own_row)
    cf_float_row(&job->variances, row)[column] = variance * cf_minf(left, 1.0F);
}

CF_FORMULA void write_rows(const Work *work, int top, int count) {
  const CfMerge *job = work->job;
  const int width = job->picture.width;
  for (int y = 0; y < count; y++) {
    float *restrict picture = cf_float_row(&job->picture, top + y);
    cf_gather(&job->window, cf_signal_current(&job->window), 0, top + y, width, 1, picture);
    for (int x = 0; x < width; x++)
      picture[x] -= work->removed[ALL][y * width + x];
    for (int x = 0; x < width && job->next.removed.data; x++)
      cf_u16_row(&job->next.removed, top + y)[x] = cf_to_bfloat(work->removed[PAST][y * width + x]);
  }
}

CF_VECTORISED static void merge_rows(const void *data, const CfCpuPart *part) {
  const CfMerge job = *(const CfMerge *)data;
  const CfStack *window = &job.window.parts[0];
  const size_t half = (size_t)CF_STEP * job.picture.width;
  const int kinds = window->current + 1 < window->count ? KINDS : 1;
  Work work = {&job, .removed = {part->scratch, (float *)part->scratch + 2 * half * (kinds - 1)}};
  memset(part->scratch, 0, sizeof(float) * 2 * half * kinds);

  for (int row = cf_max(part->begin - 1, 0); cf_cpu_has(part, row); row++) {
    work.is_own_row = row >= part->begin;
    for (int i = 0; i < CF_BLOCK; i++)
      work.down[i] = cf_merge_share(row, job.variances.height, i);
    for (int column = 0; column < job.variances.width; column++)
      merge_block(&work, column, row);
    if (work.is_own_row)
      write_rows(&work, row * CF_STEP, row + 1 < job.variances.height ? CF_STEP : CF_BLOCK);
    for (int kind = 0; kind < kinds; kind++) {
      memcpy(work.removed[kind], work.removed[kind] + half, sizeof(float) * half);
      memset(work.removed[kind] + half, 0, sizeof(float) * half);
    }
  }
}

CF_VECTORISED static void copy_rows(const void *data, const CfCpuPart *part) {
  const CfMerge *job = data;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    cf_gather(&job->window, cf_signal_current(&job->window), 0, y, job->picture.width, 1,
              cf_float_row(&job->picture, y));
    if (y < job->variances.height)
      memcpy(cf_row(&job->variances, y), cf_row(&job->noise.variances, y),
             cf_row_bytes(&job->variances));
  }
}

void cf_cpu_merge(CfDevice *device, const CfMerge *jobs, int count) {
  for (const CfMerge *job = jobs; job < jobs + count; job++) {
    if (job->motion.scenes)
      cf_cpu_run(device, job->variances.height,
                 sizeof(float) * KINDS * CF_BLOCK * job->picture.width, merge_rows, job);
    else
      cf_cpu_run(device, job->picture.height, 0, copy_rows, job);
  }
}
