/* Rank filters whose window lies along one row. Its keys are kept sorted as it slides, so a step
 * takes two searches and moves the keys between them. */
#include "cpu/array/operations.h"

#include <stdlib.h>

/* The count of keys below `key`. Without branches, which noise would mispredict. */
CF_FORMULA int place_of(const uint64_t *sorted, int size, uint64_t key) {
  int below = 0;
  for (int rest = size; rest > 1; rest -= rest / 2)
    below += sorted[below + rest / 2 - 1] < key ? rest / 2 : 0;
  return below + (sorted[below] < key);
}

CF_FORMULA void replace(uint64_t *sorted, int size, uint64_t leaving, uint64_t entering) {
  const int from = place_of(sorted, size, leaving), beyond = place_of(sorted, size, entering);
  const int rises = beyond > from, to = beyond - rises, first = cf_min(from, to);
  memmove(sorted + first + !rises, sorted + first + rises, cf_abs(to - from) * sizeof *sorted);
  sorted[to] = entering;
}

static int compare_keys(const void *a, const void *b) {
  return (*(const uint64_t *)a > *(const uint64_t *)b) -
         (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void slide_along_rows(const void *data, const CfCpuPart *part) {
  const CfBricks job = *(const CfBricks *)data;
  const CfArrayType type = job.from.type;
  const int size = job.axes[CF_X].size, bytes = cf_type_bytes(type);
  uint64_t *sorted = part->scratch;
  for (int index = part->begin; cf_cpu_has(part, index); index++) {
    const CfResultRow row = cf_result_row(&job, index);
    for (int i = 0; i < size; i++)
      sorted[i] = cf_load_bits(job.keys, bytes, row.corner + i);
    qsort(sorted, size, sizeof *sorted, compare_keys);
    for (int x = 0; x < row.width; x++) {
      if (x > 0)
        replace(sorted, size, cf_load_bits(job.keys, bytes, row.corner + x - 1),
                cf_load_bits(job.keys, bytes, row.corner + x - 1 + size));
      const int rank = job.omits_nan ? place_of(sorted, size, cf_last_key(type)) / 2 : job.rank;
      cf_store_bits(job.to, bytes, row.start + x * job.axes[CF_X].stride,
                    cf_array_bits(type, sorted[rank]));
    }
  }
}

void cf_cpu_slide(CfDevice *device, const CfBricks *job) {
  cf_cpu_run(device, cf_result_rows(job), job->axes[CF_X].size * sizeof(uint64_t), slide_along_rows,
             job);
}
