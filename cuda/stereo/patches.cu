// Measures how the views differ; see filters/stereo/patches.h.
//
// A warp takes a patch, with it and its strip of the right view in shared memory, and each lane
// tries every 32nd column in all rows. A block then fits the zones of each mismatch. Bound by
// latency.
#include "cuda/bytes.cuh"
#include "cuda/stereo/operations.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int WORDS = CF_PATCH_WIDTH / 4;
constexpr int STRIP_ROWS = CF_PATCH_HEIGHT + CF_PATCH_ROWS - 1;
constexpr int STRIP_WORDS = CF_MAX_DISPARITIES / 4 + WORDS + 1;
constexpr int FIT_THREADS = CF_PATCHES / 2;

// The sum of some bytes, and of their squares.
struct Moments {
  uint32_t sum, squares;

  __device__ Moments with(uint32_t word) const {
    return {__dp4a(word, 0x01010101U, sum), __dp4a(word, word, squares)};
  }
};

// The squared differences are the two patches' squares less twice their products.
__device__ uint64_t best_row(const uint32_t (&left)[CF_PATCH_HEIGHT][WORDS], Moments own,
                             const uint32_t (&strip)[STRIP_ROWS][STRIP_WORDS], int column) {
  uint32_t products[CF_PATCH_ROWS] = {};
  Moments above[STRIP_ROWS + 1] = {};
#pragma unroll
  for (int n = 0; n < STRIP_ROWS * WORDS; n++) {
    const int line = n / WORDS;
    const uint32_t *at = &strip[line][column / 4 + n % WORDS];
    const uint32_t right = __funnelshift_r(at[0], at[1], 8 * column);
    above[line + 1] = above[n % WORDS == 0 ? line : line + 1].with(right);
#pragma unroll
    for (int row = 0; row < CF_PATCH_ROWS; row++)
      if (line >= row && line - row < CF_PATCH_HEIGHT)
        products[row] = __dp4a(left[line - row][n % WORDS], right, products[row]);
  }
  uint64_t best = UINT64_MAX;
#pragma unroll
  for (int row = 0; row < CF_PATCH_ROWS; row++) {
    const Moments from = above[row], to = above[row + CF_PATCH_HEIGHT];
    best = min(best, cf_patch_key(int(own.sum - (to.sum - from.sum)),
                                  int(own.squares + to.squares - from.squares - 2 * products[row]),
                                  row, column));
  }
  return best;
}

__global__ void patch_kernel(DependentLaunch dependency, const __grid_constant__ CfSgmViews views,
                             CfPatchResults *results) {
  __shared__ uint32_t left[CF_PATCH_HEIGHT][WORDS];
  __shared__ uint32_t strip[STRIP_ROWS][STRIP_WORDS];
  const DependencyGuard guard(dependency);
  const CfPatch patch = cf_patch(&views.pair, int(blockIdx.x));
  const int pitch = views.pair.width;
  const int lane = lane_index();
  if (patch.count == 0) {
    if (lane < CF_MISMATCHES)
      results->at[lane][blockIdx.x] = CF_PATCH_BLANK;
    return;
  }
#pragma unroll
  for (int i = lane; i < CF_PATCH_AREA; i += WARP)
    reinterpret_cast<uint8_t *>(left)[i] =
        __ldg(&views.guides[CF_LEFT]
                           [(patch.y + i / CF_PATCH_WIDTH) * pitch + patch.x + i % CF_PATCH_WIDTH]);
  for (int x = lane; x < patch.count + CF_PATCH_WIDTH - 1; x += WARP)
#pragma unroll
    for (int y = 0; y < STRIP_ROWS; y++)
      reinterpret_cast<uint8_t *>(strip[y])[x] =
          __ldg(&views.guides[CF_RIGHT][(patch.y - CF_PATCH_REACH + y) * pitch + patch.first + x]);
  __syncwarp();

  static_assert(CF_PATCH_HEIGHT * WORDS == WARP);
  const Moments part = Moments{}.with(left[lane / WORDS][lane % WORDS]);
  const Moments own = {warp_sum(part.sum), warp_sum(part.squares)};
  uint64_t key = UINT64_MAX;
  for (int column = lane; column < patch.count; column += WARP)
    key = min(key, best_row(left, own, strip, column));
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    key = min(key, __shfl_xor_sync(ALL_LANES, key, distance));

  CfPatchSums sums = {};
#pragma unroll
  for (int i = 0; i < CF_PATCH_AREA; i += WARP)
    cf_patch_add(&views, patch, key, (i + lane) % CF_PATCH_WIDTH, (i + lane) / CF_PATCH_WIDTH,
                 &sums);
  const auto total = [](int &sum) { sum = int(warp_sum(uint32_t(sum))); };
#pragma unroll
  for (int i = 0; i < CF_TERMS; i++)
    total(sums.sums[i]), total(sums.squares[i]);
  total(sums.xy), total(sums.x_error), total(sums.y_error);
  if (lane == 0) {
    results->at[CF_DRIFT][blockIdx.x] = cf_patch_drift(&sums, key);
    results->at[CF_SHADING][blockIdx.x] = cf_patch_shading(&sums);
  }
}

__global__ void fit_kernel(DependentLaunch dependency, const __grid_constant__ CfSgmViews views,
                           const CfPatchResults *results) {
  __shared__ CfZonesWork work;
  const DependencyGuard guard(dependency);
  cf_fit_zones(&views, results, int(blockIdx.x), &work);
}

} // namespace

void measure_mismatches(CfDevice *device, const CfSgmViews *views) {
  auto *results =
      reinterpret_cast<CfPatchResults *>(cf_device_scratch(device, sizeof(CfPatchResults)));
  launch(device, patch_kernel, {CF_PATCHES, WARP}, DependentLaunch{}, *views, results);
  launch(device, fit_kernel, {CF_MISMATCHES, FIT_THREADS}, DependentLaunch{}, *views, results);
}

} // namespace cf
