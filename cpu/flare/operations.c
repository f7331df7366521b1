#include "cpu/flare/operations.h"

const CfFlareOperations cf_cpu_flare = {
    .adapt = cf_cpu_adapt,
    .extract_light = cf_cpu_extract_light,
    .add_light = cf_cpu_add_light,
    .add_ghosts = cf_cpu_add_ghosts,
    .tent = cf_cpu_tent,
    .draw_kernel = cf_cpu_draw_kernel,
    .fft_state_bytes = cf_cpu_fft_state_bytes,
    .fft_kernel = cf_cpu_fft_kernel,
    .fft_convolve = cf_cpu_fft_convolve,
};
