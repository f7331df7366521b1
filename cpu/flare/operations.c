#include "cpu/flare/operations.h"

const CfFlareOperations cf_cpu_flare = {
    .adapt = cf_cpu_adapt,
    .extract_light = cf_cpu_extract_light,
    .add_light = cf_cpu_add_light,
    .add_ghosts = cf_cpu_add_ghosts,
    .tent = cf_cpu_tent,
    .draw_kernel = cf_cpu_draw_kernel,
    .find_peak = cf_cpu_find_peak,
    .fft_new = cf_cpu_fft_new,
    .fft_free = cf_cpu_fft_free,
    .fft_kernel = cf_cpu_fft_kernel,
    .fft_convolve = cf_cpu_fft_convolve,
};
