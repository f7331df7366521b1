// Pixels whose channels lie side by side, in gray or RGB.
#pragma once

#include "cuda/samples.cuh"
#include "filters/flare/exposure.h"

namespace cf {

// Where a packed pixel has its colours. Green is always between the other two.
template <int C>
struct Order {
  bool is_late, is_reversed;

  __device__ explicit Order(const CfLightCodec &codec)
      : is_late(C == 4 && codec.components[1].channel == 2),
        is_reversed(codec.components[0].channel > codec.components[2].channel) {}

  __device__ CfTriple ordered(CfTriple codes) const {
    return {{is_reversed ? codes.at[2] : codes.at[0], codes.at[1],
             is_reversed ? codes.at[0] : codes.at[2]}};
  }

  __device__ CfTriple get(const Vector<float, C> &pixel) const {
    CfTriple codes;
#pragma unroll
    for (int i = 0; i < 3; i++)
      codes.at[i] = is_late ? pixel[(i + 1) % C] : pixel[i % C];
    return ordered(codes);
  }

  __device__ void set(Vector<float, C> &pixel, CfTriple codes) const {
    const CfTriple stored = C == 1 ? codes : ordered(codes);
#pragma unroll
    for (int i = 0; i < C; i++)
      pixel[i] = is_late ? (i > 0 ? stored.at[(i + 2) % 3] : pixel[i])
                         : (i < 3 ? stored.at[i % 3] : pixel[i]);
  }
};

// The same plane, with what the compiler can know of it.
template <class L>
__device__ CfPlane of_layout(CfPlane plane) {
  constexpr int BYTES = sizeof(typename L::Sample);
  plane.type = BYTES == 1 ? CF_U8 : BYTES == 2 ? CF_U16 : CF_F32;
  plane.channels = L::CHANNELS;
  plane.depth = BYTES == 1 ? 8 : 16;
  plane.shift = 0;
  return plane;
}

// Of the pixel at (x, y).
template <class L>
__device__ CfTriple bright_part(CfLightCodec codec, const Vector<float, L::CHANNELS> &pixel, int x,
                                int y) {
  constexpr int C = L::CHANNELS;
  codec.model = C == 1 ? CF_GRAY : CF_RGB;
  const Order<C> order(codec);
  const CfPlane alpha = of_layout<L>(codec.alpha);
  const float opacity = C == 4 && alpha.data ? (order.is_late ? pixel[0] : pixel[C - 1]) *
                                                   (1.0F / float(cf_max_code(&alpha)))
                                             : 1.0F;
  return cf_bright_part(&codec, order.get(pixel), cf_emphasis_of(&codec, opacity, x, y));
}

// Alpha is just a fourth channel here.
template <class Function>
void with_packed_layout(CfDevice *device, const CfPlane &plane, Function function) {
  if (plane.type == CF_U8)
    with_plain_layout<uint8_t, 1, 3, 4>(device, plane, function);
  else if (plane.type == CF_U16 && plane.depth != 16)
    refuse_layout(device, "a depth", plane.depth);
  else if (plane.type == CF_U16)
    with_plain_layout<uint16_t, 1, 4>(device, plane, function);
  else
    with_plain_layout<float, 1, 3, 4>(device, plane, function);
}

} // namespace cf
