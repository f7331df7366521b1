// See filters/stereo/operations.h.
#pragma once

#include "cuda/launch.cuh"
#include "filters/stereo/operations.h"

namespace cf {

// in_batches() over ROWS rows of the thread's column, as far as the picture has them.
template <int ROWS, class Load, class Visit>
__device__ __forceinline__ void each_own_row(int width, int height, Load load, Visit visit) {
  const int top = thread_y() * ROWS;
  in_batches<ROWS>(top, thread_x() < width ? min(top + ROWS, height) : 0, 1, load, visit);
}

void cost_volume(CfDevice *device, const CfStereoPair *pair, CfCost cost, const CfPlane *dst);
void remap(CfDevice *device, const CfRemap *job);
void count_spare_bits(CfDevice *device, const CfSgmViews *views);
void narrow_views(CfDevice *device, const CfSteadying *job);
void steady_views(CfDevice *device, const CfSteadying *job);
void smooth_views(CfDevice *device, const CfSgmViews *views);
void measure_mismatches(CfDevice *device, const CfSgmViews *views);
void correct_views(CfDevice *device, const CfSgmViews *views);
void match(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm, const CfPlane *disparity,
           const CfPlane *margins);
void remove_speckles(CfDevice *device, const CfPlane *disparity, int largest, CfOrder order);
void find_horizon(CfDevice *device, const CfMatches *matches);
void remove_too_far(CfDevice *device, const CfMatches *matches);
void fill_holes(CfDevice *device, const CfMatches *matches, const CfPlane *filled);
void render(CfDevice *device, const CfRendering *rendering);

} // namespace cf
