// Compiles only with a toolkit that can build the back end. It includes what the kernels include.
#include "core/filter.h"
#include "cuda/tensor.cuh"
#include "cuda/wait.cuh"
#include "cuda/warp.cuh"

#include <algorithm>
#include <array>
#include <numeric>

#if CUDART_VERSION < 12000
#error "it is older than CUDA 12"
#endif
