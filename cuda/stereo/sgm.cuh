// What the stages of semi-global matching share: their volumes, and the walk along a path.
#pragma once

#include "cuda/samples.cuh"
#include "cuda/warp.cuh"
#include "filters/stereo/sgm.h"

namespace cf {

constexpr int RISE_VOLUMES = 3;

// Four volumes of one byte a cell, disparities innermost, 4 of them to a word. Cells past the last
// disparity cost 255, which no path ever prefers. Each has a spare row at its end.
struct Volumes {
  uint32_t *costs;
  uint32_t *rises[RISE_VOLUMES]; // each summed over up to three paths
  int words;                     // of a pixel
};

void sgm_costs(CfDevice *device, const CfSgmViews &views, const Volumes &volumes);

// All paths but the leftward one.
void sgm_paths(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes);

// The leftward path, the choice for each pixel of both views, and the left-right check.
// `right_choices` has room for right_margin() entries before each row.
void sgm_select(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes,
                const CfPlane &right_choices, const CfPlane &disparity, const CfPlane &margins);

inline int right_margin(int disparities) {
  return cf_round_up(disparities, WARP) + WARP;
}

// A path takes 8, 16 or 32 lanes, and each holds 1, 2 or 4 words of successive disparities.
template <class Function>
void with_lanes(CfDevice *device, const Volumes &volumes, Function function) {
  with_bound<WARP / 4, WARP / 2, WARP, 2 * WARP, 4 * WARP>(device, volumes.words, [&](auto words) {
    constexpr int LANES = std::min(words.value, WARP);
    function(std::integral_constant<int, words.value / LANES>{},
             std::integral_constant<int, LANES>{});
  });
}

// The words of one pixel that a lane holds, where LANES of them share a path.
template <int WORDS, int LANES>
struct LaneCells {
  Vector<uint32_t, WORDS> words;

  __device__ static int lane() { return int(threadIdx.x % LANES); }
  __device__ static bool exist(const Volumes &volumes) { return lane() * WORDS < volumes.words; }
  // A lane that holds nothing reads what the first one does, which saves a branch for each load.
  __device__ static LaneCells &at(uint32_t *volume, const Volumes &volumes, unsigned pixel) {
    auto *own = reinterpret_cast<uint8_t *>(volume + (exist(volumes) ? lane() * WORDS : 0));
    return *reinterpret_cast<LaneCells *>(own + size_t(pixel) * unsigned(4 * volumes.words));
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

// A place on a path. A diagonal that leaves one side starts afresh on the other, so all the paths
// of a direction are equally long.
template <bool MAY_WRAP>
struct Cursor {
  int x, pixel, width;
  CfDirection direction;
  bool has_wrapped = false;

  __device__ Cursor(const CfStereoPair &pair, CfDirection way, int number)
      : x(way.dy != 0  ? number
          : way.dx > 0 ? 0
                       : pair.width - 1),
        pixel(x + pair.width * (way.dy == 0  ? number
                                : way.dy > 0 ? 0
                                             : pair.height - 1)),
        width(pair.width), direction(way) {}

  __device__ void advance() {
    x += direction.dx;
    pixel += direction.dy * width + direction.dx;
    has_wrapped = MAY_WRAP && unsigned(x) >= unsigned(width);
    x -= has_wrapped ? direction.dx * width : 0;
    pixel -= has_wrapped ? direction.dx * width : 0;
  }
};

// In shared memory: P1 and P2 for each edge, each in both halves of a word.
struct PenaltyTable {
  static constexpr int START = UINT8_MAX + 1; // has none, which makes every rise 0
  uint2 at[START + 1];

  __device__ void fill(const CfSgm &sgm) {
    for (int edge = int(threadIdx.x); edge <= START; edge += int(blockDim.x)) {
      const CfPenalties both = edge < START ? cf_sgm_penalties(&sgm, edge) : CfPenalties{};
      at[edge] = {both.p1 * 0x10001U, both.p2 * 0x10001U};
    }
    __syncthreads();
  }
};

// The recurrence of filters/stereo/sgm.h, on two disparities a register.
//
// Within a part of a warp, the minimum of L takes a chain of shuffles. So it is found from two
// minima that do not depend on the previous one, and each step's chain overlaps the next's.
template <int WORDS, int LANES>
struct Recurrence {
  static constexpr int PAIRS = 2 * WORDS;
  uint32_t previous[PAIRS] = {}; // L
  uint32_t least = 0;            // its minimum, in both halves

  __device__ void advance(const LaneCells<WORDS, LANES> &costs, uint2 penalties,
                          uint32_t (&rises)[PAIRS]) {
    constexpr uint32_t NEVER = 0x0fff0fff;
    const int lane = costs.lane();
    const uint32_t from_below = __shfl_up_sync(ALL_LANES, previous[PAIRS - 1], 1);
    const uint32_t from_above = __shfl_down_sync(ALL_LANES, previous[0], 1);
    uint32_t lower = straddle(lane > 0 ? from_below : NEVER, previous[0]);
    uint32_t least_total = NEVER, least_near = NEVER, least_cost = NEVER;
#pragma unroll
    for (int i = 0; i < PAIRS; i++) {
      const uint32_t next =
          i + 1 < PAIRS ? previous[i + 1] : (lane < LANES - 1 ? from_above : NEVER);
      const uint32_t upper = straddle(previous[i], next);
      const uint32_t near = __viaddmin_u16x2(__vminu2(lower, upper), penalties.x, previous[i]);
      lower = upper;
      rises[i] = __vminu2(near - least, penalties.y);
      previous[i] = costs.pair(i) + rises[i];
      least_total = __vminu2(least_total, previous[i]);
      least_near = __viaddmin_u16x2(costs.pair(i), near, least_near);
      least_cost = __vminu2(least_cost, costs.pair(i));
    }
    if constexpr (LANES == WARP) {
      // With the minimum in both halves, whole words order as their halves do.
      least = warp_min(__vminu2(least_total, straddle(least_total, least_total)));
    } else {
      uint32_t both =
          __vminu2(zip_halves(least_near, least_cost), zip_halves(least_near, least_cost, true));
#pragma unroll
      for (int distance = LANES / 2; distance > 0; distance /= 2)
        both = __vminu2(both, __shfl_xor_sync(ALL_LANES, both, distance));
      least = __viaddmin_u16x2(zip_halves(both, both, true), penalties.y,
                               zip_halves(both, both) - least);
    }
  }
};

// Walks a path in batches of BATCH steps. `load(pixel)` runs a whole batch ahead of
// `visit(loaded, pixel, penalties, step)`, which hides memory's latency from the serial recurrence;
// `finish(steps so far)` follows each batch. The last batch may run past the end, since a branch
// for each step would keep the steps from overlapping.
template <int BATCH, class Place, class Load, class Visit, class Finish>
__device__ void walk(const CfSgmViews &views, const PenaltyTable &table, Place place, int length,
                     Load load, Visit visit, Finish finish) {
  struct Step {
    decltype(load(0)) loaded;
    int level; // of the guide; once its batch has come, the edge from the step before
  };
  const unsigned last_pixel = views.pair.width * views.pair.height - 1;
  Place ahead = place;
  Step upcoming[BATCH];
  const auto load_batch = [&] {
#pragma unroll
    for (int i = 0; i < BATCH; i++, ahead.advance()) {
      const unsigned pixel = min(unsigned(ahead.pixel), last_pixel);
      upcoming[i] = {load(pixel), __ldg(views.guides[CF_LEFT] + pixel)};
    }
  };
  load_batch();
  int level = 0;
  for (int first = 0; first < length; first += BATCH) {
    Step steps[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      steps[i] = {upcoming[i].loaded, abs(upcoming[i].level - level)};
      level = upcoming[i].level;
    }
    // The branch also keeps the compiler from moving these loads to the end of the batch.
    if (first + BATCH < length)
      load_batch();
    uint2 penalties = table.at[place.has_wrapped ? PenaltyTable::START : steps[0].level];
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      const int pixel = place.pixel;
      const uint2 own = penalties;
      place.advance();
      if (i + 1 < BATCH)
        penalties = table.at[place.has_wrapped ? PenaltyTable::START : steps[i + 1].level];
      visit(steps[i].loaded, pixel, own, first + i);
    }
    finish(first + BATCH);
  }
}

} // namespace cf
