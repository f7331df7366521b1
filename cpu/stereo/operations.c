#include "cpu/stereo/operations.h"

const CfStereoOperations cf_cpu_stereo = {
    .cost_volume = cf_cpu_cost_volume,
    .prepare_views = cf_cpu_prepare_views,
    .match = cf_cpu_match,
    .remove_speckles = cf_cpu_remove_speckles,
    .fill_holes = cf_cpu_fill_holes,
    .render_disparity = cf_cpu_render_disparity,
};
