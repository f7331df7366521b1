#include "cuda/flare/operations.cuh"

extern "C" const CfFlareOperations cf_cuda_flare = {
    .adapt = cf::adapt,
    .extract_light = cf::extract_light,
    .add_light = cf::add_light,
    .add_ghosts = cf::add_ghosts,
    .tent = cf::tent,
    .draw_kernel = cf::draw_kernel,
    .find_peak = cf::find_peak,
    .fft_new = cf::fft_new,
    .fft_free = cf::fft_free,
    .fft_kernel = cf::fft_kernel,
    .fft_convolve = cf::fft_convolve,
};
