/* The clock of an input that starts at 0 and has no jumps. The FFmpeg process that copies the other
 * tracks keeps such a clock too, and this follows its rules, so that the sound stays in step. */
#pragma once

#include <glib.h>
#include <libavformat/avformat.h>
#include <stdbool.h>

/* Times are in microseconds. */
typedef struct {
  int64_t offset;
  int64_t latest; /* the decoding time of the last packet of any track */
  GArray *tracks; /* only where the container's clock may jump */
} CfClock;

/* `start` counts from the input's own start, and becomes 0. */
CfClock cf_clock_new(const AVFormatContext *input, int64_t start);
void cf_clock_clear(CfClock *clock);

/* Wants every packet of video and sound, since the first after a jump tells how far it went. */
void cf_clock_restamp(CfClock *clock, const AVStream *stream, AVPacket *packet);
