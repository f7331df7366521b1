#include "cpu/stereo/operations.h"

extern const CfMotionOperations cf_cpu_motion;

const CfStereoOperations cf_cpu_stereo = {
    .cost_volume = cf_cpu_cost_volume,
    .remap = cf_cpu_remap,
    .motion = &cf_cpu_motion,
    .count_spare_bits = cf_cpu_count_spare_bits,
    .narrow_views = cf_cpu_narrow_views,
    .steady_views = cf_cpu_steady_views,
    .smooth_views = cf_cpu_smooth_views,
    .measure_mismatches = cf_cpu_measure_mismatches,
    .correct_views = cf_cpu_correct_views,
    .match = cf_cpu_match,
    .remove_speckles = cf_cpu_remove_speckles,
    .find_horizon = cf_cpu_find_horizon,
    .remove_too_far = cf_cpu_remove_too_far,
    .fill_holes = cf_cpu_fill_holes,
    .render = cf_cpu_render,
};
