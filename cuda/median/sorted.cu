// Selection from any window: the way for large deep windows, and for huge 8-bit ones.
//
// A block takes a tile of 32x32 windows of one channel. It sorts the samples that they cover by
// counting, a range of codes at a time, and notes where each lies. For 32 samples of that list, one
// word tells which a column of windows holds and another which a row does, so a window passes them
// with an AND and a count of bits, until it has passed its rank.
//
// No window's answer comes before place `rank` of the list, so what lies below is only counted, and
// the block stops when all have theirs. Bound by reading the samples, twice for each range.
#include "cuda/median/median.cuh"
#include "cuda/samples.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int SIDE = WARP; // of a tile
constexpr int WARPS = 8;
constexpr int THREADS = WARPS * WARP;
constexpr int ROWS = SIDE / WARPS; // of windows, to a thread
constexpr int MAX_SEGMENTS = 5;    // of 32 columns, across what a tile covers
constexpr int BIN_BITS = 12;
constexpr int BINS = 1 << BIN_BITS;
constexpr int CHUNK_WORDS = 32;

// A sample of the sorted list. Its place is within what the tile covers.
struct alignas(4) Entry {
  uint16_t code;
  uint8_t x, y;
};

struct Shared {
  union {
    int bins[BINS];
    uint16_t row_counts[MAX_SEGMENTS * WARP][SIDE];
    struct {
      uint32_t columns[CHUNK_WORDS][SIDE];
      Vector<uint32_t, ROWS> rows[CHUNK_WORDS][WARPS];
    } holders;
  };
  int warp_totals[WARPS];
};

// Bit i of lane j becomes bit j of lane i.
__device__ uint32_t transpose_across_lanes(uint32_t word) {
#pragma unroll
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    const uint32_t low = 0xffffffffU / ((1U << distance) + 1);
    const bool is_upper = lane_index() & distance;
    const uint32_t other = __shfl_xor_sync(ALL_LANES, word, distance);
    const uint32_t moved = __funnelshift_l(other, other, is_upper ? WARP - distance : distance);
    const uint32_t kept = is_upper ? ~low : low;
    word = (word & kept) | (moved & ~kept);
  }
  return word;
}

// The place of the set bit that has `before` others below it.
__device__ int place_of_bit(uint32_t word, int before) {
  int place = 0;
#pragma unroll
  for (int step = WARP / 2; step > 0; step /= 2)
    place += __popc(word << (WARP - place - step)) <= before ? step : 0;
  return place;
}

// The samples that a tile's windows cover.
template <class T, int SEGMENTS>
struct Cover {
  const CfStack &src;
  int width, height, top;
  int indices[SEGMENTS]; // in a row, of the lane's column in each segment

  __device__ Cover(const CfSelection &job, int3 corner)
      : src(job.src), width(SIDE + 2 * job.radius.x), height(SIDE + 2 * job.radius.y),
        top(corner.y - job.radius.y) {
#pragma unroll
    for (int i = 0; i < SEGMENTS; i++)
      indices[i] =
          cf_clamp(corner.x - job.radius.x + i * WARP + lane_index(), 0, src.plane.width - 1) *
              src.plane.channels +
          corner.z;
  }

  // Calls `visit(code, segment, y, row)` with whole warps, for a batch of rows in all frames, and
  // then `finish(y, row)` for each of those. Outside the cover the code is too large for any range.
  static constexpr int BATCH = SEGMENTS > 2 ? 2 : 4;
  template <class Visit, class Finish>
  __device__ __forceinline__ void each(Visit visit, Finish finish) const {
    for (int y = int(threadIdx.x / WARP); y < height; y += BATCH * WARPS) {
      for (int frame = 0; frame < src.count; frame++) {
        int stored[BATCH][SEGMENTS];
#pragma unroll
        for (int row = 0; row < BATCH; row++) {
          const auto *samples = reinterpret_cast<const T *>(
              cf_nearest_row(&src.plane, top + y + row * WARPS) + cf_stack_offset(&src, frame));
#pragma unroll
          for (int i = 0; i < SEGMENTS; i++)
            stored[row][i] = __ldg(samples + indices[i]);
        }
#pragma unroll
        for (int row = 0; row < BATCH && y + row * WARPS < height; row++) {
#pragma unroll
          for (int i = 0; i < SEGMENTS; i++)
            visit(i < SEGMENTS - 1 || i * WARP + lane_index() < width
                      ? cf_code(&src.plane, stored[row][i])
                      : INT_MAX,
                  i, y + row * WARPS, row);
        }
      }
#pragma unroll
      for (int row = 0; row < BATCH && y + row * WARPS < height; row++)
        finish(y + row * WARPS, row);
    }
  }

  // Calls `visit(bin, code, x, y)` for the codes from `low` on that have a bin.
  template <class Visit>
  __device__ __forceinline__ void each_in_range(int low, int shift, Visit visit) const {
    each(
        [&](int code, int segment, int y, int /*row*/) {
          if (unsigned(code - low) < unsigned(BINS << shift))
            visit((code - low) >> shift, code, segment * WARP + lane_index(), y);
        },
        [](int /*y*/, int /*row*/) {});
  }
};

// Leaves in each bin how many codes of the range come before it, and returns the count of all.
template <class Samples>
__device__ __forceinline__ int count_range(const Samples &cover, Shared &shared, int low,
                                           int shift) {
  constexpr int QUADS = BINS / 4 / THREADS; // a warp's lie together, and a lane's interleaved
  auto *quads =
      reinterpret_cast<int4 *>(shared.bins) + threadIdx.x / WARP * WARP * QUADS + lane_index();
  __syncthreads();
#pragma unroll
  for (int i = 0; i < QUADS; i++)
    quads[i * WARP] = {};
  __syncthreads();
  cover.each_in_range(low, shift, [&](int bin, int, int, int) { atomicAdd(&shared.bins[bin], 1); });
  __syncthreads();

  int4 starts[QUADS];
  int total = 0;
#pragma unroll
  for (int i = 0; i < QUADS; i++) {
    const int4 own = quads[i * WARP];
    const int through = total + warp_prefix_sum(own.x + own.y + own.z + own.w);
    starts[i] = {through - own.w - own.z - own.y - own.x, through - own.w - own.z - own.y,
                 through - own.w - own.z, through - own.w};
    total = __shfl_sync(ALL_LANES, through, WARP - 1);
  }
  if (lane_index() == 0)
    shared.warp_totals[threadIdx.x / WARP] = total;
  __syncthreads();
  int before = 0;
  total = 0;
#pragma unroll
  for (int warp = 0; warp < WARPS; warp++) {
    before += warp < int(threadIdx.x / WARP) ? shared.warp_totals[warp] : 0;
    total += shared.warp_totals[warp];
  }
#pragma unroll
  for (int i = 0; i < QUADS; i++)
    quads[i * WARP] = {before + starts[i].x, before + starts[i].y, before + starts[i].z,
                       before + starts[i].w};
  __syncthreads();
  return total;
}

// The first code of the bin that holds place `rank`, and in `passed` how many samples lie below it.
template <class Samples>
__device__ __forceinline__ int find_start(const Samples &cover, Shared &shared, int rank,
                                          int &passed) {
  const int shift = max(cover.src.plane.depth - BIN_BITS, 0);
  count_range(cover, shared, 0, shift);
  int bin = 0;
  for (int step = BINS / 2; step > 0; step /= 2)
    bin += shared.bins[bin + step] <= rank ? step : 0;
  passed = shared.bins[bin];
  __syncthreads();
  return bin << shift;
}

// A thread's windows: those of its lane's column, in a few rows.
struct Windows {
  int left[ROWS]; // samples still to pass; negative once the answer is found
  int answers[ROWS];

  __device__ bool are_done() const { return (left[0] & left[1] & left[2] & left[3]) < 0; }

  template <class T, int SEGMENTS>
  __device__ __forceinline__ Windows(const CfSelection &job, const Cover<T, SEGMENTS> &cover,
                                     Shared &shared, int low) {
    int counts[Cover<T, SEGMENTS>::BATCH] = {};
    cover.each(
        [&](int code, int segment, int /*y*/, int row) {
          const int begin = lane_index() - segment * WARP;
          counts[row] += __popc(__ballot_sync(ALL_LANES, code < low) &
                                bit_range(begin, begin + 2 * job.radius.x + 1));
        },
        [&](int y, int row) {
          shared.row_counts[y][lane_index()] = uint16_t(counts[row]);
          counts[row] = 0;
        });
    __syncthreads();
    const auto *rows = shared.row_counts + threadIdx.x / WARP * ROWS;
    int rest = job.rank;
    for (int y = 0; y < 2 * job.radius.y; y++)
      rest -= rows[y][lane_index()];
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
      left[i] = rest - rows[i + 2 * job.radius.y][lane_index()];
      rest = left[i] + rows[i][lane_index()];
    }
  }

  __device__ __forceinline__ void pass(const Shared &shared, const Entry *chunk) {
    // Each key holds the remaining rank above the word's index, so the least key that is not
    // negative gives the word with the answer, and the rank within it.
    constexpr int UNIT = 2 * CHUNK_WORDS;
    const int warp = int(threadIdx.x / WARP);
    int running[ROWS];
    unsigned last[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
      last[i] = running[i] = left[i] * UNIT + CHUNK_WORDS;
#pragma unroll
    for (int word = 0; word < CHUNK_WORDS; word++) {
      const uint32_t column = shared.holders.columns[word][lane_index()];
      const Vector<uint32_t, ROWS> rows = shared.holders.rows[word][warp];
#pragma unroll
      for (int i = 0; i < ROWS; i++) {
        running[i] -= UNIT * __popc(column & rows[i]);
        last[i] = min(last[i], unsigned(running[i] - word - 1));
      }
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
      if (left[i] >= 0 && running[i] < 0) {
        const int word = CHUNK_WORDS - int(last[i] % UNIT);
        const uint32_t held =
            shared.holders.columns[word][lane_index()] & shared.holders.rows[word][warp][i];
        answers[i] = chunk[word * WARP + place_of_bit(held, int(last[i] / UNIT))].code;
      }
      left[i] = running[i] < 0 ? -1 : running[i] / UNIT;
    }
  }
};

__device__ void note_holders(Shared &shared, CfRadius radius, const Entry *chunk, int count) {
  constexpr int EACH = CHUNK_WORDS / WARPS;
  Entry entries[EACH];
#pragma unroll
  for (int i = 0; i < EACH; i++)
    entries[i] = chunk[min(i * THREADS + int(threadIdx.x), count - 1)];
#pragma unroll
  for (int i = 0; i < EACH; i++) {
    const Entry entry = entries[i];
    const int index = i * THREADS + int(threadIdx.x);
    const uint32_t columns = index < count ? bit_range(entry.x - 2 * radius.x, entry.x + 1) : 0;
    shared.holders.columns[index / WARP][lane_index()] = transpose_across_lanes(columns);
    shared.holders.rows[index / WARP][lane_index() / ROWS][lane_index() % ROWS] =
        transpose_across_lanes(bit_range(entry.y - 2 * radius.y, entry.y + 1));
  }
}

struct Plan {
  int across, tiles; // of one channel
  int begin, end;    // this launch's tiles, of all channels
  int covered;       // samples
  Entry *lists;      // one for each block
};

template <class T, int SEGMENTS>
__global__ void __launch_bounds__(THREADS, 4)
    sorted_kernel(const __grid_constant__ CfSelection job, Plan plan) {
  __shared__ alignas(16) Shared shared;
  const CfPlane &dst = job.dst;
  Entry *list = plan.lists + size_t(blockIdx.x) * plan.covered;
  for (int tile = plan.begin + int(blockIdx.x); tile < plan.end; tile += int(gridDim.x)) {
    const int3 corner = {tile % plan.tiles % plan.across * SIDE,
                         tile % plan.tiles / plan.across * SIDE, tile / plan.tiles};
    const Cover<T, SEGMENTS> cover(job, corner);
    int passed = 0;
    int low = find_start(cover, shared, job.rank, passed);
    Windows windows(job, cover, shared, low);

    for (bool are_done = false; !are_done; low += BINS) {
      // An answer lies past place `rank` by at most the count of samples outside its window.
      const int needed = job.rank + plan.covered - cf_window_samples(&job) + 1 - passed;
      const int count = min(count_range(cover, shared, low, 0), needed);
      if (count == 0)
        continue;
      cover.each_in_range(low, 0, [&](int bin, int code, int x, int y) {
        const int place = atomicAdd(&shared.bins[bin], 1);
        if (place < count)
          list[place] = {uint16_t(code), uint8_t(x), uint8_t(y)};
      });
      __syncthreads();
      for (int first = 0; first < count && !are_done; first += CHUNK_WORDS * WARP) {
        note_holders(shared, job.radius, list + first, count - first);
        __syncthreads();
        if (!windows.are_done())
          windows.pass(shared, list + first);
        are_done = __syncthreads_and(int(windows.are_done()));
      }
      passed += count;
    }

    const int x = corner.x + lane_index();
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
      const int y = corner.y + int(threadIdx.x / WARP) * ROWS + i;
      if (x < dst.width && y < dst.height)
        reinterpret_cast<T *>(cf_row(&dst, y))[x * dst.channels + corner.z] =
            T(windows.answers[i] << dst.shift);
    }
  }
}

int sorted_tile_samples(const CfSelection &job) {
  return (SIDE + 2 * job.radius.x) * (SIDE + 2 * job.radius.y) * job.src.count;
}

} // namespace

// A narrow window needs more of the tile's list.
double cost_from_sorted_tiles(const CfSelection &job) {
  return 250 + (0.03 + 1.0 / (job.radius.x + 12)) * sorted_tile_samples(job);
}

void select_from_sorted_tiles(CfDevice *device, const CfSelection &job) {
  cf_device_chose(device, "sorted tiles");
  constexpr double NS_PER_SAMPLE = 8; // for a block that shares its multiprocessor
  constexpr int RESIDENT = 4;
  const CfPlane &dst = job.dst;
  Plan plan = {.across = cf_ceil_div(dst.width, SIDE), .covered = sorted_tile_samples(job)};
  plan.tiles = plan.across * cf_ceil_div(dst.height, SIDE);
  const int tiles = plan.tiles * dst.channels;
  const size_t list_bytes = sizeof(Entry) * plan.covered;
  // The lists may take as much as so many frames. 8-bit samples only come here on a card with
  // little shared memory, and must not take more memory there than on other cards.
  const int frames = dst.type == CF_U8 ? 8 : max(job.src.count, 32);
  const size_t affordable = max(frames * cf_plane_bytes(&dst) / list_bytes, size_t(1));
  const int blocks =
      int(min(size_t(min(tiles, RESIDENT * gpu(device).multiprocessors)), affordable));
  plan.lists = reinterpret_cast<Entry *>(cf_device_scratch(device, blocks * list_bytes));

  const int per_launch = blocks * max(int(LAUNCH_BUDGET_NS / (NS_PER_SAMPLE * plan.covered)), 1);
  const int segments = cf_ceil_div(SIDE + 2 * job.radius.x, WARP);
  with_bound<2, 3, 4, MAX_SEGMENTS>(device, segments, [&](auto n) {
    for (; plan.end < tiles; plan.begin = plan.end) {
      plan.end = min(plan.begin + per_launch, tiles);
      launch(device,
             dst.type == CF_U8 ? sorted_kernel<uint8_t, n.value> : sorted_kernel<uint16_t, n.value>,
             {dim3(blocks), THREADS}, job, plan);
    }
  });
}

} // namespace cf
