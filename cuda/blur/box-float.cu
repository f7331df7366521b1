// Wide boxes of floats, one axis at a time.
//
// A thread takes one block of 2 * radius + 1 samples along a line; see cf_box_block(). No shared
// memory. The pass along rows is bound by its scattered accesses.
#include "cuda/blur/operations.cuh"

namespace cf {
namespace {

__global__ void box_across(CfPlane src, CfPlane dst, int radius) {
  const int channel = thread_x() % src.channels;
  const int first = thread_x() / src.channels * (2 * radius + 1);
  const int y = thread_y();
  if (first < src.width && y < src.height)
    cf_box_block(cf_float_row(&src, y) + channel, src.channels, cf_float_row(&dst, y) + channel,
                 src.channels, src.width, radius, first);
}

__global__ void box_down(CfPlane src, CfPlane dst, int radius) {
  const int sample = thread_x();
  if (sample < cf_row_samples(&src))
    cf_box_block(cf_float_row(&src, 0) + sample, src.stride / 4, cf_float_row(&dst, 0) + sample,
                 dst.stride / 4, src.height, radius, thread_y() * (2 * radius + 1));
}

} // namespace

void float_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius) {
  cf_device_chose(device, "sums by blocks");
  CfPlane across = cf_plane_describe(src->width, src->height, src->channels, CF_F32);
  across.data = cf_device_scratch(device, cf_plane_bytes(&across));
  const int blocks_across = cf_ceil_div(src->width, 2 * radius.x + 1);
  const int blocks_down = cf_ceil_div(src->height, 2 * radius.y + 1);
  launch(device, box_across, cover(blocks_across * src->channels, src->height, {4, 16}), *src,
         across, radius.x);
  launch(device, box_down, cover(cf_row_samples(src), blocks_down, {64, 1}), across, *dst,
         radius.y);
}

} // namespace cf
