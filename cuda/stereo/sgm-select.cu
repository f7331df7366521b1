// The last path, with the choice of each pixel's disparity fused in.
//
// A block of two warps takes a row. The first walks it leftwards, adds up all paths, and hands the
// sums over in shared memory, a batch of steps at a time. The second chooses for a whole batch at
// once, so that its latencies overlap. The right view's choices ride along in its registers: a
// right pixel's best candidate so far moves down one disparity with every step, and leaves by lane
// 0. Bound by the latency of a row's steps and by memory in about equal parts.
#include "cuda/stereo/sgm.cuh"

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

  __device__ void take(int slot, Vector<uint32_t, 2 * WORDS> sums, bool exists) {
#pragma unroll
    for (int i = 0; i < CELLS; i++)
      keys[slot][i] = zip_halves(0, sums[i / 2], i % 2) | indices[i] | (exists ? 0 : CF_NO_KEY);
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

// Two batches: one is filled while the other is read.
template <int WORDS, int BATCH>
using Handover = Vector<uint32_t, 2 * WORDS>[2][BATCH][WARP];

template <int WORDS, int BATCH>
__device__ void sum_row(const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes, int y,
                        Handover<WORDS, BATCH> &handover) {
  using Cells = LaneCells<WORDS>;
  struct Loaded {
    Cells costs, rises[RISE_VOLUMES];
  };
  Recurrence<WORDS> recurrence;
  int side = 0;
  walk<BATCH>(
      Path{views, cf_path_direction(0), y}, sgm,
      [&](int pixel) {
        Loaded loaded = {Cells::at(volumes.costs, volumes, pixel)};
#pragma unroll
        for (int v = 0; v < RISE_VOLUMES; v++)
          loaded.rises[v] = Cells::at(volumes.rises[v], volumes, pixel);
        return loaded;
      },
      [&](const Loaded &loaded, int /*pixel*/, uint32_t penalties, int slot, bool /*exists*/) {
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
        handover[side][slot][lane_index()] = sums;
      },
      [&] {
        __barrier_sync(0);
        side ^= 1;
      });
}

template <int WORDS, int BATCH>
__device__ void choose_row(const CfStereoPair &pair, const CfSgm &sgm,
                           const Handover<WORDS, BATCH> &handover, uint16_t *left,
                           uint16_t *right) {
  Chooser<WORDS, BATCH> chooser(pair.disparities);
  const int lane = lane_index();
  int x = pair.width - 1; // of the batch's first step
  for (int side = 0; x >= 0; x -= BATCH, side ^= 1) {
    __barrier_sync(0);
#pragma unroll
    for (int slot = 0; slot < BATCH; slot++)
      chooser.take(slot, handover[side][slot][lane], slot <= x);
    const uint2 keys = chooser.choose_left();
    chooser.choose_right(right + x);
    if (lane < BATCH && lane <= x)
      left[x - lane] = cf_sgm_choose(&sgm, reinterpret_cast<const uint16_t *>(handover[side][lane]),
                                     pair.disparities, keys.x, keys.y);
  }
#pragma unroll
  for (int i = 0; i < 4 * WORDS; i++)
    if (chooser.indices[i] != CF_NO_KEY)
      right[x + 1 - int(chooser.indices[i])] = uint16_t(chooser.right[i]);
}

template <int WORDS>
__global__ void __launch_bounds__(2 * WARP, 8)
    select_kernel(const __grid_constant__ CfSgmViews views, CfSgm sgm, Volumes volumes,
                  CfPlane right_choices, CfPlane choices) {
  constexpr int BATCH = SELECTION_BATCH / WORDS;
  __shared__ Handover<WORDS, BATCH> handover;
  const int y = int(blockIdx.x);
  if (__any_sync(ALL_LANES, threadIdx.x < WARP)) // A vote shows the compiler that warps stay whole.
    sum_row<WORDS, BATCH>(views, sgm, volumes, y, handover);
  else
    choose_row<WORDS, BATCH>(views.pair, sgm, handover, cf_u16_row(&choices, y),
                             cf_u16_row(&right_choices, y));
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
  with_lane_words(device, volumes, [&](auto words) {
    launch(device, select_kernel<words.value>, {dim3(disparity.height), 2 * WARP}, views, sgm,
           volumes, right_choices, disparity);
  });
  launch(device, confirm_kernel, cover(disparity.width, disparity.height), views, right_choices,
         disparity);
}

} // namespace cf
