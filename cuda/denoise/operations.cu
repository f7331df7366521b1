#include "cuda/denoise/operations.cuh"

extern "C" const CfMotionOperations cf_cuda_motion;

extern "C" const CfDenoiseOperations cf_cuda_denoise = {
    .motion = &cf_cuda_motion,
    .measure_patches = cf::measure_patches,
    .model_noise = cf::model_noise,
    .map_noise = cf::map_noise,
    .nlm = cf::nlm,
    .merge = cf::merge,
    .reduce = cf::reduce,
    .find_groups = cf::find_groups,
    .filter_groups = cf::filter_groups,
    .add_coarse_change = cf::add_coarse_change,
    .write_channels = cf::write_channels,
    .recolour = cf::recolour,
};
