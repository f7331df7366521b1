// From codes to the bright part's light, and from the flare back to codes.
//
// A thread for each pixel, or where chroma is subsampled, for each chroma sample. Packed pixels
// move as one vector. No shared memory. Bound by memory, or by the look-ups of a transfer function.
#include "cuda/operations.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

template <int C>
__device__ CfTriple codes_of(const CfLightCodec &codec, const Vector<float, C> &pixel) {
  CfTriple codes = {};
#pragma unroll
  for (int i = 0; i < 3 * C; i++)
    if (codec.components[i / C].channel == i % C)
      codes.at[i / C] = pixel[i % C];
  return codes;
}

template <class L>
__global__ void extract_packed(CfLightCodec codec, CfPlane src, CfLight bright) {
  const int x = thread_x();
  const int y = thread_y();
  if (x < bright.width && y < bright.height)
    cf_store_bright_part(&codec, codes_of(codec, read_pixel<L>(src, cf_row(&src, y), x)), &bright,
                         x, y);
}

__global__ void extract_planar(CfLightCodec codec, const __grid_constant__ CfFrame src,
                               CfLight bright) {
  const int x = thread_x();
  const int y = thread_y();
  if (x < bright.width && y < bright.height)
    cf_store_bright_part(&codec, cf_read_codes(&codec, &src, x, y), &bright, x, y);
}

template <class L>
__global__ void add_packed(CfLightCodec codec, CfFlareMix mix, CfPlane src, CfPlane dst) {
  constexpr int C = L::CHANNELS;
  const int x = thread_x();
  const int y = thread_y();
  if (x >= dst.width || y >= dst.height)
    return;
  Vector<float, C> pixel = read_pixel<L>(src, cf_row(&src, y), x);
  const CfTriple codes = cf_add_flare(&codec, &mix, codes_of(codec, pixel), x, y);
#pragma unroll
  for (int i = 0; i < (C == 1 ? 1 : 3 * C); i++)
    if (codec.components[i / C].channel == i % C)
      pixel[i % C] = sizeof(typename L::Sample) == 4
                         ? codes.at[i / C]
                         : cf_clampf(codes.at[i / C], 0.0F, float(cf_max_code(&dst)));
  write_pixel<L>(dst, x, y, pixel.at);
}

__global__ void add_planar(CfLightCodec codec, CfFlareMix mix, const __grid_constant__ CfFrame src,
                           const __grid_constant__ CfFrame dst) {
  if (thread_x() < dst.planes[1].width && thread_y() < dst.planes[1].height)
    cf_add_flare_to_block(&codec, &mix, &src, &dst, thread_x(), thread_y());
}

__global__ void draw(CfKernelShape shape, CfLight canvas, Rows rows) {
  const int x = thread_x();
  const int y = rows.begin + thread_y();
  if (x < canvas.width && y < rows.end)
    for (int c = 0; c < 3; c++)
      cf_light_row(&canvas, y, c)[x] = cf_kernel_at(&shape, &canvas, x, y, c);
}

// A warp for each row. Floats that are not negative order as their bits do.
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

void extract_light(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                   const CfLight *bright) {
  const Grid grid = cover(bright->width, bright->height, {128, 2});
  if (codec->model == CF_YUV)
    return launch(device, extract_planar, grid, *codec, *src, *bright);
  with_layout(src->planes[0], [&](auto layout) {
    launch(device, extract_packed<decltype(layout)>, grid, *codec, src->planes[0], *bright);
  });
}

void add_light(CfDevice *device, const CfLightCodec *codec, const CfFlareMix *mix,
               const CfFrame *src, const CfFrame *dst) {
  const CfPlane &last = dst->planes[dst->n_planes - 1];
  const Grid grid = cover(last.width, last.height, {64, 2});
  if (codec->model == CF_YUV)
    return launch(device, add_planar, grid, *codec, *mix, *src, *dst);
  with_layout(last, [&](auto layout) {
    launch(device, add_packed<decltype(layout)>, grid, *codec, *mix, src->planes[0], last);
  });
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
