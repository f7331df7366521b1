/* Two views into one frame, side by side. */
#include "core/backend.h"
#include "filters/stereo/operations.h"
#include "filters/stereo/views.h"

static const CfParam params[] = {{0}};

static bool output_size(const void *settings G_GNUC_UNUSED, const CfVideo *in, CfVideo *out,
                        GError **error) {
  out->width = 2 * in->width;
  out->height = in->height;
  if (out->width <= CF_MAX_SIZE)
    return true;
  g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
              "Two views of %d pixels are too wide for a frame, which has at most %d.", in->width,
              CF_MAX_SIZE);
  return false;
}

static void run(const CfTask *task) {
  for (int i = 0; i < 2 * task->out.n_planes; i++) {
    const CfPlane half = cf_half_of(&task->out, i / 2, false, i % 2);
    const CfPlane view = cf_plane_part((i % 2 ? task->partner : task->in).planes[i / 2], 0, 0,
                                       half.width, half.height);
    if (half.width > 0)
      task->device->backend->copy(task->device, &view, &half);
  }
}

const CfFilterClass cf_stereo_pack = {
    .name = "stereopack",
    .title = "stereo packer",
    .summary = "Pairs the frames of two cameras by their time, and puts them side by side",
    .params = params,
    .run = run,
    .takes_pair = true,
    .output_size = output_size,
};
