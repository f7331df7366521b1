/* A wide glow has no fine detail, so it is convolved at the top of a pyramid. */
#pragma once

#include "filters/flare/convolver.h"

typedef struct {
  CfBuffer memory;
  CfKernelShape shape;
  CfLight bright, flare; /* with their margins */
  CfConvolver top;
} CfGlow;

/* For a size in pixels. With 0, the glow is too narrow for all this. */
int cf_glow_halvings(double size, float aspect);

/* Returns where the bright part goes. The picture's size must stay until cf_glow_release(). */
CfLight cf_glow_prepare(CfDevice *device, CfGlow *self, int width, int height, double size,
                        float aspect);

/* Returns the flare. */
CfLight cf_glow_run(CfDevice *device, const CfGlow *self);
void cf_glow_release(CfDevice *device, CfGlow *self);
