// The last stages of the matcher: filling holes, and writing the output.
//
// Mending and writing take a thread for each pixel. Filling takes a block for each row, with a bit
// for each valid pixel in shared memory, in which a hole's pixels look for their neighbours 32 at
// a time. All are short, and bound by integer instructions.
#include "cuda/stereo/operations.cuh"

namespace cf {
namespace {

constexpr int THREADS = 256;

__global__ void mend_kernel(CfSgmViews views, CfPlane map, CfPlane mended) {
  if (thread_x() < map.width && thread_y() < map.height)
    cf_u16_row(&mended, thread_y())[thread_x()] = cf_mend_gap(&views, &map, thread_x(), thread_y());
}

__global__ void fill_kernel(CfPlane map) {
  __shared__ unsigned valid[CF_MAX_SIZE / WARP];
  uint16_t *row = cf_u16_row(&map, int(blockIdx.x));
  const int words = cf_ceil_div(map.width, WARP);
  for (int x = int(threadIdx.x); x < words * WARP; x += THREADS) {
    const unsigned bits = __ballot_sync(ALL_LANES, x < map.width && row[x] != 0);
    if (lane_index() == 0)
      valid[x / WARP] = bits;
  }
  __syncthreads();

  for (int x = int(threadIdx.x); x < map.width; x += THREADS) {
    if (valid[x / WARP] >> lane_index() & 1)
      continue;
    int word = x / WARP;
    unsigned bits = valid[word] & ((1U << lane_index()) - 1);
    while (bits == 0 && word > 0)
      bits = valid[--word];
    const int left = bits ? row[word * WARP + WARP - 1 - __clz(int(bits))] : 0;

    word = x / WARP;
    bits = valid[word] & (ALL_LANES << lane_index());
    while (bits == 0 && word < words - 1)
      bits = valid[++word];
    row[x] = cf_background(left, bits ? row[word * WARP + __ffs(int(bits)) - 1] : 0);
  }
}

__global__ void render_kernel(CfPlane disparity, CfRendering rendering, CfPlane dst) {
  if (thread_x() < dst.width && thread_y() < dst.height)
    cf_render_pixel(&rendering, &disparity, &dst, thread_x(), thread_y());
}

} // namespace

void fill_holes(CfDevice *device, const CfSgmViews *views, const CfPlane *disparity,
                const CfPlane *filled) {
  launch(device, mend_kernel, cover(filled->width, filled->height, {8, 16}), *views, *disparity,
         *filled);
  launch(device, fill_kernel, {dim3(filled->height), THREADS}, *filled);
}

void render_disparity(CfDevice *device, const CfPlane *disparity, const CfRendering *rendering,
                      const CfPlane *dst) {
  launch(device, render_kernel, cover(dst->width, dst->height), *disparity, *rendering, *dst);
}

} // namespace cf
