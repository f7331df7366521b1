/* Copying samples between any two layouts, as both back ends do it. */
#pragma once

#include "core/plane.h"

/* Strides are in bytes, of any sign. */
typedef struct {
  uint8_t *data;
  ptrdiff_t row, pixel, channel;
  CfSampleType type;
} CfStrided;

/* The types are the same, or floats from 0 to 1 become 16 bits. */
typedef struct {
  CfStrided from, to;
  int width, height, channels;
  float *clipped; /* on the host: set to 1 if such a float is far outside that range */
} CfRearrangement;

CF_FORMULA CfStrided cf_strided_plane(const CfPlane *plane) {
  const ptrdiff_t sample = cf_sample_bytes(plane->type);
  const CfStrided strided = {plane->data, plane->stride, sample * plane->channels, sample,
                             plane->type};
  return strided;
}

CF_FORMULA void cf_rearrange_sample(const CfRearrangement *job, int x, int y, int channel) {
  const uint8_t *from =
      job->from.data + y * job->from.row + x * job->from.pixel + channel * job->from.channel;
  uint8_t *to = job->to.data + y * job->to.row + x * job->to.pixel + channel * job->to.channel;
  if (job->from.type == CF_U8) {
    *to = *from;
  } else if (job->from.type == CF_U16) {
    *(uint16_t *)to = *(const uint16_t *)from;
  } else if (job->to.type == CF_F32) {
    *(uint32_t *)to = *(const uint32_t *)from;
  } else {
    const float value = cf_finite(*(const float *)from);
    *(uint16_t *)to = (uint16_t)rintf(cf_clampf(value, 0, 1) * UINT16_MAX);
    /* Writing to the host is slow, so only a grid of samples does. */
    if (fabsf(value - 0.5F) > 1 && (x | y) % 8 == 0)
      *job->clipped = 1;
  }
}
