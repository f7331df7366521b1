#include "cuda/denoise/nlm.cuh"
#include "cuda/denoise/operations.cuh"

namespace cf {

void nlm(CfDevice *device, const CfStack *src, const CfPlane *dst, const CfNlmJob *job) {
  if (tensor_cores_fit(*src, *job)) {
    device->algorithm = "patch sums on tensor cores";
    nlm_on_tensor_cores(device, *src, *dst, *job);
  } else {
    device->algorithm = "patch sums in registers";
    nlm_in_registers(device, *src, *dst, *job);
  }
}

} // namespace cf
