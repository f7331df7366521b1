#include "cpu/denoise/operations.h"

typedef struct {
  const CfNoiseProbe *probe;
  int scale;
  int *histogram;
} Job;

static void measure_blocks(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  for (int block = part->begin; cf_cpu_has(part, block); block++) {
    const CfNoiseSums sums = cf_noise_sums(job->probe, job->scale, block, 0, 1);
    const int bin = cf_noise_bin(&job->probe->planes[0], job->scale, sums);
    if (bin >= 0)
      g_atomic_int_inc(&job->histogram[bin]);
  }
}

void cf_cpu_estimate_noise(CfDevice *device, const CfNoiseProbe *probe, CfNoiseState *state) {
  memset(state->histogram, 0, sizeof state->histogram);
  for (int scale = 0; scale < CF_NOISE_SCALES; scale++)
    cf_cpu_run(device, cf_noise_blocks(probe, scale), 0, measure_blocks,
               &(Job){probe, scale, state->histogram[scale]});
  const CfNoiseState *counted = state;
  state->level =
      cf_noise_follow(state->level, cf_noise_measure(counted->histogram), probe->restarts);
}

void cf_cpu_find_cuts(CfDevice *device, const CfStack *src, CfNoiseLevel noise, bool *other_scene) {
  for (int frame = 0; frame < src->count && cf_device_goes_on(device); frame++) {
    int differing = 0;
    for (int block = 0; block < CF_SCENE_BLOCKS; block++)
      differing += cf_scene_block_differs(src, frame, block, cf_noise_level(noise));
    other_scene[frame] = cf_is_other_scene(differing);
  }
}
