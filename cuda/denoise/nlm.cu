#include "cuda/denoise/nlm.cuh"
#include "cuda/denoise/operations.cuh"

namespace cf {

void nlm(CfDevice *device, const CfChannels *channels, const CfNlmJob *job) {
  if (device->has_tensor_cores && tensor_cores_fit(channels->src[0], *job)) {
    nlm_on_tensor_cores(device, *channels, *job);
  } else {
    cf_device_chose(device, "patch sums in registers");
    nlm_in_registers(device, *channels, *job);
  }
}

} // namespace cf
