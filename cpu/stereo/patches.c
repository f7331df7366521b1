/* Measures how the views differ; see filters/stereo/patches.h. */
#include "cpu/stereo/operations.h"

typedef struct {
  CfSgmViews views;
  CfPatchResults *results;
} Job;

/* Column after column, so that the patch at any place along a strip is one run of samples. */
CF_FORMULA void read_strip(const uint8_t *corner, int pitch, int width, int16_t *strip) {
  for (int x = 0; x < width; x++) {
    CF_UNROLL
    for (int y = 0; y < CF_PATCH_HEIGHT; y++)
      strip[x * CF_PATCH_HEIGHT + y] = corner[y * pitch + x];
  }
}

CF_FORMULA void sum_columns(const uint8_t *corner, int pitch, int width, int16_t *restrict sums) {
  for (int x = 0; x < width; x++) {
    sums[x] = 0;
    CF_UNROLL
    for (int y = 0; y < CF_PATCH_HEIGHT; y++)
      sums[x] = (int16_t)(sums[x] + corner[y * pitch + x]);
  }
}

CF_FORMULA uint64_t find_match(const CfSgmViews *views, CfPatch patch) {
  enum { WIDEST = CF_PATCH_WIDTH + CF_MAX_DISPARITIES };
  const int pitch = views->pair.width, width = patch.count + CF_PATCH_WIDTH - 1;
  int16_t left[CF_PATCH_AREA], right[WIDEST * CF_PATCH_HEIGHT], columns[WIDEST];
  read_strip(views->guides[CF_LEFT] + patch.y * pitch + patch.x, pitch, CF_PATCH_WIDTH, left);
  int left_sum = 0;
  for (int n = 0; n < CF_PATCH_AREA; n++)
    left_sum += left[n];
  uint64_t best = UINT64_MAX;
  for (int row = 0; row < CF_PATCH_ROWS; row++) {
    const uint8_t *corner =
        views->guides[CF_RIGHT] + (patch.y + row - CF_PATCH_REACH) * pitch + patch.first;
    read_strip(corner, pitch, width, right);
    sum_columns(corner, pitch, width, columns);
    int sum = left_sum;
    for (int x = 0; x < CF_PATCH_WIDTH - 1; x++)
      sum -= columns[x];
    for (int i = 0; i < patch.count; sum += columns[i++]) {
      int squares = 0;
      for (int n = 0; n < CF_PATCH_AREA; n++) {
        const int16_t error = (int16_t)(left[n] - right[i * CF_PATCH_HEIGHT + n]);
        squares += error * error;
      }
      sum -= columns[i + CF_PATCH_WIDTH - 1];
      best = MIN(best, cf_patch_key(sum, squares, row, i));
    }
  }
  return best;
}

CF_VECTORISED static void measure_patches(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  for (int index = part->begin; cf_cpu_has(part, index); index++) {
    const CfPatch patch = cf_patch(&job->views.pair, index);
    job->results->at[CF_DRIFT][index] = job->results->at[CF_SHADING][index] = CF_PATCH_BLANK;
    if (patch.count == 0)
      continue;
    const uint64_t key = find_match(&job->views, patch);
    CfPatchSums sums = {0};
    for (int y = 0; y < CF_PATCH_HEIGHT; y++)
      for (int x = 0; x < CF_PATCH_WIDTH; x++)
        cf_patch_add(&job->views, patch, key, x, y, &sums);
    job->results->at[CF_DRIFT][index] = cf_patch_drift(&sums, key);
    job->results->at[CF_SHADING][index] = cf_patch_shading(&sums);
  }
}

void cf_cpu_measure_mismatches(CfDevice *device, const CfSgmViews *views) {
  CfPatchResults results;
  CfZonesWork work;
  cf_cpu_run(device, CF_PATCHES, 0, measure_patches, &(Job){*views, &results});
  for (int kind = 0; kind < CF_MISMATCHES && cf_device_goes_on(device); kind++)
    cf_fit_zones(views, &results, kind, &work);
}
