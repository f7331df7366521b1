#include "cuda/stereo/operations.cuh"

extern "C" const CfMotionOperations cf_cuda_motion;

extern "C" const CfStereoOperations cf_cuda_stereo = {
    .cost_volume = cf::cost_volume,
    .remap = cf::remap,
    .motion = &cf_cuda_motion,
    .count_spare_bits = cf::count_spare_bits,
    .narrow_views = cf::narrow_views,
    .steady_views = cf::steady_views,
    .smooth_views = cf::smooth_views,
    .measure_mismatches = cf::measure_mismatches,
    .correct_views = cf::correct_views,
    .match = cf::match,
    .remove_speckles = cf::remove_speckles,
    .find_horizon = cf::find_horizon,
    .remove_too_far = cf::remove_too_far,
    .fill_holes = cf::fill_holes,
    .render = cf::render,
};
