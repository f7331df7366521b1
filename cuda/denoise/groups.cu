// Filtering groups of blocks; see filters/denoise/groups.h.
//
// A block of threads keeps a tile of the pictures and of the sums in shared memory, and a warp
// takes a group: each lane has two samples of each of its blocks. The transforms are products with
// 8x8 matrices on the tensor cores, which need no transposition. Bound by instruction issue.
//
// They work in 16-bit floats, so a group is first moved to 0 and scaled by its noise. An edge of
// 1,000 deviations then costs a third of one in rounding, and beyond 4,000 the group is left alone.
#include "cuda/columns.cuh"
#include "cuda/denoise/operations.cuh"
#include "cuda/tensor.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int WARPS = 8;
constexpr int ACROSS = 16; // blocks of a tile
constexpr int MARGIN = 8;  // the reach, in whole vectors
constexpr int PITCH = (ACROSS + 1) * CF_STEP + 2 * MARGIN;
static_assert(MARGIN >= CF_MATCH_REACH && PITCH % 8 == 4, "a block's rows keep to their own banks");
constexpr float UNIT = 4.0F; // deviations

using Jobs = Channels<CfGroupFilter>;
using Blocks = __half2[CF_GROUP];

__host__ __device__ constexpr int tile_height(int down) {
  return (down + 1) * CF_STEP + 2 * CF_MATCH_REACH;
}

__device__ __half2 as_halves(Halves bits) {
  return reinterpret_cast<const __half2 &>(bits);
}

// The orthonormal DCT or Haar matrix.
constexpr float basis(bool is_dct, int frequency, int position) {
  constexpr float COSINES[] = {0.5F, CF_C1, CF_C2, CF_C3, CF_C4, CF_C5, CF_C6, CF_C7, 0.0F};
  const int angle = (2 * position + 1) * frequency % 32, folded = angle > 16 ? 32 - angle : angle;
  const int length = frequency < 2 ? 8 : frequency < 4 ? 4 : 2;
  const int inside = position - frequency * length % CF_BLOCK;
  const float height = length == 8 ? CF_C4 : length == 4 ? 0.5F : 2 * CF_C4;
  if (frequency == 0)
    return CF_C4;
  if (is_dct)
    return folded > 8 ? -COSINES[16 - folded] : COSINES[folded];
  return inside < 0 || inside >= length ? 0.0F : inside < length / 2 ? height : -height;
}

// The matrices of the two products, forward and then inverse, as the lanes hold them. A lane's two
// samples lie four apart in a row, which keeps its loads free of conflicts.
struct alignas(sizeof(float2)) Matrices {
  float of[4][CF_BLOCK_AREA] = {};

  constexpr explicit Matrices(bool is_dct) noexcept {
    for (int i = 0; i < CF_BLOCK_AREA; i++) {
      const int out = i / CF_BLOCK, in = i % CF_BLOCK;
      of[0][i] = basis(is_dct, out, in / 2 + in % 2 * 4);
      of[1][i] = basis(is_dct, out, in);
      of[2][i] = basis(is_dct, in, out);
      of[3][i] = basis(is_dct, in, out / 2 + out % 2 * 4);
    }
  }
};

__device__ const Matrices HAAR_AND_DCT[] = {Matrices(false), Matrices(true)};

__device__ Halves matrix(bool is_dct, int index) {
  const float2 two = reinterpret_cast<const float2 *>(HAAR_AND_DCT[is_dct].of[index])[lane_index()];
  return halves_of(two.x, two.y);
}

// The transform of a group, one way. A product with the data on the right sums over a lane's pair
// and swaps the axes, and one with the data on the left sums over the other axis.
struct Transform {
  Halves first, second;

  // The first product also takes the sum and the difference of two blocks, as cf_haar() does.
  __device__ void apply(Blocks &blocks) const {
    const Halves negated = bits_of(__hneg2(as_halves(first)));
#pragma unroll
    for (int i = 0; i < CF_GROUP; i += 2) {
      LeftFactor both = multiply_add({first, first}, bits_of(blocks[i]), LeftFactor{});
      both = multiply_add({first, negated}, bits_of(blocks[i + 1]), both);
      both = multiply_add(both, second, LeftFactor{});
      blocks[i] = as_halves(both.upper), blocks[i + 1] = as_halves(both.lower);
    }
  }
};

__device__ void haar_step(Blocks &blocks, int apart) {
#pragma unroll
  for (int i = 0; i < CF_GROUP; i += 2 * apart) {
    const __half2 first = blocks[i];
    blocks[i] = __hadd2(first, blocks[i + apart]);
    blocks[i + apart] = __hsub2(first, blocks[i + apart]);
  }
}

struct Group {
  int places[CF_GROUP]; // of the lane's first sample in each member, in the tile
  float gain, offset;

  __device__ void transform(const float *tile, const Transform &forward, Blocks &blocks) const {
#pragma unroll
    for (int i = 0; i < CF_GROUP; i++)
      blocks[i] = __floats2half2_rn(fmaf(tile[places[i]], gain, offset),
                                    fmaf(tile[places[i] + 4], gain, offset));
    forward.apply(blocks);
    haar_step(blocks, 2);
    haar_step(blocks, 4);
  }
};

// Both give the share of each coefficient that is removed. `noise` is for one term.
__device__ __half2 threshold(const __half2 &coefficients, float2 noise, float terms) {
  return __hlt2(__habs2(coefficients),
                __floats2half2_rn(sqrtf(noise.x * terms * CF_HARD_THRESHOLD),
                                  sqrtf(noise.y * terms * CF_HARD_THRESHOLD)));
}

__device__ __half2 wiener(const __half2 &pilot, float2 noise, float terms) {
  const auto loss = [](float value, float variance) {
    return variance * cf_reciprocal(fmaf(value, value, variance + FLT_MIN));
  };
  return __floats2half2_rn(loss(__low2float(pilot), noise.x * terms * CF_WIENER_NOISE),
                           loss(__high2float(pilot), noise.y * terms * CF_WIENER_NOISE));
}

// What stays the same for all of a lane's groups.
template <bool WIENER>
struct Lane {
  Transform forward = {matrix(WIENER, 0), matrix(WIENER, 1)};
  Transform inverse = {matrix(WIENER, 2), matrix(WIENER, 3)};
  float2 shape, window;
  float first_shape;

  __device__ explicit Lane(const CfGroupFilter &job) {
    const float *table = cf_group_shape(&job);
    const float down = cf_block_window(lane_line()) * cf_sum_scale(&job.noise);
    shape = {table[2 * lane_index()], table[2 * lane_index() + 1]};
    window = {down * cf_block_window(lane_pair()), down * cf_block_window(lane_pair() + 4)};
    first_shape = table[0];
  }

  // Turns the coefficients into what is removed of them, and returns the group's weight.
  __device__ float shrink(Blocks &blocks, const Blocks &guide) const {
    __half2 gains = {};
#pragma unroll
    for (int i = 0; i < CF_GROUP; i++) {
      const bool has_mean = i == 0 && lane_index() == 0;
      const float2 noise = {has_mean ? 0.0F : shape.x / (UNIT * UNIT), shape.y / (UNIT * UNIT)};
      const __half2 loss = (WIENER ? wiener : threshold)(guide[i], noise, cf_haar_terms(i));
      const __half2 gain = __hsub2(__float2half2_rn(1.0F), loss);
      gains = __hfma2(gain, gain, gains);
      blocks[i] = __hmul2(__hmul2(blocks[i], __float2half2_rn(1.0F / cf_haar_terms(i))), loss);
    }
    const float kept = warp_sum(__low2float(gains) * shape.x + __high2float(gains) * shape.y);
    return cf_group_weight(kept, first_shape);
  }
};

template <bool WIENER>
struct TileMemory {
  uint32_t *removed;
  float *picture, *pilot;
  int left, top, height;

  __device__ TileMemory(const Tile<CfGroupFilter> &tile, int down)
      : removed(dynamic_shared<uint32_t>()),
        picture(dynamic_shared<float>() + PITCH * tile_height(down)),
        pilot(picture + PITCH * tile_height(down)), left(tile.x * ACROSS * CF_STEP - MARGIN),
        top(tile.y * down * CF_STEP - CF_MATCH_REACH), height(tile_height(down)) {}

  __device__ void fill(const CfGroupFilter &job) {
#pragma unroll 4
    for (int i = int(threadIdx.x); i < height * PITCH / 4; i += WARPS * WARP) {
      const int x = cf_clamp(left + i % (PITCH / 4) * 4, 0, job.picture.width - 4);
      const int y = cf_clamp(top + i / (PITCH / 4), 0, job.picture.height - 1);
      const auto four = [&](const CfPlane &plane) { return __ldg(&at<float4>(plane, x / 4, y)); };
      reinterpret_cast<uint4 *>(removed)[i] = {};
      reinterpret_cast<float4 *>(picture)[i] = four(job.picture);
      if (WIENER)
        reinterpret_cast<float4 *>(pilot)[i] = four(job.pilot);
    }
    __syncthreads();
  }

  // Two sums at a time, as one number. The carry between them is undone where they are read.
  // Nothing outside the picture was added to.
  __device__ void flush(const CfSums &sums) const {
    __syncthreads();
    constexpr int PAIRS = PITCH / 2, ROWS = WARPS * WARP / PAIRS;
    const int x = int(threadIdx.x % PAIRS);
    for (int y = int(threadIdx.x / PAIRS); y < height && threadIdx.x < ROWS * PAIRS; y += ROWS) {
      const int2 two = reinterpret_cast<const int2 *>(removed)[y * PAIRS + x];
      if ((two.x | two.y) != 0)
        atomicAdd(&at<unsigned long long>(sums.removed, left / 2 + x, top + y),
                  (static_cast<unsigned long long>(two.y) << 32) + two.x);
    }
  }
};

template <bool WIENER>
__device__ void filter_group(const CfGroupFilter &job, const TileMemory<WIENER> &memory,
                             const Lane<WIENER> &lane, int x, int y, uint2 offsets,
                             float variance) {
  const int origin = (y - memory.top) * PITCH + x - memory.left;
  const int corner = origin - CF_MATCH_REACH * (PITCH + 1) + lane_line() * PITCH + lane_pair();
  const float inverse_deviation = rsqrtf(variance + FLT_MIN);
  Group group;
  group.gain = inverse_deviation / UNIT;
  group.offset = -group.gain * memory.picture[origin];
#pragma unroll
  for (int i = 0; i < CF_GROUP; i++) {
    const int code = int(pick_bytes(i < 4 ? offsets.x : offsets.y, 0, A0 + i % 4, B0, B0, B0));
    group.places[i] = corner + code + (code >> 4) * (PITCH - 16);
  }
  Blocks blocks, pilot;
  group.transform(memory.picture, lane.forward, blocks);
  if (WIENER)
    group.transform(memory.pilot, lane.forward, pilot);
  const float weight = lane.shrink(blocks, WIENER ? pilot : blocks);
  haar_step(blocks, 4);
  haar_step(blocks, 2);
  lane.inverse.apply(blocks);

  const float factor = weight * UNIT * variance * inverse_deviation;
  // An overflow anywhere has made every sample NaN.
  if (!__hisnan(blocks[0].x)) {
#pragma unroll
    for (int i = 0; i < CF_GROUP; i++) {
      uint32_t *sum = memory.removed + group.places[i];
      atomicAdd(sum, cf_round_bits(__low2float(blocks[i]) * (factor * lane.window.x)));
      atomicAdd(sum + 4, cf_round_bits(__high2float(blocks[i]) * (factor * lane.window.y)));
    }
  }
  if (lane_index() < CF_GROUP) {
    const int code = int(__byte_perm(offsets.x, offsets.y, lane_index()) & UINT8_MAX);
    const unsigned column = x + cf_offset_x(code);
    atomicAdd(&at<uint32_t>(job.sums.weights, int(column / 2), y + cf_offset_y(code)),
              uint32_t(weight) << column % 2 * 16);
  }
}

// A tile is `down` blocks high.
template <bool WIENER>
__global__ void __launch_bounds__(WARPS *WARP, 4)
    filter_kernel(DependentLaunch dependency, const __grid_constant__ Jobs jobs, int down) {
  const DependencyGuard guard(dependency);
  const Tile<CfGroupFilter> tile = jobs.tile();
  const CfGroupFilter &job = tile.job;
  const Lane<WIENER> lane(job);

  // Each lane fetches one of the warp's groups.
  const int per_warp = ACROSS * down / WARPS;
  const int index = int(threadIdx.x / WARP) * per_warp + lane_index();
  const int column = tile.x * ACROSS + index % ACROSS;
  const int row = tile.y * down + index / ACROSS;
  const bool has_group = lane_index() < per_warp && column < job.noise.variances.width &&
                         row < job.noise.variances.height && cf_filters_group(&job, column, row);
  const uint2 offsets =
      has_group ? *reinterpret_cast<const uint2 *>(cf_group_at(&job.groups, column, row)) : uint2{};
  const float variance = has_group ? cf_float_row(&job.noise.variances, row)[column] : 0.0F;

  TileMemory<WIENER> memory(tile, down);
  memory.fill(job);
#pragma unroll 1
  for (unsigned waiting = __ballot_sync(ALL_LANES, has_group); waiting; waiting &= waiting - 1) {
    const auto take = [owner = __ffs(int(waiting)) - 1](auto value) {
      return __shfl_sync(ALL_LANES, value, owner);
    };
    filter_group(job, memory, lane, take(column) * CF_STEP, take(row) * CF_STEP,
                 {take(offsets.x), take(offsets.y)}, take(variance));
  }
  memory.flush(job.sums);
}

} // namespace

void filter_groups(CfDevice *device, const CfGroupFilter *jobs, int count) {
  if (count == 0)
    return;
  cf_device_chose(device, "groups of blocks on tensor cores");
  const bool has_pilot = jobs->pilot.data != nullptr;
  // Low tiles spread a small picture over the card.
  const CfPlane &blocks = jobs->noise.variances;
  const int down =
      cf_clamp(blocks.width * blocks.height / (2 * ACROSS * gpu(device).multiprocessors), 2, 8);
  clear_sums(device, jobs, count);
  launch_batch(
      device, has_pilot ? filter_kernel<true> : filter_kernel<false>, jobs, count,
      [&](const CfGroupFilter &job) {
        return Grid{dim3(cf_ceil_div(job.noise.variances.width, ACROSS),
                         cf_ceil_div(job.noise.variances.height, down)),
                    WARPS * WARP, sizeof(float) * PITCH * tile_height(down) * (2 + has_pilot)};
      },
      down);
  resolve_sums(device, jobs, count);
}

} // namespace cf
