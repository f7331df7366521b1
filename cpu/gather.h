/* Rectangles of a plane of any type, as floats. */
#pragma once

#include "cpu/cpu.h"

#define CF_GATHER(T, value)                                                                        \
  for (int row = 0; row < height; row++) {                                                         \
    const T *samples = (const T *)cf_row(&plane, y + row) + (ptrdiff_t)x * channels;               \
    for (int column = 0; column < width; column++) {                                               \
      const T sample = samples[column * channels];                                                 \
      out[row * width + column] += weight * (float)(value);                                        \
    }                                                                                              \
  }

CF_FORMULA void cf_gather_inside(CfPlane plane, int channels, float weight, int x, int y, int width,
                                 int height, float *restrict out) {
  if (plane.type == CF_U8)
    CF_GATHER(uint8_t, sample)
  else if (plane.type == CF_U16)
    CF_GATHER(uint16_t, cf_code(&plane, sample))
  else
    CF_GATHER(float, cf_finite(sample))
}

/* Adds `weight` times a rectangle of the mirrored plane to `out`, row after row. */
CF_FORMULA void cf_gather_add(CfPlane plane, float weight, int x, int y, int width, int height,
                              float *restrict out) {
  if (x < 0 || y < 0 || x + width > plane.width || y + height > plane.height)
    for (int i = 0; i < width * height; i++)
      out[i] += weight * cf_read_mirrored(&plane, x + i % width, y + i / width);
  else if (plane.channels == 1)
    cf_gather_inside(plane, 1, weight, x, y, width, height, out);
  else
    cf_gather_inside(plane, plane.channels, weight, x, y, width, height, out);
}
