#include "cuda/denoise/operations.cuh"

extern "C" const CfDenoiseOperations cf_cuda_denoise = {
    .reduce = cf::reduce,
    .search_motion = cf::search_motion,
    .compare_scenes = cf::compare_scenes,
    .measure_patches = cf::measure_patches,
    .model_noise = cf::model_noise,
    .map_noise = cf::map_noise,
    .nlm = cf::nlm,
    .merge = cf::merge,
    .find_groups = cf::find_groups,
    .filter_groups = cf::filter_groups,
    .resolve = cf::resolve,
    .add_coarse_change = cf::add_coarse_change,
    .write_channel = cf::write_channel,
    .recolour = cf::recolour,
};
