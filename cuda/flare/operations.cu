#include "cuda/flare/operations.cuh"

extern "C" const CfFlareOperations cf_cuda_flare = {
    .adapt = cf::adapt,
    .extract_light = cf::extract_light,
    .add_light = cf::add_light,
    .add_ghosts = cf::add_ghosts,
    .tent = cf::tent,
    .draw_kernel = cf::draw_kernel,
    .fft_state_bytes = cf::fft_state_bytes,
    .fft_kernel = cf::fft_kernel,
    .fft_convolve = cf::fft_convolve,
};
