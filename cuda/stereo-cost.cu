// The cost volume, in one launch.
//
// A block takes a stretch of one row. It first puts the features of both views in shared memory,
// the right one's shifted by min-disparity. Then each thread keeps 4 left pixels and walks through
// the disparities 4 at a time, which needs one new vector of right features for 16 cells. Bound by
// writing the volume.
#include "cuda/operations.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int MAX_THREADS = 128;

// cells[i] holds disparity i of 4 pixels, a byte each.
using Cells = uint32_t[4];

// Features of 4 pixels: bytes in one word, or census words.
template <class Feature>
using Four = std::conditional_t<sizeof(Feature) == 1, uint32_t, Vector<Feature, 4>>;

// `right` lies under `left` at the first disparity, and `before` to the left of that.
__device__ void compare(uint32_t left, uint32_t before, uint32_t right, Cells &cells) {
#pragma unroll
  for (int i = 0; i < 4; i++)
    cells[i] = __vabsdiffu4(left, __funnelshift_l(before, right, 8 * i));
}

template <class Census>
__device__ void compare(const Vector<Census, 4> &left, const Vector<Census, 4> &before,
                        const Vector<Census, 4> &right, Cells &cells) {
#pragma unroll
  for (int i = 0; i < 4; i++) {
    cells[i] = 0;
#pragma unroll
    for (int x = 0; x < 4; x++) {
      const Census differing = left[x] ^ (x >= i ? right[x - i] : before[4 + x - i]);
      cells[i] += (sizeof(Census) == 8 ? __popcll(differing) : __popc(differing)) << (8 * x);
    }
  }
}

__device__ void mark_outside(const CfStereoPair &pair, int x, int index, Cells &cells) {
  if (cf_has_match(&pair, x, index + 3) && cf_has_match(&pair, x + 3, index))
    return;
#pragma unroll
  for (int i = 0; i < 16; i++)
    if (!cf_has_match(&pair, x + i % 4, index + i / 4))
      cells[i / 4] |= uint32_t(CF_COST_OUTSIDE) << (8 * (i % 4));
}

__device__ uint4 transposed(const Cells &cells) {
  const uint32_t low01 = __byte_perm(cells[0], cells[1], 0x5140);
  const uint32_t low23 = __byte_perm(cells[2], cells[3], 0x5140);
  const uint32_t high01 = __byte_perm(cells[0], cells[1], 0x7362);
  const uint32_t high23 = __byte_perm(cells[2], cells[3], 0x7362);
  return {__byte_perm(low01, low23, 0x5410), __byte_perm(low01, low23, 0x7632),
          __byte_perm(high01, high23, 0x5410), __byte_perm(high01, high23, 0x7632)};
}

template <CfCostKind KIND, int RADIUS>
__global__ void cost_kernel(CfStereoPair pair, CfPlane dst) {
  using Census = std::conditional_t<RADIUS <= 2, uint32_t, uint64_t>;
  using Feature = std::conditional_t<KIND == CF_COST_CENSUS, Census, uint8_t>;
  __shared__ Four<Feature> left[MAX_THREADS];
  __shared__ Four<Feature> right[MAX_THREADS + CF_MAX_DISPARITIES / 4];
  const int thread = int(threadIdx.x);
  const int threads = int(blockDim.x);
  const int origin = 4 * int(blockIdx.x) * threads;
  const int y = int(blockIdx.y);
  const int groups = cf_ceil_div(pair.disparities, 4);

#pragma unroll(KIND == CF_COST_AD ? 4 : 1)
  for (int i = thread; i < 4 * threads; i += threads)
    reinterpret_cast<Feature *>(left)[i] =
        Feature(cf_feature(&pair, {KIND, RADIUS}, CF_LEFT, origin + i, y));
#pragma unroll(KIND == CF_COST_AD ? 4 : 1)
  for (int i = thread; i < 4 * (threads + groups); i += threads)
    reinterpret_cast<Feature *>(right)[i] = Feature(cf_feature(
        &pair, {KIND, RADIUS}, CF_RIGHT, origin - pair.min_disparity - 4 * groups + i, y));
  __syncthreads();

  const int x = origin + 4 * thread;
  if (x >= pair.width)
    return;
  const ptrdiff_t plane_bytes = dst.stride * pair.height;
  uint8_t *out = cf_row(&dst, y) + ptrdiff_t(x) * dst.channels;
  const Four<Feature> own = left[thread];
  Four<Feature> under = right[thread + groups];
  for (int group = 0; group < groups; group++) {
    const Four<Feature> before = right[thread + groups - 1 - group];
    Cells cells;
    compare(own, before, under, cells);
    under = before;
    mark_outside(pair, x, 4 * group, cells);
    if (dst.channels == 4) {
      *reinterpret_cast<uint4 *>(out) = transposed(cells);
      out += plane_bytes;
    } else {
#pragma unroll
      for (int i = 0; i < 4; i++, out += plane_bytes)
        if (4 * group + i < pair.disparities)
          *reinterpret_cast<uint32_t *>(out) = cells[i];
    }
  }
}

} // namespace

void cost_volume(CfDevice *device, const CfStereoPair *pair, CfCost cost, const CfPlane *dst) {
  const int fours = cf_ceil_div(pair->width, 4);
  const int threads = cf_round_up(cf_ceil_div(fours, cf_ceil_div(fours, MAX_THREADS)), WARP);
  auto *kernel = cost_kernel<CF_COST_AD, 0>;
  if (cost.kind == CF_COST_CENSUS)
    with_bound<1, 2, 3>(cost.radius, [&](auto r) { kernel = cost_kernel<CF_COST_CENSUS, r.value>; });
  else if (cost.kind == CF_COST_RANK)
    with_bound<1, 2, 3, 4>(cost.radius,
                           [&](auto r) { kernel = cost_kernel<CF_COST_RANK, r.value>; });
  launch(device, kernel, cover(fours, pair->height, dim3(threads)), *pair, *dst);
}

} // namespace cf
