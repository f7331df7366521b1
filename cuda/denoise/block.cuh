// Blocks that eight lanes share, each holding a column; see filters/denoise/transform.h.
#pragma once

#include "cuda/columns.cuh"
#include "cuda/denoise/operations.cuh"
#include "cuda/samples.cuh"

namespace cf {

constexpr int BLOCKS_IN_WARP = WARP / CF_BLOCK;

using Block = float[CF_BLOCK];

__device__ inline int block_lane() {
  return int(threadIdx.x % CF_BLOCK);
}

__device__ inline float block_sum(float value) {
#pragma unroll
  for (int distance = CF_BLOCK / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  return value;
}

// N samples of a signal, down column x.
template <int N>
__device__ void load_column(const CfSignal &signal, int frame, int x, const MirroredRows<N> &rows,
                            float (&out)[N]) {
  const int column = cf_mirror(x, cf_signal_width(&signal));
#pragma unroll
  for (int i = 0; i < N; i++)
    out[i] = 0.0F;
#pragma unroll 1
  for (int part = 0; part < signal.count; part++) {
    const CfPlane plane = cf_stack_plane(&signal.parts[part], frame);
    const float weight = signal.weights[part];
    if (plane.type == CF_U8)
      rows.template load<uint8_t>(plane, column,
                                  [&](int i, int sample) { out[i] += weight * float(sample); });
    else if (plane.type == CF_U16)
      rows.template load<uint16_t>(plane, column, [&](int i, int sample) {
        out[i] += weight * float(cf_code(&plane, sample));
      });
    else
      rows.template load<float>(plane, column,
                                [&](int i, float sample) { out[i] += weight * cf_finite(sample); });
  }
}

template <int N>
__device__ void load_column(const CfSignal &signal, int frame, int x, int y, float (&out)[N]) {
  load_column(signal, frame, x, MirroredRows<N>(y, cf_signal_height(&signal)), out);
}

// A table of coefficients is symmetric, so it serves transposed blocks too.
__device__ inline void load_table(const float *table, Block &block) {
#pragma unroll
  for (int i = 0; i < CF_BLOCK; i++)
    block[i] = table[i * CF_BLOCK + block_lane()];
}

// A warp's shared memory for transposing N blocks at a time.
template <int N>
struct alignas(sizeof(float4)) Turntable {
  float rows[N][CF_BLOCK][WARP + 4]; // the 4 keep the banks of successive rows apart

  __device__ void transpose(Block *blocks) {
    __syncwarp();
#pragma unroll
    for (int i = 0; i < N * CF_BLOCK; i++)
      rows[i / CF_BLOCK][i % CF_BLOCK][lane_index()] = blocks[i / CF_BLOCK][i % CF_BLOCK];
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 2 * N; i++) {
      const float4 four = *reinterpret_cast<const float4 *>(
          &rows[i / 2][block_lane()][lane_index() - block_lane() + i % 2 * 4]);
      float *to = &blocks[i / 2][i % 2 * 4];
      to[0] = four.x, to[1] = four.y, to[2] = four.z, to[3] = four.w;
    }
  }

  // Of N blocks. The coefficients come out transposed.
  template <bool INVERSE = false>
  __device__ void dct(Block *blocks) {
#pragma unroll
    for (int pass = 0; pass < 2; pass++) {
#pragma unroll
      for (int i = 0; i < N; i++)
        INVERSE ? cf_inverse_dct_columns(blocks[i]) : cf_dct_columns(blocks[i]);
      if (pass == 0)
        transpose(blocks);
    }
  }
};

} // namespace cf
