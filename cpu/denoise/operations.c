#include "cpu/denoise/operations.h"

const CfDenoiseOperations cf_cpu_denoise = {
    .reduce = cf_cpu_reduce,
    .search_motion = cf_cpu_search_motion,
    .compare_scenes = cf_cpu_compare_scenes,
    .measure_patches = cf_cpu_measure_patches,
    .model_noise = cf_cpu_model_noise,
    .map_noise = cf_cpu_map_noise,
    .nlm = cf_cpu_nlm,
    .merge = cf_cpu_merge,
    .find_groups = cf_cpu_find_groups,
    .filter_groups = cf_cpu_filter_groups,
    .resolve = cf_cpu_resolve,
    .add_coarse_change = cf_cpu_add_coarse_change,
    .write_channel = cf_cpu_write_channel,
    .recolour = cf_cpu_recolour,
};
