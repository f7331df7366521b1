/* The median, or any percentile, of a window in space and time. */
#include "core/border.h"
#include "filters/median/moving.h"
#include "filters/median/operations.h"

typedef struct {
  int radius;
  CfSpan span;
  int percentile;
  int border;
  double threshold;
  int follows_motion;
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
    {"motion", CF_PARAM_BOOL, offsetof(Settings, follows_motion), 0, 1, false,
     "Let the window follow the picture's motion. With 'threshold', remove dust and blotches up to "
     "12 pixels wide",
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

static void select_rank(const CfTask *task, const CfPicture *picture, const CfStack *window,
                        CfOrder order) {
  const CfRadius radius = cf_picture_radius(picture, ((const Settings *)task->settings)->radius);
  cf_median_operations(task->device)
      ->select_rank(task->device,
                    &(CfSelection){*window, picture->dst, radius, rank_in(task, window, radius)},
                    order);
}

static void select_along_motion(const CfTask *task, const CfPicture *pictures, int count) {
  const double visible = 20; /* in 8-bit codes: above a camera's noise, and most film's grain */
  for (int field = 0; field < cf_task_fields(task, 0); field++) {
    const CfMotion motion = cf_moving_match(task->state, task, field, visible);
    for (const CfPicture *picture = pictures; picture < pictures + count; picture++) {
      if (picture->field != field)
        continue;
      const CfStack aligned = cf_moving_align(task->state, task, picture, motion);
      if (!task->device->error)
        select_rank(task, picture, &aligned, CF_AFTER_PREVIOUS);
    }
  }
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  CfPicture pictures[CF_MAX_PICTURES];
  const int count = cf_task_pictures(task, pictures);
  const bool moves = settings->follows_motion && task->window[0].count > 1;
  if (moves && settings->threshold > 0)
    cf_moving_remove_dust(task->state, task, settings->threshold);
  else if (moves)
    select_along_motion(task, pictures, count);
  for (const CfPicture *picture = pictures; picture < pictures + count; picture++) {
    const CfRadius radius = cf_picture_radius(picture, settings->radius);
    const CfOrder order = cf_order_at(picture - pictures);
    if (!moves && settings->threshold > 0)
      replace_specks(task, picture, radius, order);
    else if (!moves)
      select_rank(task, picture, &picture->src, order);
    cf_border_apply(task, picture, settings->border, radius);
  }
}

static void release(CfDevice *device, void *state) {
  cf_moving_release(state, device);
}

const CfFilterClass cf_median = {
    .name = "median",
    .title = "median in space and time",
    .summary = "The exact median, or any percentile, of a window in space and time",
    .params = params,
    .settings_size = sizeof(Settings),
    .state_size = sizeof(CfMovingWindow),
    .run = run,
    .release = release,
    .span = span,
    .changes_nothing = changes_nothing,
    .takes_floats = true,
};
