// The walk along a path of semi-global matching, with its disparities across the lanes of a warp.
#pragma once

#include "cuda/pairs.cuh"
#include "cuda/stereo/sgm.cuh"
#include "cuda/warp.cuh"

namespace cf {

// A path takes 8, 16 or 32 lanes, and each holds 1, 2 or 4 words of successive disparities.
template <class Function>
void with_lanes(CfDevice *device, const Volumes &volumes, Function function) {
  with_bound<WARP / 4, WARP / 2, WARP, 2 * WARP, 4 * WARP>(device, volumes.words, [&](auto words) {
    constexpr int LANES = words.value < WARP ? words.value : WARP;
    function(std::integral_constant<int, words.value / LANES>{},
             std::integral_constant<int, LANES>{});
  });
}

// Cells 0 and 2 of a word, or 1 and 3, in 16-bit lanes. Each is then next to the other's two.
__device__ inline uint32_t cell_pair(uint32_t word, bool odd) {
  return odd ? pick_bytes(word, 0, A1, B0, A3, B0) : pick_bytes(word, 0, A0, B0, A2, B0);
}

// The words of one pixel's rises that a lane holds, where LANES of them share a path.
template <int WORDS, int LANES>
struct LaneCells {
  Vector<uint32_t, WORDS> words;

  __device__ static int lane() { return int(threadIdx.x % LANES); }
  __device__ static bool exist(const Volumes &volumes) { return lane() * WORDS < volumes.words; }
  // A lane that holds nothing reads what the first one does, which saves a branch for each load.
  __device__ static LaneCells &at(uint32_t *volume, const Volumes &volumes, int pixel) {
    auto *own = reinterpret_cast<uint8_t *>(volume + (exist(volumes) ? lane() * WORDS : 0));
    return *reinterpret_cast<LaneCells *>(own + ptrdiff_t(pixel) * (4 * volumes.words));
  }

  __device__ uint32_t pair(int i) const { return cell_pair(words[i / 2], i % 2); }
};

// Of the lower half of pair i. The upper half has the second after it.
__device__ constexpr int first_index(int i) {
  return i / 2 * 4 + i % 2;
}

// A lane's costs, as they are stored and as pairs. They are still halved.
template <int WORDS, int LANES>
struct LaneCosts {
  using Cells = LaneCells<WORDS, LANES>;
  using Stored =
      std::conditional_t<WORDS == 1, uint16_t, std::conditional_t<WORDS == 2, uint32_t, uint64_t>>;
  using Unpacked = Vector<uint32_t, 2 * WORDS>;
  const Stored *own;
  int pitch;
  uint32_t padding[2 * WORDS]; // Cells past the last disparity cost 254, which no path prefers.

  __device__ LaneCosts(const Volumes &volumes, int disparities)
      : own(reinterpret_cast<const Stored *>(volumes.costs) +
            (Cells::exist(volumes) ? Cells::lane() : 0)),
        pitch(int(sizeof(uint16_t)) * volumes.words) {
#pragma unroll
    for (int i = 0; i < 2 * WORDS; i++) {
      const int index = 4 * WORDS * Cells::lane() + first_index(i);
      padding[i] = (index < disparities ? 0 : INT8_MAX) | (index + 2 < disparities ? 0 : INT8_MAX)
                                                              << 16;
    }
  }

  __device__ Stored load(int pixel) const {
    return *reinterpret_cast<const Stored *>(reinterpret_cast<const uint8_t *>(own) +
                                             ptrdiff_t(pixel) * pitch);
  }

  __device__ Unpacked unpack(Stored stored) const {
    Unpacked pairs;
#pragma unroll
    for (int i = 0; i < 2 * WORDS; i++) {
      const uint32_t bytes = widen_bytes(uint32_t(uint64_t(stored) >> i / 4 * 32), i / 2 % 2);
      pairs[i] = (bytes >> i % 2 * 4 & 15 * 0x10001) | padding[i];
    }
    return pairs;
  }
};

// A place on a path. A diagonal that leaves one side starts afresh on the other, so all the paths
// of a direction are equally long.
template <bool MAY_WRAP>
struct Cursor {
  int x, pixel, width;
  CfDirection direction;

  __device__ Cursor(const CfStereoPair &pair, CfDirection way, int number)
      : x(way.dy != 0  ? number
          : way.dx > 0 ? 0
                       : pair.width - 1),
        pixel(x + pair.width * (way.dy == 0  ? number
                                : way.dy > 0 ? 0
                                             : pair.height - 1)),
        width(pair.width), direction(way) {}

  __device__ int pixels_a_step() const { return direction.dy * width + direction.dx; }
  __device__ bool has_wrapped() const {
    return MAY_WRAP && x == (direction.dx > 0 ? 0 : width - 1);
  }

  __device__ void advance(int steps = 1) {
    x += steps * direction.dx;
    pixel += steps * pixels_a_step();
    // The bound shows the compiler that one step takes no loop.
    for (int i = 0; MAY_WRAP && i < steps && unsigned(x) >= unsigned(width); i++) {
      x -= direction.dx * width;
      pixel -= direction.dx * width;
    }
  }
};

// In shared memory: P1 and P2 for each edge, each in both halves of a word.
struct PenaltyTable {
  uint2 at[UINT8_MAX + 1];

  __device__ void fill(const CfSgm &sgm) {
    for (int edge = int(threadIdx.x); edge <= UINT8_MAX; edge += int(blockDim.x)) {
      const CfPenalties both = cf_sgm_penalties(&sgm, edge);
      at[edge] = {both.p1 * 0x10001U, both.p2 * 0x10001U};
    }
    __syncthreads();
  }
};

// The recurrence of filters/stereo/sgm.h, on two disparities a register.
template <int WORDS, int LANES>
struct Recurrence {
  using Levels = Pairs<UINT8_MAX + 2 * CF_MAX_P2>; // a cost, a rise and a penalty
  static constexpr int PAIRS = 2 * WORDS;
  uint32_t previous[PAIRS] = {}; // L
  uint32_t least = 0;            // its minimum, in both halves

  // Without penalties, every rise is 0.
  __device__ void advance(const Vector<uint32_t, PAIRS> &costs, uint2 penalties,
                          uint32_t (&rises)[PAIRS]) {
    uint32_t stepped[PAIRS];
#pragma unroll
    for (int i = 0; i < PAIRS; i++)
      stepped[i] = previous[i] + penalties.x;
    const uint32_t from_below = __shfl_up_sync(ALL_LANES, stepped[PAIRS - 1], 1, LANES);
    const uint32_t from_above = __shfl_down_sync(ALL_LANES, stepped[0], 1, LANES);
    // The first and the last disparity take their one neighbour twice.
    const int lane = LaneCells<WORDS, LANES>::lane();
    const uint32_t lowest =
        pick_bytes(from_below, stepped[1], lane > 0 ? A2 : B0, lane > 0 ? A3 : B1, B0, B1);
    const uint32_t highest = pick_bytes(stepped[PAIRS - 2], from_above, A2, A3,
                                        lane < LANES - 1 ? B0 : A2, lane < LANES - 1 ? B1 : A3);
#pragma unroll
    for (int i = 0; i < PAIRS; i++) {
      const uint32_t beyond = i == 0           ? lowest
                              : i == PAIRS - 1 ? highest
                                               : straddle(stepped[i - 1], stepped[i + 1]);
      rises[i] = Levels::min(Levels::min(previous[i], stepped[i ^ 1], beyond) - least, penalties.y);
      previous[i] = 2 * costs[i] + rises[i];
    }
    find_least();
  }

  __device__ void find_least() {
    uint32_t own_least = previous[0];
#pragma unroll
    for (int i = 1; i < PAIRS; i++)
      own_least = Levels::min(own_least, previous[i]);
    // With the minimum in both halves, whole words order as their halves do.
    least = Levels::min(own_least, straddle(own_least, own_least));
    if constexpr (LANES == WARP)
      least = warp_min(least);
    else
      least = least_of_lanes(least);
  }

  // The next step waits for this chain. With the fewest lanes, and so warps, a wider one is
  // quicker.
  __device__ static uint32_t least_of_lanes(uint32_t value) {
    constexpr int RADIX = LANES == WARP / 4 ? 4 : 2;
#pragma unroll
    for (int distance = 1; distance < LANES; distance *= RADIX) {
      const uint32_t own = value;
#pragma unroll
      for (int other = distance; other < min(RADIX * distance, LANES); other += distance)
        value = min(value, __shfl_xor_sync(ALL_LANES, own, other));
    }
    return value;
  }
};

// Walks a path in batches of BATCH steps. `load(pixel)` runs a whole batch ahead of
// `visit(loaded, pixel, penalties, step)`, which hides memory's latency from the serial recurrence;
// `finish(steps so far)` follows each batch. The lanes share out the finding of its penalties. The
// last batch may run past the end, since a branch for each step would keep the steps from
// overlapping.
template <int BATCH, int LANES, class Place, class Load, class Visit, class Finish>
__device__ void walk(const CfSgmViews &views, const PenaltyTable &table, Place place, int length,
                     Load load, Visit visit, Finish finish) {
  static_assert(BATCH <= MAX_BATCH);
  constexpr int SHARE = (BATCH + LANES - 1) / LANES;
  struct Batch {
    decltype(load(0)) loaded[BATCH];
    struct {
      int level, before; // of the guide
      bool starts;
    } edges[SHARE];
  };
  const unsigned last_pixel = views.pair.width * views.pair.height - 1;
  const auto guide = [&](unsigned pixel) {
    return __ldg(views.guides[CF_LEFT] + min(pixel, last_pixel));
  };
  Place ahead = place;
  Place own = place;
  own.advance(int(threadIdx.x) % (BATCH / SHARE));
  Batch upcoming;
  const auto load_batch = [&] {
#pragma unroll
    for (int i = 0; i < SHARE; i++, own.advance(BATCH / SHARE))
      upcoming.edges[i] = {guide(own.pixel), guide(own.pixel - own.pixels_a_step()),
                           own.has_wrapped()};
#pragma unroll
    for (int i = 0; i < BATCH; i++, ahead.advance())
      upcoming.loaded[i] = load(ahead.pixel);
  };
  load_batch();
  for (int first = 0; first < length; first += BATCH) {
    const Batch batch = upcoming;
    uint2 penalties[SHARE];
#pragma unroll
    for (int i = 0; i < SHARE; i++)
      penalties[i] = batch.edges[i].starts
                         ? uint2{}
                         : table.at[abs(batch.edges[i].level - batch.edges[i].before)];
    // The branch also keeps the compiler from moving these loads to the end of the batch.
    if (first + BATCH < length)
      load_batch();
#pragma unroll
    for (int i = 0; i < BATCH; i++, place.advance())
      visit(batch.loaded[i], place.pixel,
            uint2{__shfl_sync(ALL_LANES, penalties[i / LANES].x, i % LANES, LANES),
                  __shfl_sync(ALL_LANES, penalties[i / LANES].y, i % LANES, LANES)},
            first + i);
    finish(first + BATCH);
  }
}

} // namespace cf
