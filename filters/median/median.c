/* The median, or any percentile, of a window in space and time. */
#include "core/border.h"
#include "filters/median/operations.h"

typedef struct {
  int radius;
  CfSpan span;
  int percentile;
  int border;
} Settings;

static const CfParam params[] = {
    {"radius", CF_PARAM_INT, offsetof(Settings, radius), 0, 63, 1,
     "Radius of the window in luma pixels (0 = filter in time alone)", NULL, false},
    CF_SPAN_PARAMS(Settings, 3),
    {"percentile", CF_PARAM_INT, offsetof(Settings, percentile), 0, 100, 50,
     "Which of the window's samples to take, in percent: 0 is the least, 50 the median", NULL,
     false},
    CF_BORDER_PARAM(Settings),
    {0},
};

static CfSpan span(const void *settings) {
  return ((const Settings *)settings)->span;
}

static bool changes_nothing(const void *data) {
  const Settings *settings = data;
  return settings->radius == 0 && settings->span.frames == 1;
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  CfPicture pictures[CF_MAX_PICTURES];
  const int count = cf_task_pictures(task, pictures);
  for (const CfPicture *picture = pictures; picture < pictures + count; picture++) {
    const CfRadius radius = cf_picture_radius(picture, settings->radius);
    const int samples = cf_window_area(radius) * picture->src.count;
    task->device->is_beside = picture > pictures;
    cf_median_operations(task->device)
        ->select_rank(task->device, &picture->src, &picture->dst, radius,
                      settings->percentile * (samples - 1) / 100);
    cf_border_apply(task, picture, settings->border, radius);
  }
}

const CfFilterClass cf_median = {
    .name = "median",
    .title = "median in space and time",
    .summary = "The exact median, or any percentile, of a window in space and time",
    .params = params,
    .settings_size = sizeof(Settings),
    .run = run,
    .span = span,
    .changes_nothing = changes_nothing,
    .takes_floats = true,
};
