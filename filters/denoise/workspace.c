#include "filters/denoise/workspace.h"

#include <glib.h>

enum { MOST_PLANES = CF_NOISE_CHANNELS * (2 + 6 * CF_SCALES) };

typedef struct {
  CfPlane *planes[MOST_PLANES];
  int count;
} Plan;

static void add(Plan *plan, CfPlane *plane, CfPlane shape) {
  *plane = shape;
  plan->planes[plan->count++] = plane;
}

static CfPlane picture_shape(const CfTask *task, int channel, int field, CfScale scale,
                             CfSampleType type) {
  const CfPlane dst = cf_task_component(task, channel, field).dst;
  const int shift = scale == CF_COARSE ? CF_COARSE_SHIFT : 0;
  return cf_plane_describe(cf_working_size(cf_reduced_size(cf_working_size(dst.width), shift)),
                           cf_working_size(cf_reduced_size(cf_working_size(dst.height), shift)), 1,
                           type);
}

static CfPlane blocks_shape(const CfPlane *picture, int channels) {
  return cf_plane_describe(cf_blocks_along(picture->width), cf_blocks_along(picture->height),
                           channels, CF_F32);
}

/* What is removed waits in 16 bits or in floats, and so in the output if that has as many. */
static void plan_removed(Plan *plan, CfPlane *removed, CfPlane dst) {
  if (dst.type == CF_U16)
    dst.depth = 16, dst.shift = 0;
  *removed = dst;
  if (dst.type == CF_U8)
    add(plan, removed, cf_plane_describe(dst.width, dst.height, 1, CF_U16));
}

bool cf_workspace_allocate(CfWorkspace *work, const CfTask *task, int field, CfBuffer *memory) {
  const CfFormat *format = task->in.format;
  Plan plan = {0};
  *work = (CfWorkspace){.batch = format->chroma_shift_x > 0 ? CF_NOISE_CHANNELS : 1};
  for (int i = 0; i < work->batch * CF_SCALES; i++) {
    CfChannelPlanes *channel = &work->channels[i / CF_SCALES];
    CfLayer *layer = &channel->layers[i % CF_SCALES];
    const CfPlane picture = picture_shape(task, i / CF_SCALES, field, i % CF_SCALES, CF_F32);
    add(&plan, &layer->sums.removed, picture);
    add(&plan, &layer->sums.weights, cf_plane_describe(picture.width, picture.height, 1, CF_U16));
    add(&plan, &layer->picture, picture);
    add(&plan, &layer->pilot, picture);
    add(&plan, &layer->variances, blocks_shape(&picture, 1));
    add(&plan, &layer->groups, blocks_shape(&picture, sizeof(CfGroup) / sizeof(float)));
    if (i % CF_SCALES == CF_FINE)
      add(&plan, &channel->measured, layer->variances);
  }
  CfPlane removed[CF_NOISE_CHANNELS] = {0};
  for (int i = 0; i < CF_NOISE_CHANNELS && format->model == CF_RGB; i++)
    plan_removed(&plan, &removed[i], cf_task_component(task, i, field).dst);
  if (!cf_buffer_hold_planes(task->device, memory, plan.planes, plan.count, "the working pictures"))
    return false;

  for (int i = 0; i < CF_NOISE_CHANNELS; i++) {
    work->channels[i] = work->channels[i % work->batch];
    work->channels[i].removed = removed[i];
  }
  return true;
}

bool cf_history_allocate(CfHistory history[CF_NOISE_CHANNELS], const CfTask *task, int field,
                         int64_t frame, CfBuffer *memory) {
  CfHistory all[2][2][CF_NOISE_CHANNELS] = {0}; /* by set and field */
  Plan plan = {0};
  for (int set = 0; set < 2; set++) {
    for (int f = 0; f < cf_task_fields(task, 0); f++) {
      for (int c = 0; c < cf_analysis_channels(task); c++) {
        const CfPlane picture = picture_shape(task, c, f, CF_FINE, CF_U16);
        add(&plan, &all[set][f][c].removed, picture);
        add(&plan, &all[set][f][c].ratios, blocks_shape(&picture, 1));
      }
    }
  }
  const bool is_held =
      cf_buffer_hold_planes(task->device, memory, plan.planes, plan.count, "the earlier frames");
  memcpy(history, all[frame % 2][field], sizeof all[0][0]);
  return is_held;
}
