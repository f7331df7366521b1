// Selection by bit planes, for samples of any depth.
//
// A block takes a strip of one row and channel. Its threads read each column of the window, in all
// frames, and transpose it into shared memory, so that a plane holds one bit of every sample,
// column after column. A window is then a run of bits in each plane. A long one is shared out among
// several lanes. Bound by integer instructions.
#include "cuda/columns.cuh"
#include "cuda/median/bit-planes.cuh"

#include <algorithm>
#include <array>
#include <iterator>
#include <numeric>
#include <utility>

namespace cf {
namespace {

constexpr int GROUP = 32;
constexpr int CHUNK = 8; // samples that are read or skipped together
constexpr int USUAL_COLUMNS = 128;
constexpr int MOST_THREADS = 512;

// A lane's candidates stay in registers, so there is a kernel for each of these counts of words.
#define WORD_BOUNDS 2, 3, 5, 6, 8, 10, 12, 14, 16, 19, 22, 26, 32, 40
constexpr int MOST_WORDS = 40, MOST_SIMPLE_WORDS = 16;

struct Plan {
  int column_samples;
  int column_bytes; // filled up with ones, which sort last
  int lanes, words; // of a window, and of each of its lanes
  int spacing;      // between the windows of a warp; that many warps interleave
  int columns;      // of a block
  // A unit of bytes that divides the source's stride and its slots, and those two in that unit. A
  // row's place then fits 32 bits, and one multiplication makes it an address.
  int unit = 0, row_units = 0, slot_units = 0;

  // Then a block has a thread for each column and window, and its kernel knows all the strides.
  bool is_simple() const { return column_bytes <= 4 && words <= MOST_SIMPLE_WORDS; }
  int plane_words() const { return is_simple() ? USUAL_COLUMNS : columns * column_bytes / 4; }
  int windows_of_turn() const { return WARP / lanes * spacing; }

  // A lane reads past its words, up to their bound.
  size_t shared_bytes(const CfPlane &plane) const {
    return sizeof(uint32_t) *
           (8 * cf_sample_bytes(plane.type) * plane_words() + 2 * (WARP + MOST_WORDS));
  }

  // How many different words of one bank a warp reads at once.
  int conflicts() const {
    int counts[WARP] = {};
    int latest[WARP] = {};
    for (int lane = 0; lane < WARP; lane++) {
      const int word = WARP + lane / lanes * spacing * column_bytes / 4 + lane % lanes * words;
      counts[word % WARP] += int(std::exchange(latest[word % WARP], word) != word);
    }
    return *std::max_element(counts, counts + WARP);
  }

  // For a window, in the time of a word without conflicts, of which reading takes two thirds.
  double effort(const CfSelection &job) const {
    constexpr int BOUNDS[] = {WORD_BOUNDS, INT_MAX};
    const int windows = columns - 2 * job.radius.x;
    return lanes * double(*std::lower_bound(BOUNDS, std::end(BOUNDS), words)) *
           max(conflicts() * 2 / 3.0, 1.0) * cf_round_up(windows, windows_of_turn()) / windows;
  }
};

Plan plan_with(CfDevice *device, const CfSelection &job, int column_bytes, bool is_spaced) {
  constexpr int RESIDENT = 3;
  const int latest_start = 4 - std::gcd(column_bytes, 4); // in its first word
  const int words = cf_ceil_div(latest_start + (2 * job.radius.x + 1) * column_bytes, 4);
  int lanes = 1;
  while (lanes < WARP && words > lanes * MOST_WORDS)
    lanes *= 2;
  Plan plan = {(2 * job.radius.y + 1) * job.src.count,
               column_bytes,
               lanes,
               cf_ceil_div(words, lanes) | int(is_spaced),
               is_spaced ? lanes : 1,
               4 * job.radius.x > USUAL_COLUMNS ? 2 * USUAL_COLUMNS : USUAL_COLUMNS};
  while (!plan.is_simple() &&
         RESIDENT * plan.shared_bytes(job.dst) > size_t(gpu(device).shared_limit) &&
         plan.columns / 2 >= max(4 * job.radius.x, WARP))
    plan.columns /= 2;
  return plan;
}

// A few bytes more to a column can spread the reads over the banks. With an odd count of words to
// both a column and a lane, spacing the windows out leaves no conflict at all.
Plan plan_for(CfDevice *device, const CfSelection &job) {
  constexpr int MOST_PADDING = 8;
  const int bytes = cf_ceil_div((2 * job.radius.y + 1) * job.src.count, 8);
  Plan best = plan_with(device, job, bytes, false);
  for (int i = 1; i < 2 * MOST_PADDING && best.column_samples > GROUP; i++) {
    const Plan other = plan_with(device, job, bytes + i / 2, i % 2);
    best = other.effort(job) < best.effort(job) ? other : best;
  }
  best.unit = int(std::gcd(job.src.plane.stride, job.src.slot_bytes));
  best.row_units = int(job.src.plane.stride / best.unit);
  best.slot_units = int(job.src.slot_bytes / best.unit);
  return best;
}

// Up to 32 samples of a column, as a word for each bit.
template <class T>
__device__ void read_group(const CfSelection &job, const Plan &plan, int x, int y, int group,
                           uint32_t (&words)[8 * sizeof(T)]) {
  constexpr int BITS = 8 * sizeof(T);
  const CfPlane &src = job.src.plane;
  // Lane i finds the row of sample i.
  const int sample = min(group * GROUP + lane_index(), plan.column_samples - 1);
  const int rows = 2 * job.radius.y + 1;
  const int own_row =
      cf_stack_slot(&job.src, sample / rows) * plan.slot_units +
      cf_clamp(y - job.radius.y + sample % rows, 0, src.height - 1) * plan.row_units;
  const unsigned index = cf_clamp(x, 0, src.width - 1) * src.channels + blockIdx.z;
  const uint8_t *column = src.data + index * sizeof(T);

  uint32_t samples[GROUP] = {};
#pragma unroll
  for (int first = 0; first < GROUP; first += CHUNK) {
    if (group * GROUP + first >= plan.column_samples)
      break;
#pragma unroll
    for (int i = first; i < first + CHUNK; i++)
      samples[i] = __ldg(reinterpret_cast<const T *>(
          row_from(column, __shfl_sync(ALL_LANES, own_row, i), plan.unit)));
  }
#pragma unroll
  for (int i = 0; i < GROUP; i++)
    words[i % BITS] += (BITS == 32 ? cf_key_of_bits(samples[i]) : samples[i]) << (i / BITS * BITS);
  transpose_bits(words);
}

template <class T>
__device__ void write_group(const CfSelection &job, const Plan &plan, int pitch, int left, int y,
                            int column, int group) {
  constexpr int BITS = 8 * sizeof(T);
  if (__all_sync(ALL_LANES, left + column >= job.dst.width + 2 * job.radius.x))
    return; // No window reaches this warp's columns.
  uint32_t words[BITS] = {};
  read_group<T>(job, plan, left - job.radius.x + column, y, group, words);
  const uint32_t filling = ~bit_range(0, plan.column_samples - group * GROUP);
  const auto store_as = [&](auto unit) {
    constexpr int SIZE = sizeof unit;
    uint8_t *to = dynamic_shared<uint8_t>() + column * plan.column_bytes + 4 * group;
#pragma unroll
    for (int byte = 0; byte < 4; byte += SIZE) {
      if (byte > 0 && 4 * group + byte >= plan.column_bytes)
        break;
#pragma unroll
      for (int bit = 0; bit < BITS; bit++)
        *reinterpret_cast<decltype(unit) *>(to + byte + bit * 4 * pitch) =
            (words[bit] | filling) >> 8 * byte;
    }
  };
  if (plan.column_bytes % 4 == 0)
    store_as(uint32_t{});
  else if (plan.column_bytes % 2 == 0)
    store_as(uint16_t{});
  else
    store_as(uint8_t{});
}

// From window x of the strip, of which this lane has part `part`.
template <class T, int WORDS>
__device__ T select_window(const CfSelection &job, const Plan &plan, int pitch, unsigned x,
                           int part, int lanes) {
  const int skipped = part * plan.words;
  const int begin = int(x * plan.column_bytes % 4 * 8) - skipped * GROUP;
  const int end = min(begin + (2 * job.radius.x + 1) * plan.column_bytes * 8, plan.words * GROUP);
  const uint32_t *planes = dynamic_shared<uint32_t>() + x * plan.column_bytes / 4 + skipped;
  uint32_t candidates[WORDS];
#pragma unroll
  for (int i = 0; i < WORDS; i++)
    candidates[i] = bit_range(i == 0 ? begin : 0, end - i * GROUP);
  return T(select_from_planes<T>(
      job, candidates, [&](int bit, int i) { return planes[bit * pitch + i]; }, lanes,
      job.dst.shift));
}

template <class T, int WORDS, bool IS_SIMPLE>
__global__ void __launch_bounds__(IS_SIMPLE ? USUAL_COLUMNS : MOST_THREADS)
    bit_plane_kernel(CfSelection job, Plan plan, int pitch, int first_row) {
  const int left = int(blockIdx.x) * (plan.columns - 2 * job.radius.x);
  const int width = min(plan.columns - 2 * job.radius.x, job.dst.width - left);
  const int y = first_row + int(blockIdx.y);
  const auto output = [&](int x) {
    return reinterpret_cast<T *>(cf_row(&job.dst, y)) + (left + x) * job.dst.channels + blockIdx.z;
  };
  const int thread = int(threadIdx.x);
  if constexpr (IS_SIMPLE) {
    write_group<T>(job, plan, USUAL_COLUMNS, left, y, thread, 0);
    __syncthreads();
    if (thread < width)
      *output(thread) = select_window<T, WORDS>(job, plan, USUAL_COLUMNS, thread, 0, 1);
  } else {
    const int first_group = __shfl_sync(ALL_LANES, thread / plan.columns,
                                        0); // tells the compiler that it is warp-uniform
    for (int group = first_group; 4 * group < plan.column_bytes;
         group += int(blockDim.x) / plan.columns)
      write_group<T>(job, plan, pitch, left, y, thread % plan.columns, group);
    __syncthreads();

    const int lanes = 2 * WORDS > MOST_WORDS ? plan.lanes : 1;
    const int spacing = 2 * WORDS > MOST_WORDS ? plan.spacing : 1;
    for (int warp = __shfl_sync(ALL_LANES, thread / WARP, 0);; warp += int(blockDim.x / WARP)) {
      const int first = warp / spacing * (WARP / lanes * spacing);
      if (first >= width)
        return;
      // Spare lanes repeat the last window.
      const int x = first + warp % spacing + lane_index() / lanes * spacing;
      const T result =
          select_window<T, WORDS>(job, plan, pitch, min(x, width - 1), lane_index() % lanes, lanes);
      if (x < width && lane_index() % lanes == 0)
        *output(x) = result;
    }
  }
}

template <class T, int WORDS>
auto kernel_for(const Plan &plan) {
  return plan.is_simple() ? bit_plane_kernel<T, WORDS, WORDS <= MOST_SIMPLE_WORDS>
                          : bit_plane_kernel<T, WORDS, false>;
}

} // namespace

double cost_by_bit_planes(CfDevice *device, const CfSelection &job) {
  const size_t span = job.src.slots * job.src.slot_bytes + cf_plane_bytes(&job.src.plane);
  const Plan plan = plan_for(device, job);
  if (span / plan.unit > INT_MAX || plan.words > MOST_WORDS ||
      plan.shared_bytes(job.dst) > size_t(gpu(device).shared_limit))
    return INFINITY;
  const double overlap = double(plan.columns) / (plan.columns - 2 * job.radius.x);
  const int bytes = cf_sample_bytes(job.dst.type);
  return bytes * (12 + 4.2 * plan.effort(job)) +
         (0.5 + 0.75 * bytes) * plan.column_samples * overlap;
}

void select_by_bit_planes(CfDevice *device, const CfSelection &job) {
  constexpr double NS_PER_BYTE_AND_WORD = 0.02;
  const CfPlane &dst = job.dst;
  const Plan plan = plan_for(device, job);
  const int strips = cf_ceil_div(dst.width, plan.columns - 2 * job.radius.x);
  const unsigned threads = std::clamp(plan.columns * plan.lanes, USUAL_COLUMNS,
                                      plan.lanes > 2 ? MOST_THREADS : MOST_THREADS / 2);
  with_bound<WORD_BOUNDS>(device, plan.words, [&](auto bound) {
    constexpr int WORDS = bound.value;
    const std::array kernels = {kernel_for<uint8_t, WORDS>(plan), kernel_for<uint16_t, WORDS>(plan),
                                kernel_for<uint32_t, WORDS>(plan)};
    cf_device_chose(
        device, plan.lanes == 1 ? "bit planes of %d words" : "bit planes of %d words in %d lanes",
        WORDS, plan.lanes);
    in_slices(dst.height, NS_PER_BYTE_AND_WORD * WORDS * plan.lanes * cf_row_bytes(&dst), 1,
              [&](Rows rows) {
                launch(device, kernels[dst.type],
                       {dim3(strips, rows.count(), dst.channels), threads, plan.shared_bytes(dst)},
                       job, plan, plan.plane_words(), rows.begin);
              });
  });
}

} // namespace cf
