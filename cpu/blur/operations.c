#include "cpu/blur/operations.h"

const CfBlurOperations cf_cpu_blur = {
    .box = cf_cpu_box,
    .convolve = cf_cpu_convolve,
    .halve = cf_cpu_halve,
    .enlarge = cf_cpu_enlarge,
    .join_alpha = cf_cpu_join_alpha,
    .part_alpha = cf_cpu_part_alpha,
};
