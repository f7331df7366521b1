// See filters/stereo/remap.h. All planes of both views are one launch.
//
// A thread takes one column of a cell, so that neighbouring lanes read neighbouring samples. Bound
// by integer instructions.
#include "cuda/samples.cuh"
#include "cuda/stereo/operations.cuh"

namespace cf {
namespace {

constexpr int CELLS_DOWN = 2; // of a thread
constexpr int ROWS = CELLS_DOWN * CF_REMAP_CELL;

template <CfSampleType TYPE, int CHANNELS>
__device__ void remap_column(const CfRemapPiece &piece, int x, int top) {
  using Bits = std::conditional_t<TYPE == CF_U8, uint8_t,
                                  std::conditional_t<TYPE == CF_U16, uint16_t, uint32_t>>;
  const int across = cf_remap_nodes_along(piece.dst.width);
  const int last = cf_remap_nodes_along(piece.dst.height) - 1;
  CfPosition ends[CELLS_DOWN + 1];
#pragma unroll
  for (int i = 0; i <= CELLS_DOWN; i++) {
    const CfPosition *nodes =
        piece.nodes + min(top / CF_REMAP_CELL + i, last) * across + x / CF_REMAP_CELL;
    ends[i] = cf_position_between(nodes[0], nodes[1], x % CF_REMAP_CELL);
  }
  uint32_t stored[ROWS][CHANNELS];
#pragma unroll
  for (int i = 0; i < ROWS; i++)
    cf_remap_pixel(&piece, TYPE, CHANNELS,
                   cf_position_between(ends[i / CF_REMAP_CELL], ends[i / CF_REMAP_CELL + 1],
                                       i % CF_REMAP_CELL),
                   stored[i]);
#pragma unroll
  for (int i = 0; i < ROWS; i++) {
    Vector<Bits, CHANNELS> pixel;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      pixel[c] = Bits(stored[i][c]);
    if (top + i < piece.dst.height)
      reinterpret_cast<Vector<Bits, CHANNELS> *>(cf_row(&piece.dst, top + i))[x] = pixel;
  }
}

// A format's planes have either WIDEST channels or one.
template <CfSampleType TYPE, int WIDEST>
__global__ void remap_kernel(const __grid_constant__ CfRemap job) {
  const CfRemapPiece piece = job.pieces[blockIdx.z];
  const int top = thread_y() * ROWS;
  if (thread_x() >= piece.dst.width || top >= piece.dst.height)
    return;
  if (WIDEST == 2 && piece.dst.channels == 1)
    remap_column<TYPE, 1>(piece, thread_x(), top);
  else
    remap_column<TYPE, WIDEST>(piece, thread_x(), top);
}

} // namespace

void remap(CfDevice *device, const CfRemap *job) {
  const CfPlane &largest = job->pieces[0].dst;
  const CfPlane &last = job->pieces[job->count - 1].dst;
  Grid grid = cover(largest.width, cf_ceil_div(largest.height, ROWS), {64, 2});
  grid.blocks.z = job->count;
  with_channels<1, 2, 3, 4>(device, last.channels, [&](auto channels) {
    launch(device,
           last.type == CF_U8    ? remap_kernel<CF_U8, channels.value>
           : last.type == CF_U16 ? remap_kernel<CF_U16, channels.value>
                                 : remap_kernel<CF_F32, channels.value>,
           grid, *job);
  });
}

} // namespace cf
