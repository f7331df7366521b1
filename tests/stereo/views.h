/* The two views of a packed stereo frame. */
#pragma once

#include "tests/support/harness.h"

typedef struct {
  const Picture *frame;
  bool top_bottom;
  int width, height;
} Views;

static inline Views views_of(const Picture *frame, bool top_bottom) {
  return (Views){frame, top_bottom, frame->width[0] / (top_bottom ? 1 : 2),
                 frame->height[0] / (top_bottom ? 2 : 1)};
}

/* View 0 is the left. Each continues with its own edge pixels. */
static inline int *intensity_at(const Views *views, int view, int x, int y) {
  return picture_at(views->frame, GST_VIDEO_INFO_IS_RGB(&views->frame->info) ? 1 : 0,
                    CLAMP(x, 0, views->width - 1) + (views->top_bottom ? 0 : view * views->width),
                    CLAMP(y, 0, views->height - 1) +
                        (views->top_bottom ? view * views->height : 0));
}

static inline int top_byte_at(const Views *views, int view, int x, int y) {
  return *intensity_at(views, view, x, y) / ((views->frame->max_code + 1) / 256);
}

static inline bool is_darker(const Views *views, int view, int x, int y, int dx, int dy) {
  return *intensity_at(views, view, x + dx, y + dy) < *intensity_at(views, view, x, y);
}

static inline int census_distance(const Views *views, int x, int y, int d, int window) {
  int distance = 0;
  for (int dy = -window / 2; dy <= window / 2; dy++)
    for (int dx = -window / 2; dx <= window / 2; dx++)
      distance += is_darker(views, 0, x, y, dx, dy) != is_darker(views, 1, x - d, y, dx, dy);
  return distance;
}

/* Smooth noise that never repeats, and can be sampled anywhere. */
static inline double gravel(double x, double y, int seed) {
  double sum = 0;
  for (int i = 0; i < 4; i++) {
    const int u = (int)floor(x / 2.3) + i % 2;
    const int v = (int)floor(y / 2.3) + i / 2;
    guint32 hash = (guint32)(u * 7919 + v * 104729 + seed * 31) * 2654435761U;
    hash = (hash ^ hash >> 15) * 2246822519U;
    sum += (1 - fabs(x / 2.3 - u)) * (1 - fabs(y / 2.3 - v)) * (hash >> 24);
  }
  return 40 + 0.6 * sum;
}

/* The share of a rectangle whose disparity is valid, and from `least` to `most`. */
static inline double share_within(const Picture *map, const int box[4], double least, double most) {
  int count = 0;
  for (int i = 0; i < box[2] * box[3]; i++) {
    const int code = *picture_at(map, 0, box[0] + i % box[2], box[1] + i / box[2]);
    count += code > 0 && code >= 256 * least && code <= 256 * most;
  }
  return (double)count / (box[2] * box[3]);
}
