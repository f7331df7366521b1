#include "cpu/blur/operations.h"

static void join_rows(const void *data, const CfCpuPart *part) {
  const CfAlphaJob job = *(const CfAlphaJob *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int x = 0; x < job.color.width; x++)
      cf_join_pixel(&job, x, y);
}

void cf_cpu_join_alpha(CfDevice *device, const CfAlphaJob *job) {
  cf_cpu_run(device, job->color.height, 0, join_rows, job);
}

static void part_rows(const void *data, const CfCpuPart *part) {
  const CfAlphaJob job = *(const CfAlphaJob *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int x = 0; x < job.color.width; x++)
      cf_part_pixel(&job.joined, &job.color, x, y);
}

void cf_cpu_part_alpha(CfDevice *device, const CfPlane *joined, const CfPlane *color) {
  cf_cpu_run(device, color->height, 0, part_rows,
             &(CfAlphaJob){.color = *color, .joined = *joined});
}
