#include "cuda/stereo/operations.cuh"

extern "C" const CfStereoOperations cf_cuda_stereo = {
    .cost_volume = cf::cost_volume,
    .prepare_views = cf::prepare_views,
    .match = cf::match,
    .remove_speckles = cf::remove_speckles,
    .fill_holes = cf::fill_holes,
    .render_disparity = cf::render_disparity,
};
