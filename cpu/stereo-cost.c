#include "cpu/cpu.h"

typedef struct {
  CfStereoPair pair;
  CfCost cost;
  CfPlane dst;
} Job;

CF_VECTORISED static void cost_rows(const void *data, int begin, int end, void *scratch) {
  const Job *job = data;
  const CfStereoPair pair = job->pair;
  const ptrdiff_t per_pixel = job->dst.channels;
  const bool is_census = job->cost.kind == CF_COST_CENSUS;
  uint64_t *left = scratch;
  uint64_t *right = left + pair.width;

  for (int y = begin; y < end; y++) {
    for (int x = 0; x < pair.width; x++) {
      left[x] = cf_feature(&pair, job->cost, CF_LEFT, x, y);
      right[x] = cf_feature(&pair, job->cost, CF_RIGHT, x, y);
    }
    for (int index = 0; index < cf_round_up(pair.disparities, job->dst.channels); index++) {
      uint8_t *restrict row = cf_row(&job->dst, index / job->dst.channels * pair.height + y);
      if (index % per_pixel == 0)
        memset(row, CF_COST_OUTSIDE, cf_row_bytes(&job->dst));
      const int d = pair.min_disparity + index;
      const int stop = index < pair.disparities ? cf_min(pair.width + d, pair.width) : 0;
      for (int x = cf_max(d, 0); x < stop; x++)
        row[x * per_pixel + index % per_pixel] =
            (uint8_t)(is_census ? __builtin_popcountll(left[x] ^ right[x - d])
                                : cf_abs((int)left[x] - (int)right[x - d]));
    }
  }
}

void cf_cpu_cost_volume(CfDevice *device, const CfStereoPair *pair, CfCost cost,
                        const CfPlane *dst) {
  cf_cpu_run(device, pair->height, 2 * sizeof(uint64_t) * pair->width, cost_rows,
             &(Job){*pair, cost, *dst});
}
