#include "cuda/denoise/nlm.cuh"
#include "cuda/denoise/operations.cuh"

namespace cf {

void nlm(CfDevice *device, const CfStack *src, const CfPlane *dst, const CfNlmJob *job) {
  if (tensor_cores_fit(*src, *job)) {
    cf_device_chose(device, "patch sums on tensor cores");
    nlm_on_tensor_cores(device, *src, *dst, *job);
  } else {
    cf_device_chose(device, "patch sums in registers");
    nlm_in_registers(device, *src, *dst, *job);
  }
}

} // namespace cf
