// The flare's work on light alone: its ghosts and its kernel.
//
// A thread for each pixel. No shared memory. Bound by arithmetic.
#include "cuda/flare/operations.cuh"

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

} // namespace cf
