#include "cpu/denoise/operations.h"

extern const CfMotionOperations cf_cpu_motion;

const CfDenoiseOperations cf_cpu_denoise = {
    .motion = &cf_cpu_motion,
    .measure_patches = cf_cpu_measure_patches,
    .model_noise = cf_cpu_model_noise,
    .map_noise = cf_cpu_map_noise,
    .nlm = cf_cpu_nlm,
    .merge = cf_cpu_merge,
    .reduce = cf_cpu_reduce,
    .find_groups = cf_cpu_find_groups,
    .filter_groups = cf_cpu_filter_groups,
    .add_coarse_change = cf_cpu_add_coarse_change,
    .write_channels = cf_cpu_write_channels,
    .recolour = cf_cpu_recolour,
};
