// Selection from any window: the way for large deep ones, and for huge 8-bit ones.
//
// A block takes a tile of 32x32 windows of one channel, and lists the samples that they cover by
// rising bins; see tile-list.cuh. For 32 samples of that list, one word tells which a column of
// windows holds, and another which a row does. What each window holds is then counted by a product
// of two matrices of bits, on the tensor cores. That leads it to the bin of its answer, among whose
// few samples it selects by itself. Bound by integer instructions and shared memory.
#include "cuda/median/tile-list.cuh"
#include "cuda/tensor.cuh"

#include <algorithm>
#include <array>

namespace cf {
namespace tiles {
namespace {

// A warp notes the holders of a quad of words, all warps a chunk. A product takes a step.
using Quad = Vector<uint32_t, 4>;
constexpr int QUAD = 4 * WARP, CHUNK = WARPS * QUAD;
constexpr int STEP_QUADS = 4, STEPS = WARPS / STEP_QUADS;
constexpr int RESIDENT = 2; // blocks of a multiprocessor
static_assert(SIDE * SIDE == 2 * THREADS);
constexpr int PITCH = SIDE + 2; // spreads a product's loads over the banks

struct Shared {
  Bounds bounds;
  union {
    CodeBins codes;
    FloatBins floats;
  } bins;
  Quad columns[WARPS][PITCH], rows[WARPS][PITCH];
};

// Bit i of lane j becomes bit j of lane i.
__device__ uint32_t transpose_across_lanes(uint32_t word) {
#pragma unroll
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    const uint32_t low = 0xffffffffU / ((1U << distance) + 1);
    const bool is_upper = lane_index() & distance;
    const uint32_t other = __shfl_xor_sync(ALL_LANES, word, distance);
    if (distance == 16)
      word = pick_bytes(word, other, is_upper ? B2 : A0, is_upper ? B3 : A1, is_upper ? A2 : B0,
                        is_upper ? A3 : B1);
    else if (distance == 8)
      word = pick_bytes(word, other, is_upper ? B1 : A0, is_upper ? A1 : B0, is_upper ? B3 : A2,
                        is_upper ? A3 : B2);
    else
      word = choose_bits(is_upper ? ~low : low, word,
                         __funnelshift_l(other, other, is_upper ? WARP - distance : distance));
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

// Entries past the list's end repeat its last, which no window gets to.
template <class T>
__device__ void note_holders(Shared &shared, CfRadius radius, const List<T> &list, int first) {
  const int warp = int(threadIdx.x / WARP);
  Quad columns, rows;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int index = min(first + warp * QUAD + i * WARP + lane_index(), list.length - 1);
    const int place = list.holding(index)[index].place;
    const int x = place & 255, y = place >> 8;
    columns[i] = transpose_across_lanes(bit_range(x - 2 * radius.x, x + 1));
    rows[i] = transpose_across_lanes(bit_range(y - 2 * radius.y, y + 1));
  }
  shared.columns[warp][lane_index()] = columns;
  shared.rows[warp][lane_index()] = rows;
}

// A thread's two windows, side by side. Those of a warp are a square, as in the product.
struct Windows {
  int x, y;
  int left[2];       // samples still to pass; negative once it has
  int found[2] = {}; // the index in the list of the sample that it passed last

  __device__ explicit Windows(int rank)
      : x(int(threadIdx.x / WARP) % 4 * 8 + 2 * lane_pair()),
        y(int(threadIdx.x / WARP) / 4 * 8 + lane_line()), left{rank, rank} {}

  __device__ bool are_done() const { return (left[0] & left[1]) < 0; }

  __device__ uint32_t held(const Shared &shared, int window, int quad, int word) const {
    return shared.columns[quad][x + window][word] & shared.rows[quad][y][word];
  }

  // Adds how many samples of the step each holds.
  __device__ void count(const Shared &shared, int step, int (&counts)[2]) const {
#if __CUDA_ARCH__ >= 800
    const int quad = step * STEP_QUADS + lane_pair();
    const Quad row = shared.rows[quad][y], column = shared.columns[quad][x / 8 * 8 + lane_line()];
#pragma unroll
    for (int i = 0; i < 4; i++)
      asm("mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.and.popc {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+r"(counts[0]), "+r"(counts[1])
          : "r"(row[i]), "r"(column[i]));
#else
#pragma unroll
    for (int i = 0; i < 2 * 4 * STEP_QUADS; i++)
      counts[i % 2] += __popc(held(shared, i % 2, step * STEP_QUADS + i / 8, i / 2 % 4));
#endif
  }

  // The index in the step of the window's sample that has `before` others before it. A key holds
  // what is left of those above the count of later words, so the least that is not negative tells.
  __device__ int find(const Shared &shared, int window, int step, int before) const {
    constexpr int WORDS = 4 * STEP_QUADS;
    unsigned key = before * WORDS + WORDS - 1, least = key;
#pragma unroll
    for (int i = 0; i < WORDS - 1; i++) {
      key -= WORDS * __popc(held(shared, window, step * STEP_QUADS + i / 4, i % 4)) + 1;
      least = min(least, key);
    }
    const int word = WORDS - 1 - int(least % WORDS);
    return word * WARP + place_of_bit(held(shared, window, step * STEP_QUADS + word / 4, word % 4),
                                      int(least / WORDS));
  }

  __device__ __forceinline__ void pass_chunk(const Shared &shared, int first) {
    int counts[2] = {}, steps[2] = {}, passed[2] = {};
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
      count(shared, step, counts);
#pragma unroll
      for (int i = 0; i < 2; i++)
        if (counts[i] <= left[i])
          steps[i] = step + 1, passed[i] = counts[i];
    }
#pragma unroll
    for (int i = 0; i < 2; i++) {
      if (left[i] >= 0 && steps[i] < STEPS)
        found[i] =
            first + steps[i] * STEP_QUADS * QUAD + find(shared, i, steps[i], left[i] - passed[i]);
      left[i] -= counts[i];
    }
  }
};

// Whether the lane's bin is long and all of one key, as in a picture of few levels. The warp looks
// together, once for all the lanes that share a bin.
template <class T>
__device__ bool is_long_and_flat(const List<T> &list, int begin, int end) {
  bool is = false;
  for (unsigned lanes = __ballot_sync(ALL_LANES, end - begin > WARP); lanes;) {
    const int first = __shfl_sync(ALL_LANES, begin, __ffs(int(lanes)) - 1);
    const int last = __shfl_sync(ALL_LANES, end, __ffs(int(lanes)) - 1) - 1;
    const Entry<T> *entries = list.holding(first);
    bool is_flat = true;
#pragma unroll 1
    for (int i = first + lane_index(); i < last; i += WARP)
      is_flat &= entries[i].key == entries[last].key;
    is |= __all_sync(ALL_LANES, is_flat) && begin == first;
    lanes &= ~__ballot_sync(ALL_LANES, begin == first);
  }
  return is;
}

// The answer of the window at `corner`, which would be at index `found` if its bin were in order.
// Bisects the window's keys in that bin, and draws each new end in to a sample.
template <class T>
__device__ uint32_t select_in_bin(const Bins<T> &bins, const Bounds &bounds, const List<T> &list,
                                  CfRadius radius, int corner, int found) {
  const Entry<T> *entries = list.holding(found);
  uint32_t low = entries[found].key, high = low;
  const int bin = bins.of(low);
  const int begin = bin > 0 ? bounds.at[bin - 1] : 0;
  int end = bins.is_alone(low) ? begin : bounds.at[bin];
  end = is_long_and_flat(list, begin, end) ? begin : end;

  // A byte of an offset is within the window if neither it nor its sum with the slack reaches 128.
  const int slack = (127 - 2 * radius.x) + 256 * (127 - 2 * radius.y);
  const auto each_held = [&](auto visit) {
#pragma unroll 4
    for (int i = begin; i < end; i++) {
      const Entry<T> entry = entries[i];
      const int offset = entry.place - corner;
      if (((offset | (offset + slack)) & 0x8080) == 0)
        visit(i, uint32_t(entry.key));
    }
  };
  int rank = 0;
  each_held([&](int i, uint32_t key) {
    rank += int(unsigned(i - found) >> 31);
    low = min(low, key), high = max(high, key);
  });
  while (low < high) {
    // Keys below the middle wrap around, so the nearest on both sides are the least and the most.
    const uint32_t middle = high - (high - low) / 2;
    uint32_t above = UINT32_MAX, below = 0;
    int count = 0;
    each_held([&](int /*i*/, uint32_t key) {
      count += int((key - middle) >> 31);
      above = min(above, key - middle), below = max(below, key - middle);
    });
    low = rank < count ? low : middle + above;
    high = rank < count ? middle + below : high;
  }
  return low;
}

struct Plan {
  int across, tiles;        // of one channel
  int begin, end;           // this launch's tiles, of all channels
  int covered, last_needed; // the samples of a tile, and the last that can be an answer
  int capacity;             // of the list in shared memory
  uint8_t *spilled;         // a list for each block
};

template <class T>
__global__ void __launch_bounds__(THREADS, RESIDENT)
    sorted_kernel(const __grid_constant__ CfSelection job, Plan plan) {
  Shared &shared = *dynamic_shared<Shared>();
  auto &bins = reinterpret_cast<Bins<T> &>(shared.bins);
  const List<T> room = {reinterpret_cast<Entry<T> *>(&shared + 1),
                        reinterpret_cast<Entry<T> *>(plan.spilled) +
                            size_t(blockIdx.x) * plan.covered,
                        plan.capacity};
  const CfPlane &dst = job.dst;
  for (int tile = plan.begin + int(blockIdx.x); tile < plan.end; tile += int(gridDim.x)) {
    const int3 corner = {tile % plan.tiles % plan.across * SIDE,
                         tile % plan.tiles / plan.across * SIDE, tile / plan.tiles};
    const List<T> list =
        make_list(Cover<T>(job, corner), plan.last_needed, bins, shared.bounds, room);
    Windows windows(job.rank);
    int first = 0;
    do {
      note_holders(shared, job.radius, list, first);
      __syncthreads();
      if (!__all_sync(ALL_LANES, windows.are_done()))
        windows.pass_chunk(shared, first);
      first += CHUNK;
    } while (!__syncthreads_and(int(windows.are_done())));

#pragma unroll
    for (int i = 0; i < 2; i++) {
      const uint32_t key = select_in_bin(bins, shared.bounds, list, job.radius,
                                         windows.x + i + 256 * windows.y, windows.found[i]);
      const int x = corner.x + windows.x + i, y = corner.y + windows.y;
      if (x < dst.width && y < dst.height)
        reinterpret_cast<T *>(cf_row(&dst, y))[x * dst.channels + corner.z] =
            T(sizeof(T) == 4 ? cf_bits_of_key(key) : key << dst.shift);
    }
  }
}

int covered_samples(const CfSelection &job) {
  return (SIDE + 2 * job.radius.x) * (SIDE + 2 * job.radius.y) * job.src.count;
}

// An answer lies past index `rank` by at most the count of samples outside its window.
int last_needed(const CfSelection &job) {
  return job.rank + covered_samples(job) - cf_window_samples(&job);
}

size_t entry_bytes(const CfSelection &job) {
  return job.dst.type == CF_F32 ? sizeof(Entry<uint32_t>) : sizeof(Entry<uint16_t>);
}

// Entries that a block keeps in shared memory.
int capacity(CfDevice *device, const CfSelection &job) {
  constexpr int MOST_SHARED = 227 / RESIDENT * 1024; // a share of an H100's
  const size_t room = min(gpu(device).shared_limit, MOST_SHARED) - sizeof(Shared);
  return min(covered_samples(job), int(room / entry_bytes(job)));
}

} // namespace
} // namespace tiles

// A spilled entry costs the more, the fewer of them the cache holds.
double cost_from_sorted_tiles(CfDevice *device, const CfSelection &job) {
  using namespace tiles;
  const double spilled = max(last_needed(job) - capacity(device, job), 0);
  return 95 + (job.dst.type == CF_F32 ? 0.033 : 0.022) * covered_samples(job) +
         spilled * min(1.5e-7 * double(entry_bytes(job)) * spilled, 0.08);
}

void select_from_sorted_tiles(CfDevice *device, const CfSelection &job) {
  using namespace tiles;
  constexpr double NS_PER_SAMPLE = 8; // for a block that shares its multiprocessor, and spills
  cf_device_chose(device, "sorted tiles");
  const CfPlane &dst = job.dst;
  Plan plan = {.across = cf_ceil_div(dst.width, SIDE),
               .covered = covered_samples(job),
               .last_needed = last_needed(job),
               .capacity = capacity(device, job)};
  plan.tiles = plan.across * cf_ceil_div(dst.height, SIDE);
  const int count = plan.tiles * dst.channels;
  int blocks = min(count, RESIDENT * gpu(device).multiprocessors);
  if (plan.capacity < plan.covered) {
    const size_t bytes = entry_bytes(job) * plan.covered;
    // The lists may take as much as so many frames. 8-bit samples only come here on a card with
    // little shared memory, and must not take more memory there than on other cards.
    const int frames = dst.type == CF_U8 ? 8 : max(job.src.count, 32);
    blocks = int(std::clamp(frames * cf_plane_bytes(&dst) / bytes, size_t(1), size_t(blocks)));
    plan.spilled = cf_device_scratch(device, blocks * bytes);
  }
  const std::array kernels = {sorted_kernel<uint8_t>, sorted_kernel<uint16_t>,
                              sorted_kernel<uint32_t>};
  const int per_launch = blocks * max(int(LAUNCH_BUDGET_NS / (NS_PER_SAMPLE * plan.covered)), 1);
  for (; plan.end < count; plan.begin = plan.end) {
    plan.end = min(plan.begin + per_launch, count);
    launch(device, kernels[dst.type],
           {dim3(blocks), THREADS, sizeof(Shared) + entry_bytes(job) * plan.capacity}, job, plan);
  }
}

} // namespace cf
