// The stages of semi-global matching, and the volumes that they share.
#pragma once

#include "cuda/samples.cuh"
#include "filters/stereo/sgm.h"

namespace cf {

constexpr int RISE_VOLUMES = 3;

// Four volumes of one byte a cell, disparities innermost, 4 of them to a word. Cells past the last
// disparity cost 255, which no path ever prefers. Each has a spare row at its end.
//
// A walk along a row is the longest, and no step of it can begin before the last is done. So the
// two of a row meet in its middle: each stores its rises up to there, and goes on through the
// other's.
struct Volumes {
  uint32_t *costs;
  uint32_t *rises[RISE_VOLUMES]; // along the rows, then two that each sum up to three other paths
  int words;                     // of a pixel

  // The best key of each pixel of the right view, with room on both sides for what a stretch of 32
  // left pixels can reach.
  uint32_t *right_keys;
  int right_margin, right_pitch;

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

// The left-right check.
void sgm_confirm(CfDevice *device, const CfStereoPair &pair, const Volumes &volumes,
                 const CfPlane &disparity, const CfPlane &margins);

} // namespace cf
