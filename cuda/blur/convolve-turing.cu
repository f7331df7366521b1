// The kernels of convolve.cuh that only Turing cards without tensor cores run. In a file of their
// own, they are compiled once.
#include "cuda/blur/convolve.cuh"

namespace cf {

void convolve_bytes_without_tensor_cores(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                                         const CfTaps *taps, CfBatch batch, CfOrder order) {
  with_integer_layout(device, *src, [&](auto layout) {
    using L = decltype(layout);
    if constexpr (sizeof(typename L::Sample) > 1)
      refuse_layout(device, "a sample size", cf_sample_bytes(src->type));
    else if constexpr (L::HAS_ALPHA)
      convolve_within<L, 2, 4, 7, 11, CF_USUAL_TAPS>(device, *src, *dst, *taps, batch, order);
    else if constexpr (L::CHANNELS > 2)
      convolve_within<L, 2, 7, CF_USUAL_TAPS>(device, *src, *dst, *taps, batch, order);
    else
      convolve_within<L, 7, CF_USUAL_TAPS, CF_MAX_TAPS>(device, *src, *dst, *taps, batch, order);
  });
}

} // namespace cf
