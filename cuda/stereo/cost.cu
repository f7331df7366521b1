// The cost volume.
//
// A first launch writes both views' features, the right one's shifted by min-disparity. In the
// second, a thread keeps 4 left pixels and walks through a few disparities 4 at a time, which takes
// one new vector of right features for 16 cells. Blocks run in the order of the volume's memory. No
// shared memory. Bound by writing the volume.
#include "cuda/samples.cuh"
#include "cuda/stereo/operations.cuh"

namespace cf {
namespace {

constexpr int THREADS = 256;
constexpr int GROUPS = 4; // of 4 disparities, for each thread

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
  const uint32_t low01 = zip_bytes(cells[0], cells[1]);
  const uint32_t low23 = zip_bytes(cells[2], cells[3]);
  const uint32_t high01 = zip_bytes(cells[0], cells[1], true);
  const uint32_t high23 = zip_bytes(cells[2], cells[3], true);
  return {zip_halves(low01, low23), zip_halves(low01, low23, true), zip_halves(high01, high23),
          zip_halves(high01, high23, true)};
}

// Rows of Four<Feature>. The right view's start `groups` entries early.
template <class Feature>
struct Features {
  Four<Feature> *left, *right;
  int fours, groups;
};

// Features of 4 pixels in each of ROWS rows, from one window of intensities in registers.
template <class Feature, CfCostKind KIND, int RADIUS, int ROWS>
struct Patch {
  static constexpr int PITCH = 4 + 2 * RADIUS;
  uint16_t window[(ROWS + 2 * RADIUS) * PITCH];

  __device__ Patch(const CfStereoPair &pair, int view, int left, int top) {
#pragma unroll
    for (int i = 0; i < (ROWS + 2 * RADIUS) * PITCH; i++)
      window[i] =
          uint16_t(cf_intensity(&pair, view, left + i % PITCH - RADIUS, top + i / PITCH - RADIUS));
  }

  __device__ Vector<Feature, 4> row(const CfStereoPair &pair, int y) const {
    Vector<Feature, 4> four;
#pragma unroll
    for (int x = 0; x < 4; x++)
      four[x] = Feature(
          cf_feature(&pair, {KIND, RADIUS}, window + (RADIUS + y) * PITCH + RADIUS + x, PITCH));
    return four;
  }
};

template <class Feature, CfCostKind KIND, int RADIUS, int ROWS, CfSampleType TYPE>
__global__ void features_kernel(CfStereoPair pair, Features<Feature> features) {
  const int four = thread_x();
  const int top = thread_y() * ROWS;
  const int pitch = features.fours + features.groups;
  const bool is_right = blockIdx.z == CF_RIGHT;
  if (four >= (is_right ? pitch : features.fours) || top >= pair.height)
    return;
  // With a constant type and view, no read needs a branch or an indexed argument.
  pair.coding.type = TYPE;
  pair.views[0] = is_right ? pair.views[CF_RIGHT] : pair.views[CF_LEFT];
  const int left = is_right ? 4 * (four - features.groups) - pair.min_disparity : 4 * four;
  const Patch<Feature, KIND, RADIUS, ROWS> patch(pair, 0, left, top);
  auto *out = reinterpret_cast<Vector<Feature, 4> *>(is_right ? features.right : features.left);
#pragma unroll
  for (int y = 0; y < ROWS; y++)
    if (top + y < pair.height)
      out[(top + y) * pitch + four] = patch.row(pair, y);
}

template <class Feature>
__global__ void volume_kernel(CfStereoPair pair, Features<Feature> features, CfPlane dst) {
  const int y = thread_x() / features.fours;
  const int four = thread_x() % features.fours;
  if (y >= pair.height)
    return;
  const int first_group = int(blockIdx.y) * GROUPS;
  const int entry = y * (features.fours + features.groups) + four;
  const Four<Feature> left = features.left[entry];
  Four<Feature> right[GROUPS + 1];
#pragma unroll
  for (int i = 0; i <= GROUPS; i++)
    right[i] = features.right[entry + max(features.groups - first_group - i, 0)];

  const ptrdiff_t plane_bytes = dst.stride * pair.height;
  uint8_t *out = cf_row(&dst, y) + ptrdiff_t(4) * four * dst.channels +
                 4 / dst.channels * first_group * plane_bytes;
#pragma unroll
  for (int i = 0; i < GROUPS; i++) {
    const int index = 4 * (first_group + i);
    if (index >= pair.disparities)
      return;
    Cells cells;
    compare(left, right[i + 1], right[i], cells);
    mark_outside(pair, 4 * four, index, cells);
    if (dst.channels == 4) {
      __stcs(reinterpret_cast<uint4 *>(out), transposed(cells));
      out += plane_bytes;
    } else {
#pragma unroll
      for (int d = 0; d < 4; d++, out += plane_bytes)
        if (index + d < pair.disparities)
          __stcs(reinterpret_cast<uint32_t *>(out), cells[d]);
    }
  }
}

template <CfCostKind KIND, int RADIUS>
void launch_cost(CfDevice *device, const CfStereoPair &pair, const CfPlane &dst) {
  using Census = std::conditional_t<RADIUS <= 2, uint32_t, uint64_t>;
  using Feature = std::conditional_t<KIND == CF_COST_CENSUS, Census, uint8_t>;
  Features<Feature> features = {};
  features.fours = cf_ceil_div(pair.width, 4);
  features.groups = cf_ceil_div(pair.disparities, 4);
  const size_t entries = size_t(features.fours + features.groups) * pair.height;
  features.left = reinterpret_cast<Four<Feature> *>(
      cf_device_scratch(device, 2 * entries * sizeof(Four<Feature>)));
  if (!features.left)
    return;
  features.right = features.left + entries;
  constexpr int ROWS = RADIUS == 1 || RADIUS == 2 ? 4 : 2; // of a thread
  Grid grid = cover(features.fours + features.groups, cf_ceil_div(pair.height, ROWS), {32, 4});
  grid.blocks.z = 2;
  launch(device,
         pair.coding.type == CF_U8 ? features_kernel<Feature, KIND, RADIUS, ROWS, CF_U8>
                                   : features_kernel<Feature, KIND, RADIUS, ROWS, CF_U16>,
         grid, pair, features);
  launch(device, volume_kernel<Feature>,
         cover(features.fours * pair.height, cf_ceil_div(features.groups, GROUPS), THREADS), pair,
         features, dst);
}

} // namespace

void cost_volume(CfDevice *device, const CfStereoPair *pair, CfCost cost, const CfPlane *dst) {
  if (cost.kind == CF_COST_AD)
    launch_cost<CF_COST_AD, 0>(device, *pair, *dst);
  else if (cost.kind == CF_COST_CENSUS)
    with_bound<1, 2, 3>(device, cost.radius,
                        [&](auto r) { launch_cost<CF_COST_CENSUS, r.value>(device, *pair, *dst); });
  else
    with_bound<1, 2, 3, 4>(device, cost.radius, [&](auto r) {
      launch_cost<CF_COST_RANK, r.value>(device, *pair, *dst);
    });
}

} // namespace cf
