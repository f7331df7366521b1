// What the stages of semi-global matching share: their volumes, and the walk along a path.
#pragma once

#include "cuda/samples.cuh"
#include "cuda/warp.cuh"
#include "filters/stereo/sgm.h"

namespace cf {

constexpr int RISE_VOLUMES = 3;
constexpr int SELECTION_BATCH = 8;

// Four volumes of one byte a cell, disparities innermost, 4 of them to a word. Cells past the last
// disparity cost 255, which no path ever prefers.
struct Volumes {
  uint32_t *costs;
  uint32_t *rises[RISE_VOLUMES]; // each summed over up to three paths
  int words;                     // of a pixel
};

void sgm_costs(CfDevice *device, const CfSgmViews &views, const Volumes &volumes);

// All paths but the leftward one.
void sgm_paths(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes);

// The leftward path, the choice for each pixel of both views, and the left-right check.
// `right_choices` has room for disparities + SELECTION_BATCH entries before each row.
void sgm_select(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes,
                const CfPlane &right_choices, const CfPlane &disparity);

// A lane holds 4, 8 or 16 successive disparities: that many words.
template <class Function>
void with_lane_words(CfDevice *device, const Volumes &volumes, Function function) {
  with_bound<1, 2, 4>(device, cf_ceil_div(volumes.words, WARP), function);
}

// The words of one pixel that a lane holds.
template <int WORDS>
struct LaneCells {
  Vector<uint32_t, WORDS> words;

  __device__ static bool exist(const Volumes &volumes) {
    return lane_index() * WORDS < volumes.words;
  }
  // A lane that holds nothing reads what the first one does, which saves a branch for each load.
  __device__ static LaneCells &at(uint32_t *volume, const Volumes &volumes, int pixel) {
    uint32_t *own = volume + (exist(volumes) ? lane_index() * WORDS : 0);
    return *reinterpret_cast<LaneCells *>(own + size_t(unsigned(pixel)) * unsigned(volumes.words));
  }
  __device__ LaneCells as_costs(const Volumes &volumes) const {
    LaneCells costs;
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      costs.words[i] = exist(volumes) ? words[i] : 0xffffffffU;
    return costs;
  }
  // Two cells in 16-bit lanes.
  __device__ uint32_t pair(int i) const {
    return widen_bytes(words[i / 2], i % 2);
  }
};

// The pixels of one path. A diagonal that leaves one side starts afresh on the other, so all the
// paths of a direction are equally long.
struct Path {
  const CfSgmViews &views;
  CfDirection direction;
  int number;

  __host__ __device__ static int count(const CfStereoPair &pair, CfDirection direction) {
    return direction.dy == 0 ? pair.height : pair.width;
  }
  __device__ int length() const { return direction.dy == 0 ? views.pair.width : views.pair.height; }

  __device__ int2 position(int step) const {
    const CfStereoPair &pair = views.pair;
    if (direction.dy == 0)
      return {direction.dx > 0 ? step : pair.width - 1 - step, number};
    return {(number + step * direction.dx % pair.width + pair.width) % pair.width,
            direction.dy > 0 ? step : pair.height - 1 - step};
  }
};

// What a warp needs to know of 32 steps of a path, worked out a step in each lane.
struct Stretch {
  int pixel;
  uint32_t penalties; // P1 in the low half, P2 in the high

  __device__ Stretch(const Path &path, const CfSgm &sgm, int first_step) {
    const int2 at = path.position(min(first_step + lane_index(), path.length() - 1));
    const CfPenalties both = cf_sgm_penalties(&sgm, &path.views, at.x, at.y, path.direction);
    pixel = at.y * path.views.pair.width + at.x;
    penalties = both.p1 | both.p2 << 16;
  }
};

// The recurrence of filters/stereo/sgm.h, on two disparities a register.
template <int WORDS>
struct Recurrence {
  static constexpr int PAIRS = 2 * WORDS;
  uint32_t previous[PAIRS] = {}; // L, less its minimum

  __device__ void advance(const LaneCells<WORDS> &costs, uint32_t penalties,
                          uint32_t (&rises)[PAIRS]) {
    const uint32_t p1 = zip_halves(penalties, penalties);
    const uint32_t p2 = zip_halves(penalties, penalties, true);
    constexpr uint32_t NEVER = 0x0fff0fff;
    const uint32_t from_below = __shfl_up_sync(ALL_LANES, previous[PAIRS - 1], 1);
    const uint32_t from_above = __shfl_down_sync(ALL_LANES, previous[0], 1);
    uint32_t lower = straddle(lane_index() > 0 ? from_below : NEVER, previous[0]);
    uint32_t least = NEVER;
#pragma unroll
    for (int i = 0; i < PAIRS; i++) {
      const uint32_t next =
          i + 1 < PAIRS ? previous[i + 1] : (lane_index() < WARP - 1 ? from_above : NEVER);
      const uint32_t upper = straddle(previous[i], next);
      rises[i] = __vimin3_u16x2(__vminu2(lower, upper) + p1, previous[i], p2);
      lower = upper;
      previous[i] = costs.pair(i) + rises[i];
      least = __vminu2(least, previous[i]);
    }
    // With the minimum in both halves, whole words order as their halves do.
    least = warp_min(__vminu2(least, straddle(least, least)));
#pragma unroll
    for (int i = 0; i < PAIRS; i++)
      previous[i] -= least;
  }
};

// Walks a path in batches of BATCH steps. `load(pixel)` runs a whole batch ahead of
// `visit(loaded, pixel, penalties, slot, exists)`, which hides memory's latency from the serial
// recurrence; `finish()` follows each batch. The last batch may run past the end, since a
// branch for each step would keep the steps from overlapping.
template <int BATCH, class Load, class Visit, class Finish>
__device__ void walk(const Path &path, const CfSgm &sgm, Load load, Visit visit, Finish finish) {
  Stretch stretch(path, sgm, 0);
  Stretch following = stretch;
  decltype(load(0)) loaded[BATCH];
#pragma unroll
  for (int i = 0; i < BATCH; i++)
    loaded[i] = load(__shfl_sync(ALL_LANES, stretch.pixel, i));

  for (int first = 0; first < path.length(); first += BATCH) {
    if (first % WARP == 0) {
      stretch = following;
      following = Stretch(path, sgm, first + WARP);
    }
    const int upcoming = (first + BATCH) % WARP == 0 ? following.pixel : stretch.pixel;
    int pixels[BATCH];
    uint32_t penalties[BATCH];
    decltype(load(0)) current[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      pixels[i] = __shfl_sync(ALL_LANES, stretch.pixel, first + i);
      penalties[i] = __shfl_sync(ALL_LANES, stretch.penalties, first + i);
      current[i] = loaded[i];
      loaded[i] = load(__shfl_sync(ALL_LANES, upcoming, first + BATCH + i));
    }
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      visit(current[i], pixels[i], penalties[i], i, first + i < path.length());
    finish();
  }
}

} // namespace cf
