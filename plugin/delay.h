/* The metadata of the frames that a lookahead holds back, oldest first. Each frame has an empty
 * buffer for it, and those are reused. */
#pragma once

#include "core/plane.h"

#include <gst/gst.h>

typedef struct {
  GstBuffer *slots[CF_MAX_FRAMES];
  int count;
} CfDelay;

/* A buffer without metas, for the newest frame. It stays the delay's. */
GstBuffer *cf_delay_append(CfDelay *delay);

GstBuffer *cf_delay_oldest(const CfDelay *delay);
void cf_delay_drop_oldest(CfDelay *delay);

/* Drops all frames, and frees the buffers. */
void cf_delay_clear(CfDelay *delay);
