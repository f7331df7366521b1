/* The built-in flare kernels, and the sums behind the tent.
 *
 * Their proportions are artistic choices, not measurements of a lens. They are part of the
 * output that users rely on. Lengths are shares of the kernel's size. */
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
  float angle;  /* radians, anticlockwise */
  float size;   /* rows */
  float aspect; /* a pixel's width, in rows */
  CfRadius reach;
  /* How many times the picture was halved for a wide glow. The other lengths are the full frame's.
   */
  int halvings;
  float gain; /* which makes it sum to 1 */
} CfKernelShape;

#define CF_PI 3.14159265F

/* In square pixels: about the least variance at which a sampled Gaussian still sums to 1, within
 * 2 exp(-2 pi^2 v) = 0.5%, wherever its centre lies. */
#define CF_LEAST_VARIANCE 0.3F

/* Scattered light, as Moffat's profile: a soft core with a tail that falls as a power of the
 * distance. Its integral is 1. */
CF_FORMULA float cf_glare(float squared_distance, float core, float tail) {
  const float squared_core = core * core + CF_LEAST_VARIANCE;
  return (tail - 1.0F) / (CF_PI * squared_core) *
         powf(1.0F + squared_distance / squared_core, -tail);
}

#define CF_GLOW_TAIL 1.35F

/* Relative to green: sRGB's primaries lie near 612, 549 and 465 nm. */
CF_FORMULA float cf_wavelength(int channel) {
  return 1.0F + 0.12F * (float)(1 - channel);
}

CF_FORMULA float cf_glow_core(float size, int channel) {
  return 0.1F * size * cf_wavelength(channel);
}

/* The way down and up the pyramid blurs with a variance of 2 fine pixels for each level. Taking
 * half that times the Laplacian from the kernel undoes it, to first order. */
CF_FORMULA float cf_coarse_glow(const CfKernelShape *shape, float across, float down, int channel) {
  const float squared_steps = across * across + down * down;
  const float area = (float)(1 << 2 * shape->halvings);
  const float half_variance = (area - 1.0F) / 3.0F;
  const float core = cf_glow_core(shape->size, channel);
  const float squared_core = core * core + CF_LEAST_VARIANCE;
  const float out = squared_steps * area / squared_core;
  const float stretch = shape->aspect * shape->aspect;
  const float outwards =
      (stretch * across * across + down * down) * area / (squared_core * (1.0F + out));
  const float curvature = 2.0F * CF_GLOW_TAIL *
                          (2.0F * (CF_GLOW_TAIL + 1.0F) * outwards - stretch - 1.0F) /
                          (squared_core * (1.0F + out));
  return shape->gain * area * cf_glare(squared_steps * area, core, CF_GLOW_TAIL) *
         (1.0F - half_variance * curvature);
}

/* The glare around the light that makes a star or a streak. */
CF_FORMULA float cf_halo(const CfKernelShape *shape, float squared_distance, float wavelength) {
  const float core = 0.06F, tail = 1.6F;
  return cf_glare(squared_distance, core * shape->size * wavelength, tail);
}

/* A line of light's cross-section, with an integral of 1. */
CF_FORMULA float cf_ridge(float across, float width) {
  const float variance = width * width + CF_LEAST_VARIANCE;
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
  const float spike_length = 0.3F, root_width = 0.004F, widening = 0.006F, decay = 1.25F;
  const float ripple_depth = 0.3F, ripple_radians = 5.0F;
  const float in_spikes = 0.55F, in_halo = 0.35F;
  const float length = spike_length * shape->size * wavelength;
  const float out = distance / length;
  const float ripple = 1.0F + ripple_depth * out / (1.0F + out) * cosf(ripple_radians * out);
  const float spike = cf_ridge(off_axis, root_width * shape->size + widening * distance) * ripple /
                      (length * powf(1.0F + out * out, decay));
  return in_spikes * spike / (float)spikes +
         in_halo * cf_halo(shape, distance * distance, wavelength);
}

/* A sharp line within a soft one. Along them, 1 / (1 + |x|)^3 has an integral of 1. */
CF_FORMULA float cf_streak(const CfKernelShape *shape, float along, float across, int channel) {
  const float line_length = 1.2F, sharp_width = 0.008F, soft_width = 0.04F;
  const float in_sharp = 0.6F, in_soft = 0.4F, in_line = 0.85F, in_halo = 0.15F;
  const float blueness = channel == 0 ? 0.45F : channel == 1 ? 0.85F : 1.7F; /* 1 on average */
  const float length = line_length * shape->size;
  const float line = (in_sharp * cf_ridge(across, sharp_width * shape->size) +
                      in_soft * cf_ridge(across, soft_width * shape->size)) /
                     (length * powf(1.0F + fabsf(along) / length, 3.0F));
  return in_line * blueness * line +
         in_halo * cf_halo(shape, along * along + across * across, 1.0F);
}

/* A polygon with a soft edge and a brighter rim. */
CF_FORMULA float cf_aperture(const CfKernelShape *shape, float along, float across) {
  const float distance = sqrtf(along * along + across * across) *
                         cosf(cf_angle_from_nearest(along, across, shape->blades));
  const float out = distance / shape->size;
  const float edge_pixels = 2.0F, at_edge = 0.75F, rim = 0.6F;
  return cf_clampf((shape->size - distance) / edge_pixels + at_edge, 0.0F, 1.0F) *
         (1.0F + rim * cf_minf(out * out, 1.0F));
}

/* A canvas holds a kernel with its centre at the origin, wrapped around. Not yet normalised. */
CF_FORMULA float cf_kernel_at(const CfKernelShape *shape, const CfLight *canvas, int x, int y,
                              int channel) {
  const int dx = x <= shape->reach.x ? x : x - canvas->width;
  const int dy = y <= shape->reach.y ? y : y - canvas->height;
  if (dx < -shape->reach.x || dy < -shape->reach.y)
    return 0.0F;
  const float right = (float)dx * shape->aspect;
  const float along = right * cosf(shape->angle) - (float)dy * sinf(shape->angle);
  const float across = right * sinf(shape->angle) + (float)dy * cosf(shape->angle);
  const float squared_distance = right * right + (float)(dy * dy);
  switch (shape->kernel) {
  case CF_KERNEL_GLOW:
    return shape->halvings > 0
               ? cf_coarse_glow(shape, right, (float)dy, channel)
               : cf_glare(squared_distance, cf_glow_core(shape->size, channel), CF_GLOW_TAIL);
  case CF_KERNEL_STAR:
    return cf_star(shape, along, across, cf_wavelength(channel));
  case CF_KERNEL_STREAK:
    return cf_streak(shape, along, across, channel);
  default:
    return cf_aperture(shape, along, across);
  }
}

/* The sum of the tent's weights, length - |x - i|, along a line. */
CF_FORMULA float cf_tent_total(float x, float length) {
  return 0.5F * length * (length + 1.0F) + x * (length - 1.0F - x);
}
