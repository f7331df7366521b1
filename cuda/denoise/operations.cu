#include "cuda/denoise/operations.cuh"

extern "C" const CfDenoiseOperations cf_cuda_denoise = {
    .estimate_noise = cf::estimate_noise,
    .find_cuts = cf::find_cuts,
    .nlm = cf::nlm,
};
