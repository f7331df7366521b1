// Removing dust; see filters/median/dust.h.
//
// A block takes a tile, and most leave once they have found no seed. Bound by integer instructions,
// and where there is dust, by the latency of the steps that follow.
#include "cuda/median/median.cuh"
#include "filters/median/dust.h"

namespace cf {
namespace {

constexpr int THREADS = 256;

template <CfSampleType TYPE>
__global__ void __launch_bounds__(THREADS, 3) dust_kernel(const __grid_constant__ CfDust job) {
  __shared__ CfDustWork work;
  cf_remove_dust_in_tile(&job, TYPE, int(blockIdx.x), int(blockIdx.y), &work);
}

} // namespace

void remove_dust(CfDevice *device, const CfDust *job) {
  const CfPlane &plane = job->dst[0];
  const dim3 tiles = cover(plane.width, plane.height, {CF_DUST_TILE, CF_DUST_TILE}).blocks;
  with_bound<CF_U8, CF_U16, CF_F32>(device, plane.type, [&](auto type) {
    launch(device, dust_kernel<CfSampleType(type.value)>, {tiles, THREADS}, *job);
  });
}

} // namespace cf
