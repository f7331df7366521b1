// The matcher's costs, disparities innermost.
//
// A block takes a stretch of one row and puts both views' features in shared memory. A warp then
// takes 4 left pixels at a time, each lane 4 disparities of them, for which it needs two vectors of
// right features. Bound by integer instructions.
#include "cuda/sgm.cuh"

namespace cf {
namespace {

constexpr int THREADS = 256;
constexpr int MAX_STRETCH = 768;

using Four = Vector<uint32_t, 4>;

__global__ void __launch_bounds__(THREADS)
    costs_kernel(CfStereoPair pair, Volumes volumes, int stretch) {
  __shared__ Four left[MAX_STRETCH / 4];
  __shared__ Four right[(MAX_STRETCH + CF_MAX_DISPARITIES) / 4];
  const int origin = int(blockIdx.x) * stretch;
  const int y = int(blockIdx.y);
  const int words = volumes.words;
  for (int i = int(threadIdx.x); i < stretch; i += THREADS)
    left[i / 4][i % 4] = cf_sgm_feature(&pair, CF_LEFT, origin + i, y);
  for (int i = int(threadIdx.x); i < stretch + 4 * words; i += THREADS)
    right[i / 4][i % 4] =
        cf_sgm_feature(&pair, CF_RIGHT, origin - pair.min_disparity - 4 * words + i, y);
  __syncthreads();

  const int end = min(stretch, pair.width - origin);
  for (int four = int(threadIdx.x / WARP); 4 * four < end; four += THREADS / WARP) {
    const Four own = left[four];
    const int x = origin + 4 * four;
    for (int word = lane_index(); word < words; word += WARP) {
      const Four under = right[four + words - word];
      const Four before = right[four + words - word - 1];
      const bool all_match =
          cf_has_match(&pair, x, 4 * word + 3) && cf_has_match(&pair, x + 3, 4 * word);
#pragma unroll
      for (int p = 0; p < 4; p++) {
        uint32_t cells = 0;
#pragma unroll
        for (int i = 0; i < 4; i++)
          cells += cf_sgm_cost(own[p], p >= i ? under[p - i] : before[4 + p - i]) << (8 * i);
        for (int i = 0; i < 4 && !all_match; i++) {
          const int index = 4 * word + i;
          const uint32_t cost = index < pair.disparities ? CF_SGM_COST_UNSEEN : 0xff;
          if (!cf_has_match(&pair, x + p, index))
            cells = (cells & ~(0xffU << (8 * i))) | cost << (8 * i);
        }
        if (x + p < pair.width)
          volumes.costs[(size_t(y) * pair.width + x + p) * words + word] = cells;
      }
    }
  }
}

} // namespace

void sgm_costs(CfDevice *device, const CfStereoPair &pair, const Volumes &volumes) {
  const int blocks = cf_ceil_div(pair.width, MAX_STRETCH);
  launch(device, costs_kernel, {dim3(blocks, pair.height), THREADS}, pair, volumes,
         cf_round_up(cf_ceil_div(pair.width, blocks), 4));
}

} // namespace cf
