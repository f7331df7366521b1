#pragma once

#include "cpu/cpu.h"
#include "filters/array/operations.h"

void cf_cpu_pass_along(CfDevice *device, const CfLinePass *pass);
void cf_cpu_slide(CfDevice *device, const CfBricks *job);
