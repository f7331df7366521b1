/* See filters/array/bricks.h. */
#include "cpu/array/operations.h"

static void gather_rows(const void *data, const CfCpuPart *part) {
  const CfBricks job = *(const CfBricks *)data;
  for (int row = part->begin; cf_cpu_has(part, row); row++) {
    switch (job.from.type) {
#define GATHER(type)                                                                               \
  case type:                                                                                       \
    cf_gather_row(&job, type, row, 0, 1);                                                          \
    break;
      CF_EACH_ARRAY_TYPE(GATHER)
    }
  }
}

/* A function for each type, since one for all takes the compiler several times as long. */
#define SCATTER_ROWS(type)                                                                         \
  CF_VECTORISED static void scatter_rows_##type(const void *data, const CfCpuPart *part) {         \
    const CfBricks job = *(const CfBricks *)data;                                                  \
    for (int row = part->begin; cf_cpu_has(part, row); row++)                                      \
      job.bisects ? cf_scatter_row(&job, type, true, row, 0, CF_MOST_LANES, CF_MOST_LANES)         \
                  : cf_scatter_row(&job, type, false, row, 0, 1, 1);                               \
  }
CF_EACH_ARRAY_TYPE(SCATTER_ROWS)

#define ENTRY(type) [type] = scatter_rows_##type,
static const CfCpuFunc scatter_rows[] = {CF_EACH_ARRAY_TYPE(ENTRY)};

static void gather(CfDevice *device, const CfBricks *job) {
  cf_cpu_run(device, cf_gathered_rows(job), 0, gather_rows, job);
}

static void scatter(CfDevice *device, const CfBricks *job) {
  if (job->slides)
    cf_cpu_slide(device, job);
  else
    cf_cpu_run(device, cf_result_rows(job), 0, scatter_rows[job->from.type], job);
}

const CfArrayOperations cf_cpu_array = {cf_cpu_pass_along, gather, scatter};
