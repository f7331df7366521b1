/* What a lookahead holds back, oldest first: the frames' metadata, and the events between them.
 * Each frame has an empty buffer for its metadata, and those are reused. */
#pragma once

#include "core/plane.h"

#include <gst/gst.h>

typedef struct {
  GstBuffer *metadata;
  GQueue events; /* those that came after the frame */
} CfDelayed;

typedef struct {
  CfDelayed slots[CF_MAX_FRAMES];
  int count;
  GQueue due; /* events whose frames have left */
} CfDelay;

/* A buffer without metas, for the newest frame. It stays the delay's. */
GstBuffer *cf_delay_append(CfDelay *delay);

/* Takes the event, to follow the newest frame. */
void cf_delay_hold_event(CfDelay *delay, GstEvent *event);

GstBuffer *cf_delay_oldest(const CfDelay *delay);
void cf_delay_drop_oldest(CfDelay *delay);

/* The next event that no frame is ahead of, or NULL. */
GstEvent *cf_delay_pop_event(CfDelay *delay);

/* Drops all frames and their events, but for sticky ones, which outlive a flush and become due. */
void cf_delay_flush(CfDelay *delay);

/* Drops everything. */
void cf_delay_clear(CfDelay *delay);
