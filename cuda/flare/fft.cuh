#pragma once

#include "cuda/launch.cuh"
#include "filters/flare/spectrum.h"

namespace cf {

enum class Columns { BECOME_KERNEL, CONVOLVE, CONVOLVE_NORMALISED };

// `rows` have been transformed along their length. A convolution goes back into them.
void transform_columns(CfDevice *device, const CfLight &rows, const CfSpectrum &kernel,
                       Columns purpose);

} // namespace cf
