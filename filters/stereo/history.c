#include "filters/stereo/history.h"

#include "filters/stereo/operations.h"

enum { LONGEST = 5 }; /* frames that the history weighs as much as, at a stability of 1 */

CfPlane cf_history_add(CfViewHistory *history, const CfTask *task, const CfSgmViews *views,
                       double stability) {
  CfDevice *device = task->device;
  const CfStereoOperations *stereo = cf_stereo_operations(device);
  if (task->number != history->next_number || task->number == 0)
    history->length = 0;
  const double frames = fmin((double)history->length, stability * LONGEST);
  CfSteadying job = {*views, cf_frame_component(&task->in, cf_format_intensity(task->in.format)),
                     .knows_noise = history->length > 1,
                     .weight = (int)lround(CF_HISTORY_ONE * frames / (frames + 1))};
  job.history = job.steadied = cf_plane_describe(job.in.width, job.in.height, 1, CF_U16);
  job.bytes[0] = job.bytes[1] = cf_plane_describe(job.in.width, job.in.height, 1, CF_U8);
  CfPlane usual = cf_plane_describe(sizeof *job.usual, 1, 1, CF_U8);
  CfPlane *in_turn[] = {&job.history, &job.steadied};
  CfPlane *planes[] = {in_turn[history->length % 2], in_turn[1 - history->length % 2],
                       &job.bytes[0], &job.bytes[1], &usual};
  if (!cf_buffer_hold_planes(device, &history->planes, planes, G_N_ELEMENTS(planes),
                             "the earlier frames"))
    return job.in;
  job.usual = (CfUsualChange *)usual.data;

  if (history->length > 0) {
    const CfStack both = {
        job.bytes[0], (size_t)(job.bytes[1].data - job.bytes[0].data), 2, 0, 2, 1};
    stereo->narrow_views(device, &job);
    job.motion = cf_find_motion(&history->tracker, device, stereo->motion, &both, task->number,
                                &history->pyramid);
  }
  stereo->steady_views(device, &job);
  history->next_number = task->number + 1;
  history->length = device->error ? 0 : history->length + 1;
  return job.steadied;
}

void cf_history_release(CfViewHistory *history, CfDevice *device) {
  cf_buffer_release(device, &history->planes);
  cf_buffer_release(device, &history->pyramid);
  cf_buffer_release(device, &history->tracker.memory);
}
