// The choice of disparities, by a warp, from the short keys of 32 pixels in shared memory. Each
// lane takes one of those pixels, and one diagonal in 32 for the right view.
#pragma once

#include "cuda/stereo/sgm-walk.cuh"

namespace cf {

constexpr int CHUNK = CF_SHORT_KEY_CELLS;
constexpr int CHUNK_WORDS = CHUNK / 2;
constexpr uint32_t NO_KEYS = UINT32_MAX;
static_assert(CHUNK == WARP);

struct Outputs {
  CfPlane disparity, margins;
};

// The keys of 32 pixels, from right to left.
struct Stretch {
  int chunks;
  uint32_t *keys;

  // Odd, so that the lanes' rows lie in different banks.
  __host__ __device__ static int pitch(int chunks) { return chunks * CHUNK_WORDS + 1; }
  __device__ uint32_t *row(int slot) const { return keys + slot * pitch(chunks); }

  __device__ uint32_t least_key() const {
    const uint32_t *own = row(lane_index());
    uint32_t best = CF_NO_KEY;
    for (int chunk = 0; chunk < chunks; chunk++, own += CHUNK_WORDS) {
      uint32_t pair = NO_KEYS;
#pragma unroll
      for (int i = 0; i < CHUNK_WORDS; i += 2)
        pair = AnyPairs::min(pair, own[i], own[i + 1]);
      best = min(best, cf_full_key(min(pair & UINT16_MAX, pair >> 16), chunk * CHUNK));
    }
    return best;
  }

  // Returns the sum at `index`, and takes it out of the running.
  __device__ int strike(int index) const {
    const int inside = cf_clamp(index, 0, chunks * CHUNK - 1);
    uint16_t *key = reinterpret_cast<uint16_t *>(row(lane_index()) + inside / 4 * 2 + inside % 2) +
                    inside / 2 % 2;
    const int sum = *key / CHUNK;
    *key = UINT16_MAX;
    return sum;
  }

  // Slot s meets right[-s - d] at disparity d, which keeps the least key of all stretches.
  template <int TOGETHER> // chunks, which may read past the last
  __device__ void offer_to(uint32_t *right) const {
    const int lane = lane_index();
    uint32_t carried = CF_NO_KEY;
    for (int first = 0; first < chunks; first += TOGETHER) {
      uint32_t near[TOGETHER], far[TOGETHER];
#pragma unroll
      for (int n = 0; n < CHUNK_WORDS * TOGETHER; n++) {
        const int i = n / TOGETHER, c = n % TOGETHER;
        const uint32_t pair =
            row((lane - first_index(i)) & (WARP - 1))[(first + c) * CHUNK_WORDS + i];
        if (i == 0)
          near[c] = pair, far[c] = NO_KEYS;
        else if (lane >= first_index(i))
          near[c] = AnyPairs::min(near[c], pair);
        else
          far[c] = AnyPairs::min(far[c], pair);
      }
#pragma unroll
      for (int c = 0, index = first * CHUNK; c < TOGETHER && first + c < chunks;
           c++, index += CHUNK) {
        // The upper halves belong to the pixel of the second lane on.
        const uint32_t upper = __shfl_sync(ALL_LANES, zip_halves(near[c], far[c], true), lane - 2);
        const uint32_t both = AnyPairs::min(zip_halves(near[c], far[c]),
                                            lane >= 2 ? upper : upper << 16 | UINT16_MAX);
        atomicMin(right - index - lane, min(carried, cf_full_key(both & UINT16_MAX, index)));
        carried = cf_full_key(both >> 16, index);
      }
    }
    atomicMin(right - chunks * CHUNK - lane, carried);
  }
};

__device__ __forceinline__ CfFitSums fit_sums(const CfSgmViews &views, int x, int y,
                                              int disparity) {
  constexpr int SIDE = 5;
  static_assert(CF_CODE_BITS == 8, "a code is a sample's high byte");
  const auto high_bytes = [&](int view, int centre, int row) {
    return reinterpret_cast<const uint8_t *>(
               cf_view_pixel(&views, view, centre - 1 - SIDE / 2, row)) +
           1;
  };
  CfFitSums sums = {};
#pragma unroll
  for (int dy = -SIDE / 2; dy <= SIDE / 2; dy++) {
    const uint8_t *left = high_bytes(CF_LEFT, x, y + dy);
    const uint8_t *right = high_bytes(CF_RIGHT, x - disparity, y + dy);
    int errors[SIDE + 2], both[SIDE + 2];
#pragma unroll
    for (int i = 0; i < SIDE + 2; i++) {
      errors[i] = left[2 * i] - right[2 * i];
      both[i] = left[2 * i] + right[2 * i];
    }
    sums.g += both[SIDE + 1] + both[SIDE] - both[1] - both[0];
#pragma unroll
    for (int i = 1; i <= SIDE; i++) {
      const int slope = both[i + 1] - both[i - 1];
      sums.e += errors[i];
      sums.ee += errors[i] * errors[i];
      sums.eg += errors[i] * slope;
      sums.gg += slope * slope;
    }
  }
  return sums;
}

// The fit runs before the left-right check, because here it overlaps with waiting for memory.
__device__ __forceinline__ uint16_t refine(const CfSgmViews &views, int x, int y, uint16_t choice) {
  const CfStereoPair &pair = views.pair;
  const int index = cf_chosen_index(choice);
  if (choice == 0 || !cf_has_match(&pair, x, index))
    return choice;
  return cf_sgm_refine(&pair, choice, fit_sums(views, x, y, pair.min_disparity + index));
}

// `first` is the column of slot 0.
template <int TOGETHER>
__device__ void choose(const CfSgmViews &views, const CfSgm &sgm, const Volumes &volumes,
                       const Outputs &out, Stretch stretch, int first, int y) {
  const CfStereoPair &pair = views.pair;
  const int x = first - lane_index();
  const bool exists = unsigned(x) < unsigned(pair.width);
  __syncwarp();
  for (int i = 0; !exists && i < stretch.chunks * CHUNK_WORDS; i++)
    stretch.row(lane_index())[i] = NO_KEYS;
  __syncwarp();
  stretch.offer_to<TOGETHER>(volumes.right_row(y) + first);
  __syncwarp();
  if (exists) {
    const uint32_t best = stretch.least_key();
    const int before = stretch.strike(cf_key_index(best) - 1);
    const int after = stretch.strike(cf_key_index(best) + 1);
    stretch.strike(cf_key_index(best));
    const uint32_t rival = cf_real_key(stretch.least_key(), pair.disparities);
    cf_u16_row(&out.disparity, y)[x] =
        refine(views, x, y, cf_sgm_choose(&sgm, pair.disparities, best, rival, before, after));
    const auto cost = [&](uint32_t key) {
      return volumes.cost(size_t(y) * pair.width + x, cf_key_index(key));
    };
    const auto contrast = [&] {
      return cf_sgm_contrast(cf_guide(&views, x - CF_CONTRAST_REACH, y), cf_guide(&views, x, y),
                             cf_guide(&views, x + CF_CONTRAST_REACH, y));
    };
    cf_row(&out.margins, y)[x] =
        rival == CF_NO_KEY ? UINT8_MAX
                           : cf_sgm_margin(&sgm, contrast(), cf_key_sum(rival) - cf_key_sum(best),
                                           cost(best), cost(rival));
  }
  __syncwarp();
}

} // namespace cf
