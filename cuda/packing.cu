// Packed formats to planar ones and back; see core/packing.h.
//
// A thread for each 16 bytes of the packed row. Past a row's end, packing repeats its last samples.
// No shared memory. Bound by memory.
#include "core/packing.h"
#include "cuda/operations.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

using Group = Vector<uint32_t, CF_GROUP_BYTES / 4>;

struct Planes {
  CfPlane packed, y, u, v;

  __device__ bool has_group() const {
    return thread_x() * CF_GROUP_BYTES < cf_row_bytes(&packed) && thread_y() < packed.height;
  }

  // The thread's share of a plane.
  template <class Share>
  __device__ static Share &own(const CfPlane &plane) {
    return reinterpret_cast<Share *>(cf_row(&plane, thread_y()))[thread_x()];
  }
};

__global__ void unpack_bytes(Planes planes, bool luma_is_odd) {
  if (!planes.has_group())
    return;
  const Group in = Planes::own<Group>(planes.packed);
  const uint2 chroma = {unzip_bytes(in[0], in[1], !luma_is_odd),
                        unzip_bytes(in[2], in[3], !luma_is_odd)};
  Planes::own<uint2>(planes.y) = {unzip_bytes(in[0], in[1], luma_is_odd),
                                  unzip_bytes(in[2], in[3], luma_is_odd)};
  Planes::own<uint32_t>(planes.u) = unzip_bytes(chroma.x, chroma.y);
  Planes::own<uint32_t>(planes.v) = unzip_bytes(chroma.x, chroma.y, true);
}

__global__ void pack_bytes(Planes planes, bool luma_is_odd) {
  if (!planes.has_group())
    return;
  using Luma = Packed<uint8_t, 8>;
  const uint8_t *row = cf_row(&planes.y, thread_y());
  const int first = 8 * thread_x();
  const Luma luma = first + 8 <= planes.y.width ? Luma::load(row, first)
                                                : Luma::gather<1>(row, first, planes.y.width);
  const uint32_t u = Planes::own<uint32_t>(planes.u);
  const uint32_t v = Planes::own<uint32_t>(planes.v);
  Group out;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const uint32_t chroma = zip_bytes(u, v, i / 2);
    out[i] = luma_is_odd ? zip_bytes(chroma, luma.words[i / 2], i % 2)
                         : zip_bytes(luma.words[i / 2], chroma, i % 2);
  }
  Planes::own<Group>(planes.packed) = out;
}

template <bool UNPACKS>
__global__ void exchange_v210(Planes planes) {
  if (!planes.has_group())
    return;
  Group group = UNPACKS ? Planes::own<Group>(planes.packed) : Group{};
#pragma unroll
  for (int c = 0; c < 3; c++) {
    const CfPlane &plane = c == 0 ? planes.y : c == 1 ? planes.u : planes.v;
    const int count = CF_V210_GROUP_PIXELS / (c == 0 ? 1 : 2);
    const int last = plane.width - 1 - thread_x() * count;
    uint16_t *samples = cf_u16_row(&plane, thread_y()) + thread_x() * count;
#pragma unroll
    for (int x = 0; x < count; x++) {
      if (!UNPACKS)
        cf_v210_add(group.at, cf_place_in_sequence(1, c, x), samples[min(x, last)]);
      else if (x <= last)
        samples[x] = uint16_t(cf_v210_sample(group.at, cf_place_in_sequence(1, c, x)));
    }
  }
  if (!UNPACKS)
    Planes::own<Group>(planes.packed) = group;
}

__global__ void swap_bytes(CfPlane src, CfPlane dst) {
  if (!Planes{src}.has_group())
    return;
  Group group = Planes::own<Group>(src);
#pragma unroll
  for (uint32_t &word : group.at)
    word = pick_bytes(word, 0, A1, A0, A3, A2);
  Planes::own<Group>(dst) = group;
}

void exchange(CfDevice *device, const CfFrame &packed, const CfFrame &planar, bool unpacks) {
  const Planes planes = {packed.planes[0], planar.planes[0], planar.planes[1], planar.planes[2]};
  const Grid grid =
      cover(cf_ceil_div(cf_row_bytes(&planes.packed), CF_GROUP_BYTES), planes.packed.height);
  if (packed.format->storage == CF_PACKED_BYTES)
    launch(device, unpacks ? unpack_bytes : pack_bytes, grid, planes,
           packed.format->components[0].channel == 1);
  else if (packed.format->storage == CF_PACKED_V210)
    launch(device, unpacks ? exchange_v210<true> : exchange_v210<false>, grid, planes);
  else
    launch(device, swap_bytes, grid, unpacks ? planes.packed : planes.y,
           unpacks ? planes.y : planes.packed);
}

} // namespace

void unpack(CfDevice *device, const CfFrame *packed, const CfFrame *planar) {
  exchange(device, *packed, *planar, true);
}

void pack(CfDevice *device, const CfFrame *planar, const CfFrame *packed) {
  exchange(device, *packed, *planar, false);
}

} // namespace cf
