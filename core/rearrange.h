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
  if (job->from.type == CF_U8)
    *to = *from;
  else if (job->from.type == CF_U16)
    *(uint16_t *)to = *(const uint16_t *)from;
  else if (job->to.type == CF_F32)
    *(uint32_t *)to = *(const uint32_t *)from;
  else
    *(uint16_t *)to =
        (uint16_t)rintf(cf_clampf(cf_finite(*(const float *)from), 0, 1) * UINT16_MAX);
}
