// Compiles only with a toolkit that can build the back end.
#include <cufft.h>
#include <nvtx3/nvToolsExt.h>

#if CUDART_VERSION < 12000
#error "it is older than CUDA 12"
#endif
