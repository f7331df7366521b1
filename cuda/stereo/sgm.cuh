// The stages of semi-global matching, and the volumes that they share.
#pragma once

#include "cuda/samples.cuh"
#include "filters/stereo/sgm.h"

namespace cf {

constexpr int RISE_VOLUMES = 3;
constexpr int MAX_BATCH = 16; // steps of a walk

// Four volumes, disparities innermost. Rises take a byte, so 4 of them make a word. The paths are
// bound by memory, so the costs of a word are halved and take 16 bits. Walks run past their ends,
// so spare cells lie before and after each volume.
//
// A walk along a row is the longest, and no step of it can begin before the last is done. So the
// two of a row meet in its middle: each stores its rises up to there, and goes on through the
// other's.
struct Volumes {
  uint16_t *costs;
  uint32_t *rises[RISE_VOLUMES]; // along the rows, then two that each sum up to three other paths
  int words;                     // of a pixel

  // The best key of each pixel of the right view, with room on both sides for what a stretch of 32
  // left pixels can reach.
  uint32_t *right_keys;
  int right_margin, right_pitch;

  __device__ int cost(size_t pixel, int index) const {
    return 2 * (costs[pixel * words + index / 4] >> 4 * (index % 4) & 15);
  }

  __device__ uint32_t *right_row(int y) const {
    return right_keys + y * right_pitch + right_margin;
  }
};

__host__ __device__ inline int first_half(int width, CfDirection way) {
  return way.dx > 0 ? width / 2 : width - width / 2;
}

void sgm_costs(CfDevice *device, const CfSgmViews &views, const Volumes &volumes);

// All paths, but those along the rows only for their first half.
void sgm_paths(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes);

// The second halves, and the choice for each pixel of both views, with its subpixel fit.
void sgm_select(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes,
                const CfPlane &disparity, const CfPlane &margins);

// The left-right check, and the plain runs.
void sgm_confirm(CfDevice *device, const CfSgmViews &views, const Volumes &volumes,
                 const CfPlane &disparity, const CfPlane &margins);

} // namespace cf
