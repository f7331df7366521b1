// The last path, with the choice of each pixel's disparity fused in.
//
// A warp walks a row leftwards and adds up all paths as it goes. The right view's choices ride
// along in registers: a right pixel's best candidate so far moves down one disparity with every
// step, and leaves by lane 0. There are few warps, so choices are made for a batch of steps at
// once, where their latencies overlap. Shared memory holds the batch's sums, for the fractions.
// Bound by that latency and by memory in about equal parts.
#include "cuda/sgm.cuh"

namespace cf {
namespace {

template <int WORDS, int BATCH>
struct Chooser {
  static constexpr int CELLS = 4 * WORDS;
  uint32_t indices[CELLS]; // all ones past the last disparity, which makes the key CF_NO_KEY
  uint32_t keys[BATCH][CELLS];
  uint32_t right[CELLS];

  __device__ explicit Chooser(int disparities) {
#pragma unroll
    for (int i = 0; i < CELLS; i++) {
      const int index = lane_index() * CELLS + i;
      indices[i] = index < disparities ? index : CF_NO_KEY;
      right[i] = CF_NO_KEY;
    }
  }

  __device__ void take(int slot, const uint32_t (&sums)[2 * WORDS], bool exists) {
#pragma unroll
    for (int i = 0; i < CELLS; i++)
      keys[slot][i] = __byte_perm(sums[i / 2], 0, i % 2 ? 0x3244 : 0x1044) | indices[i] |
                      (exists ? 0 : CF_NO_KEY);
  }

  // Lane i gets the best key of the batch's step i, and its rival.
  __device__ uint2 choose_left() const {
    uint32_t best[BATCH];
#pragma unroll
    for (int slot = 0; slot < BATCH; slot++) {
      uint32_t least = keys[slot][0];
#pragma unroll
      for (int i = 1; i < CELLS; i++)
        least = min(least, keys[slot][i]);
      best[slot] = warp_min(least);
    }
    uint2 own = {};
#pragma unroll
    for (int slot = 0; slot < BATCH; slot++) {
      const uint32_t first_from_best = lane_index() * CELLS - cf_key_index(best[slot]) + 1;
      uint32_t least = CF_NO_KEY;
#pragma unroll
      for (int i = 0; i < CELLS; i++)
        least = first_from_best + i > 2 ? min(least, keys[slot][i]) : least;
      const uint32_t rival = warp_min(least);
      own = lane_index() == slot ? uint2{best[slot], rival} : own;
    }
    return own;
  }

  // `choices` is at the right pixel under the batch's first step.
  __device__ void choose_right(uint16_t *choices) {
#pragma unroll
    for (int slot = 0; slot < BATCH; slot++) {
      const uint32_t from_above = __shfl_down_sync(ALL_LANES, right[0], 1);
#pragma unroll
      for (int i = 0; i < CELLS - 1; i++)
        right[i] = min(right[i + 1], keys[slot][i]);
      right[CELLS - 1] =
          min(lane_index() < WARP - 1 ? from_above : CF_NO_KEY, keys[slot][CELLS - 1]);
      if (lane_index() == 0)
        choices[-slot] = uint16_t(right[0]);
    }
  }
};

template <int WORDS>
__global__ void __launch_bounds__(WARP)
    select_kernel(const __grid_constant__ CfSgmViews views, CfSgm sgm, Volumes volumes,
                  CfPlane right_choices, CfPlane choices) {
  constexpr int BATCH = SELECTION_BATCH / WORDS;
  using Cells = LaneCells<WORDS>;
  struct Loaded {
    Cells costs, rises[RISE_VOLUMES];
  };
  __shared__ Vector<uint32_t, 2 * WORDS> batch_sums[BATCH][WARP];
  const int y = int(blockIdx.x);
  const int last = views.pair.width - 1;
  uint16_t *const right_row = cf_u16_row(&right_choices, y);
  Recurrence<WORDS> recurrence;
  Chooser<WORDS, BATCH> chooser(views.pair.disparities);
  walk<BATCH>(
      Path{views, cf_path_direction(0), y}, sgm,
      [&](int pixel) {
        Loaded loaded = {Cells::at(volumes.costs, volumes, pixel)};
#pragma unroll
        for (int v = 0; v < RISE_VOLUMES; v++)
          loaded.rises[v] = Cells::at(volumes.rises[v], volumes, pixel);
        return loaded;
      },
      [&](const Loaded &loaded, int /*pixel*/, uint32_t penalties, int slot, bool exists) {
        const Cells costs = loaded.costs.as_costs(volumes);
        Vector<uint32_t, 2 * WORDS> sums;
        recurrence.advance(costs, penalties, sums.at);
#pragma unroll
        for (int i = 0; i < 2 * WORDS; i++) {
          sums[i] += sgm.paths * costs.pair(i);
#pragma unroll
          for (int v = 0; v < RISE_VOLUMES; v++)
            sums[i] += loaded.rises[v].pair(i);
        }
        batch_sums[slot][lane_index()] = sums;
        chooser.take(slot, sums.at, exists);
      },
      [&](int first_step) {
        const uint2 keys = chooser.choose_left();
        chooser.choose_right(right_row + last - first_step);
        const int x = last - first_step - lane_index();
        __syncwarp();
        if (lane_index() < BATCH && x >= 0)
          cf_u16_row(&choices, y)[x] =
              cf_sgm_choose(&sgm, reinterpret_cast<const uint16_t *>(batch_sums[lane_index()]),
                            views.pair.disparities, keys.x, keys.y);
        __syncwarp();
      });

  const int end_x = views.pair.width - cf_round_up(views.pair.width, BATCH);
#pragma unroll
  for (int i = 0; i < 4 * WORDS; i++)
    if (chooser.indices[i] != CF_NO_KEY)
      right_row[end_x - int(chooser.indices[i])] = uint16_t(chooser.right[i]);
}

__global__ void confirm_kernel(CfSgmViews views, CfPlane right_choices, CfPlane disparity) {
  const int x = thread_x();
  const int y = thread_y();
  if (x >= disparity.width || y >= disparity.height)
    return;
  uint16_t &value = cf_u16_row(&disparity, y)[x];
  value = cf_sgm_confirm(&views, cf_u16_row(&right_choices, y), x, y, value);
}

} // namespace

void sgm_select(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes,
                const CfPlane &right_choices, const CfPlane &disparity) {
  with_lane_words(volumes, [&](auto words) {
    launch(device, select_kernel<words.value>, {dim3(disparity.height), WARP}, views, sgm, volumes,
           right_choices, disparity);
  });
  launch(device, confirm_kernel, cover(disparity.width, disparity.height), views, right_choices,
         disparity);
}

} // namespace cf
