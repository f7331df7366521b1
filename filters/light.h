/* Setting up light: its memory, and the codec of a video. */
#pragma once

#include "filters/backend.h"

/* Places light of this size in `buffer`, with room for its transform. `data` is NULL on failure. */
CfLight cf_light_reserve(CfDevice *device, CfBuffer *buffer, int width, int height);

/* A rectangle of one channel. */
CfPlane cf_light_plane(const CfLight *light, int channel, int x, int y, int width, int height);

/* Zeroes all but the top left width x height pixels. */
void cf_light_clear_around(CfDevice *device, const CfLight *light, int width, int height);

/* Builds the transfer tables in `tables` if that is empty. */
CfLightCodec cf_light_codec(CfDevice *device, const CfVideo *video, CfBuffer *tables);
