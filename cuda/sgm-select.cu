// The last path, with the choice of each pixel's disparity fused in.
//
// A warp walks a row leftwards and adds up all paths as it goes. The right view's choices ride
// along in registers: a right pixel's best candidate so far moves down one disparity with every
// step, and leaves by lane 0. Shared memory holds a batch of sums, for the subpixel fit. Bound by
// the latency of one row's steps and by memory in about equal parts.
#include "cuda/sgm.cuh"

namespace cf {
namespace {

template <int WORDS>
struct Chooser {
  static constexpr int CELLS = 4 * WORDS;
  uint32_t indices[CELLS]; // all ones past the last disparity, which makes the key CF_NO_KEY
  uint32_t right[CELLS];

  __device__ explicit Chooser(int disparities) {
#pragma unroll
    for (int i = 0; i < CELLS; i++) {
      const int index = lane_index() * CELLS + i;
      indices[i] = index < disparities ? index : CF_NO_KEY;
      right[i] = CF_NO_KEY;
    }
  }

  // Returns the best key and its rival.
  __device__ uint2 choose(const Vector<uint32_t, 2 * WORDS> &sums, bool exists) {
    const uint32_t from_above = __shfl_down_sync(ALL_LANES, right[0], 1);
    uint32_t keys[CELLS];
    uint32_t best = CF_NO_KEY;
#pragma unroll
    for (int i = 0; i < CELLS; i++) {
      keys[i] = (i % 2 ? sums[i / 2] & 0xffff0000U : sums[i / 2] << 16) | indices[i];
      best = min(best, keys[i]);
      const uint32_t moved =
          i + 1 < CELLS ? right[i + 1] : (lane_index() < WARP - 1 ? from_above : CF_NO_KEY);
      right[i] = exists ? min(moved, keys[i]) : right[i];
    }
    best = warp_min(best);
    const uint32_t below_best = cf_key_index(best) - 1;
    uint32_t rival = CF_NO_KEY;
#pragma unroll
    for (int i = 0; i < CELLS; i++)
      rival = indices[i] - below_best > 2 ? min(rival, keys[i]) : rival;
    return {best, warp_min(rival)};
  }
};

template <int WORDS>
__global__ void __launch_bounds__(WARP)
    select_kernel(const __grid_constant__ CfStereoPair pair, CfSgm sgm, Volumes volumes,
                  CfPlane right_choices, CfPlane disparity) {
  constexpr int BATCH = 8 / (WORDS == 4 ? 2 : 1);
  using Cells = LaneCells<WORDS>;
  using Sums = Vector<uint32_t, 2 * WORDS>;
  struct Loaded {
    Cells costs, rises[RISE_VOLUMES];
  };
  __shared__ Sums batch_sums[BATCH][WARP];

  const int y = int(blockIdx.x);
  const int lane = lane_index();
  uint16_t *const right_row = cf_u16_row(&right_choices, y);
  Recurrence<WORDS> recurrence(sgm);
  Chooser<WORDS> chooser(pair.disparities);
  uint2 own_keys = {}; // lane i keeps those of a batch's step i
  walk<BATCH>(
      Path{pair, cf_path_direction(0), y}, sgm,
      [&](int pixel) {
        Loaded loaded = {Cells::load(volumes.costs, volumes, pixel, 0xffffffffU)};
#pragma unroll
        for (int v = 0; v < RISE_VOLUMES; v++)
          loaded.rises[v] = Cells::load(volumes.rises[v], volumes, pixel, 0);
        return loaded;
      },
      [&](const Loaded &loaded, int pixel, uint32_t p2, int slot, bool exists) {
        Sums sums;
        recurrence.advance(loaded.costs, p2, sums.at);
#pragma unroll
        for (int i = 0; i < 2 * WORDS; i++) {
          sums[i] += sgm.paths * loaded.costs.pair(i);
#pragma unroll
          for (int v = 0; v < RISE_VOLUMES; v++)
            sums[i] += loaded.rises[v].pair(i);
        }
        batch_sums[slot][lane] = sums;
        const uint2 keys = chooser.choose(sums, exists);
        own_keys = lane == slot ? keys : own_keys;
        if (exists && lane == 0)
          right_row[pixel - y * pair.width] = uint16_t(cf_key_index(chooser.right[0]));
      },
      [&](int first_step) {
        const int x = pair.width - 1 - first_step - lane;
        __syncwarp();
        if (lane < BATCH && x >= 0)
          cf_u16_row(&disparity, y)[x] =
              cf_sgm_choose(&sgm, reinterpret_cast<const uint16_t *>(batch_sums[lane]),
                            pair.disparities, own_keys.x, own_keys.y);
        __syncwarp();
      });

#pragma unroll
  for (int i = 0; i < Chooser<WORDS>::CELLS; i++)
    if (chooser.indices[i] != CF_NO_KEY)
      right_row[-int(chooser.indices[i])] = uint16_t(cf_key_index(chooser.right[i]));
}

__global__ void confirm_kernel(CfStereoPair pair, CfPlane right_choices, CfPlane disparity) {
  const int x = thread_x();
  const int y = thread_y();
  if (x >= pair.width || y >= pair.height)
    return;
  uint16_t &value = cf_u16_row(&disparity, y)[x];
  value = cf_sgm_confirm(&pair, cf_u16_row(&right_choices, y), x, value);
}

} // namespace

void sgm_select(CfDevice *device, const CfStereoPair &pair, const CfSgm &sgm,
                const Volumes &volumes, const CfPlane &right_choices, const CfPlane &disparity) {
  with_lane_words(volumes, [&](auto words) {
    launch(device, select_kernel<words.value>, {dim3(pair.height), WARP}, pair, sgm, volumes,
           right_choices, disparity);
  });
  launch(device, confirm_kernel, cover(pair.width, pair.height), pair, right_choices, disparity);
}

} // namespace cf
