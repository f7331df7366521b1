// Semi-global matching: its memory, and its stages in order.
#include "cuda/stereo/operations.cuh"
#include "cuda/stereo/sgm-walk.cuh"

namespace cf {

void match(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm, const CfPlane *disparity,
           const CfPlane *margins) {
  const CfStereoPair *pair = &views->pair;
  Volumes volumes = {};
  volumes.words = cf_ceil_div(pair->disparities, 4);
  with_lanes(device, volumes, [&](auto n, auto lanes) {
    volumes.words = cf_round_up(volumes.words, n.value);
    cf_device_chose(device, "%d disparities a lane", 4 * n.value);
    cf_device_chose(device, "%d lanes a path", lanes.value);
  });

  // A column runs on by up to a batch of rows, and a row to the end of a stretch of 32 pixels.
  const size_t spare =
      sizeof(uint32_t) * volumes.words * cf_round_up(MAX_BATCH * (pair->width + 1) + WARP, WARP);
  const size_t cells =
      sizeof(uint32_t) * volumes.words * cf_round_up(pair->width * pair->height, WARP);
  volumes.right_margin = cf_round_up(pair->disparities, WARP) + WARP;
  volumes.right_pitch = volumes.right_margin + cf_round_up(pair->width, WARP) + WARP;
  const size_t all = spare + RISE_VOLUMES * (cells + spare) + cells / 2 + spare;
  uint8_t *memory =
      cf_device_scratch(device, all + sizeof(uint32_t) * volumes.right_pitch * pair->height);
  if (!memory)
    return;
  for (int i = 0; i < RISE_VOLUMES; i++)
    volumes.rises[i] = reinterpret_cast<uint32_t *>(memory + spare + i * (cells + spare));
  volumes.costs = reinterpret_cast<uint16_t *>(memory + spare + RISE_VOLUMES * (cells + spare));
  volumes.right_keys = reinterpret_cast<uint32_t *>(memory + all);

  sgm_costs(device, *views, volumes);
  sgm_paths(device, *views, *sgm, volumes);
  sgm_select(device, *views, *sgm, volumes, *disparity, *margins);
  sgm_confirm(device, *views, volumes, *disparity, *margins);
}

} // namespace cf
