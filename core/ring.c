#include "core/ring.h"

#include "core/staging.h"

void cf_ring_init(CfRing *ring, CfDevice *device, const CfVideo *video, CfSpan span) {
  *ring = (CfRing){.span = span, .slot_zero = cf_frame_describe(video)};
  if (span.frames == 1)
    return;
  ring->slot_bytes = cf_frame_lay_out(&ring->slot_zero, NULL);
  cf_frame_place(&ring->slot_zero, device,
                 cf_buffer_reserve(device, &ring->memory, ring->slot_bytes * span.frames,
                                   "the window of 'frames' frames"));
}

CfFrame cf_ring_push(CfRing *ring, const CfFrame *next) {
  const int slot = (int)(ring->pushed++ % ring->span.frames);
  ring->interlaced[slot] = next->interlaced;
  ring->times[slot] = next->time;
  CfFrame frame = ring->slot_zero;
  for (int i = 0; i < frame.n_planes && slot > 0; i++)
    frame.planes[i].data += slot * ring->slot_bytes;
  return frame;
}

CfFrame cf_ring_pull(CfRing *ring, CfStack window[CF_MAX_PLANES]) {
  const CfSpan span = ring->span;
  const int64_t current = ring->pulled++;
  const int64_t first = MAX(current - (span.frames - 1 - span.lookahead), 0);
  const int64_t last = MIN(current + span.lookahead, ring->pushed - 1);
  CfFrame frame = ring->slot_zero;
  frame.interlaced = ring->interlaced[current % span.frames];
  frame.time = ring->times[current % span.frames];
  for (int i = 0; i < frame.n_planes; i++) {
    window[i] = (CfStack){.plane = frame.planes[i],
                          .slot_bytes = ring->slot_bytes,
                          .slots = span.frames,
                          .first = (int)(first % span.frames),
                          .count = (int)(last - first + 1),
                          .current = (int)(current - first)};
    frame.planes[i] = cf_stack_plane(&window[i], window[i].current);
  }
  return frame;
}
