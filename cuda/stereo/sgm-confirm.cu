// The left-right check, and the plain runs of filters/stereo/runs.h.
//
// A block takes a row into shared memory, with a bit for each edge and for each sure match. A warp
// lists the runs that start among 256 pixels. Each lane finds the ends of one by those bits, and
// then the pixels ask the lanes for their runs. Bound by integer instructions.
#include "cuda/stereo/operations.cuh"
#include "cuda/stereo/sgm.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int MAX_THREADS = 256;
constexpr int OF_LANE = 8; // pixels among which a lane lists the runs

struct RowBits {
  uint32_t words[CF_MAX_SIZE / WARP];

  __device__ void set(int x, bool bit) {
    const uint32_t word = __ballot_sync(ALL_LANES, bit);
    if (lane_index() == 0)
      words[x / WARP] = word;
  }

  // The nearest bit at `x` or before it, or else -1.
  __device__ int before(int x) const {
    uint32_t mask = ALL_LANES >> (~x & (WARP - 1));
    for (int i = x < 0 ? -1 : x / WARP; i >= 0; i--, mask = ALL_LANES)
      if (const uint32_t bits = words[i] & mask)
        return i * WARP + WARP - 1 - __clz(int(bits));
    return -1;
  }

  // The nearest at `x` or after it, or else the width.
  __device__ int after(int x, int width) const {
    uint32_t mask = ALL_LANES << x % WARP;
    for (int i = x / WARP; i * WARP < width; i++, mask = ALL_LANES)
      if (const uint32_t bits = words[i] & mask)
        return i * WARP + __ffs(int(bits)) - 1;
    return width;
  }
};

// In shared memory, followed by the row's values and its margins.
struct Row {
  RowBits edges, sure;
  uint16_t listed[MAX_THREADS / WARP][WARP * OF_LANE / 2];

  static size_t bytes(int width) { return sizeof(Row) + (sizeof(uint16_t) + 1) * width; }
  __device__ uint16_t *values() { return reinterpret_cast<uint16_t *>(this + 1); }

  // A bit for each pixel of a word at which a run starts.
  __device__ uint32_t starts(int word) const {
    return ~edges.words[word] &
           __funnelshift_l(word > 0 ? edges.words[word - 1] : ALL_LANES, edges.words[word], 1);
  }

  __device__ CfRun run_from(const CfMatchedRow &matches, int start) const {
    CfRunEnd left = cf_run_end(&matches, start - 1, -1);
    CfRunEnd right = cf_run_end(&matches, edges.after(start, matches.width), 1);
    left.is_owned =
        left.margin > 0 && cf_run_owns(&matches, left, sure.before(left.x - CF_RUN_OUTSIDE));
    right.is_owned =
        right.margin > 0 &&
        cf_run_owns(&matches, right, sure.after(right.x + CF_RUN_OUTSIDE, matches.width));
    return cf_run_between(left, right);
  }

  // The lanes bring successive runs.
  __device__ void place(const CfRun &own, const CfMatchedRow &matches, uint16_t *values,
                        uint8_t *margins) const {
    const unsigned counting = __ballot_sync(ALL_LANES, own.margin > 0);
    if (counting == 0)
      return;
    const int first = __ffs(int(counting)) - 1;
    const int begin = __shfl_sync(ALL_LANES, own.x + 1, first);
    const int end = __shfl_sync(ALL_LANES, own.x + own.length, WARP - 1 - __clz(int(counting)));
    const int flags =
        own.margin << 2 | int(own.moves_farther_pixels) << 1 | int(own.moves_nearer_pixels);
    uint32_t mask = ALL_LANES << begin % WARP;
    for (int word = begin / WARP, before = first - 1; word * WARP < end; word++, mask = ALL_LANES) {
      const uint32_t bits = starts(word) & mask;
      const int x = word * WARP + lane_index();
      const int lane = before + __popc(bits << (WARP - 1 - lane_index()));
      before += __popc(bits);
      const auto ask = [&](int value) { return __shfl_sync(ALL_LANES, value, lane); };
      const int asked = ask(flags);
      const CfRun run = {ask(own.x), ask(own.length),  ask(own.value),  ask(own.rise),
                         asked >> 2, (asked & 2) != 0, (asked & 1) != 0};
      if (run.margin > 0 && x > run.x && x < run.x + run.length) {
        uint16_t value = matches.values[x];
        uint8_t margin = matches.margins[x];
        cf_place_in_run(&run, x, &value, &margin);
        values[x] = value;
        margins[x] = margin;
      }
    }
  }
};

__global__ void __launch_bounds__(MAX_THREADS, 5)
    confirm_kernel(DependentLaunch dependency, const __grid_constant__ CfSgmViews views,
                   Volumes volumes, CfPlane disparity, CfPlane margins) {
  await_previous(dependency);
  const int width = views.pair.width;
  const int y = int(blockIdx.x);
  Row &row = *dynamic_shared<Row>();
  auto *const own_margins = reinterpret_cast<uint8_t *>(row.values() + width);
  uint16_t *const out_values = cf_u16_row(&disparity, y);
  uint8_t *const out_margins = cf_row(&margins, y);
  const uint8_t *const guide = views.guides[CF_LEFT] + y * width;
  const uint32_t *const right_keys = volumes.right_row(y);
  struct Pixel {
    int value, margin;
    bool is_edge;
  };
  in_batches<OF_LANE / 2>(
      int(threadIdx.x), cf_round_up(width, WARP), int(blockDim.x),
      [&](int column) {
        const int x = min(column, width - 1);
        const Pixel pixel = {out_values[x], out_margins[x], cf_is_edge(guide, width, x)};
        return cf_sgm_is_confirmed(&views.pair, right_keys, x, pixel.value)
                   ? pixel
                   : Pixel{0, 0, pixel.is_edge};
      },
      [&](int x, Pixel pixel) {
        row.edges.set(x, x >= width || pixel.is_edge);
        row.sure.set(x, x < width && pixel.margin >= CF_SUPPORT_SURE);
        if (x < width) {
          out_values[x] = row.values()[x] = uint16_t(pixel.value);
          out_margins[x] = own_margins[x] = uint8_t(pixel.margin);
        }
      });
  __syncthreads();

  const CfMatchedRow matches = {row.values(), own_margins, width};
  uint16_t *const listed = row.listed[threadIdx.x / WARP];
  for (int first = 0; first < width; first += OF_LANE * int(blockDim.x)) {
    const int x = first + OF_LANE * int(threadIdx.x);
    uint32_t starts = x < width ? uint8_t(row.starts(x / WARP) >> x % WARP) : 0;
    const int until = warp_prefix_sum(__popc(starts));
    for (int i = until - __popc(starts); starts != 0; starts &= starts - 1)
      listed[i++] = uint16_t(x + __ffs(int(starts)) - 1);
    __syncwarp();
    const int count = __shfl_sync(ALL_LANES, until, WARP - 1);
    for (int i = lane_index(); i < cf_round_up(count, WARP); i += WARP)
      row.place(i < count ? row.run_from(matches, listed[i]) : CfRun{}, matches, out_values,
                out_margins);
    __syncwarp();
  }
}

} // namespace

void sgm_confirm(CfDevice *device, const CfSgmViews &views, const Volumes &volumes,
                 const CfPlane &disparity, const CfPlane &margins) {
  const int width = views.pair.width;
  const int threads = min(cf_round_up(cf_ceil_div(width, OF_LANE), WARP), MAX_THREADS);
  launch(device, confirm_kernel, {dim3(views.pair.height), dim3(threads), Row::bytes(width)},
         DependentLaunch{}, views, volumes, disparity, margins);
}

} // namespace cf
