/* Setting up light: its memory, and the codec of a video. */
#pragma once

#include "core/backend.h"
#include "filters/flare/operations.h"

/* Places light in `buffer`. Its data is NULL on failure. */
CfLight cf_light_reserve(CfDevice *device, CfBuffer *buffer, int width, int height);

/* A rectangle of one channel. */
CfPlane cf_light_plane(const CfLight *light, int channel, int x, int y, int width, int height);

static inline CfPlane cf_light_channel(const CfLight *light, int channel) {
  return cf_light_plane(light, channel, 0, 0, light->width, light->height);
}

void cf_light_clear(CfDevice *device, const CfLight *light);

/* Builds the transfer tables in `tables` if that is empty. */
CfLightCodec cf_light_codec(CfDevice *device, const CfVideo *video, CfBuffer *tables);
