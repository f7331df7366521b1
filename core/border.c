#include "core/border.h"

#include "core/backend.h"

const CfChoice cf_border_choices[] = {
    {"replicate", "The picture continues with its edge pixels"},
    {"copy", "Its input value"},
    {"black", "Opaque black"},
    {0},
};

void cf_plane_black(const CfVideo *video, int plane, float codes[4]) {
  const CfFormat *format = video->format;
  for (int channel = 0; channel < 4; channel++)
    codes[channel] = format->type == CF_F32 ? 1.0F : (float)((1 << format->depth) - 1);
  for (int i = 0; i < 3; i++)
    if (format->components[i].plane == plane)
      codes[format->components[i].channel] =
          format->model == CF_GRAY ? 0.0F : cf_video_code_offset(video, i);
}

void cf_border_apply(const CfTask *task, const CfPicture *picture, CfBorder border,
                     CfRadius radius) {
  if (border == CF_BORDER_REPLICATE)
    return;
  const CfPlane src = cf_stack_plane(&picture->src, picture->src.current);
  CfBorderPaint paint = {.radius = radius, .copies = border == CF_BORDER_COPY};
  cf_plane_black(task->video, picture->index, paint.color);
  task->device->backend->paint_border(task->device, &src, &picture->dst, &paint);
}
