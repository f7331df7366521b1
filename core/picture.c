#include "core/picture.h"

#include "core/backend.h"

static void narrow_to_field(CfPlane *plane, int field) {
  plane->data = cf_row(plane, field);
  plane->stride *= 2;
  plane->height = (plane->height + 1 - field) / 2;
}

int cf_task_fields(const CfTask *task, int plane) {
  return task->in.interlaced && task->in.planes[plane].height > 1 ? 2 : 1;
}

CfPicture cf_task_picture(const CfTask *task, int plane, int field) {
  CfPicture picture = {plane, field, cf_format_subsampling(task->in.format, plane),
                       task->window[plane], task->out.planes[plane]};
  if (cf_task_fields(task, plane) == 2) {
    narrow_to_field(&picture.src.plane, field);
    narrow_to_field(&picture.dst, field);
  }
  return picture;
}

int cf_task_pictures(const CfTask *task, CfPicture pictures[CF_MAX_PICTURES]) {
  int count = 0;
  for (int plane = 0; plane < task->in.n_planes; plane++)
    for (int field = 0; field < cf_task_fields(task, plane); field++)
      pictures[count++] = cf_task_picture(task, plane, field);
  return count;
}

CfPicture cf_task_component(const CfTask *task, int component, int field) {
  const CfComponent place = task->in.format->components[component];
  CfPicture picture = cf_task_picture(task, place.plane, field);
  picture.src.plane = cf_plane_at_channel(picture.src.plane, place.channel);
  picture.dst = cf_plane_at_channel(picture.dst, place.channel);
  return picture;
}

CfRadius cf_picture_radius(const CfPicture *picture, int radius) {
  const CfShift shift = picture->shift;
  return (CfRadius){(radius + shift.x) >> shift.x, (radius + shift.y) >> shift.y};
}

void cf_task_keep_plane(const CfTask *task, int plane) {
  task->device->backend->copy_aligned(task->device, &task->in.planes[plane],
                                      &task->out.planes[plane], CF_AFTER_PREVIOUS);
}
