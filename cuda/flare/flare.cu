// The flare's work on light alone: its ghosts, its kernel and its peak.
//
// A thread for each pixel, but for the peak a warp for each row. No shared memory. The first two
// are bound by arithmetic, the peak by memory.
#include "cuda/flare/operations.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

__global__ void ghosts_kernel(CfGhosts ghosts, CfLight flare) {
  if (thread_x() < flare.width && thread_y() < flare.height)
#pragma unroll
    for (int c = 0; c < 3; c++)
      cf_add_ghosts_at(&ghosts, &flare, c, thread_x(), thread_y());
}

__global__ void draw(CfKernelShape shape, CfLight canvas, Rows rows) {
  const int x = thread_x();
  const int y = rows.begin + thread_y();
  if (x < canvas.width && y < rows.end)
    for (int c = 0; c < 3; c++)
      cf_light_row(&canvas, y, c)[x] = cf_kernel_at(&shape, &canvas, x, y, c);
}

// Floats that are not negative order as their bits do.
__global__ void raise_peak(CfLight light, float *peak) {
  if (thread_y() >= 3 * light.height)
    return;
  const auto *row = reinterpret_cast<const Vector<float, 4> *>(cf_light_row(&light, 0, thread_y()));
  float most = 0.0F;
#pragma unroll 4
  for (int x = 4 * lane_index(); x < light.width; x += 4 * WARP) {
    const Vector<float, 4> four = row[x / 4];
#pragma unroll
    for (int i = 0; i < 4; i++)
      most = x + i < light.width ? fmaxf(most, four[i]) : most;
  }
  for (int distance = WARP / 2; distance > 0; distance /= 2)
    most = fmaxf(most, __shfl_xor_sync(ALL_LANES, most, distance));
  if (lane_index() == 0)
    atomicMax(reinterpret_cast<int *>(peak), __float_as_int(most));
}

} // namespace

void add_ghosts(CfDevice *device, const CfGhosts *ghosts, const CfLight *flare) {
  launch(device, ghosts_kernel, cover(flare->width, flare->height), *ghosts, *flare);
}

void draw_kernel(CfDevice *device, const CfKernelShape *shape, const CfLight *canvas) {
  constexpr double NS_PER_PIXEL = 0.1;
  in_slices(canvas->height, NS_PER_PIXEL * canvas->width, 1, [&](Rows rows) {
    launch(device, draw, cover(canvas->width, rows.count()), *shape, *canvas, rows);
  });
}

void find_peak(CfDevice *device, const CfLight *light, float *peak) {
  succeeded(device, cudaMemsetAsync(peak, 0, sizeof *peak, gpu(device).stream), "clear memory");
  launch(device, raise_peak, cover(WARP, 3 * light->height, {WARP, 4}), *light, peak);
}

} // namespace cf
