// Inpainting, as in filters/stereo/holes.h, on a tile of 32x32 pixels in shared memory.
#pragma once

#include "cuda/network.cuh"
#include "cuda/stereo/operations.cuh"

#include <cuda_fp16.h>

namespace cf {

constexpr int TILE_ROWS = 8; // of threads

// A tile with its margin. Each word holds a pixel of the upper half, and the one below it in the
// lower.
struct InpaintTile {
  static constexpr int HALF = WARP / 2;
  static constexpr int WIDTH = WARP + 2 * CF_INPAINT_REACH, HEIGHT = HALF + 2 * CF_INPAINT_REACH;
  struct alignas(8) Pixels {
    Pair values;
    __half2 guides;
  } at[HEIGHT][WIDTH];

  __device__ void fill(const CfMatches &matches) {
    const CfPlane &map = matches.map;
#pragma unroll
    for (int first = 0; first < HEIGHT * WIDTH; first += WARP * TILE_ROWS) {
      const int i = first + int(threadIdx.y * WARP + threadIdx.x);
      const int x =
          cf_clamp(int(blockIdx.x) * WARP - CF_INPAINT_REACH + i % WIDTH, 0, map.width - 1);
      const int y = int(blockIdx.y) * WARP - CF_INPAINT_REACH + i / WIDTH;
      const auto value = [&](int row) -> Pair {
        return reinterpret_cast<const uint16_t *>(cf_nearest_row(&map, row))[x];
      };
      const Pixels pixels = {value(y) | value(y + HALF) << 16,
                             __floats2half2_rn(float(cf_guide(&matches.views, x, y)),
                                               float(cf_guide(&matches.views, x, y + HALF)))};
      if (i < HEIGHT * WIDTH)
        at[i / WIDTH][i % WIDTH] = pixels;
    }
  }

  __device__ Pair inpaint(int x, int y, Pair support) const {
    constexpr Pair EACH = 0x10001;
    const Pixels own = at[y + CF_INPAINT_REACH][x + CF_INPAINT_REACH];
    const Pair is_sure = __vcmpne2(own.values, 0) & __vcmpgeu2(support, CF_SUPPORT_SURE * EACH);
    if (is_sure == UINT32_MAX)
      return own.values;
    Pair rows[5][5];
    Pair valid = 0;
    Pair filler = 0; // low and high in turn, which keeps the median of the others
#pragma unroll
    for (int i = 0; i < 25; i++) {
      const Pixels near = at[y + i / 5 * CF_INPAINT_SPACING][x + i % 5 * CF_INPAINT_SPACING];
      const Pair is_valid = AnyPairs::min(near.values, EACH);
      const Pair counts =
          is_valid * UINT16_MAX & __hle2_mask(__habs2(__hsub2(near.guides, own.guides)),
                                              __float2half2_rn(CF_INPAINT_SIMILAR));
      rows[i / 5][i % 5] = (near.values & counts) | (filler & ~counts);
      filler ^= ~counts;
      valid += is_valid;
      if (i % 5 == 4)
        sort<AnyPairs>(rows[i / 5]);
    }
    const Pair stays = is_sure | __vcmpltu2(valid, CF_INPAINT_LEAST_VALID * EACH);
    return (own.values & stays) | (median_of_sorted_rows<AnyPairs>(rows) & ~stays);
  }
};

} // namespace cf
