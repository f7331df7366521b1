/* The motion search, for any filter: how each frame of a window moves and relates to the current
 * one. What it finds stays on the device, and the host never waits for it. */
#pragma once

#include "core/device.h"
#include "filters/motion/scene.h"

CF_BEGIN_DECLS

/* What the search asks of a back end. A family that uses it has these in its own table. */
typedef struct {
  void (*build_pyramid)(CfDevice *device, const CfPyramid *pyramid);
  void (*search)(CfDevice *device, const CfMotionSearch *job);
  void (*compare_scenes)(CfDevice *device, const CfSceneProbe *probe);
} CfMotionOperations;

/* A stream's search. It starts zeroed. */
typedef struct {
  CfBuffer memory;
  int64_t next_number;
} CfMotionTracker;

/* `window` is one component, with its data at its channel, and `number` counts its current frame
 * from the stream's start. `scratch` is free again afterwards. The result holds until the next
 * call, and is empty for a window of one frame, or if the device has failed. */
CfMotion cf_find_motion(CfMotionTracker *tracker, CfDevice *device,
                        const CfMotionOperations *operations, const CfStack *window, int64_t number,
                        CfBuffer *scratch);

CF_END_DECLS
