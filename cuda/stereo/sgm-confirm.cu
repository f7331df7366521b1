// The left-right check and the subpixel fit.
//
// A thread for each pixel. No shared memory. Bound by its loads from the cache.
#include "cuda/stereo/sgm.cuh"

namespace cf {
namespace {

__device__ __forceinline__ CfFitSums fit_sums(const CfSgmViews &views, int x, int y, int disparity,
                                              int shift) {
  constexpr int SIDE = 5;
  CfFitSums sums = {};
#pragma unroll
  for (int dy = -SIDE / 2; dy <= SIDE / 2; dy++) {
    const uint16_t *left = cf_view_pixel(&views, CF_LEFT, x - 1 - SIDE / 2, y + dy);
    const uint16_t *right = cf_view_pixel(&views, CF_RIGHT, x - disparity - 1 - SIDE / 2, y + dy);
    int errors[SIDE + 2], both[SIDE + 2];
#pragma unroll
    for (int i = 0; i < SIDE + 2; i++) {
      errors[i] = (left[i] >> shift) - (right[i] >> shift);
      both[i] = (left[i] >> shift) + (right[i] >> shift);
    }
    sums.g += both[SIDE + 1] + both[SIDE] - both[1] - both[0];
#pragma unroll
    for (int i = 1; i <= SIDE; i++) {
      const int slope = both[i + 1] - both[i - 1];
      sums.e += errors[i];
      sums.ee += errors[i] * errors[i];
      sums.eg += errors[i] * slope;
      sums.gg += slope * slope;
    }
  }
  return sums;
}

template <bool IS_DEEP>
__global__ void confirm_kernel(Turn turn, const __grid_constant__ CfSgmViews views, Volumes volumes,
                               CfPlane disparity, CfPlane margins) {
  const InTurn in_turn(turn);
  const CfStereoPair &pair = views.pair;
  const int x = thread_x();
  const int y = thread_y();
  if (x >= pair.width || y >= pair.height)
    return;
  uint16_t &choice = cf_u16_row(&disparity, y)[x];
  if (cf_sgm_is_confirmed(&pair, volumes.right_row(y), x, choice))
    choice = cf_sgm_refine(&pair, choice,
                           fit_sums(views, x, y, pair.min_disparity + cf_chosen_index(choice),
                                    IS_DEEP ? pair.coding.depth - 8 : 0));
  else
    choice = cf_row(&margins, y)[x] = 0;
}

} // namespace

void sgm_confirm(CfDevice *device, const CfSgmViews &views, const Volumes &volumes,
                 const CfPlane &disparity, const CfPlane &margins) {
  launch(device, views.pair.coding.depth > 8 ? confirm_kernel<true> : confirm_kernel<false>,
         cover(disparity.width, disparity.height), Turn{}, views, volumes, disparity, margins);
}

} // namespace cf
