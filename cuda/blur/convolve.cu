// Which kernel applies separable taps.
#include "cuda/blur/convolve.cuh"

namespace cf {

void convolve(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps,
              CfBatch batch, CfOrder order) {
  // Up to here, planar bytes are quicker without the tensor cores. Only a box can make use of that:
  // a Gaussian would round differently than in a format that interleaves the same samples.
  constexpr int FEW_TAPS = 2;
  const bool are_few = max(taps->radius.x, taps->radius.y) <= FEW_TAPS && src->channels <= 2;
  if (src->type == CF_U8 && device->has_tensor_cores && !(are_few && taps->is_box))
    return convolve_bytes(device, src, dst, taps, batch, order);
  if (src->type == CF_U8 && !are_few)
    return convolve_bytes_without_tensor_cores(device, src, dst, taps, batch, order);

  with_layout(device, *src, [&](auto layout) {
    using L = decltype(layout);
    using T = typename L::Sample;
    if constexpr (sizeof(T) == 1 && L::CHANNELS <= 2)
      convolve_within<L, 1, FEW_TAPS>(device, *src, *dst, *taps, batch, order);
    else if constexpr (sizeof(T) == 2 && L::CHANNELS == 1)
      convolve_within<L, 1, 2, 4, 7, 11, CF_USUAL_TAPS, CF_MAX_TAPS>(device, *src, *dst, *taps,
                                                                     batch, order);
    else if constexpr (sizeof(T) == 4 && L::CHANNELS == 1)
      convolve_within<L, 1, 2, 4, 7, 11, CF_USUAL_TAPS, CF_WIDEST_FLOAT_BOX, CF_MAX_TAPS>(
          device, *src, *dst, *taps, batch, order);
    else if constexpr (sizeof(T) == 4 && L::CHANNELS == 2) // chroma at the top of a pyramid
      convolve_within<L, 11, CF_USUAL_TAPS, CF_MAX_TAPS>(device, *src, *dst, *taps, batch, order);
    else if constexpr (sizeof(T) == 4)
      convolve_within<L, 2, 4, 8, 11, CF_USUAL_TAPS, CF_WIDEST_FLOAT_BOX>(device, *src, *dst, *taps,
                                                                          batch, order);
    else if constexpr (sizeof(T) == 2)
      convolve_within<L, 2, 4, 7, 11, CF_USUAL_TAPS>(device, *src, *dst, *taps, batch, order);
  });
}

} // namespace cf
