// The left-right check.
//
// A thread takes a few rows of one column. Bound by the latency of its two loads.
#include "cuda/stereo/operations.cuh"
#include "cuda/stereo/sgm.cuh"

namespace cf {
namespace {

constexpr int ROWS = 4;

__global__ void confirm_kernel(DependentLaunch dependency, CfStereoPair pair, Volumes volumes,
                               CfPlane disparity, CfPlane margins) {
  const DependencyGuard guard(dependency);
  const int x = thread_x();
  each_own_row<ROWS>(
      pair.width, pair.height,
      [&](int y) {
        return cf_sgm_is_confirmed(&pair, volumes.right_row(y), x, cf_u16_row(&disparity, y)[x]);
      },
      [&](int y, bool is_confirmed) {
        if (!is_confirmed)
          cf_u16_row(&disparity, y)[x] = cf_row(&margins, y)[x] = 0;
      });
}

} // namespace

void sgm_confirm(CfDevice *device, const CfStereoPair &pair, const Volumes &volumes,
                 const CfPlane &disparity, const CfPlane &margins) {
  launch(device, confirm_kernel, cover(pair.width, cf_ceil_div(pair.height, ROWS)),
         DependentLaunch{}, pair, volumes, disparity, margins);
}

} // namespace cf
