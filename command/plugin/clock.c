#include "command/plugin/clock.h"

typedef struct {
  bool has_begun;
  int64_t latest, next; /* decoding times */
} Track;

static bool is_heard_or_seen(const AVStream *stream) {
  const enum AVMediaType type = stream->codecpar->codec_type;
  return type == AVMEDIA_TYPE_VIDEO || type == AVMEDIA_TYPE_AUDIO;
}

CfClock cf_clock_new(const AVFormatContext *input, int64_t start) {
  const bool may_jump = input->iformat->flags & AVFMT_TS_DISCONT;
  int64_t origin = input->start_time == AV_NOPTS_VALUE ? 0 : input->start_time;
  int64_t first = INT64_MAX;
  for (unsigned i = 0; i < input->nb_streams; i++) {
    const AVStream *stream = input->streams[i];
    if (is_heard_or_seen(stream) && stream->start_time != AV_NOPTS_VALUE)
      first = MIN(first, av_rescale_q(stream->start_time, stream->time_base, AV_TIME_BASE_Q));
  }
  if (may_jump && start == 0 && first != INT64_MAX) /* a broadcast's data may start earlier */
    origin = MAX(origin, first);
  return (CfClock){-origin - start, AV_NOPTS_VALUE,
                   may_jump ? g_array_new(FALSE, TRUE, sizeof(Track)) : NULL};
}

void cf_clock_clear(CfClock *clock) {
  g_clear_pointer(&clock->tracks, g_array_unref);
}

static void close_jump(CfClock *clock, const AVStream *stream, const AVPacket *packet) {
  /* FFmpeg's -dts_delta_threshold, and its tolerance of a step back. */
  enum { JUMP = 10 * AV_TIME_BASE, STEP_BACK = AV_TIME_BASE / 10 };
  g_array_set_size(clock->tracks, MAX(clock->tracks->len, (guint)stream->index + 1));
  Track *track = &g_array_index(clock->tracks, Track, stream->index);
  int64_t time = av_rescale_q(packet->dts, stream->time_base, AV_TIME_BASE_Q) + clock->offset;
  const int64_t expected = track->has_begun ? track->next : clock->latest;
  if (expected != AV_NOPTS_VALUE &&
      (ABS(time - expected) > JUMP || (track->has_begun && time + STEP_BACK < track->latest))) {
    clock->offset -= time - expected;
    time = expected;
  }
  clock->latest = time;
  *track =
      (Track){true, time, time + av_rescale_q(packet->duration, stream->time_base, AV_TIME_BASE_Q)};
}

void cf_clock_restamp(CfClock *clock, const AVStream *stream, AVPacket *packet) {
  if (clock->tracks && packet->dts != AV_NOPTS_VALUE && is_heard_or_seen(stream))
    close_jump(clock, stream, packet);
  const int64_t ticks = av_rescale_q(clock->offset, AV_TIME_BASE_Q, stream->time_base);
  if (packet->pts != AV_NOPTS_VALUE)
    packet->pts += ticks;
  if (packet->dts != AV_NOPTS_VALUE)
    packet->dts += ticks;
}
