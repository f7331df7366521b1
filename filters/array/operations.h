/* What filters on arrays ask of a back end. */
#pragma once

#include "core/device.h"
#include "filters/array/bricks.h"
#include "filters/array/lines.h"

CF_BEGIN_DECLS

typedef struct CfArrayOperations {
  void (*pass_along)(CfDevice *device, const CfLinePass *pass);
  void (*gather)(CfDevice *device, const CfBricks *job);
  void (*scatter)(CfDevice *device, const CfBricks *job);
} CfArrayOperations;

CF_END_DECLS
