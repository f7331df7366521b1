#include "cuda/blur/operations.cuh"

extern "C" const CfBlurOperations cf_cuda_blur = {
    .box = cf::box,
    .convolve = cf::convolve,
    .halve = cf::halve,
    .enlarge = cf::enlarge,
    .join_alpha = cf::join_alpha,
    .part_alpha = cf::part_alpha,
    .packed_box = cf::packed_box,
};
