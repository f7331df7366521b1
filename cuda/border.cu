// Repaints the rim of a plane. A thread for each pixel; those inside leave at once.
#include "cuda/operations.cuh"

namespace cf {
namespace {

__global__ void border_kernel(CfPlane src, CfPlane dst,
                              const __grid_constant__ CfBorderPaint paint) {
  const int x = thread_x();
  const int y = thread_y();
  if (x < dst.width && y < dst.height &&
      (cf_window_leaves(x, paint.radius.x, dst.width) ||
       cf_window_leaves(y, paint.radius.y, dst.height)))
    cf_paint_pixel(&src, &dst, &paint, x, y);
}

} // namespace

void paint_border(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                  const CfBorderPaint *paint) {
  launch(device, border_kernel, cover(dst->width, dst->height, {128, 4}), *src, *dst, *paint);
}

} // namespace cf
