// The paths of semi-global matching, up to three directions at once.
//
// A warp, or with few disparities a half or a quarter of one, walks a path with its disparities
// across the lanes. Each direction of a launch has a volume of its own, which the first launch
// writes and those of the diagonals add to. Bound by memory.
#include "cuda/stereo/sgm.cuh"

namespace cf {
namespace {

constexpr int THREADS = 2 * WARP;

template <int WORDS, int LANES, bool DIAGONAL>
__global__ void __launch_bounds__(THREADS, LANES == WARP ? 14 : 8)
    paths_kernel(const __grid_constant__ CfSgmViews views, CfSgm sgm,
                 const __grid_constant__ Volumes volumes, int first_path) {
  using Cells = LaneCells<WORDS, LANES>;
  struct Loaded {
    Cells costs, rises;
  };
  __shared__ PenaltyTable table;
  const CfStereoPair &pair = views.pair;
  const CfDirection direction = cf_path_direction(first_path + int(blockIdx.y));
  const int count = direction.dy == 0 ? pair.height : pair.width;
  const int length = direction.dy == 0 ? pair.width : pair.height;
  const int number = thread_x() / LANES;
  if (int(blockIdx.x) * THREADS / LANES >= count)
    return;
  table.fill(sgm);

  uint32_t *const volume = volumes.rises[blockIdx.y];
  const int stored_steps = number < count && Cells::exist(volumes) ? length : 0;
  const int spare_pixel =
      pair.width * pair.height + min(number, pair.width - 1); // which saves a branch in each step
  Recurrence<WORDS, LANES> recurrence;
  constexpr int BATCH = (DIAGONAL ? 4 : 8) * (LANES < WARP ? 2 : 1) / (WORDS > 2 ? 2 : 1);
  walk<BATCH>(
      views, table, Cursor<DIAGONAL>(pair, direction, min(number, count - 1)), length,
      [&](unsigned pixel) {
        return Loaded{Cells::at(volumes.costs, volumes, pixel),
                      DIAGONAL ? Cells::at(volume, volumes, pixel) : Cells{}};
      },
      [&](Loaded loaded, int pixel, uint2 penalties, int step) {
        uint32_t rises[2 * WORDS];
        recurrence.advance(loaded.costs.as_costs(volumes), penalties, rises);
#pragma unroll
        for (int i = 0; i < WORDS; i++)
          loaded.rises.words[i] += unzip_bytes(rises[2 * i], rises[2 * i + 1]);
        Cells::at(volume, volumes, step < stored_steps ? pixel : spare_pixel) = loaded.rises;
      },
      [](int /*steps*/) {});
}

} // namespace

void sgm_paths(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm,
               const Volumes &volumes) {
  const int paths = std::max(views.pair.width, views.pair.height);
  with_lanes(device, volumes, [&](auto words, auto lanes) {
    for (int first = 1; first < sgm.paths; first += RISE_VOLUMES)
      launch(device,
             first == 1 ? paths_kernel<words.value, lanes.value, false>
                        : paths_kernel<words.value, lanes.value, true>,
             cover(paths * lanes.value, std::min(RISE_VOLUMES, sgm.paths - first), THREADS), views,
             sgm, volumes, first);
  });
}

} // namespace cf
