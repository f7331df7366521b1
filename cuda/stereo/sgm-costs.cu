// The matcher's costs, disparities innermost.
//
// A block takes a stretch of one row and puts both views' features in shared memory. A thread then
// takes 4 disparities of 4 left pixels at a time, for which it needs two vectors of
// right features. Bound by integer instructions.
#include "cuda/stereo/sgm.cuh"

namespace cf {
namespace {

constexpr int THREADS = 256;
constexpr int MAX_STRETCH = 768;

using Four = Vector<uint32_t, 4>;

__device__ int structure_cost(CfSgmFeature left, uint32_t census, uint32_t gradients) {
  const int bits = __popc((left.census ^ census) & left.trusted);
  return __viaddmin_s32(bits, CF_MAX_GRADIENT_COST,
                        int(__vsadu4(left.gradients, gradients)) + bits);
}

// Of four bytes at once.
__device__ uint32_t intensity_costs(uint32_t left, uint32_t right) {
  constexpr uint32_t EACH = 0x01010101;
  const uint32_t quarters = __vabsdiffu4(left, right) >> 2 & 0x3f * EACH;
  const uint32_t is_capped = spread_signs(quarters + (0x80 - CF_MAX_INTENSITY_COST) * EACH);
  return (quarters & ~is_capped) | (CF_MAX_INTENSITY_COST * EACH & is_capped);
}

// cells[p] holds 4 disparities of a pixel, whose first meets right_x + p.
__device__ void mark_unseen(const CfStereoPair &pair, int right_x, uint32_t (&cells)[4]) {
#pragma unroll
  for (int n = 0; n < 16; n++)
    if (unsigned(right_x + n / 4 - n % 4) >= unsigned(pair.width))
      cells[n / 4] = (cells[n / 4] & ~(0xffU << 8 * (n % 4))) | CF_SGM_COST_UNSEEN << 8 * (n % 4);
}

__global__ void __launch_bounds__(THREADS)
    costs_kernel(CfSgmViews views, Volumes volumes, int stretch) {
  constexpr int RIGHT_FOURS = (MAX_STRETCH + CF_MAX_DISPARITIES) / 4;
  __shared__ Vector<CfSgmFeature, 4> left[MAX_STRETCH / 4];
  __shared__ Four census[RIGHT_FOURS];
  __shared__ Four gradients[RIGHT_FOURS];
  __shared__ uint32_t intensities[RIGHT_FOURS];
  const CfStereoPair &pair = views.pair;
  const int origin = int(blockIdx.x) * stretch;
  const int y = int(blockIdx.y);
  const int words = volumes.words;
  for (int i = int(threadIdx.x); i < stretch; i += THREADS)
    left[i / 4][i % 4] = cf_sgm_feature(&views, CF_LEFT, min(origin + i, pair.width - 1), y);
  for (int i = int(threadIdx.x); i < stretch + 4 * words; i += THREADS) {
    const int x = cf_clamp(origin - pair.min_disparity - 4 * words + i, 0, pair.width - 1);
    const CfSgmFeature right = cf_sgm_feature(&views, CF_RIGHT, x, y);
    census[i / 4][i % 4] = right.census;
    gradients[i / 4][i % 4] = right.gradients;
    reinterpret_cast<uint8_t *>(intensities)[i] = uint8_t(right.census >> 24);
  }
  __syncthreads();

  const int end = min(stretch, pair.width - origin);
  int word = int(threadIdx.x) % words;
  for (int four = int(threadIdx.x) / words; 4 * four < end;) {
    const Vector<CfSgmFeature, 4> own = left[four];
    const int x = origin + 4 * four;
    const int before = four + words - word - 1;
    const Four right_census[] = {census[before], census[before + 1]};
    const Four right_gradients[] = {gradients[before], gradients[before + 1]};
    uint32_t cells[4];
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
    const int right_x = x - pair.min_disparity - 4 * word;
    if (right_x < 3 || right_x + 3 >= pair.width)
      mark_unseen(pair, right_x, cells);
    const uint32_t padding =
        __funnelshift_lc(0, UINT32_MAX, 8 * max(pair.disparities - 4 * word, 0));
    uint32_t *out = volumes.costs + (size_t(y) * pair.width + x) * words + word;
#pragma unroll
    for (int p = 0; p < 4; p++)
      if (x + p < pair.width)
        out[p * words] = cells[p] | padding;
    word += THREADS % words;
    four += THREADS / words + (word >= words);
    word -= word >= words ? words : 0;
  }
}

} // namespace

void sgm_costs(CfDevice *device, const CfSgmViews &views, const Volumes &volumes) {
  const CfStereoPair &pair = views.pair;
  const int blocks = cf_ceil_div(pair.width, MAX_STRETCH);
  launch(device, costs_kernel, {dim3(blocks, pair.height), THREADS}, views, volumes,
         cf_round_up(cf_ceil_div(pair.width, blocks), 4));
}

} // namespace cf
