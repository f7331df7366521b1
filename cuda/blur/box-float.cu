// Wide boxes of floats, one axis at a time. Nothing is subtracted, so a huge value cannot leave
// rounding behind it.
//
// One kernel sums down the columns and writes them as rows, and runs twice. A thread makes 16
// successive sums. Each is the end of one chunk of 16 rows, the rows that all of them share, and
// the start of the chunk after those. A tall window takes the shared rows from a table of chunks'
// sums. No shared memory. Bound by memory.
#include "cuda/blur/operations.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int CHUNK = 16;
constexpr int TALLEST_WITHOUT_TABLE = 96;
static_assert(CF_USUAL_TAPS >= CHUNK / 2, "a window holds a chunk");

// One column of the continued picture, from the top of its first window on, divided by the window.
template <int C>
struct Column {
  using Pixel = Vector<float, C>;
  const CfPlane &src;
  int x, radius;
  float scale = 1.0F / float(2 * radius + 1);

  __device__ void add(Pixel &sum, int row) const {
    const Pixel pixel = reinterpret_cast<const Pixel *>(cf_nearest_row(&src, row - radius))[x];
#pragma unroll
    for (int c = 0; c < C; c++)
      sum[c] += scale * cf_finite(pixel[c]);
  }
};

template <int C>
__global__ void sum_chunks(DependentLaunch dependency, const __grid_constant__ CfPlane src,
                           CfPlane table, int radius) {
  const DependencyGuard guard(dependency);
  if (thread_x() >= table.width || thread_y() >= table.height)
    return;
  const Column<C> column = {src, thread_x(), radius};
  Vector<float, C> sum = {};
#pragma unroll
  for (int i = 0; i < CHUNK; i++)
    column.add(sum, thread_y() * CHUNK + i);
  reinterpret_cast<Vector<float, C> *>(cf_row(&table, thread_y()))[thread_x()] = sum;
}

template <int C>
__global__ void sum_and_transpose(DependentLaunch dependency, const __grid_constant__ CfPlane src,
                                  CfPlane table, CfPlane dst, int radius) {
  using Pixel = Vector<float, C>;
  const DependencyGuard guard(dependency);
  const int top = thread_y() * CHUNK;
  if (thread_x() >= src.width || top >= src.height)
    return;
  const Column<C> column = {src, thread_x(), radius};
  const int end = top + 2 * radius + 1;

  Pixel shared = {};
  int row = top + CHUNK;
#pragma unroll 4
  for (; table.data && row + CHUNK <= end; row += CHUNK) {
    const Pixel chunk = reinterpret_cast<const Pixel *>(cf_row(&table, row / CHUNK))[column.x];
#pragma unroll
    for (int c = 0; c < C; c++)
      shared[c] += chunk[c];
  }
#pragma unroll 8
  for (; row < end; row++)
    column.add(shared, row);

  Pixel sums[CHUNK];
#pragma unroll
  for (int i = CHUNK - 1; i >= 0; i--) {
    column.add(shared, top + i);
    sums[i] = shared;
  }
  Pixel after = {};
  Packed<float, CHUNK * C> stored;
#pragma unroll
  for (int i = 0; i < CHUNK; i++) {
    if (i > 0)
      column.add(after, end + i - 1);
#pragma unroll
    for (int c = 0; c < C; c++)
      stored.words[i * C + c] = __float_as_uint(sums[i][c] + after[c]);
  }
  stored.store(cf_row(&dst, column.x), top * C, cf_row_samples(&dst));
}

CfPlane table_for(const CfPlane &src, int radius) {
  const bool is_tall = 2 * radius + 1 > TALLEST_WITHOUT_TABLE;
  return cf_plane_describe(src.width, is_tall ? cf_ceil_div(src.height + 2 * radius, CHUNK) + 1 : 0,
                           src.channels, CF_F32);
}

void box_down(CfDevice *device, const CfPlane &src, CfPlane table, const CfPlane &dst, int radius) {
  cf_device_chose(device, "sums by blocks%s", table.height > 0 ? " from a table" : "");
  with_channels<1, 2, 3, 4>(device, src.channels, [&](auto c) {
    if (table.height > 0)
      launch(device, sum_chunks<c.value>, cover(table.width, table.height), DependentLaunch{}, src,
             table, radius);
    else
      table.data = nullptr;
    launch(device, sum_and_transpose<c.value>,
           cover(src.width, cf_ceil_div(src.height, CHUNK), {32, 8}), DependentLaunch{}, src, table,
           dst, radius);
  });
}

} // namespace

void float_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius) {
  CfPlane transposed = cf_plane_describe(src->height, src->width, src->channels, CF_F32);
  CfPlane tables[] = {table_for(*src, radius.y), table_for(transposed, radius.x)};
  CfPlane *planes[] = {&transposed, &tables[0], &tables[1]};
  if (!cf_buffer_hold_planes(device, &device->scratch, planes, 3, "working space"))
    return;
  box_down(device, *src, tables[0], transposed, radius.y);
  box_down(device, transposed, tables[1], *dst, radius.x);
}

} // namespace cf
