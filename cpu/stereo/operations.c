#include "cpu/stereo/operations.h"

const CfStereoOperations cf_cpu_stereo = {
    .cost_volume = cf_cpu_cost_volume,
    .remap = cf_cpu_remap,
    .smooth_views = cf_cpu_smooth_views,
    .measure_rows = cf_cpu_measure_rows,
    .copy_views = cf_cpu_copy_views,
    .match = cf_cpu_match,
    .remove_speckles = cf_cpu_remove_speckles,
    .find_horizon = cf_cpu_find_horizon,
    .fill_holes = cf_cpu_fill_holes,
    .render = cf_cpu_render,
};
