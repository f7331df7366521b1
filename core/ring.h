/* The frames of a window in time, in the slots of one buffer on the device. */
#pragma once

#include "core/device.h"

CF_BEGIN_DECLS

typedef struct {
  int frames, lookahead;
} CfSpan;

typedef struct {
  CfSpan span;
  CfBuffer memory;
  size_t slot_bytes;
  CfFrame slot_zero; /* a window of one frame has no memory: its owner puts that frame here */
  bool interlaced[CF_MAX_FRAMES];
  double times[CF_MAX_FRAMES];
  int64_t pushed, pulled;
} CfRing;

/* Takes its memory at once. */
void cf_ring_init(CfRing *ring, CfDevice *device, const CfVideo *video, CfSpan span);

/* Where the next frame goes, over the oldest. */
CfFrame cf_ring_push(CfRing *ring, const CfFrame *next);

/* Each plane through the frames that exist of the next window. Returns its current frame. */
CfFrame cf_ring_pull(CfRing *ring, CfStack window[CF_MAX_PLANES]);

CF_END_DECLS
