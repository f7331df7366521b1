/* What `stability` keeps of a stream; see steady.h. */
#pragma once

#include "core/filter.h"
#include "filters/motion/motion.h"
#include "filters/stereo/sgm-views.h"

/* It starts zeroed. */
typedef struct {
  CfBuffer planes, pyramid;
  CfMotionTracker tracker;
  int64_t next_number;
  int64_t length; /* in frames */
} CfViewHistory;

/* Adds the task's frame, and returns its steadied intensities. */
CfPlane cf_history_add(CfViewHistory *history, const CfTask *task, const CfSgmViews *views,
                       double stability);
void cf_history_release(CfViewHistory *history, CfDevice *device);
