// The passes over whole pictures. A thread takes 4x4 samples, or a column of four. Bound by memory.
#include "cuda/denoise/block.cuh"

namespace cf {
namespace {

using Four = Vector<float, CF_STEP>;

template <int WIDTH>
__device__ float sum_rows(const CfPlane &src, int left, int top, int count) {
  float sum = 0.0F;
#pragma unroll 4
  for (int y = top; y < top + count; y++) {
    const auto samples = at<Vector<float, WIDTH>>(src, left / WIDTH, cf_mirror(y, src.height));
#pragma unroll
    for (int x = 0; x < WIDTH; x++)
      sum += samples[x];
  }
  return sum;
}

__global__ void reduce_kernel(DependentLaunch dependency,
                              const __grid_constant__ Batch<CfReduction, CF_MOST_JOBS> jobs) {
  const DependencyGuard guard(dependency);
  const auto tile = jobs.tile();
  const auto &job = tile.job;
  const int x = tile.thread_x(), y = tile.thread_y();
  if (x >= job.dst.width || y >= job.dst.height)
    return;
  const int left = cf_reduction_source(x, job.src.width, job.shift.x);
  const int top = cf_reduction_source(y, job.src.height, job.shift.y);
  const int width = 1 << job.shift.x, height = 1 << job.shift.y;
  const bool has_vectors = width >= 4 && left + width <= job.src.width;
  float sum = 0.0F;
#pragma unroll 1
  for (int i = 0; i < width; i += has_vectors ? 4 : 1)
    sum += has_vectors ? sum_rows<4>(job.src, left + i, top, height)
                       : sum_rows<1>(job.src, cf_mirror(left + i, job.src.width), top, height);
  at<float>(job.dst, x, y) = sum / float(width * height);
}

__global__ void clear_kernel(DependentLaunch dependency,
                             const __grid_constant__ Channels<CfGroupFilter> jobs) {
  const DependencyGuard guard(dependency);
  const auto tile = jobs.tile();
  const auto &job = tile.job;
  const int cell = tile.thread_x(), top = tile.thread_y() * CF_STEP;
  if (cell * CF_STEP >= job.dst.width || top >= job.dst.height)
    return;
#pragma unroll
  for (int y = top; y < top + CF_STEP; y++) {
    at<uint4>(job.sums.removed, cell, y) = {};
    at<uint2>(job.sums.weights, cell, y) = {};
  }
}

// A weight spreads over the block that begins at it, so a warp's first lanes only lend theirs.
constexpr int LENDING_LANES = CF_BLOCK / CF_STEP;

__device__ void spread_weights(const CfPlane &weights, int cell, int top, Four (&spread)[CF_STEP]) {
  using Row = Packed<uint16_t, CF_STEP>;
  Four down[CF_STEP] = {};
#pragma unroll
  for (int y = 1 - CF_BLOCK; y < CF_STEP; y++) {
    const bool is_inside = unsigned(cell) < unsigned(weights.width / CF_STEP) && top + y >= 0;
    const auto row =
        is_inside ? Row::load(&at<uint8_t>(weights, 0, top + y), cell * CF_STEP) : Row{};
#pragma unroll
    for (int n = 0; n < CF_STEP * CF_STEP; n++)
      if (const int i = n / CF_STEP - y; i >= 0 && i < CF_BLOCK)
        down[n / CF_STEP][n % CF_STEP] += cf_block_window(i) * float(int(row.bits(n % CF_STEP)));
  }
#pragma unroll
  for (int y = 0; y < CF_STEP; y++) {
    spread[y] = {};
#pragma unroll
    for (int x = 1 - CF_BLOCK; x < CF_STEP; x++) {
      const float own = down[y][(x + CF_BLOCK) % CF_STEP];
      const float weight =
          x >= 0 ? own : __shfl_up_sync(ALL_LANES, own, (CF_STEP - 1 - x) / CF_STEP);
#pragma unroll
      for (int i = max(x, 0); i < min(x + CF_BLOCK, int(CF_STEP)); i++)
        spread[y][i] += cf_block_window(i - x) * weight;
    }
  }
}

__global__ void resolve_kernel(DependentLaunch dependency,
                               const __grid_constant__ Channels<CfGroupFilter> jobs) {
  const DependencyGuard guard(dependency);
  const auto tile = jobs.tile();
  const auto &job = tile.job;
  const int cell = tile.x * (WARP - LENDING_LANES) + int(threadIdx.x) - LENDING_LANES;
  const int top = min(tile.thread_y() * CF_STEP, job.dst.height - CF_STEP);
  Four weights[CF_STEP], values[CF_STEP];
  spread_weights(job.sums.weights, cell, top, weights);
  if (threadIdx.x < LENDING_LANES || cell * CF_STEP >= job.dst.width ||
      top != tile.thread_y() * CF_STEP)
    return;
  const float scale = cf_sum_scale(&job.noise);
#pragma unroll
  for (int y = 0; y < CF_STEP; y++) {
    const auto removed = at<Vector<int, CF_STEP>>(job.sums.removed, cell, top + y);
    values[y] = at<Four>(job.picture, cell, top + y);
    // The sums were added in pairs, so a negative one has borrowed from the next.
#pragma unroll
    for (int x = 0; x < CF_STEP; x++)
      values[y][x] -=
          cf_divide(float(removed[x] + (x % 2 && removed[x & 2] < 0)), weights[y][x] * scale);
  }
#pragma unroll
  for (int y = 0; y < CF_STEP; y++)
    at<Four>(job.dst, cell, top + y) = values[y];
}

__global__ void coarse_change_kernel(DependentLaunch dependency,
                                     const __grid_constant__ Channels<CfCoarseChange> jobs) {
  const DependencyGuard guard(dependency);
  const auto tile = jobs.tile();
  const auto &job = tile.job;
  const int cell = tile.thread_x(), top = tile.thread_y() * CF_STEP;
  if (cell * CF_STEP >= job.picture.width || top >= job.picture.height)
    return;
  float changes[CF_STEP][CF_STEP];
  Four values[CF_STEP];
  cf_coarse_changes(&job, cell, tile.thread_y(), changes);
#pragma unroll
  for (int y = 0; y < CF_STEP; y++)
    values[y] = at<Four>(job.picture, cell, top + y);
#pragma unroll
  for (int y = 0; y < CF_STEP; y++) {
#pragma unroll
    for (int x = 0; x < CF_STEP; x++)
      values[y][x] += changes[y][x];
    at<Four>(job.picture, cell, top + y) = values[y];
  }
}

__global__ void write_kernel(DependentLaunch dependency,
                             const __grid_constant__ Channels<CfChannelOutput> jobs) {
  const DependencyGuard guard(dependency);
  const auto tile = jobs.tile();
  const auto &job = tile.job;
  const CfPlane dst = job.dst;
  const int x = tile.thread_x(), top = tile.thread_y() * CF_STEP;
  if (x >= dst.width || top >= dst.height)
    return;
  const float limit = cf_removal_limit(&job, x / CF_STEP, tile.thread_y());
  float values[CF_STEP];
  load_column(job.noisy, cf_signal_current(&job.noisy), x, top, values);
#pragma unroll
  for (int i = 0; i < CF_STEP; i++)
    values[i] = cf_channel_output(&job, values[i], at<float>(job.picture, x, top + i), limit);
#pragma unroll
  for (int i = 0; i < CF_STEP; i++)
    if (top + i < dst.height)
      cf_write(&dst, &at<uint8_t>(dst, 0, top + i), x * dst.channels, values[i]);
}

__global__ void recolour_kernel(const __grid_constant__ CfRecolouring job) {
  if (thread_x() < job.dst[0].width && thread_y() < job.dst[0].height)
    cf_recolour(&job, thread_x(), thread_y());
}

} // namespace

void reduce(CfDevice *device, const CfReduction *jobs, int count) {
  launch_batch(device, reduce_kernel, jobs, count,
               [](const CfReduction &job) { return cover(job.dst.width, job.dst.height); });
}

void clear_sums(CfDevice *device, const CfGroupFilter *jobs, int count) {
  launch_batch(device, clear_kernel, jobs, count, [](const CfGroupFilter &job) {
    return cover(job.dst.width / CF_STEP, job.dst.height / CF_STEP);
  });
}

void resolve_sums(CfDevice *device, const CfGroupFilter *jobs, int count) {
  launch_batch(device, resolve_kernel, jobs, count, [](const CfGroupFilter &job) {
    return Grid{dim3(cf_ceil_div(job.dst.width / CF_STEP, WARP - LENDING_LANES),
                     cf_ceil_div(job.dst.height / CF_STEP, 4)),
                dim3(WARP, 4)};
  });
}

void add_coarse_change(CfDevice *device, const CfCoarseChange *jobs, int count) {
  launch_batch(device, coarse_change_kernel, jobs, count, [](const CfCoarseChange &job) {
    return cover(job.picture.width / CF_STEP, job.picture.height / CF_STEP);
  });
}

void write_channels(CfDevice *device, const CfChannelOutput *jobs, int count) {
  launch_batch(device, write_kernel, jobs, count, [](const CfChannelOutput &job) {
    return cover(job.dst.width, cf_ceil_div(job.dst.height, CF_STEP));
  });
}

void recolour(CfDevice *device, const CfRecolouring *job) {
  launch(device, recolour_kernel, cover(job->dst[0].width, job->dst[0].height), *job);
}

} // namespace cf
