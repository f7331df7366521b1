#include "filters/flare/glow.h"

#include "filters/blur/operations.h"

/* The pyramid continues a picture with its edge, so that edge is made black. The left margin is
 * wide enough to keep rows aligned. */
enum { LEFT_MARGIN = CF_ROW_ALIGNMENT / sizeof(float), MARGIN = 1 };

int cf_glow_halvings(double size, float aspect) {
  /* In coarse pixels. The blur that is left then takes about 1% from a point's peak. */
  const double narrowest_core = 4.5;
  int halvings = 0;
  while (halvings < CF_MOST_STEPS &&
         cf_glow_core((float)size, 2) / MAX(aspect, 1) >= narrowest_core * (2 << halvings))
    halvings++;
  return halvings;
}

/* The glow's integral over all that a frame's kernel reaches, ray by ray, as a mean of the
 * channels. */
static double sum_of_glow(float size, float aspect, int width, int height) {
  enum { RAYS = 1024 };
  double sum = 0;
  for (int i = 0; i < RAYS; i++) {
    const double angle = (i + 0.5) / RAYS * G_PI_2;
    const double length = MIN(aspect * (width - 0.5) / cos(angle), (height - 0.5) / sin(angle));
    for (int c = 0; c < 3; c++) {
      const double core = cf_glow_core(size, c);
      sum += 1 - pow(1 + length * length / (core * core + CF_LEAST_VARIANCE), 1 - CF_GLOW_TAIL);
    }
  }
  return sum / (3 * RAYS) / aspect;
}

static CfLight inside(CfLight light) {
  light.data = cf_light_row(&light, MARGIN, 0) + LEFT_MARGIN;
  light.width -= LEFT_MARGIN + MARGIN;
  light.height -= 2 * MARGIN;
  return light;
}

static bool lay_out(CfDevice *device, CfGlow *self, int width, int height) {
  CfPlane bright = cf_plane_describe(width, 3 * height, 1, CF_F32);
  CfPlane flare = bright;
  if (!cf_buffer_hold_planes(device, &self->memory, (CfPlane *[]){&bright, &flare}, 2, "the flare"))
    return false;
  self->bright = self->flare =
      (CfLight){(float *)bright.data, width, height, (int)(bright.stride / sizeof(float))};
  self->flare.data = (float *)flare.data;
  cf_light_clear(device, &self->bright);
  return !device->error;
}

CfLight cf_glow_prepare(CfDevice *device, CfGlow *self, int width, int height, double size,
                        float aspect) {
  const int halvings = cf_glow_halvings(size, aspect);
  if (halvings != self->shape.halvings) {
    cf_glow_release(device, self);
    if (!lay_out(device, self, LEFT_MARGIN + width + MARGIN, height + 2 * MARGIN))
      return (CfLight){0};
  }
  const int top_width = cf_size_after(self->bright.width, halvings);
  const int top_height = cf_size_after(self->bright.height, halvings);
  if (self->shape.size != (float)size)
    self->shape =
        (CfKernelShape){.kernel = CF_KERNEL_GLOW,
                        .size = (float)size,
                        .aspect = aspect,
                        .reach = {top_width - 1, top_height - 1},
                        .halvings = halvings,
                        .gain = (float)(1 / sum_of_glow((float)size, aspect, width, height))};
  cf_convolver_prepare(device, &self->top, top_width, top_height, &self->shape, NULL);
  return inside(self->bright);
}

CfLight cf_glow_run(CfDevice *device, const CfGlow *self) {
  for (int c = 0; c < 3; c++) {
    const CfPlane bright = cf_light_channel(&self->bright, c);
    const CfPlane top = cf_light_channel(&self->top.picture, c);
    cf_blur_operations(device)->halve(device, &bright, &top, self->shape.halvings);
  }
  cf_convolver_run(device, &self->top);
  for (int c = 0; c < 3; c++) {
    const CfPlane top = cf_light_channel(&self->top.picture, c);
    const CfPlane flare = cf_light_channel(&self->flare, c);
    cf_blur_operations(device)->enlarge(device, &top, &flare, &flare, self->shape.halvings);
  }
  return inside(self->flare);
}

void cf_glow_release(CfDevice *device, CfGlow *self) {
  cf_convolver_release(device, &self->top);
  cf_buffer_release(device, &self->memory);
  *self = (CfGlow){0};
}
