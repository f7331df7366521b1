/* Measures the drift of the rows; see filters/stereo/rows.h. */
#include "cpu/stereo/operations.h"

typedef struct {
  CfSgmViews views;
  int *drifts;
} Job;

/* Slides each pixel of the patch along all of its columns at once. */
CF_FORMULA uint64_t find_match(const CfSgmViews *views, CfPatch patch) {
  const int pitch = views->pair.width;
  const uint8_t *left = views->guides[CF_LEFT] + patch.y * pitch + patch.x;
  uint64_t best = UINT64_MAX;
  for (int row = 0; row < CF_PATCH_ROWS; row++) {
    const uint8_t *right =
        views->guides[CF_RIGHT] + (patch.y + row - CF_PATCH_REACH) * pitch + patch.first;
    int16_t sums[CF_MAX_DISPARITIES] = {0};
    int squares[CF_MAX_DISPARITIES] = {0};
    for (int y = 0; y < CF_PATCH_HEIGHT; y++) {
      for (int i = 0; i < patch.count; i++) {
        CF_UNROLL
        for (int x = 0; x < CF_PATCH_WIDTH; x++) {
          const int16_t error = (int16_t)(left[y * pitch + x] - right[y * pitch + x + i]);
          sums[i] = (int16_t)(sums[i] + error);
          squares[i] += (uint16_t)(error * error);
        }
      }
    }
    for (int i = 0; i < patch.count; i++)
      best = MIN(best, cf_patch_key(sums[i], squares[i], row, i));
  }
  return best;
}

CF_VECTORISED static void measure_patches(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  for (int index = part->begin; cf_cpu_has(part, index); index++) {
    const CfPatch patch = cf_patch(&job->views.pair, index);
    job->drifts[index] = CF_PATCH_BLANK;
    if (patch.count == 0)
      continue;
    const uint64_t key = find_match(&job->views, patch);
    CfPatchSums sums = {0};
    for (int pixel = 0; pixel < CF_PATCH_AREA; pixel++)
      cf_patch_add(&job->views, patch, key, pixel, &sums);
    job->drifts[index] = cf_patch_drift(&sums, key);
  }
}

void cf_cpu_measure_rows(CfDevice *device, const CfSgmViews *views) {
  int drifts[CF_PATCHES];
  CfRowsWork work;
  cf_cpu_run(device, CF_PATCHES, 0, measure_patches, &(Job){*views, drifts});
  if (cf_device_goes_on(device))
    cf_fit_rows(views, drifts, &work);
}
