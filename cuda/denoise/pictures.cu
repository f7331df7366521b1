// The passes over whole pictures. A thread takes a few rows of one column. Bound by memory.
#include "cuda/denoise/block.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int ROWS = 4; // of a thread
constexpr int RESOLVED_ROWS = 8;

template <int SHIFT_Y>
__global__ void reduce_kernel(const __grid_constant__ CfReduction job) {
  constexpr int TALL = 1 << SHIFT_Y;
  constexpr int OUTPUTS = ROWS / TALL;
  const CfPlane dst = cf_stack_plane(&job.dst, int(blockIdx.z));
  const int height = cf_signal_height(&job.src);
  const int top = thread_y() * OUTPUTS;
  if (thread_x() >= dst.width || top >= dst.height)
    return;
  const int left = cf_reduction_source(thread_x(), cf_signal_width(&job.src), job.shift.x);
  const bool is_mirrored = top + OUTPUTS > cf_reduced_size(height, SHIFT_Y);
  float sums[OUTPUTS] = {};
  for (int x = left; x < left + (1 << job.shift.x); x++) {
    float column[ROWS];
    if (!is_mirrored)
      load_column(job.src, int(blockIdx.z), x, top * TALL, column);
#pragma unroll
    for (int i = 0; i < ROWS; i++)
      sums[i / TALL] +=
          is_mirrored
              ? cf_signal_at(&job.src, int(blockIdx.z), x,
                             cf_reduction_source(top + i / TALL, height, SHIFT_Y) + i % TALL)
              : column[i];
  }
#pragma unroll
  for (int i = 0; i < OUTPUTS; i++)
    if (top + i < dst.height)
      cf_float_row(&dst, top + i)[thread_x()] = sums[i] / float(TALL << job.shift.x);
}

// A thread has four columns here, which share the weights that they spread across.
__global__ void resolve_kernel(const CfResolution job) {
  const int quad = thread_x();
  const int top = thread_y() * RESOLVED_ROWS;
  if (quad * 4 >= job.dst.width || top >= job.dst.height)
    return;
  float weights[RESOLVED_ROWS][4] = {};
#pragma unroll
  for (int y = 1 - CF_BLOCK; y < RESOLVED_ROWS; y++) {
    Vector<uint16_t, 4> near[3] = {};
#pragma unroll
    for (int i = 0; i < 3; i++)
      if (quad + i >= 2 && top + y >= 0 && top + y < job.dst.height)
        near[i] = reinterpret_cast<const Vector<uint16_t, 4> *>(
            cf_row(&job.sums.weights, top + y))[quad + i - 2];
#pragma unroll
    for (int x = 0; x < 4; x++) {
      float across = 0.0F;
#pragma unroll
      for (int i = 0; i < CF_BLOCK; i++)
        across += cf_block_window(i) * float(near[(CF_BLOCK + x - i) / 4][(CF_BLOCK + x - i) % 4]);
#pragma unroll
      for (int i = 0; i < CF_BLOCK; i++)
        if (y + i >= 0 && y + i < RESOLVED_ROWS)
          weights[y + i][x] += cf_block_window(i) * across;
    }
  }

  const float scale = cf_sum_scale(&job.noise);
  Vector<float, 4> values[RESOLVED_ROWS];
#pragma unroll
  for (int y = 0; y < RESOLVED_ROWS; y++) {
    const auto removed =
        reinterpret_cast<const Vector<int, 4> *>(cf_nearest_row(&job.sums.removed, top + y))[quad];
    values[y] = reinterpret_cast<const Vector<float, 4> *>(cf_nearest_row(&job.src, top + y))[quad];
#pragma unroll
    for (int x = 0; x < 4; x++)
      values[y][x] -= cf_divide(float(removed[x]), weights[y][x] * scale);
  }
#pragma unroll
  for (int y = 0; y < RESOLVED_ROWS; y++)
    if (top + y < job.dst.height)
      reinterpret_cast<Vector<float, 4> *>(cf_row(&job.dst, top + y))[quad] = values[y];
}

__global__ void coarse_change_kernel(const CfCoarseChange job) {
  if (thread_x() >= job.picture.width || thread_y() * ROWS >= job.picture.height)
    return;
  float values[ROWS];
#pragma unroll
  for (int i = 0; i < ROWS; i++)
    values[i] = cf_float_row(&job.picture, thread_y() * ROWS + i)[thread_x()] +
                cf_coarse_change_at(&job, thread_x(), thread_y() * ROWS + i);
#pragma unroll
  for (int i = 0; i < ROWS; i++)
    cf_float_row(&job.picture, thread_y() * ROWS + i)[thread_x()] = values[i];
}

__global__ void write_kernel(const __grid_constant__ CfChannelOutput job) {
  if (thread_x() < job.dst.width && thread_y() < job.dst.height)
    cf_write_channel(&job, thread_x(), thread_y());
}

__global__ void recolour_kernel(const __grid_constant__ CfRecolouring job) {
  if (thread_x() < job.dst[0].width && thread_y() < job.dst[0].height)
    cf_recolour(&job, thread_x(), thread_y());
}

} // namespace

void reduce(CfDevice *device, const CfReduction *job) {
  with_bound<0, 1, CF_COARSE_SHIFT>(device, job->shift.y, [&](auto shift) {
    Grid grid =
        cover(job->dst.plane.width, cf_ceil_div(job->dst.plane.height, ROWS >> shift.value));
    grid.blocks.z = job->dst.count;
    launch(device, reduce_kernel<shift.value>, grid, *job);
  });
}

void resolve(CfDevice *device, const CfResolution *job) {
  launch(device, resolve_kernel,
         cover(job->dst.width / 4, cf_ceil_div(job->dst.height, RESOLVED_ROWS), {WARP, 2}), *job);
}

void add_coarse_change(CfDevice *device, const CfCoarseChange *job) {
  static_assert(CF_STEP % ROWS == 0);
  launch(device, coarse_change_kernel, cover(job->picture.width, job->picture.height / ROWS), *job);
}

void write_channel(CfDevice *device, const CfChannelOutput *job) {
  launch(device, write_kernel, cover(job->dst.width, job->dst.height), *job);
}

void recolour(CfDevice *device, const CfRecolouring *job) {
  launch(device, recolour_kernel, cover(job->dst[0].width, job->dst[0].height), *job);
}

} // namespace cf
