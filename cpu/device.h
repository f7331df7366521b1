#pragma once

#include "core/device.h"

/* The processor, with all its cores. Operations finish before they return. */
CfDevice *cf_cpu_device_new(void);
