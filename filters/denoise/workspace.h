/* The planes that cudadenoise works on, and how long each lives.
 *
 *   from frame to frame   history: one set is read while the other is written
 *   a field               removed, and the groups: chroma of luma's size takes luma's
 *   a batch               all else. A batch is the channels that are filtered together: all three
 *                         where chroma is subsampled, and otherwise one at a time in the same
 * planes a stage               the sums; between stages, chroma's hold the guide that it is matched
 * on
 *
 * Before a field is filtered, the motion search borrows all but the history. */
#pragma once

#include "filters/denoise/analysis.h"

/* One channel at one scale. */
typedef struct {
  CfPlane picture, pilot, variances, groups;
  CfSums sums;
} CfLayer;

typedef struct {
  CfPlane measured; /* the variances before the merge */
  CfLayer layers[CF_SCALES];
  CfPlane removed; /* of RGB: what was removed from this opponent colour */
} CfChannelPlanes;

typedef struct {
  int batch; /* its count of channels */
  CfChannelPlanes channels[CF_NOISE_CHANNELS];
} CfWorkspace;

bool cf_workspace_allocate(CfWorkspace *work, const CfTask *task, int field, CfBuffer *memory);

static inline CfPlane cf_layer_guide(const CfLayer *layer) {
  return layer->sums.removed;
}

/* Each channel's history of a field, in the set that `frame` writes. */
bool cf_history_allocate(CfHistory history[CF_NOISE_CHANNELS], const CfTask *task, int field,
                         int64_t frame, CfBuffer *memory);
