// The paths of semi-global matching, up to three directions at once.
//
// A warp walks a path with its disparities across the lanes. Each direction of a launch has a
// volume of its own, which the first launch writes and later ones add to. No shared memory. Bound
// by memory.
#include "cuda/stereo/sgm.cuh"

namespace cf {
namespace {

constexpr int WARPS = 2;

template <int WORDS, bool ADDS>
__global__ void __launch_bounds__(WARPS *WARP, 16)
    paths_kernel(const __grid_constant__ CfSgmViews views, CfSgm sgm,
                 const __grid_constant__ Volumes volumes, int first_path) {
  using Cells = LaneCells<WORDS>;
  struct Loaded {
    Cells costs, rises;
  };
  const Path path = {views, cf_path_direction(first_path + int(blockIdx.y)), thread_x() / WARP};
  if (path.number >= Path::count(views.pair, path.direction))
    return;

  uint32_t *const volume = volumes.rises[blockIdx.y];
  Recurrence<WORDS> recurrence;
  constexpr int BATCH = (ADDS ? 4 : 8) / WORDS;
  walk<BATCH>(
      path, sgm,
      [&](int pixel) {
        return Loaded{Cells::at(volumes.costs, volumes, pixel),
                      ADDS ? Cells::at(volume, volumes, pixel) : Cells{}};
      },
      [&](Loaded loaded, int pixel, uint32_t penalties, int /*slot*/, bool exists) {
        uint32_t rises[2 * WORDS];
        recurrence.advance(loaded.costs.as_costs(volumes), penalties, rises);
#pragma unroll
        for (int i = 0; i < WORDS; i++)
          loaded.rises.words[i] += unzip_bytes(rises[2 * i], rises[2 * i + 1]);
        if (exists && Cells::exist(volumes))
          Cells::at(volume, volumes, pixel) = loaded.rises;
      },
      [] {});
}

} // namespace

void sgm_paths(CfDevice *device, const CfSgmViews &views, const CfSgm &sgm,
               const Volumes &volumes) {
  const int warps = std::max(views.pair.width, views.pair.height);
  with_lane_words(device, volumes, [&](auto words) {
    for (int first = 1; first < sgm.paths; first += RISE_VOLUMES)
      launch(device,
             first == 1 ? paths_kernel<words.value, false> : paths_kernel<words.value, true>,
             cover(warps * WARP, std::min(RISE_VOLUMES, sgm.paths - first), WARPS * WARP), views,
             sgm, volumes, first);
  });
}

} // namespace cf
