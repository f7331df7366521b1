// The last stages of the matcher: filling holes, and writing the output.
//
// Inpainting takes a tile in shared memory, two pixels a register. It also leaves a bit for each
// valid pixel, once along the rows and once along the columns, by which a hole then finds its
// neighbours. All are short, and bound by integer instructions.
#include "cuda/stereo/inpaint.cuh"

namespace cf {
namespace {

constexpr int ROWS = 5; // of a thread that fills or writes

// Word i of a line holds its pixels from 32 i on, and lies at [i * lines + line].
struct ValidBits {
  uint32_t *words;
  short *beyond[2];  // for each word: the nearest valid position before it and after it, or -1
  int lines, length; // in words

  __device__ static int find(uint32_t bits, int word, bool first) {
    return word * WARP + (first ? __ffs(int(bits)) - 1 : WARP - 1 - __clz(int(bits)));
  }

  __device__ void link(int line, bool after) const {
    int position = -1;
    in_batches<16>(
        0, length, 1, [&](int i) { return words[(after ? length - 1 - i : i) * lines + line]; },
        [&](int i, uint32_t bits) {
          const int word = after ? length - 1 - i : i;
          beyond[after][word * lines + line] = short(position);
          position = bits != 0 ? find(bits, word, after) : position;
        });
  }

  __device__ int nearest(int line, int position, bool after) const {
    const int word = position / WARP;
    const uint32_t from_here = ALL_LANES << position % WARP;
    const uint32_t bits = words[word * lines + line] & (after ? from_here : ~from_here);
    const int farther = beyond[after][word * lines + line];
    return bits != 0 ? find(bits, word, after) : farther;
  }
};

__global__ void __launch_bounds__(WARP *TILE_ROWS)
    inpaint_kernel(DependentLaunch dependency, const __grid_constant__ CfMatches matches,
                   CfPlane inpainted, ValidBits rows, ValidBits columns) {
  __shared__ InpaintTile tile;
  __shared__ uint32_t column_bits[WARP];
  const DependencyGuard guard(dependency);
  const int x = thread_x();
  const int top = int(blockIdx.y) * WARP;
  const auto support = [&](int y) -> Pair {
    return cf_nearest_row(&matches.support, y)[min(x, inpainted.width - 1)];
  };
  if (threadIdx.y == 0)
    column_bits[threadIdx.x] = 0;
  tile.fill(matches);
  __syncthreads();
  uint32_t own_bits = 0;
#pragma unroll 1
  for (int row = int(threadIdx.y); row < tile.HALF; row += TILE_ROWS) {
    Pair values = tile.inpaint(int(threadIdx.x), row,
                               support(top + row) | support(top + row + tile.HALF) << 16);
    for (int i = row; i < WARP && top + i < inpainted.height; i += tile.HALF, values >>= 16) {
      const bool is_valid = x < inpainted.width && uint16_t(values) != 0;
      if (x < inpainted.width)
        cf_u16_row(&inpainted, top + i)[x] = uint16_t(values);
      const uint32_t row_bits = __ballot_sync(ALL_LANES, is_valid);
      if (threadIdx.x == 0)
        rows.words[blockIdx.x * rows.lines + top + i] = row_bits;
      own_bits |= uint32_t(is_valid) << i;
    }
  }
  atomicOr(&column_bits[threadIdx.x], own_bits);
  __syncthreads();
  if (threadIdx.y == 0 && x < inpainted.width)
    columns.words[blockIdx.y * columns.lines + x] = column_bits[threadIdx.x];
}

__global__ void link_kernel(DependentLaunch dependency, const __grid_constant__ ValidBits rows,
                            const __grid_constant__ ValidBits columns) {
  const DependencyGuard guard(dependency);
  const ValidBits &bits = blockIdx.y / 2 == 0 ? rows : columns;
  if (thread_x() < bits.lines)
    bits.link(thread_x(), blockIdx.y % 2 == 1);
}

// Calls `visit(y, value)` for the thread's rows of its column, which are all loaded first.
template <class Visit>
__device__ void each_own_value(const CfPlane &map, Visit visit) {
  each_own_row<ROWS>(
      map.width, map.height, [&](int y) { return cf_u16_row(&map, y)[thread_x()]; }, visit);
}

// It reads only valid pixels and writes only holes.
__global__ void fill_kernel(DependentLaunch dependency, CfStereoPair pair, CfPlane map,
                            ValidBits rows, ValidBits columns) {
  await_previous(dependency);
  const int x = thread_x();
  each_own_value(map, [&](int y, int value) {
    if (value != 0)
      return;
    uint16_t nearest[4];
#pragma unroll
    for (int after = 0; after < 2; after++) {
      const int column = rows.nearest(y, x, after);
      const int row = columns.nearest(x, y, after);
      nearest[after] = column < 0 ? 0 : cf_u16_row(&map, y)[column];
      nearest[2 + after] = row < 0 ? 0 : cf_u16_row(&map, row)[x];
    }
    cf_u16_row(&map, y)[x] = cf_background(&pair, x, nearest);
  });
}

__global__ void render_kernel(DependentLaunch dependency,
                              const __grid_constant__ CfRendering rendering) {
  const DependencyGuard guard(dependency);
  const int sky = cf_rows_of_sky(&rendering.matches, thread_x());
  each_own_value(rendering.matches.map, [&](int y, int value) {
    cf_render_pixel(&rendering, thread_x(), y, value, y < sky);
  });
  if (thread_x() + thread_y() == 0)
    cf_report_matches(&rendering.matches.views);
}

} // namespace

void fill_holes(CfDevice *device, const CfMatches *matches, const CfPlane *filled) {
  ValidBits rows = {nullptr, {}, filled->height, cf_ceil_div(filled->width, WARP)};
  ValidBits columns = {nullptr, {}, filled->width, cf_ceil_div(filled->height, WARP)};
  const size_t count = max(rows.lines * rows.length, columns.lines * columns.length);
  auto *next =
      reinterpret_cast<uint32_t *>(cf_device_scratch(device, 4 * count * sizeof(uint32_t)));
  for (ValidBits *bits : {&rows, &columns}) {
    bits->words = next;
    bits->beyond[0] = reinterpret_cast<short *>(next + count);
    bits->beyond[1] = bits->beyond[0] + count;
    next += 2 * count;
  }
  launch(device, inpaint_kernel, {dim3(rows.length, columns.length), dim3(WARP, TILE_ROWS)},
         DependentLaunch{}, *matches, *filled, rows, columns);
  launch(device, link_kernel, cover(max(rows.lines, columns.lines), 4, WARP), DependentLaunch{},
         rows, columns);
  launch(device, fill_kernel, cover(filled->width, cf_ceil_div(filled->height, ROWS)),
         DependentLaunch{}, matches->views.pair, *filled, rows, columns);
}

void render(CfDevice *device, const CfRendering *rendering) {
  launch(device, render_kernel,
         cover(rendering->dst.width, cf_ceil_div(rendering->dst.height, ROWS)), DependentLaunch{},
         *rendering);
}

} // namespace cf
