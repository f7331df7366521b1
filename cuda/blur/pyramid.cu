// One step down or up the Gaussian's pyramid; see filters/blur/formulas.h.
//
// A thread makes a few pixels of one output column. It filters each input row across as it reads
// it, through the L1 cache, and combines those rows in registers. Bound by memory.
#include "cuda/blur/operations.cuh"
#include "cuda/blur/weighting.cuh"

namespace cf {
namespace {

constexpr int HALVED_ROWS = 4;
constexpr int ENLARGED_ROWS = 8;

template <class L>
__global__ void halve_kernel(CfPlane src, CfPlane coarse) {
  constexpr int C = L::CHANNELS;
  const int x = thread_x();
  const int top = thread_y() * HALVED_ROWS;
  if (x >= coarse.width || top >= coarse.height)
    return;

  float across[2 * HALVED_ROWS + 3][C];
#pragma unroll
  for (int i = 0; i < 2 * HALVED_ROWS + 3; i++) {
    const uint8_t *row = cf_nearest_row(&src, 2 * top - 4 + i);
    Vector<float, C> in[5];
#pragma unroll
    for (int tap = 0; tap < 5; tap++) {
      in[tap] = read_pixel<L>(src, row, cf_clamp(2 * x - 4 + tap, 0, src.width - 1));
      weight_by_alpha<L>(src, in[tap].at);
    }
#pragma unroll
    for (int c = 0; c < C; c++)
      across[i][c] = cf_halve_taps(in[0][c], in[1][c], in[2][c], in[3][c], in[4][c]);
  }
#pragma unroll
  for (int i = 0; i < HALVED_ROWS; i++) {
    const auto *in = across + 2 * i;
    float pixel[C];
#pragma unroll
    for (int c = 0; c < C; c++)
      pixel[c] = cf_halve_taps(in[0][c], in[1][c], in[2][c], in[3][c], in[4][c]);
    if (top + i < coarse.height)
      write_pixel<Layout<float, C>>(coarse, x, top + i, pixel);
  }
}

template <class L>
__global__ void enlarge_kernel(CfPlane coarse, CfPlane original, CfPlane dst) {
  constexpr int C = L::CHANNELS;
  const int x = thread_x();
  const int top = thread_y() * ENLARGED_ROWS;
  if (x >= dst.width || top >= dst.height)
    return;

  float across[ENLARGED_ROWS / 2 + 2][C];
#pragma unroll
  for (int i = 0; i < ENLARGED_ROWS / 2 + 2; i++) {
    const auto *row =
        reinterpret_cast<const Vector<float, C> *>(cf_nearest_row(&coarse, top / 2 + i));
    const Vector<float, C> in[3] = {row[x / 2], row[x / 2 + 1], row[x / 2 + 2]};
#pragma unroll
    for (int c = 0; c < C; c++)
      across[i][c] = cf_enlarge_taps(x, in[0][c], in[1][c], in[2][c]);
  }
#pragma unroll
  for (int i = 0; i < ENLARGED_ROWS; i++) {
    const auto *in = across + i / 2;
    float pixel[C];
#pragma unroll
    for (int c = 0; c < C; c++)
      pixel[c] = cf_enlarge_taps(i, in[0][c], in[1][c], in[2][c]);
    if (top + i < dst.height) {
      unweight<L>(original, x, top + i, pixel);
      write_pixel<L>(dst, x, top + i, pixel);
    }
  }
}

} // namespace

void halve(CfDevice *device, const CfPlane *src, const CfPlane *coarse) {
  const Grid grid = cover(coarse->width, cf_ceil_div(coarse->height, HALVED_ROWS), {32, 4});
  with_layout(device, *src, [&](auto layout) {
    launch(device, halve_kernel<decltype(layout)>, grid, *src, *coarse);
  });
}

void enlarge(CfDevice *device, const CfPlane *coarse, const CfPlane *original, const CfPlane *dst) {
  const Grid grid = cover(dst->width, cf_ceil_div(dst->height, ENLARGED_ROWS), {64, 2});
  with_layout(device, *dst, [&](auto layout) {
    launch(device, enlarge_kernel<decltype(layout)>, grid, *coarse, *original, *dst);
  });
}

} // namespace cf
