#pragma once

#include "cuda/launch.cuh"
#include "filters/array/operations.h"

namespace cf {

void pass_along(CfDevice *device, const CfLinePass *pass);

} // namespace cf
