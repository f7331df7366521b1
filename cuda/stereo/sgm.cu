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

  CfPlane volume = cf_plane_describe(4 * volumes.words * pair->width, pair->height + 1, 1, CF_U8);
  volumes.right_margin = cf_round_up(pair->disparities, WARP) + WARP;
  volumes.right_pitch = volumes.right_margin + cf_round_up(pair->width, WARP) + WARP;
  const size_t volume_bytes = cf_plane_bytes(&volume);
  uint8_t *next =
      cf_device_scratch(device, (1 + RISE_VOLUMES) * volume_bytes +
                                    sizeof(uint32_t) * volumes.right_pitch * pair->height);
  if (!next)
    return;
  volumes.costs = reinterpret_cast<uint32_t *>(next);
  for (uint32_t *&rises : volumes.rises)
    rises = reinterpret_cast<uint32_t *>(next += volume_bytes);
  volumes.right_keys = reinterpret_cast<uint32_t *>(next + volume_bytes);

  sgm_costs(device, *views, volumes);
  sgm_paths(device, *views, *sgm, volumes);
  sgm_select(device, *views, *sgm, volumes, *disparity, *margins);
  sgm_confirm(device, *pair, volumes, *disparity, *margins);
}

} // namespace cf
