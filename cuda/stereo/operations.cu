#include "cuda/stereo/operations.cuh"

extern "C" const CfStereoOperations cf_cuda_stereo = {
    .cost_volume = cf::cost_volume,
    .remap = cf::remap,
    .smooth_views = cf::smooth_views,
    .measure_rows = cf::measure_rows,
    .copy_views = cf::copy_views,
    .match = cf::match,
    .remove_speckles = cf::remove_speckles,
    .find_horizon = cf::find_horizon,
    .fill_holes = cf::fill_holes,
    .render = cf::render,
};
