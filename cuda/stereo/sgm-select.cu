// The last path, with the choice of each pixel's disparity fused in.
//
// A warp walks 32 pixels of a row leftwards, with the disparities across its lanes, and leaves the
// short keys of their sums in shared memory. Then each lane takes one of those pixels, and one
// diagonal in 32 for the right view. That is bound by memory. With few disparities it is bound by
// the walk's latency: then a warp walks two or four rows, and each row has a helper warp that
// chooses meanwhile, and fetches the row's next pixels into the cache.
#include "cuda/stereo/sgm.cuh"

namespace cf {
namespace {

constexpr int CHUNK = CF_SHORT_KEY_CELLS;
constexpr int CHUNK_WORDS = CHUNK / 2;
constexpr uint32_t NO_KEYS = UINT32_MAX;
static_assert(CHUNK == WARP);

struct Outputs {
  CfPlane right_choices, disparity, margins;
};

// The keys of 32 pixels, from right to left.
struct Stretch {
  int chunks;
  uint32_t *pending; // each lane's best keys of the right pixels that are not complete yet
  uint32_t *keys;

  // Odd, so that the lanes' rows lie in different banks.
  __host__ __device__ static int pitch(int chunks) { return chunks * CHUNK_WORDS + 1; }
  // Of the pending keys, and of the rows of `sides` stretches.
  __host__ __device__ static int words(int chunks, int sides) {
    return WARP * (chunks + sides * pitch(chunks));
  }
  __device__ uint32_t *row(int slot) const { return keys + slot * pitch(chunks); }

  __device__ uint32_t least_key() const {
    const uint32_t *own = row(lane_index());
    uint32_t best = CF_NO_KEY;
    for (int chunk = 0; chunk < chunks; chunk++, own += CHUNK_WORDS) {
      uint32_t pair = NO_KEYS;
#pragma unroll
      for (int i = 0; i < CHUNK_WORDS; i += 2)
        pair = __vimin3_u16x2(pair, own[i], own[i + 1]);
      best = min(best, cf_full_key(min(pair & UINT16_MAX, pair >> 16), chunk * CHUNK));
    }
    return best;
  }

  // Returns the sum at `index`, and takes it out of the running.
  __device__ int strike(int index) const {
    uint16_t *key =
        reinterpret_cast<uint16_t *>(row(lane_index())) + cf_clamp(index, 0, chunks * CHUNK - 1);
    const int sum = *key / CHUNK;
    *key = UINT16_MAX;
    return sum;
  }

  // Slot s meets the right pixel s + d before slot 0's at disparity d. Returns the best key of the
  // one that is `lane` before it, which no later stretch reaches.
  __device__ uint32_t choose_right() const {
    const int lane = lane_index();
    uint32_t complete = 0;
    uint32_t carried = CF_NO_KEY;
    for (int chunk = 0; chunk < chunks; chunk++) {
      // Each half of a word goes to its own pixel: the upper one to the next lane's.
      uint32_t near = NO_KEYS, far = NO_KEYS;
#pragma unroll
      for (int i = 0; i < CHUNK_WORDS; i++) {
        const uint32_t pair = row((lane - 2 * i) & (WARP - 1))[chunk * CHUNK_WORDS + i];
        near = lane >= 2 * i ? __vminu2(near, pair) : near;
        far = lane >= 2 * i ? far : __vminu2(far, pair);
      }
      const uint32_t odd = __shfl_sync(ALL_LANES, zip_halves(near, far, true), lane - 1);
      const uint32_t shifted = lane > 0 ? odd : odd << 16 | UINT16_MAX;
      const uint32_t both = __vminu2(zip_halves(near, far), shifted);
      const uint32_t key = min(min(carried, pending[chunk * WARP + lane]),
                               cf_full_key(both & UINT16_MAX, chunk * CHUNK));
      carried = cf_full_key(both >> 16, chunk * CHUNK);
      (chunk == 0 ? complete : pending[(chunk - 1) * WARP + lane]) = key;
    }
    pending[(chunks - 1) * WARP + lane] = carried;
    return complete;
  }
};

// `first` is the column of slot 0.
__device__ void choose(const CfStereoPair &pair, const CfSgm &sgm, const Volumes &volumes,
                       const Outputs &out, Stretch stretch, int first, int y) {
  const int x = first - lane_index();
  __syncwarp();
  for (int i = 0; x < 0 && i < stretch.chunks * CHUNK_WORDS; i++)
    stretch.row(lane_index())[i] = NO_KEYS;
  __syncwarp();
  cf_u16_row(&out.right_choices, y)[x] = uint16_t(stretch.choose_right());
  __syncwarp();
  if (x >= 0) {
    const uint32_t best = stretch.least_key();
    const int before = stretch.strike(cf_key_index(best) - 1);
    const int after = stretch.strike(cf_key_index(best) + 1);
    stretch.strike(cf_key_index(best));
    const uint32_t rival = cf_real_key(stretch.least_key(), pair.disparities);
    cf_u16_row(&out.disparity, y)[x] =
        cf_sgm_choose(&sgm, pair.disparities, best, rival, before, after);
    cf_row(&out.margins, y)[x] = cf_sgm_margin(
        &sgm, best, rival,
        reinterpret_cast<uint8_t *>(volumes.costs + (size_t(y) * pair.width + x) * volumes.words));
  }
  __syncwarp();
}

__device__ void finish_row(const CfStereoPair &pair, const Outputs &out, Stretch stretch, int y) {
  uint16_t *right =
      cf_u16_row(&out.right_choices, y) + pair.width - 1 - cf_round_up(pair.width, WARP);
  for (int i = lane_index(); i < stretch.chunks * WARP; i += WARP)
    right[-i] = uint16_t(stretch.pending[i]);
}

__device__ void prefetch(const CfStereoPair &pair, const Volumes &volumes, int x, int y) {
  constexpr int SECTOR_WORDS = 8;
  const size_t cell = (size_t(y) * pair.width + max(x, 0)) * volumes.words;
  for (int word = 0; word < volumes.words; word += SECTOR_WORDS)
#pragma unroll
    for (int v = 0; v <= RISE_VOLUMES; v++)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(
          (v == 0 ? volumes.costs : volumes.rises[v - 1]) + cell + word));
}

template <int LANES>
struct Crew {
  static constexpr int ROWS = WARP / LANES;
  static constexpr int HELPERS = LANES < WARP ? ROWS : 0;
  static constexpr int SIDES = HELPERS > 0 ? 2 : 1; // one is filled while the other is read
  static constexpr int THREADS = (1 + HELPERS) * WARP;

  static size_t bytes(int chunks) {
    return sizeof(uint32_t) * ROWS * Stretch::words(chunks, SIDES);
  }

  __device__ static Stretch stretch(int chunks, int row, int number) {
    uint32_t *own = dynamic_shared<uint32_t>() + row * Stretch::words(chunks, SIDES);
    return {chunks, own, own + Stretch::words(chunks, number % SIDES)};
  }
};

template <int WORDS, int LANES, class Finish>
__device__ void sum_rows(const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes,
                         const PenaltyTable &table, Finish finish) {
  using Cells = LaneCells<WORDS, LANES>;
  struct Loaded {
    Cells costs, rises[RISE_VOLUMES];
  };
  __shared__ uint32_t unused[WARP][2 * WORDS]; // for idle lanes, which saves a branch in each step
  const CfStereoPair &pair = views.pair;
  const int lane = Cells::lane();
  const int row = lane_index() / LANES;
  const int chunks = cf_ceil_div(pair.disparities, CHUNK);
  const bool has_keys = 2 * WORDS * lane < chunks * CHUNK_WORDS;
  const int pitch = has_keys ? Stretch::pitch(chunks) : 0;
  const auto first_keys = [&](int steps) {
    return has_keys ? Crew<LANES>::stretch(chunks, row, steps / WARP).keys + 2 * WORDS * lane
                    : unused[lane_index()];
  };
  uint32_t places[2 * WORDS]; // the keys' low bits; all ones past the last disparity
#pragma unroll
  for (int i = 0, index = 4 * WORDS * lane; i < 2 * WORDS; i++, index += 2)
    places[i] = (index < pair.disparities ? index % CHUNK : UINT16_MAX) |
                (index + 1 < pair.disparities ? (index + 1) % CHUNK : UINT16_MAX) << 16;

  Recurrence<WORDS, LANES> recurrence;
  uint32_t *keys = first_keys(0);
  const int y = min(int(blockIdx.x) * Crew<LANES>::ROWS + row, pair.height - 1);
  walk<(LANES < WARP ? 8 : 16) / WORDS>(
      views, table, Cursor<false>(pair, cf_path_direction(0), y), cf_round_up(pair.width, WARP),
      [&](unsigned pixel) {
        Loaded loaded = {Cells::at(volumes.costs, volumes, pixel)};
#pragma unroll
        for (int v = 0; v < RISE_VOLUMES; v++)
          loaded.rises[v] = Cells::at(volumes.rises[v], volumes, pixel);
        return loaded;
      },
      [&](const Loaded &loaded, int /*pixel*/, uint2 penalties, int /*step*/) {
        const Cells costs = loaded.costs.as_costs(volumes);
        uint32_t sums[2 * WORDS];
        recurrence.advance(costs, penalties, sums);
#pragma unroll
        for (int i = 0; i < 2 * WORDS; i++) {
          sums[i] += sgm.paths * costs.pair(i);
#pragma unroll
          for (int v = 0; v < RISE_VOLUMES; v++)
            sums[i] += loaded.rises[v].pair(i);
          keys[i] = sums[i] * CHUNK | places[i];
        }
        keys += pitch;
      },
      [&](int steps) {
        if (steps % WARP != 0)
          return;
        finish(steps / WARP - 1);
        keys = first_keys(steps);
      });
}

template <int WORDS, int LANES>
__global__ void __launch_bounds__(Crew<LANES>::THREADS, LANES / 4)
    select_kernel(const __grid_constant__ CfSgmViews views, const __grid_constant__ CfSgm sgm,
                  const __grid_constant__ Volumes volumes, const __grid_constant__ Outputs out) {
  using Team = Crew<LANES>;
  __shared__ PenaltyTable table;
  const CfStereoPair &pair = views.pair;
  const int chunks = cf_ceil_div(pair.disparities, CHUNK);
  const int row = max(int(threadIdx.x / WARP) - 1, 0);
  const int y = int(blockIdx.x) * Team::ROWS + row;
  const auto choose_stretch = [&](int number) {
    choose(pair, sgm, volumes, out, Team::stretch(chunks, row, number),
           pair.width - 1 - number * WARP, y);
  };
  // A vote shows the compiler that warps stay whole.
  const bool only_walks = Team::HELPERS > 0 && __any_sync(ALL_LANES, threadIdx.x < WARP);
  for (int chunk = 0; chunk < chunks && !only_walks; chunk++)
    Team::stretch(chunks, row, 0).pending[chunk * WARP + lane_index()] = CF_NO_KEY;
  table.fill(sgm);

  if constexpr (Team::HELPERS == 0) {
    sum_rows<WORDS, LANES>(views, sgm, volumes, table, choose_stretch);
  } else if (only_walks) {
    sum_rows<WORDS, LANES>(views, sgm, volumes, table, [](int /*number*/) { __barrier_sync(0); });
  } else {
    for (int number = 0; number * WARP < pair.width; number++) {
      prefetch(pair, volumes, pair.width - 1 - (number + 2) * WARP - lane_index(),
               min(y, pair.height - 1));
      __barrier_sync(0);
      if (y < pair.height)
        choose_stretch(number);
    }
  }
  if (!only_walks && y < pair.height)
    finish_row(pair, out, Team::stretch(chunks, row, 0), y);
}

__global__ void confirm_kernel(const __grid_constant__ CfSgmViews views, const Outputs out) {
  const int x = thread_x();
  const int y = thread_y();
  if (x < out.disparity.width && y < out.disparity.height)
    cf_sgm_confirm(&views, cf_u16_row(&out.right_choices, y), x, y,
                   &cf_u16_row(&out.disparity, y)[x], &cf_row(&out.margins, y)[x]);
}

} // namespace

void sgm_select(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes,
                const CfPlane &right_choices, const CfPlane &disparity, const CfPlane &margins) {
  const Outputs out = {right_choices, disparity, margins};
  with_lanes(device, volumes, [&](auto words, auto lanes) {
    using Team = Crew<lanes.value>;
    launch(device, select_kernel<words.value, lanes.value>,
           {dim3(cf_ceil_div(disparity.height, Team::ROWS)), Team::THREADS,
            Team::bytes(cf_ceil_div(views.pair.disparities, CHUNK))},
           views, sgm, volumes, out);
  });
  launch(device, confirm_kernel, cover(disparity.width, disparity.height), views, out);
}

} // namespace cf
