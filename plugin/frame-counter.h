/* Which frame of its source a buffer is, as a program that decodes the source would count. */
#pragma once

#include "core/frame.h"

#include <gst/video/video.h>

/* It starts zeroed. */
typedef struct {
  bool has_begun;
  bool goes_by_time; /* since a jump, after which counting is of no use */
  bool is_irregular; /* a frame that was counted did not lie where the frame rate puts it */
  bool may_jump;     /* set this for each new segment */
  GstClockTime origin, latest, duration; /* of the first frame, and of the latest, in stream time */
  int64_t index;
} CfFrameCounter;

/* From 0, or CF_UNKNOWN_INDEX after a jump in a stream whose times do not tell. */
int64_t cf_frame_counter_next(CfFrameCounter *self, const GstSegment *segment,
                              const GstVideoInfo *info, GstBuffer *buffer);
