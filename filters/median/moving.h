/* The median's window, where it follows the picture's motion. */
#pragma once

#include "core/picture.h"
#include "filters/motion/motion.h"

/* It starts zeroed. */
typedef struct {
  CfMotionTracker tracker;
  CfBuffer pyramid, aligned;
} CfMovingWindow;

/* How the window's frames match one field of the current one. The threshold is in 8-bit codes. */
CfMotion cf_moving_match(CfMovingWindow *self, const CfTask *task, int field, double threshold);

/* The picture's window, moved onto its current frame. It holds until the next call. */
CfStack cf_moving_align(CfMovingWindow *self, const CfTask *task, const CfPicture *picture,
                        CfMotion motion);

/* Of all planes and fields; see filters/median/dust.h. */
void cf_moving_remove_dust(CfMovingWindow *self, const CfTask *task, double threshold);
void cf_moving_release(CfMovingWindow *self, CfDevice *device);
