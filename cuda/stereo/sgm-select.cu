// The second halves of the paths along the rows, with each pixel's choice fused in.
//
// A warp walks 32 pixels of a row, leaves the short keys of their sums in shared memory, and
// chooses from those. That is bound by memory. With few disparities it is bound by the walk's
// latency: then a warp walks two or four rows, and each row has a helper warp that chooses
// meanwhile.
#include "cuda/stereo/sgm-choice.cuh"
#include "cuda/stereo/sgm-walk.cuh"

namespace cf {
namespace {

// The half of each row that a block walks, in stretches of 32 pixels.
struct Half {
  CfDirection way;
  int skipped, length, start;

  __device__ explicit Half(int width)
      : way(cf_path_direction(int(blockIdx.y))), skipped(first_half(width, way)),
        length(width - skipped), start(way.dx > 0 ? skipped : length - 1) {}

  __device__ int rightmost(int stretch) const {
    return start + way.dx * stretch * WARP + (way.dx > 0 ? WARP - 1 : 0);
  }
};

template <int LANES>
struct BlockShape {
  static constexpr int ROWS = WARP / LANES;
  static constexpr int HELPERS = LANES < WARP ? ROWS : 0;
  static constexpr int SIDES = HELPERS > 0 ? 2 : 1; // one is filled while the other is read
  static constexpr int THREADS = (1 + HELPERS) * WARP;

  static constexpr int CHUNKS = 4 * LANES / CHUNK; // that a word for each lane makes

  static size_t bytes(int chunks) {
    return sizeof(uint32_t) * (ROWS * SIDES * WARP * Stretch::pitch(chunks) + CHUNKS * CHUNK_WORDS);
  }

  __device__ static Stretch stretch(int chunks, int row, int number) {
    return {chunks, dynamic_shared<uint32_t>() +
                        (row * SIDES + number % SIDES) * WARP * Stretch::pitch(chunks)};
  }
};

// As the first half left it at `pixel`.
template <int WORDS, int LANES>
__device__ Recurrence<WORDS, LANES> resume(const Volumes &volumes,
                                           const LaneCosts<WORDS, LANES> &costs, int pixel) {
  const auto rises = LaneCells<WORDS, LANES>::at(volumes.rises[0], volumes, pixel);
  const auto halves = costs.unpack(costs.load(pixel));
  Recurrence<WORDS, LANES> recurrence;
#pragma unroll
  for (int i = 0; i < 2 * WORDS; i++)
    recurrence.previous[i] = 2 * halves[i] + rises.pair(i);
  recurrence.find_least();
  return recurrence;
}

template <int WORDS, int LANES>
struct StoredCells {
  typename LaneCosts<WORDS, LANES>::Stored costs;
  LaneCells<WORDS, LANES> rises[RISE_VOLUMES];

  // Of the three other paths, whose sum still fits a byte, or of seven.
  template <int PATHS>
  __device__ uint32_t summed_rises(int i) const {
    if (PATHS > 4)
      return rises[0].pair(i) + rises[1].pair(i) + rises[2].pair(i);
    return cell_pair(rises[0].words[i / 2] + rises[1].words[i / 2] + rises[2].words[i / 2], i % 2);
  }
};

template <int WORDS, int LANES, int PATHS, class Finish>
__device__ void sum_rows(const CfSgmViews &views, const Volumes &volumes, const PenaltyTable &table,
                         Half half, Finish finish) {
  using Cells = LaneCells<WORDS, LANES>;
  using Loaded = StoredCells<WORDS, LANES>;
  __shared__ uint32_t unused[WARP][2 * WORDS]; // for idle lanes, which saves a branch in each step
  const CfStereoPair &pair = views.pair;
  const int lane = Cells::lane();
  const int row = lane_index() / LANES;
  const int chunks = cf_ceil_div(pair.disparities, CHUNK);
  const bool has_keys = 2 * WORDS * lane < chunks * CHUNK_WORDS;
  const int pitch = has_keys ? -half.way.dx * Stretch::pitch(chunks) : 0;
  const int first_slot = half.way.dx > 0 ? WARP - 1 : 0;
  const auto first_keys = [&](int steps) {
    const Stretch stretch = BlockShape<LANES>::stretch(chunks, row, steps / WARP);
    return has_keys ? stretch.row(first_slot) + 2 * WORDS * lane : unused[lane_index()];
  };
  uint32_t places[2 * WORDS]; // the keys' low bits; all ones past the last disparity
#pragma unroll
  for (int i = 0; i < 2 * WORDS; i++) {
    const int index = 4 * WORDS * lane + first_index(i);
    places[i] = (index < pair.disparities ? index % CHUNK : UINT16_MAX) |
                (index + 2 < pair.disparities ? (index + 2) % CHUNK : UINT16_MAX) << 16;
  }

  uint32_t *keys = first_keys(0);
  const int y = min(int(blockIdx.x) * BlockShape<LANES>::ROWS + row, pair.height - 1);
  Cursor<false> place(pair, half.way, y);
  place.advance(half.skipped);
  const int before = place.pixel - half.way.dx;
  const LaneCosts<WORDS, LANES> lane_costs(volumes, pair.disparities);
  auto recurrence = half.skipped > 0 ? resume<WORDS, LANES>(volumes, lane_costs, before)
                                     : Recurrence<WORDS, LANES>{};
  constexpr int BATCH = PATHS > 4 && LANES < WARP ? 4 : 8 / WORDS; // as the registers allow
  walk<BATCH, LANES>(
      views, table, place, cf_round_up(half.length, WARP),
      [&](int pixel) {
        Loaded loaded = {lane_costs.load(pixel)};
#pragma unroll
        for (int v = 0; v < RISE_VOLUMES; v++)
          loaded.rises[v] = read_once(Cells::at(volumes.rises[v], volumes, pixel));
        return loaded;
      },
      [&](const Loaded &loaded, int /*pixel*/, uint2 penalties, int /*step*/) {
        const auto costs = lane_costs.unpack(loaded.costs);
        uint32_t sums[2 * WORDS];
        recurrence.advance(costs, penalties, sums);
#pragma unroll
        for (int i = 0; i < 2 * WORDS; i++) {
          sums[i] += 2 * PATHS * costs[i] + loaded.template summed_rises<PATHS>(i);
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

template <int WORDS, int LANES, int PATHS>
__global__ void __launch_bounds__(BlockShape<LANES>::THREADS, LANES / 2)
    select_kernel(DependentLaunch dependency, const __grid_constant__ CfSgmViews views,
                  const __grid_constant__ CfSgm sgm, const __grid_constant__ Volumes volumes,
                  const __grid_constant__ Outputs out) {
  using Block = BlockShape<LANES>;
  __shared__ PenaltyTable table;
  const CfStereoPair &pair = views.pair;
  const int chunks = cf_ceil_div(pair.disparities, CHUNK);
  const int row = max(int(threadIdx.x / WARP) - 1, 0);
  const int y = int(blockIdx.x) * Block::ROWS + row;
  const Half half(pair.width);
  const auto choose_stretch = [&](int number) {
    choose<Block::CHUNKS>(views, sgm, volumes, out, Block::stretch(chunks, row, number),
                          half.rightmost(number), y);
  };
  table.fill(sgm);
  const DependencyGuard guard(dependency);

  if constexpr (Block::HELPERS == 0) {
    sum_rows<WORDS, LANES, PATHS>(views, volumes, table, half, choose_stretch);
  } else if (__any_sync(ALL_LANES, threadIdx.x < WARP)) { // The vote makes it warp-uniform.
    sum_rows<WORDS, LANES, PATHS>(views, volumes, table, half,
                                  [](int /*number*/) { __barrier_sync(0); });
  } else {
    for (int number = 0; number * WARP < half.length; number++) {
      __barrier_sync(0);
      if (y < pair.height)
        choose_stretch(number);
    }
  }
}

} // namespace

void sgm_select(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes,
                const CfPlane &disparity, const CfPlane &margins) {
  const Outputs out = {disparity, margins};
  with_lanes(device, volumes, [&](auto words, auto lanes) {
    using Block = BlockShape<lanes.value>;
    launch(device,
           sgm.paths == 8 ? select_kernel<words.value, lanes.value, 8>
                          : select_kernel<words.value, lanes.value, 4>,
           {dim3(cf_ceil_div(disparity.height, Block::ROWS), 2), Block::THREADS,
            Block::bytes(cf_ceil_div(views.pair.disparities, CHUNK))},
           DependentLaunch{}, views, sgm, volumes, out);
  });
}

} // namespace cf
