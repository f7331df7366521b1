/* The built-in flare kernels, and the sums behind the tent. */
#pragma once

#include "filters/flare/codec.h"

typedef enum {
  CF_KERNEL_GLOW,
  CF_KERNEL_STAR,
  CF_KERNEL_STREAK,
  CF_KERNEL_TENT,
  CF_KERNEL_APERTURE, /* the shape of a ghost */
} CfKernel;

typedef struct {
  int kernel;
  int blades;
  float angle; /* radians, anticlockwise */
  float size;  /* pixels */
  CfRadius reach;
} CfKernelShape;

#define CF_PI 3.14159265F

/* Scattered light: a soft core with a tail that falls as a power of the distance. Its integral is
 * 1. The core never gets narrower than a pixel can show. */
CF_FORMULA float cf_glare(float squared_distance, float core, float tail) {
  const float squared_core = core * core + 0.3F;
  return (tail - 1.0F) / (CF_PI * squared_core) *
         powf(1.0F + squared_distance / squared_core, -tail);
}

/* A line of light's cross-section, with an integral of 1. */
CF_FORMULA float cf_ridge(float across, float width) {
  const float variance = width * width + 0.3F;
  return expf(-0.5F * across * across / variance) / sqrtf(2.0F * CF_PI * variance);
}

/* The angle from the nearest of `count` evenly spread directions. */
CF_FORMULA float cf_angle_from_nearest(float along, float across, int count) {
  const float sector = 2.0F * CF_PI / (float)count;
  const float angle = atan2f(across, along);
  return angle - sector * rintf(angle / sector);
}

/* Each edge of the aperture diffracts light both ways, so an odd count of blades gives twice as
 * many spikes. Their ripples are spaced by wavelength, which fringes them with colour. */
CF_FORMULA float cf_star(const CfKernelShape *shape, float along, float across, float wavelength) {
  const int spikes = shape->blades % 2 ? 2 * shape->blades : shape->blades;
  const float distance = sqrtf(along * along + across * across);
  const float off_axis = distance * sinf(cf_angle_from_nearest(along, across, spikes));
  const float length = 0.3F * shape->size * wavelength;
  const float out = distance / length;
  const float ripple = 1.0F + 0.3F * out / (1.0F + out) * cosf(5.0F * out);
  const float spike = cf_ridge(off_axis, 0.004F * shape->size + 0.006F * distance) * ripple /
                      (length * powf(1.0F + out * out, 1.25F));
  return 0.55F * spike / (float)spikes +
         0.35F * cf_glare(distance * distance, 0.06F * shape->size * wavelength, 1.6F);
}

CF_FORMULA float cf_streak(const CfKernelShape *shape, float along, float across, int channel) {
  const float blueness = channel == 0 ? 0.45F : channel == 1 ? 0.85F : 1.7F;
  const float length = 1.2F * shape->size;
  const float line = (0.6F * cf_ridge(across, 0.008F * shape->size) +
                      0.4F * cf_ridge(across, 0.04F * shape->size)) /
                     (length * powf(1.0F + fabsf(along) / length, 3.0F));
  return 0.85F * blueness * line +
         0.15F * cf_glare(along * along + across * across, 0.06F * shape->size, 1.6F);
}

/* A polygon with a soft edge and a brighter rim. */
CF_FORMULA float cf_aperture(const CfKernelShape *shape, float along, float across) {
  const float distance = sqrtf(along * along + across * across) *
                         cosf(cf_angle_from_nearest(along, across, shape->blades));
  const float out = distance / shape->size;
  return cf_clampf(0.5F * (shape->size - distance) + 0.75F, 0.0F, 1.0F) *
         (1.0F + 0.6F * cf_minf(out * out, 1.0F));
}

/* A canvas holds a kernel with its centre at the origin, wrapped round. Not yet normalised. */
CF_FORMULA float cf_kernel_at(const CfKernelShape *shape, const CfLight *canvas, int x, int y,
                              int channel) {
  const int dx = x <= shape->reach.x ? x : x - canvas->width;
  const int dy = y <= shape->reach.y ? y : y - canvas->height;
  if (dx < -shape->reach.x || dy < -shape->reach.y)
    return 0.0F;
  const float along = (float)dx * cosf(shape->angle) - (float)dy * sinf(shape->angle);
  const float across = (float)dx * sinf(shape->angle) + (float)dy * cosf(shape->angle);
  const float wavelength = 1.0F + 0.12F * (float)(1 - channel); /* relative to green */
  switch (shape->kernel) {
  case CF_KERNEL_GLOW:
    return cf_glare((float)(dx * dx + dy * dy), 0.1F * shape->size * wavelength, 1.35F);
  case CF_KERNEL_STAR:
    return cf_star(shape, along, across, wavelength);
  case CF_KERNEL_STREAK:
    return cf_streak(shape, along, across, channel);
  default:
    return cf_aperture(shape, along, across);
  }
}

/* The sum of the tent's weights, length - |x - i|, along a line. */
CF_FORMULA float cf_tent_total(int x, int length) {
  const int distances = (x * (x + 1) + (length - 1 - x) * (length - x)) / 2;
  return (float)(length * length - distances);
}
