#include "core/border.h"

#include "core/backend.h"

const CfChoice cf_border_choices[] = {
    {"replicate", "The picture continues with its edge pixels"},
    {"copy", "Its input value"},
    {"black", "Opaque black"},
    {0},
};

void cf_border_apply(const CfTask *task, const CfPicture *picture, CfBorder border,
                     CfRadius radius) {
  if (border == CF_BORDER_REPLICATE)
    return;

  const CfFormat *format = task->video->format;
  const CfPlane src = cf_stack_plane(&picture->src, picture->src.current);
  CfBorderPaint paint = {.radius = radius, .copies = border == CF_BORDER_COPY};
  for (int channel = 0; channel < src.channels; channel++)
    paint.color[channel] = (float)cf_max_code(&src);
  for (int i = 0; i < 3; i++)
    if (format->components[i].plane == picture->index)
      paint.color[format->components[i].channel] =
          format->model == CF_GRAY ? 0.0F : cf_video_code_offset(task->video, i);
  task->device->backend->paint_border(task->device, &src, &picture->dst, &paint);
}
