#include "filters/motion/motion.h"

#include "core/backend.h"

enum { TOP_SIDE = 64 }; /* the pyramid ends where a picture fits in this */
G_STATIC_ASSERT(TOP_SIDE << (CF_PYRAMID_LEVELS - 1) >= CF_MAX_SIZE);

/* Memory is sized by the window's slots, so that it does not grow while the window fills. */
static bool plan_pyramid(CfPyramid *pyramid, CfDevice *device, const CfStack *window,
                         CfBuffer *scratch) {
  CfPlane *planes[CF_PYRAMID_LEVELS];
  *pyramid = (CfPyramid){1, {*window}};
  for (int longest = CF_MAX_SIZE; pyramid->count <= CF_SCENE_LEVEL || longest > TOP_SIDE;) {
    const int level = pyramid->count++;
    const int width = cf_reduced_size(window->plane.width, level);
    const int height = cf_reduced_size(window->plane.height, level);
    const CfPlane all = cf_plane_describe(width, height * window->slots, 1, CF_F32);
    pyramid->levels[level] = (CfStack){
        all, (size_t)all.stride * height, window->slots, 0, window->count, window->current};
    planes[level - 1] = &pyramid->levels[level].plane;
    longest = MAX(width, height);
  }
  if (!cf_buffer_hold_planes(device, scratch, planes, pyramid->count - 1, "the motion"))
    return false;
  for (int i = 0; i < pyramid->count - 1; i++)
    planes[i]->height /= window->slots;
  return true;
}

/* The scenes come first in the memory, and then each level's vectors. */
static CfScenes *plan_vectors(CfMotionTracker *tracker, CfDevice *device, const CfPyramid *pyramid,
                              CfVectors *fields) {
  size_t ends[CF_PYRAMID_LEVELS + 1] = {0};
  for (int level = 0; level < pyramid->count; level++) {
    const CfStack *pictures = &pyramid->levels[level];
    fields[level] = (CfVectors){NULL, cf_ceil_div(pictures->plane.width, CF_MOTION_CELL),
                                cf_ceil_div(pictures->plane.height, CF_MOTION_CELL)};
    ends[level + 1] =
        ends[level] + (size_t)fields[level].across * fields[level].down * pictures->slots;
  }
  const size_t size = sizeof(CfScenes) + ends[pyramid->count] * sizeof(CfVector);
  if (size > tracker->memory.size)
    tracker->next_number = 0;
  CfScenes *scenes = (CfScenes *)cf_buffer_reserve(device, &tracker->memory, size, "the motion");
  for (int level = 0; level < pyramid->count && scenes; level++)
    fields[level].cells = (CfVector *)(scenes + 1) + ends[level];
  return scenes;
}

CfMotion cf_find_motion(CfMotionTracker *tracker, CfDevice *device,
                        const CfMotionOperations *operations, const CfStack *window, int64_t number,
                        CfBuffer *scratch) {
  CfPyramid pyramid;
  CfVectors fields[CF_PYRAMID_LEVELS + 1] = {0};
  if (window->slots == 1 || !plan_pyramid(&pyramid, device, window, scratch))
    return (CfMotion){0};
  CfScenes *scenes = plan_vectors(tracker, device, &pyramid, fields);
  if (number == 0)
    tracker->next_number = 0;
  if (!scenes || window->count == 1)
    return (CfMotion){0};

  operations->build_pyramid(device, &pyramid);
  for (int level = pyramid.count - 1; level >= 0; level--)
    operations->search(
        device, &(CfMotionSearch){pyramid.levels[level], fields[level + 1], fields[level], level});
  /* Both fields of an interlaced frame come with one number. */
  const bool restarts = tracker->next_number == 0 || number > tracker->next_number;
  operations->compare_scenes(device, &(CfSceneProbe){*window, pyramid.levels[CF_SCENE_LEVEL],
                                                     fields[0], number, restarts, scenes});
  tracker->next_number = number + 1;
  return (CfMotion){fields[0], scenes};
}

CfMotion cf_find_matches(CfMotionTracker *tracker, CfDevice *device,
                         const CfMotionOperations *operations, const CfStack *window,
                         float threshold, CfBuffer *scratch) {
  const CfMotion found = cf_find_motion(tracker, device, operations, window, 0, scratch);
  CfVectors matches = found.vectors;
  const size_t size = sizeof(CfVector) * matches.across * matches.down * window->slots;
  if (found.scenes)
    matches.cells = (CfVector *)cf_buffer_reserve(device, &tracker->matches, size, "the motion");
  if (!matches.cells)
    return (CfMotion){0};
  operations->check_matches(device, &(CfMatchCheck){*window, found, matches, threshold});
  return (CfMotion){matches, found.scenes};
}

void cf_follow_tracks(CfDevice *device, const CfMotionOperations *operations,
                      const CfPlane *picture, CfTrack *tracks, int count, CfBuffer *scratch) {
  if (count == 0)
    return;
  if (device->is_captured)
    cf_device_fail(device, CF_ERROR_SETTINGS,
                   "A CUDA graph cannot follow regions, because that waits for the GPU.");
  const int size = count * (int)sizeof *tracks;
  CfTrack *on_device = (CfTrack *)cf_buffer_reserve(
      device, scratch, sizeof *tracks << g_bit_storage(count), "the regions that are followed");
  if (!on_device)
    return;
  device->backend->send_table(device, on_device, tracks, size);
  operations->follow_tracks(device, &(CfTracking){*picture, on_device, count});
  cf_device_copy_bytes(device, tracks, on_device, size);
  if (!device->error)
    device->backend->wait(device);
}
