// The merge in time; see filters/denoise/merge.h.
//
// Eight lanes take a block through the frames, with its sums in registers, and a block of threads
// walks down a strip of such blocks. The halves that overlap meet in shared memory, so a strip's
// first row and column of blocks repeat the last of its neighbours. Bound by instruction issue.
#include "cuda/denoise/block.cuh"

namespace cf {
namespace {

constexpr int ACROSS = 16; // blocks of a strip
constexpr int THREADS = ACROSS * CF_BLOCK;
constexpr int WIDTH = ACROSS * CF_STEP;

// What the blocks remove: by the past alone, and by all frames.
enum { PAST, ALL, KINDS };

using Jobs = Channels<CfMerge>;

// A warp's shared memory.
union WarpMemory {
  Turntable<1> table;
  alignas(sizeof(float4)) float tapped[CF_BLOCK][BLOCKS_IN_WARP * (CF_TAPPED + 1) + 4];
};

__device__ float energy_between(const Block &a, const Block &b) {
  float sum = 0.0F;
#pragma unroll
  for (int i = 0; i < CF_BLOCK; i++)
    sum += (a[i] - b[i]) * (a[i] - b[i]);
  return block_sum(sum);
}

// The lanes filter down the columns, and then along the rows, so the block comes out transposed.
__device__ void interpolate(const CfMerge &job, int frame, const CfNeighbour &at,
                            WarpMemory &memory, Block &block) {
  const int start = lane_index() / CF_BLOCK * (CF_TAPPED + 1);
  const bool has_history = frame < cf_signal_current(&job.window) && job.earlier.removed.data;
  const MirroredRows<CF_TAPPED> rows(at.y.first, cf_signal_height(&job.window));
  __syncwarp();
#pragma unroll 1
  for (int column = block_lane(); column < CF_TAPPED; column += CF_BLOCK) {
    const int x = cf_mirror(at.x.first + column, cf_signal_width(&job.window));
    float samples[CF_TAPPED];
    load_column(job.window, frame, x, rows, samples);
    if (has_history)
      rows.load<uint16_t>(job.earlier.removed, x,
                          [&](int i, uint16_t bits) { samples[i] -= cf_from_bfloat(bits); });
#pragma unroll
    for (int i = 0; i < CF_BLOCK; i++)
      memory.tapped[i][start + column] = cf_displaced_sample(&at.y, samples + i);
  }
  __syncwarp();
  const auto row =
      reinterpret_cast<const Vector<float, CF_TAPPED + 1> &>(memory.tapped[block_lane()][start]);
#pragma unroll
  for (int i = 0; i < CF_BLOCK; i++)
    block[i] = cf_displaced_sample(&at.x, row.at + i);
}

struct Strip {
  // Each block's left and right half.
  alignas(sizeof(float4)) float removed[KINDS][2][CF_BLOCK][WIDTH + 4];
  WarpMemory warps[THREADS / WARP];
};

struct BlockMerge {
  const CfMerge &job;
  Strip &strip;
  int column, row;
  bool exists; // otherwise it is the nearest block again, and removes nothing
  CfMergeSums sums;

  __device__ WarpMemory &memory() { return strip.warps[threadIdx.x / WARP]; }

  // Returns the share of the variance that is left.
  __device__ float put_result(int kind) {
    Block shape, removed;
    float left = 0.0F;
    load_table(job.noise.spectrum->shape, shape);
    cf_merge_result(&sums, shape, removed, &left);
    memory().table.dct<true>(&removed);
    const float down = exists ? cf_merge_share(row, job.variances.height, block_lane()) : 0.0F;
#pragma unroll
    for (int half = 0; half < 2; half++) {
      Vector<float, CF_STEP> four;
#pragma unroll
      for (int i = 0; i < CF_STEP; i++)
        four[i] = removed[half * CF_STEP + i] * down *
                  cf_merge_share(column, job.variances.width, half * CF_STEP + i);
      reinterpret_cast<Vector<float, CF_STEP> *>(
          strip.removed[kind][half][block_lane()])[threadIdx.x / CF_BLOCK] = four;
    }
    return fminf(block_sum(left), 1.0F);
  }

  __device__ void run(bool is_own) {
    const CfStack &window = job.window.parts[0];
    const int x = column * CF_STEP, y = row * CF_STEP;
    const float variance = cf_float_row(&job.noise.variances, row)[column];
    Block before, current;
    load_column(job.window, window.current, x + block_lane(), y, before);
    memcpy(current, before, sizeof current);
    memory().table.transpose(&current);
    cf_merge_begin(&sums, 1.0F);

    float left = 1.0F;
#pragma unroll 1
    for (int frame = 0; frame < window.count; frame++) {
      const bool is_past = frame < window.current;
      if (frame != window.current && cf_merge_takes(&job, frame)) {
        const CfNeighbour at = cf_merge_neighbour(&job, frame, x, y);
        Block other, inverse_shape;
        load_column(job.window, frame, at.x.nearest + block_lane(), at.y.nearest, other);
        const float novelty = cf_novelty(energy_between(other, before), variance);
        CfMatch match = {0.0F, 1.0F, novelty, at.error};
        if (is_past) {
          cf_merge_begin(&sums, novelty);
          match.ratio = cf_earlier_ratio(&job, &at), match.novelty = 1.0F;
        } else {
          memcpy(before, other, sizeof before);
        }
        interpolate(job, frame, at, memory(), other);
#pragma unroll
        for (int i = 0; i < CF_BLOCK; i++) {
          other[i] = other[i] * at.gain + at.offset - current[i];
          match.energy += other[i] * other[i];
        }
        match.energy = block_sum(match.energy);
        memory().table.dct(&other);
        load_table(job.noise.spectrum->inverse_shape, inverse_shape);
        cf_merge_add(&sums, other, match, inverse_shape, variance);
      }
      if (frame != window.current && frame != window.count - 1)
        continue;
      left = put_result(frame == window.current ? PAST : ALL);
      if (is_own && frame == window.current && job.next.ratios.data)
        cf_float_row(&job.next.ratios, row)[column] = left;
    }
    if (is_own)
      cf_float_row(&job.variances, row)[column] = variance * left;
  }
};

// A strip finishes `down` rows of CF_STEP samples.
__global__ void __launch_bounds__(THREADS, 4)
    merge_kernel(DependentLaunch dependency, const __grid_constant__ Jobs jobs, int down) {
  const DependencyGuard guard(dependency);
  __shared__ Strip strip;
  const Tile<CfMerge> tile = jobs.tile();
  const CfMerge &job = tile.job;
  const CfStack &window = job.window.parts[0];
  const int all = window.current + 1 < window.count ? ALL : PAST;
  const int column = tile.x * (ACROSS - 1) - 1 + int(threadIdx.x / CF_BLOCK);
  // A thread finishes two samples, one above the other.
  const int inside = int(threadIdx.x % WIDTH), line = int(threadIdx.x / WIDTH) * 2;
  const int x = tile.x * (WIDTH - CF_STEP) - CF_STEP + inside;
  const bool writes = inside >= CF_STEP && x < job.picture.width;
  const auto sum_at = [&](int kind, int y) {
    return strip.removed[kind][0][y][inside] + strip.removed[kind][1][y][inside - CF_STEP];
  };

  float above[KINDS][2] = {};
  const int first = tile.y * down;
  for (int row = max(first - 1, 0); row < min(first + down, job.variances.height + 1); row++) {
    const bool exists = column >= 0 && column < job.variances.width && row < job.variances.height;
    BlockMerge{job, strip, cf_clamp(column, 0, job.variances.width - 1),
               min(row, job.variances.height - 1), exists}
        .run(exists && row >= first && threadIdx.x >= CF_BLOCK && block_lane() == 0);
    __syncthreads();
    if (writes) {
      const int y = row * CF_STEP + line;
      float samples[2];
      load_column(job.window, window.current, x, y, samples);
#pragma unroll
      for (int i = 0; i < 2; i++) {
        if (row >= first)
          at<float>(job.picture, x, y + i) = samples[i] - above[ALL][i] - sum_at(all, line + i);
        if (row >= first && job.next.removed.data)
          at<uint16_t>(job.next.removed, x, y + i) =
              cf_to_bfloat(above[PAST][i] + sum_at(PAST, line + i));
        above[ALL][i] = sum_at(all, CF_STEP + line + i);
        above[PAST][i] = sum_at(PAST, CF_STEP + line + i);
      }
    }
    __syncthreads();
  }
}

} // namespace

void merge(CfDevice *device, const CfMerge *jobs, int count) {
  // Short strips spread a small picture over the card.
  const CfPlane &blocks = jobs->variances;
  const int down =
      cf_clamp(blocks.width * blocks.height / (2 * ACROSS * gpu(device).multiprocessors), 2, 12);
  launch_batch(
      device, merge_kernel, jobs, count,
      [&](const CfMerge &job) {
        return Grid{dim3(cf_ceil_div(job.picture.width, WIDTH - CF_STEP),
                         cf_ceil_div(job.picture.height, down * CF_STEP)),
                    THREADS};
      },
      down);
}

} // namespace cf
