// Blocks that eight lanes share, each holding a column; see filters/denoise/transform.h.
#pragma once

#include "cuda/denoise/operations.cuh"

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

// Adds N samples down a column, of which the rows of `Row` say where they are.
template <class T, int N, class Row>
__device__ void add_samples(const CfPlane &plane, const uint8_t *column, float weight, Row row,
                            float (&out)[N]) {
#pragma unroll
  for (int i = 0; i < N; i++) {
    const T sample = __ldg(reinterpret_cast<const T *>(column + row(i)));
    if constexpr (sizeof(T) == 4)
      out[i] += weight * cf_finite(sample);
    else
      out[i] += weight * float(sizeof(T) == 1 ? int(sample) : cf_code(&plane, sample));
  }
}

template <int N, class Row>
__device__ void add_column(const CfPlane &plane, const uint8_t *column, float weight, Row row,
                           float (&out)[N]) {
  if (plane.type == CF_U8)
    add_samples<uint8_t>(plane, column, weight, row, out);
  else if (plane.type == CF_U16)
    add_samples<uint16_t>(plane, column, weight, row, out);
  else
    add_samples<float>(plane, column, weight, row, out);
}

// N samples of a signal, from (x, y) down.
template <int N>
__device__ void load_column(const CfSignal &signal, int frame, int x, int y, float (&out)[N]) {
  const int height = cf_signal_height(&signal);
  const int mirrored = cf_mirror(x, cf_signal_width(&signal));
#pragma unroll
  for (int i = 0; i < N; i++)
    out[i] = 0.0F;
#pragma unroll 1
  for (int part = 0; part < signal.count; part++) {
    const CfPlane &plane = signal.parts[part].plane;
    const ptrdiff_t stride = plane.stride;
    const uint8_t *column = plane.data + cf_stack_offset(&signal.parts[part], frame) +
                            mirrored * plane.channels * cf_sample_bytes(plane.type);
    if (y >= 0 && y + N <= height)
      add_column(
          plane, column + y * stride, signal.weights[part], [&](int i) { return i * int(stride); },
          out);
    else
      add_column(
          plane, column, signal.weights[part],
          [&](int i) { return cf_mirror(y + i, height) * stride; }, out);
  }
}

// The block at (x, y) of a working picture.
__device__ inline void load_block(const CfPlane &picture, int x, int y, Block &block) {
  const float *column = cf_float_row(&picture, y) + x + block_lane();
  const int pitch = int(picture.stride / sizeof(float));
#pragma unroll
  for (int i = 0; i < CF_BLOCK; i++)
    block[i] = __ldg(column + i * pitch);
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

// A block of threads filters a tile of this many blocks, a row of them at a time.
constexpr int TILE_ACROSS = 16;
constexpr int TILE_DOWN = 4;
constexpr int TILE_THREADS = TILE_ACROSS * CF_BLOCK;

inline Grid tiles_of(const CfPlane &variances) {
  return {dim3(cf_ceil_div(variances.width, TILE_ACROSS), cf_ceil_div(variances.height, TILE_DOWN)),
          TILE_THREADS};
}

__device__ inline int tile_column() {
  return thread_x() / CF_BLOCK;
}

// What a tile's blocks remove, summed in shared memory. They may lie up to REACH from their places.
template <int REACH>
struct TileSums {
  static constexpr int WIDTH = (TILE_ACROSS + 1) * CF_STEP + 2 * REACH;
  static constexpr int HEIGHT = (TILE_DOWN + 1) * CF_STEP + 2 * REACH;
  uint32_t removed[HEIGHT * WIDTH];

  __device__ static int left() { return int(blockIdx.x) * TILE_ACROSS * CF_STEP - REACH; }
  __device__ static int top() { return int(blockIdx.y) * TILE_DOWN * CF_STEP - REACH; }

  __device__ void clear() {
    for (int i = int(threadIdx.x); i < HEIGHT * WIDTH; i += TILE_THREADS)
      removed[i] = 0;
    __syncthreads();
  }

  // `factor` is the block's weight times cf_sum_scale() times the window at the lane's column.
  __device__ void add(int x, int y, const Block &block, float factor) {
    uint32_t *column = &removed[(y - top()) * WIDTH + x - left() + block_lane()];
#pragma unroll
    for (int i = 0; i < CF_BLOCK; i++)
      atomicAdd(column + i * WIDTH, cf_round_bits(block[i] * (factor * cf_block_window(i))));
  }

  // Nothing outside the picture was added to.
  __device__ void flush(const CfSums &sums) {
    __syncthreads();
    for (int i = int(threadIdx.x); i < HEIGHT * WIDTH; i += TILE_THREADS)
      if (removed[i] != 0)
        atomicAdd(reinterpret_cast<uint32_t *>(cf_row(&sums.removed, top() + i / WIDTH)) + left() +
                      i % WIDTH,
                  removed[i]);
  }
};

} // namespace cf
