#include "filters/median/moving.h"

#include "filters/median/dust.h"
#include "filters/median/operations.h"

static float in_codes(const CfPlane *plane, double threshold) {
  return (float)(threshold * cf_max_code(plane) / 255);
}

CfMotion cf_moving_match(CfMovingWindow *self, const CfTask *task, int field, double threshold) {
  const CfStack window = cf_task_component(task, cf_format_intensity(task->in.format), field).src;
  return cf_find_matches(&self->tracker, task->device, cf_median_operations(task->device)->motion,
                         &window, in_codes(&window.plane, threshold), &self->pyramid);
}

CfStack cf_moving_align(CfMovingWindow *self, const CfTask *task, const CfPicture *picture,
                        CfMotion motion) {
  CfAlignment job = {picture->src, picture->src, picture->shift, motion.vectors};
  CfPlane *plane = &job.dst.plane;
  plane->stride = cf_round_up(cf_row_bytes(plane), CF_ROW_ALIGNMENT);
  job.dst.slot_bytes = cf_plane_bytes(plane);
  job.dst.first = 0;
  plane->data = cf_buffer_reserve(task->device, &self->aligned, job.dst.slots * job.dst.slot_bytes,
                                  "the frames that are moved");
  if (plane->data)
    cf_median_operations(task->device)->motion->align(task->device, &job);
  return job.dst;
}

/* The current frame and the two nearest, on both sides if it can. */
static CfTask with_references(CfTask task) {
  for (CfStack *window = task.window; window < task.window + task.in.n_planes; window++) {
    *window = cf_stack_from(*window, MAX(MIN(window->current - 1, window->count - 3), 0));
    window->count = MIN(window->count, 3);
  }
  return task;
}

static void remove_dust_in_field(CfMovingWindow *self, const CfTask *task, int field,
                                 double threshold) {
  const CfFormat *format = task->in.format;
  const CfMotion motion = cf_moving_match(self, task, field, threshold);
  const int count = task->window[0].count, current = task->window[0].current;
  const int nearest = current > 0 ? current - 1 : 1;
  CfDust job = {.fading = format->model == CF_RGB ? 3 : 1,
                .references = {nearest, count < 3 ? nearest : 0 + 1 + 2 - current - nearest},
                .matches = motion.vectors,
                .scenes = motion.scenes,
                .threshold = in_codes(&task->in.planes[0], threshold)};
  for (int c = 0; c < (format->model == CF_GRAY ? 1 : 3); c++) {
    if (field >= cf_task_fields(task, format->components[c].plane))
      continue;
    const CfPicture picture = cf_task_component(task, c, field);
    job.src[job.components] = picture.src;
    job.dst[job.components] = picture.dst;
    job.shifts[job.components++] = picture.shift;
  }
  if (motion.scenes)
    cf_median_operations(task->device)->remove_dust(task->device, &job);
}

void cf_moving_remove_dust(CfMovingWindow *self, const CfTask *task, double threshold) {
  const CfTask narrowed = with_references(*task);
  for (int plane = 0; plane < task->in.n_planes; plane++)
    cf_task_keep_plane(task, plane);
  for (int field = 0; field < cf_task_fields(task, 0); field++)
    remove_dust_in_field(self, &narrowed, field, threshold);
}

void cf_moving_release(CfMovingWindow *self, CfDevice *device) {
  cf_buffer_release(device, &self->tracker.memory);
  cf_buffer_release(device, &self->tracker.matches);
  cf_buffer_release(device, &self->pyramid);
  cf_buffer_release(device, &self->aligned);
}
