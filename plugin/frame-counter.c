#include "plugin/frame-counter.h"

/* A decoder clips the first frame after a seek to the segment's start, but leaves its end. */
static GstClockTime stream_time_of(const GstSegment *segment, GstClockTime period,
                                   GstBuffer *buffer) {
  if (segment->format != GST_FORMAT_TIME)
    return GST_CLOCK_TIME_NONE;
  const GstClockTime pts = GST_BUFFER_PTS(buffer), duration = GST_BUFFER_DURATION(buffer);
  guint64 time = 0;
  if (gst_segment_to_stream_time_full(segment, GST_FORMAT_TIME, pts, &time) <= 0)
    return GST_CLOCK_TIME_IS_VALID(pts) ? 0 : GST_CLOCK_TIME_NONE;
  const bool is_clipped = pts == segment->start && duration < period;
  return is_clipped ? time - MIN(period - duration, time) : time;
}

/* Containers round times, Matroska to a millisecond, which is a quarter of a frame at 250 a second.
 */
static int64_t index_by_time(const CfFrameCounter *self, const GstVideoInfo *info,
                             GstClockTime time) {
  if (info->fps_n <= 0 || !GST_CLOCK_TIME_IS_VALID(time))
    return CF_UNKNOWN_INDEX;
  const double frames =
      (double)GST_CLOCK_DIFF(self->origin, time) / GST_SECOND * info->fps_n / info->fps_d;
  return frames > -0.25 && fabs(frames - round(frames)) < 0.25 ? llround(frames) : CF_UNKNOWN_INDEX;
}

static bool is_next(const CfFrameCounter *self, GstClockTime time) {
  return GST_CLOCK_TIME_IS_VALID(time) && time > self->latest &&
         time - self->latest < self->duration * 3 / 2;
}

int64_t cf_frame_counter_next(CfFrameCounter *self, const GstSegment *segment,
                              const GstVideoInfo *info, GstBuffer *buffer) {
  const GstClockTime period =
      info->fps_n > 0 ? gst_util_uint64_scale_int(GST_SECOND, info->fps_d, info->fps_n) : 0;
  const GstClockTime time = stream_time_of(segment, period, buffer);
  const bool is_at_start =
      segment->rate > 0 && (segment->time == 0 || !GST_CLOCK_TIME_IS_VALID(time));
  if (!self->has_begun && is_at_start)
    self->origin = time;
  if (self->has_begun ? self->may_jump && GST_CLOCK_TIME_IS_VALID(time) && time == self->origin &&
                            segment->rate > 0
                      : is_at_start) {
    self->goes_by_time = false;
    self->index = -1;
  } else if (!self->has_begun ||
             ((self->may_jump || GST_BUFFER_IS_DISCONT(buffer)) && !is_next(self, time))) {
    self->goes_by_time = true;
  }
  self->has_begun = true;
  self->may_jump = false;
  self->latest = time;
  self->duration = GST_BUFFER_DURATION_IS_VALID(buffer) ? GST_BUFFER_DURATION(buffer) : period;

  const int64_t by_time = index_by_time(self, info, time);
  self->is_irregular |= self->goes_by_time ? by_time == CF_UNKNOWN_INDEX : by_time != ++self->index;
  return !self->goes_by_time ? self->index : self->is_irregular ? CF_UNKNOWN_INDEX : by_time;
}
