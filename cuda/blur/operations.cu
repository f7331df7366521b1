#include "cuda/blur/operations.cuh"

extern "C" const CfBlurOperations cf_cuda_blur = {
    .box = cf::box,
    .convolve = cf::convolve,
    .halve = cf::halve,
    .enlarge = cf::enlarge,
};
