// The paths of semi-global matching, several directions at once.
//
// A warp, or with few disparities a half or a quarter of one, walks a path with its disparities
// across the lanes. The first launch writes the volumes, and those of the diagonals add to them.
// Bound by memory.
#include "cuda/stereo/sgm-walk.cuh"

namespace cf {
namespace {

// Where two warps share a sector of memory, one that runs ahead sends it out half written, which
// costs a read. So there, blocks are twice as large and their warps keep IN_STEP.
constexpr int THREADS = 2 * WARP;
constexpr int SECTOR_WORDS = 8;

template <int WORDS, int LANES, bool DIAGONAL, bool IN_STEP = false>
__global__ void __launch_bounds__(THREADS << IN_STEP,
                                  (LANES == WARP && !DIAGONAL ? 14 : 9) >> IN_STEP)
    paths_kernel(const __grid_constant__ CfSgmViews views, CfSgm sgm,
                 const __grid_constant__ Volumes volumes, int last_path) {
  using Cells = LaneCells<WORDS, LANES>;
  using Costs = LaneCosts<WORDS, LANES>;
  struct Loaded {
    typename Costs::Stored costs;
    Cells rises;
  };
  __shared__ PenaltyTable table;
  const CfStereoPair &pair = views.pair;
  const int path = last_path - int(blockIdx.y); // the long ones start first
  const CfDirection direction = cf_path_direction(path);
  const int count = direction.dy == 0 ? pair.height : pair.width;
  const int length = direction.dy == 0 ? first_half(pair.width, direction) : pair.height;
  const int number = thread_x() / LANES;
  if (int(blockIdx.x * blockDim.x) / LANES >= count)
    return;
  table.fill(sgm);

  uint32_t *const volume = volumes.rises[direction.dy == 0 ? 0 : 1 + path % 2];
  const int stored_steps = number < count && Cells::exist(volumes) ? length : 0;
  const Costs costs(volumes, pair.disparities);
  Recurrence<WORDS, LANES> recurrence;
  // As many loads in flight as the registers hold. Parts of warps are fewer, and so have more.
  constexpr int LOADED_WORDS = WORDS * (DIAGONAL ? 2 : 1);
  constexpr int BATCH = LOADED_WORDS > 2 ? 4 : LANES < WARP ? 16 / LOADED_WORDS : 8;
  walk<BATCH, LANES>(
      views, table, Cursor<DIAGONAL>(pair, direction, min(number, count - 1)), length,
      [&](int pixel) {
        return Loaded{costs.load(pixel), DIAGONAL ? Cells::at(volume, volumes, pixel) : Cells{}};
      },
      [&](Loaded loaded, int pixel, uint2 penalties, int step) {
        uint32_t rises[2 * WORDS];
        recurrence.advance(costs.unpack(loaded.costs), penalties, rises);
#pragma unroll
        for (int i = 0; i < WORDS; i++)
          loaded.rises.words[i] += rises[2 * i] + rises[2 * i + 1] * 0x100;
        Cells &stored = Cells::at(volume, volumes, pixel);
        if (IN_STEP && step < stored_steps)
          stored = loaded.rises;
        else if (step < stored_steps)
          write_once(stored, loaded.rises);
      },
      [](int /*steps*/) {
        if (IN_STEP)
          __syncthreads();
      });
}

} // namespace

void sgm_paths(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm,
               const Volumes &volumes) {
  const int paths = max(views.pair.width, views.pair.height);
  with_lanes(device, volumes, [&](auto words, auto lanes) {
    const bool in_step = volumes.words * (WARP / lanes.value) % SECTOR_WORDS != 0;
    launch(device,
           in_step ? paths_kernel<words.value, lanes.value, false, true>
                   : paths_kernel<words.value, lanes.value, false>,
           cover(paths * lanes.value, 4, THREADS << int(in_step)), views, sgm, volumes, 3);
    for (int last = 5; last < sgm.paths; last += 2)
      launch(device, paths_kernel<words.value, lanes.value, true>,
             cover(views.pair.width * lanes.value, 2, THREADS), views, sgm, volumes, last);
  });
}

} // namespace cf
