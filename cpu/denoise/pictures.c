/* The passes over whole pictures, a row at a time. */
#include "cpu/denoise/block.h"

CF_VECTORISED static void reduce_rows(const void *data, const CfCpuPart *part) {
  const CfReduction *job = data;
  const int width = job->src.width;
  const int natural = cf_reduced_size(width, job->shift.x);
  const float share = 1.0F / (float)(1 << (job->shift.x + job->shift.y));
  float *restrict sums = part->scratch;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    const int top = cf_reduction_source(y, job->src.height, job->shift.y);
    memset(sums, 0, sizeof *sums * width);
    for (int i = 0; i < 1 << job->shift.y; i++) {
      const float *row = cf_float_row(&job->src, cf_mirror(top + i, job->src.height));
      for (int x = 0; x < width; x++)
        sums[x] += row[x];
    }
    for (int x = width; x < natural << job->shift.x; x++)
      sums[x] = sums[cf_mirror(x, width)];
    for (int x = 0; x < job->dst.width; x++) {
      const float *block = sums + cf_reduction_source(x, width, job->shift.x);
      float sum = 0.0F;
      for (int i = 0; i < 1 << job->shift.x; i++)
        sum += block[i];
      cf_float_row(&job->dst, y)[x] = sum * share;
    }
  }
}

void cf_cpu_reduce(CfDevice *device, const CfReduction *jobs, int count) {
  for (const CfReduction *job = jobs; job < jobs + count; job++)
    cf_cpu_run(device, job->dst.height, sizeof(float) * (job->src.width + (1 << job->shift.x)),
               reduce_rows, job);
}

CF_VECTORISED static void add_coarse_rows(const void *data, const CfCpuPart *part) {
  const CfCoarseChange job = *(const CfCoarseChange *)data;
  for (int row = part->begin; cf_cpu_has(part, row); row++) {
    for (int column = 0; column < job.picture.width / CF_STEP; column++) {
      float changes[CF_STEP][CF_STEP];
      cf_coarse_changes(&job, column, row, changes);
      for (int y = 0; y < CF_STEP; y++)
        for (int x = 0; x < CF_STEP; x++)
          cf_float_row(&job.picture, row * CF_STEP + y)[column * CF_STEP + x] += changes[y][x];
    }
  }
}

void cf_cpu_add_coarse_change(CfDevice *device, const CfCoarseChange *jobs, int count) {
  for (const CfCoarseChange *job = jobs; job < jobs + count; job++)
    cf_cpu_run(device, job->picture.height / CF_STEP, 0, add_coarse_rows, job);
}

CF_VECTORISED static void write_rows(const void *data, const CfCpuPart *part) {
  const CfChannelOutput job = *(const CfChannelOutput *)data;
  float *restrict values = part->scratch;
  float *restrict limits = values + job.picture.width;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    for (int x = 0; x < job.picture.width && (y == part->begin || y % CF_STEP == 0); x += CF_STEP)
      limits[x] = limits[x + 1] = limits[x + 2] = limits[x + 3] =
          cf_removal_limit(&job, x / CF_STEP, y / CF_STEP);
    cf_gather(&job.noisy, cf_signal_current(&job.noisy), 0, y, job.dst.width, 1, values);
    for (int x = 0; x < job.dst.width; x++)
      values[x] = cf_channel_output(&job, values[x], cf_float_row(&job.picture, y)[x], limits[x]);
    for (int x = 0; x < job.dst.width; x++)
      cf_write(&job.dst, cf_row(&job.dst, y), x * job.dst.channels, values[x]);
  }
}

void cf_cpu_write_channels(CfDevice *device, const CfChannelOutput *jobs, int count) {
  for (const CfChannelOutput *job = jobs; job < jobs + count; job++)
    cf_cpu_run(device, job->dst.height, 2 * sizeof(float) * job->picture.width, write_rows, job);
}

CF_VECTORISED static void recolour_rows(const void *data, const CfCpuPart *part) {
  const CfRecolouring job = *(const CfRecolouring *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int x = 0; x < job.dst[0].width; x++)
      cf_recolour(&job, x, y);
}

void cf_cpu_recolour(CfDevice *device, const CfRecolouring *job) {
  cf_cpu_run(device, job->dst[0].height, 0, recolour_rows, job);
}
