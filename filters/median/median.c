/* The median, or any percentile, of a window in space and time. */
#include "core/border.h"
#include "filters/median/operations.h"

typedef struct {
  int radius;
  CfSpan span;
  int percentile;
  int border;
  double threshold;
} Settings;

static const CfParam params[] = {
    {"radius", CF_PARAM_INT, offsetof(Settings, radius), 0, 63, 1,
     "Radius of the window in luma pixels (0 = filter in time alone)", NULL, false},
    CF_SPAN_PARAMS(Settings, 3),
    {"percentile", CF_PARAM_INT, offsetof(Settings, percentile), 0, 100, 50,
     "Which of the window's samples to take, in percent: 0 is the least, 50 the median", NULL,
     false},
    CF_BORDER_PARAM(Settings),
    {"threshold", CF_PARAM_DOUBLE, offsetof(Settings, threshold), 0, 255, 0,
     "Only replace specks: samples that stand out by this much, in 8-bit code values, in space and "
     "in time (0 = replace all)",
     NULL, false},
    {0},
};

static CfSpan span(const void *settings) {
  return ((const Settings *)settings)->span;
}

static bool changes_nothing(const void *data) {
  const Settings *settings = data;
  return settings->radius == 0 && settings->span.frames == 1;
}

static int rank_in(const CfTask *task, const CfStack *window, CfRadius radius) {
  return ((const Settings *)task->settings)->percentile *
         (cf_window_area(radius) * window->count - 1) / 100;
}

/* With radius 0 the median is taken in time, so the separate test in time is left out. */
static void replace_specks(const CfTask *task, const CfPicture *picture, CfRadius radius,
                           CfOrder order) {
  const CfPlane current = cf_stack_plane(&picture->src, picture->src.current);
  const CfStack alone = cf_stack_of_one(&current);
  const double threshold = ((const Settings *)task->settings)->threshold;
  const CfStack *window = radius.x > 0 ? &alone : &picture->src;
  const CfSpecks job = {radius.x > 0 ? picture->src : alone,
                        {*window, picture->dst, radius, rank_in(task, window, radius)},
                        (float)(threshold * cf_max_code(&current) / 255)};
  cf_median_operations(task->device)->replace_specks(task->device, &job, order);
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  CfPicture pictures[CF_MAX_PICTURES];
  const int count = cf_task_pictures(task, pictures);
  for (const CfPicture *picture = pictures; picture < pictures + count; picture++) {
    const CfRadius radius = cf_picture_radius(picture, settings->radius);
    const CfOrder order = cf_order_at(picture - pictures);
    if (settings->threshold > 0)
      replace_specks(task, picture, radius, order);
    else
      cf_median_operations(task->device)
          ->select_rank(task->device,
                        &(CfSelection){picture->src, picture->dst, radius,
                                       rank_in(task, &picture->src, radius)},
                        order);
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
