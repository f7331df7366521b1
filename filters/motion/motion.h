/* The motion search, for any filter: how each frame of a window moves and relates to the current
 * one. That stays on the device, and the host never waits for it. It also follows single boxes. */
#pragma once

#include "core/device.h"
#include "filters/motion/matches.h"
#include "filters/motion/tracks.h"

CF_BEGIN_DECLS

/* What the search asks of a back end. A family that uses it has these in its own table. */
typedef struct CfMotionOperations {
  void (*build_pyramid)(CfDevice *device, const CfPyramid *pyramid);
  void (*search)(CfDevice *device, const CfMotionSearch *job);
  void (*compare_scenes)(CfDevice *device, const CfSceneProbe *probe);
  void (*check_matches)(CfDevice *device, const CfMatchCheck *job);
  void (*align)(CfDevice *device, const CfAlignment *job);
  void (*follow_tracks)(CfDevice *device, const CfTracking *job);
} CfMotionOperations;

/* A stream's search. It starts zeroed. */
typedef struct {
  CfBuffer memory, matches;
  int64_t next_number;
} CfMotionTracker;

/* `window` is one component, with its data at its channel, and `number` counts its current frame
 * from the stream's start. `scratch` is free again afterwards. The result holds until the next
 * call, and is empty for a window of one frame, or if the device has failed. */
CfMotion cf_find_motion(CfMotionTracker *tracker, CfDevice *device,
                        const CfMotionOperations *operations, const CfStack *window, int64_t number,
                        CfBuffer *scratch);

/* The same, but a cell whose samples mostly differ by `threshold` codes has CF_NO_MATCH. */
CfMotion cf_find_matches(CfMotionTracker *tracker, CfDevice *device,
                         const CfMotionOperations *operations, const CfStack *window,
                         float threshold, CfBuffer *scratch);

/* Moves tracks, which lie on the host, on to a picture. This waits for the device. */
void cf_follow_tracks(CfDevice *device, const CfMotionOperations *operations,
                      const CfPlane *picture, CfTrack *tracks, int count, CfBuffer *scratch);

CF_END_DECLS
