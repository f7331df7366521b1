#include "cpu/stereo/operations.h"

typedef struct {
  CfStereoPair pair;
  CfCost cost;
  CfPlane dst;
} Job;

static int window_pitch(const CfStereoPair *pair, CfCost cost) {
  return pair->width + 2 * cost.radius;
}

/* `window` has room for the rows around y. */
CF_FORMULA void find_features(const CfStereoPair *pair, CfCost cost, int view, int y,
                              uint16_t *restrict window, uint64_t *restrict features) {
  const int pitch = window_pitch(pair, cost);
  uint16_t *first = window + (ptrdiff_t)cost.radius * (pitch + 1);
  for (int dy = -cost.radius; dy <= cost.radius; dy++)
    for (int x = -cost.radius; x < pair->width + cost.radius; x++)
      first[dy * pitch + x] = (uint16_t)cf_intensity(pair, view, x, y + dy);
  for (int x = 0; x < pair->width; x++)
    features[x] = cf_feature(pair, cost, first + x, pitch);
}

CF_VECTORISED static void cost_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfStereoPair pair = job->pair;
  const ptrdiff_t per_pixel = job->dst.channels;
  const bool is_census = job->cost.kind == CF_COST_CENSUS;
  uint64_t *left = part->scratch;
  uint64_t *right = left + pair.width;
  uint16_t *window = (uint16_t *)(right + pair.width);

  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    find_features(&pair, job->cost, CF_LEFT, y, window, left);
    find_features(&pair, job->cost, CF_RIGHT, y, window, right);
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
  const size_t window_bytes = sizeof(uint16_t) * window_pitch(pair, cost) * (2 * cost.radius + 1);
  cf_cpu_run(device, pair->height, 2 * sizeof(uint64_t) * pair->width + window_bytes, cost_rows,
             &(Job){*pair, cost, *dst});
}
