// Selection from up to 256 samples of any depth, in any shape of window.
//
// A thread for each output sample. It reads its window into registers and transposes it, so that a
// word holds one bit of 32 samples. The answer is then found from its top bit down, by counting the
// candidates that have a 0 there. No shared memory. Bound by integer instructions, or by memory
// where the window lies in time alone.
#include "cuda/median.cuh"

namespace cf {
namespace {

constexpr int GROUP = 32;

// Where a window's samples lie, as seen from its centre in slot 0.
template <int GROUPS>
struct Window {
  ptrdiff_t offsets[GROUPS * GROUP];
  int8_t dx[GROUPS * GROUP], dy[GROUPS * GROUP];
  int samples, rank;
  CfRadius radius;
};

// Transposes the BITS x BITS bit matrices that lie side by side in the words.
template <int BITS>
__device__ void transpose_bits(uint32_t (&words)[BITS]) {
#pragma unroll
  for (int distance = BITS / 2; distance > 0; distance /= 2) {
    const uint32_t low = 0xffffffffU / ((1U << distance) + 1);
#pragma unroll
    for (int i = 0; i < BITS; i++) {
      if (i & distance)
        continue;
      const uint32_t a = words[i];
      const uint32_t b = words[i + distance];
      words[i] = (a & low) | (b << distance & ~low);
      words[i + distance] = (a >> distance & low) | (b & ~low);
    }
  }
}

template <class T, int BITS, class Locate>
__device__ void read_group(uint32_t (&words)[BITS], int first, Locate locate) {
#pragma unroll
  for (int i = 0; i < GROUP; i++) {
    const uint32_t sample = __ldg(reinterpret_cast<const T *>(locate(first + i)));
    words[i % BITS] = (i < BITS ? 0 : words[i % BITS]) + (sample << (i / BITS * BITS));
  }
}

template <class T, int GROUPS>
__global__ void __launch_bounds__(128)
    bit_plane_kernel(CfPlane src, CfPlane dst, Window<GROUPS> window, Rows rows) {
  constexpr int BITS = 8 * sizeof(T);
  const int index = thread_x();
  const int y = rows.begin + thread_y();
  if (index >= cf_row_samples(&src) || y >= rows.end)
    return;

  const uint8_t *centre = cf_row(&src, y) + index * sizeof(T);
  const int reach = window.radius.x * src.channels;
  const bool near_edge =
      __any_sync(__activemask(), cf_window_leaves(index, reach, cf_row_samples(&src)) ||
                                     cf_window_leaves(y, window.radius.y, src.height));
  uint32_t planes[GROUPS][BITS] = {};
  uint32_t candidates[GROUPS];
#pragma unroll
  for (int g = 0; g < GROUPS; g++) {
    const int left = window.samples - g * GROUP;
    candidates[g] = left <= 0 ? 0 : 0xffffffffU >> max(GROUP - left, 0);
    if (left <= 0)
      continue;
    if (near_edge) {
      const int x = index / src.channels;
      read_group<T>(planes[g], g * GROUP, [&](int i) {
        const int beyond_x = x + window.dx[i] - cf_clamp(x + window.dx[i], 0, src.width - 1);
        const int beyond_y = y + window.dy[i] - cf_clamp(y + window.dy[i], 0, src.height - 1);
        return centre + window.offsets[i] -
               (beyond_y * int(src.stride) + beyond_x * src.channels * int(sizeof(T)));
      });
    } else {
      read_group<T>(planes[g], g * GROUP, [&](int i) { return centre + window.offsets[i]; });
    }
    transpose_bits(planes[g]);
  }

  int rank = window.rank;
  int result = 0;
#pragma unroll
  for (int bit = BITS - 1; bit >= 0; bit--) {
    int zeros = 0;
#pragma unroll
    for (int g = 0; g < GROUPS; g++)
      zeros += __popc(candidates[g] & ~planes[g][bit]);
    const bool is_set = rank >= zeros;
    rank -= is_set ? zeros : 0;
    result |= int(is_set) << bit;
#pragma unroll
    for (int g = 0; g < GROUPS; g++)
      candidates[g] &= planes[g][bit] ^ (is_set ? 0 : 0xffffffffU);
  }
  reinterpret_cast<T *>(cf_row(&dst, y))[index] =
      T(sizeof(T) == 1 ? result : cf_code(&dst, result) << dst.shift);
}

template <class T, int GROUPS>
void launch_bit_planes(CfDevice *device, const Selection &job) {
  constexpr double NS_PER_BYTE = 0.0006;
  const CfPlane &src = job.src.plane;
  Window<GROUPS> window = {};
  window.samples = job.samples();
  window.rank = job.rank;
  window.radius = job.radius;
  const int area = cf_window_area(job.radius);
  const int side = 2 * job.radius.x + 1;
  for (int slot = 0; slot < GROUPS * GROUP; slot++) {
    const int i = std::min(slot, window.samples - 1);
    window.dx[slot] = int8_t(i % area % side - job.radius.x);
    window.dy[slot] = int8_t(i % area / side - job.radius.y);
    window.offsets[slot] = ptrdiff_t(cf_stack_offset(&job.src, i / area)) +
                           window.dy[slot] * src.stride +
                           ptrdiff_t(window.dx[slot]) * src.channels * ptrdiff_t(sizeof(T));
  }
  in_slices(src.height, NS_PER_BYTE * GROUPS * GROUP * cf_row_bytes(&src), 1, [&](Rows rows) {
    launch(device, bit_plane_kernel<T, GROUPS>,
           cover(cf_row_samples(&src), rows.count(), {128, 1}), src, job.dst, window, rows);
  });
}

} // namespace

void select_by_bit_planes(CfDevice *device, const Selection &job) {
  with_bound<1, 2, 4, MAX_BIT_PLANE_SAMPLES / GROUP>(
      cf_ceil_div(job.samples(), GROUP), [&](auto groups) {
        if (job.dst.type == CF_U8)
          launch_bit_planes<uint8_t, groups.value>(device, job);
        else
          launch_bit_planes<uint16_t, groups.value>(device, job);
      });
}

} // namespace cf
