#include "cpu/denoise/operations.h"

const CfDenoiseOperations cf_cpu_denoise = {
    .estimate_noise = cf_cpu_estimate_noise,
    .find_cuts = cf_cpu_find_cuts,
    .nlm = cf_cpu_nlm,
};
