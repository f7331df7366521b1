// The matcher's costs, disparities innermost. It also empties the right view's keys.
//
// A block takes a stretch of one row and puts both views' features in shared memory. A thread then
// takes 4 disparities of 4 left pixels at a time, for which it needs two vectors of
// right features. Bound by integer instructions.
#include "cuda/stereo/sgm.cuh"

namespace cf {
namespace {

constexpr int THREADS = 256;
constexpr int MAX_STRETCH = 768;
static_assert(MAX_STRETCH <= 4 * THREADS);

constexpr uint32_t EACH = 0x01010101;

using Four = Vector<uint32_t, 4>;

__device__ int structure_cost(CfSgmFeature left, uint32_t census, uint32_t gradients) {
  const int bits = __popc((left.census ^ census) & left.trusted);
  return __viaddmin_s32(bits, CF_MAX_GRADIENT_COST,
                        int(__vsadu4(left.gradients, gradients)) + bits);
}

// These two take four bytes at once.
__device__ uint32_t intensity_costs(uint32_t left, uint32_t right) {
  return __vabsdiffu4(left, right) >> 2 & 0x3f * EACH;
}

// Half of cf_sgm_cost(), in four bits each.
__device__ uint16_t packed_costs(uint32_t sums, uint32_t is_faint) {
  static_assert(CF_SGM_MAX_COST == 2 * 15);
  const uint32_t halves = sums >> (1 + is_faint) & 0x3f * EACH;
  const uint32_t capped = (halves | spread_signs(halves + (0x80 - 16) * EACH)) & 15 * EACH;
  return uint16_t(pick_bytes(capped * 0x110, 0, A1, A3, B0, B0));
}

// The cells of a word from `first` on.
__device__ uint32_t cells_from(int first) {
  return __funnelshift_lc(0, UINT32_MAX, 8 * max(first, 0));
}

// The first of the cells meets `right_x`.
__device__ uint32_t mark_unseen(const CfStereoPair &pair, int right_x, uint32_t cells) {
  const uint32_t seen = cells_from(right_x + 1 - pair.width) & ~cells_from(right_x + 1);
  return (cells & seen) | (CF_SGM_COST_UNSEEN * EACH & ~seen);
}

using FourFeatures = Vector<CfSgmFeature, 4>;

// Neighbours share most of their loads. Those beyond the row's ends never count.
__device__ __forceinline__ FourFeatures four_features(CfSgmViews views, int view, int x, int y) {
  const int first = y * views.pitch + cf_clamp(x, -3, views.pair.width - 1);
  views.intensities[view] += first;
  views.smoothed[view] += first;
  FourFeatures four;
#pragma unroll
  for (int i = 0; i < 4; i++, views.intensities[view]++, views.smoothed[view]++)
    four[i] = cf_sgm_feature(&views, view, 0, 0);
  return four;
}

// A stretch of a row. The right view's begins as many pixels earlier as there are disparities.
struct Features {
  static constexpr int RIGHT_FOURS = (MAX_STRETCH + CF_MAX_DISPARITIES) / 4;
  FourFeatures left[MAX_STRETCH / 4];
  Four census[RIGHT_FOURS], gradients[RIGHT_FOURS];
  uint32_t intensities[RIGHT_FOURS];

  // The sums of four left pixels, against the right ones from the four `before` on.
  __device__ __forceinline__ Four sums(int four, int before) const {
    const FourFeatures own = left[four];
    const Four right_census[] = {census[before], census[before + 1]};
    const Four right_gradients[] = {gradients[before], gradients[before + 1]};
    Four cells;
#pragma unroll
    for (int p = 0; p < 4; p++) {
      cells[p] = intensity_costs(
          pick_bytes(own[p].census, 0, A3, A3, A3, A3),
          pick_bytes(intensities[before], intensities[before + 1], 4 + p, 3 + p, 2 + p, 1 + p));
#pragma unroll
      for (int i = 0, at = 4 + p; i < 4; i++, at--)
        cells[p] +=
            structure_cost(own[p], right_census[at / 4][at % 4], right_gradients[at / 4][at % 4]) *
            (1 << 8 * i);
    }
    return cells;
  }
};

__global__ void __launch_bounds__(THREADS)
    costs_kernel(DependentLaunch dependency, CfSgmViews views, Volumes volumes, int stretch) {
  __shared__ Features features;
  const DependencyGuard guard(dependency);
  const CfStereoPair &pair = views.pair;
  const int origin = int(blockIdx.x) * stretch;
  const int y = int(blockIdx.y);
  const int words = volumes.words;
  for (int i = thread_x(); i < volumes.right_pitch; i += int(gridDim.x) * THREADS)
    volumes.right_row(y)[i - volumes.right_margin] = CF_NO_KEY;
  if (const int four = int(threadIdx.x); four < stretch / 4)
    features.left[four] = four_features(views, CF_LEFT, origin + 4 * four, y);
  // From the other end, so that the warps with no left pixels begin at once.
  for (int four = THREADS - 1 - int(threadIdx.x); four < stretch / 4 + words; four += THREADS) {
    const FourFeatures right =
        four_features(views, CF_RIGHT, origin - pair.min_disparity + 4 * (four - words), y);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      features.census[four][i] = right[i].census;
      features.gradients[four][i] = right[i].gradients;
    }
    features.intensities[four] =
        unzip_bytes(zip_halves(right[0].census, right[1].census, true),
                    zip_halves(right[2].census, right[3].census, true), true);
  }
  __syncthreads();

  // A thread keeps to one word of disparities.
  const int together = THREADS / words; // fours
  const int word = int(threadIdx.x) % words;
  const int end = int(threadIdx.x) < together * words ? min(stretch, pair.width - origin) : 0;
  uint16_t *const row = volumes.costs + (size_t(y) * pair.width + origin) * words + word;
  for (int four = int(threadIdx.x) / words; 4 * four < end; four += together) {
    const Four cells = features.sums(four, four + words - word - 1);
    const int right_x = origin + 4 * four - pair.min_disparity - 4 * word;
    uint16_t *out = row + 4 * four * words;
    if (right_x >= 3 && right_x + 3 < pair.width && 4 * four + 3 < end) {
#pragma unroll
      for (int p = 0; p < 4; p++)
        out[p * words] = packed_costs(cells[p], features.left[four][p].is_faint);
    } else {
      // As a loop, which keeps the compiler from running it for all.
      Four rest = cells;
#pragma unroll 1
      for (int p = 0; p < min(4, end - 4 * four); p++, rest = {rest[1], rest[2], rest[3]})
        out[p * words] =
            packed_costs(mark_unseen(pair, right_x + p, rest[0]), features.left[four][p].is_faint);
    }
  }
}

} // namespace

void sgm_costs(CfDevice *device, const CfSgmViews &views, const Volumes &volumes) {
  const CfStereoPair &pair = views.pair;
  const int blocks = cf_ceil_div(pair.width, MAX_STRETCH);
  launch(device, costs_kernel, {dim3(blocks, pair.height), THREADS}, DependentLaunch{}, views,
         volumes, cf_round_up(cf_ceil_div(pair.width, blocks), 4));
}

} // namespace cf
