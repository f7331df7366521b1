// Selection by bit planes, for samples of any depth.
//
// A block takes 128 columns of one row and channel. Each thread reads its column of the window, in
// all frames, and transposes it into shared memory, so that a word holds one bit of up to 32
// samples. Short columns share a word. A window is then a run of words in each plane. Bound by
// integer instructions.
#include "cuda/median/bit-planes.cuh"

namespace cf {
namespace {

constexpr int THREADS = 128;
constexpr int GROUP = 32;
constexpr int CHUNK = 8;      // samples that are read or skipped together
constexpr int MAX_WORDS = 66; // of a window, whose candidates stay in registers
constexpr int MAX_GROUPS = 8; // of a column: 64 KiB of shared memory

// Column histograms, which only take 8 bits, cost about as much as this many words.
constexpr int MAX_BYTE_WORDS = 8;

// How columns lie in a plane: side by side in 8 or 16 bits each, or in groups of whole words.
struct Packing {
  int column_samples;
  int column_bits, groups;

  explicit Packing(const Selection &job)
      : column_samples((2 * job.radius.y + 1) * job.src.count),
        column_bits(column_samples <= 8    ? 8
                    : column_samples <= 16 ? 16
                                           : GROUP),
        groups(cf_ceil_div(column_samples, GROUP)) {}

  // A window may start anywhere in its first word.
  int words(int columns) const {
    return groups * cf_ceil_div(GROUP + (columns - 1) * column_bits, GROUP);
  }
};

int bit_plane_words(const Selection &job) {
  return Packing(job).words(2 * job.radius.x + 1);
}

// A window that starts with a word: where its words lie, and which of their bits are samples.
template <int WORDS>
struct Window {
  int offsets[WORDS];
  uint32_t masks[WORDS];
};

template <class T>
__device__ void write_column(const Selection &job, const Packing &packing, int x, int y,
                             uint32_t *planes) {
  constexpr int BITS = 8 * sizeof(T);
  const CfPlane &src = job.src.plane;
  const unsigned index = cf_clamp(x, 0, src.width - 1) * src.channels + blockIdx.z;
  for (int group = 0; group < packing.groups; group++, planes += BITS * THREADS) {
    // Lane i finds the row of sample i. Rows are aligned, which lets 32 bits span 64 GiB.
    const int sample = min(group * GROUP + lane_index(), packing.column_samples - 1);
    const int rows = 2 * job.radius.y + 1;
    const size_t row = cf_stack_offset(&job.src, sample / rows) +
                       cf_clamp(y - job.radius.y + sample % rows, 0, src.height - 1) * src.stride;
    const auto own_row = uint32_t(row / CF_ROW_ALIGNMENT);
    const uint8_t *column = src.data + index * sizeof(T);

    uint32_t samples[GROUP] = {};
#pragma unroll
    for (int first = 0; first < GROUP; first += CHUNK) {
      if (group * GROUP + first >= packing.column_samples)
        break;
#pragma unroll
      for (int i = first; i < first + CHUNK; i++)
        samples[i] = __ldg(reinterpret_cast<const T *>(
            column + size_t(__shfl_sync(ALL_LANES, own_row, i)) * CF_ROW_ALIGNMENT));
    }
    uint32_t words[BITS] = {};
#pragma unroll
    for (int i = 0; i < GROUP; i++)
      words[i % BITS] += samples[i] << (i / BITS * BITS);
    transpose_bits(words);

    const auto store = [&](auto *columns) {
#pragma unroll
      for (int bit = 0; bit < BITS; bit++)
        columns[bit * THREADS * 4 / sizeof *columns + threadIdx.x] = words[bit];
    };
    if (packing.column_bits == 8)
      store(reinterpret_cast<uint8_t *>(planes));
    else if (packing.column_bits == 16)
      store(reinterpret_cast<uint16_t *>(planes));
    else
      store(planes);
  }
}

template <class T, int WORDS>
__global__ void __launch_bounds__(THREADS)
    bit_plane_kernel(Selection job, Packing packing, Window<WORDS> window, int first_row) {
  const int strip_width = THREADS - 2 * job.radius.x;
  const int x = int(blockIdx.x) * strip_width + int(threadIdx.x);
  const int y = first_row + int(blockIdx.y);
  write_column<T>(job, packing, x - job.radius.x, y, dynamic_shared<uint32_t>());
  __syncthreads();
  if (int(threadIdx.x) >= strip_width || x >= job.dst.width)
    return;

  const unsigned first_bit = threadIdx.x * packing.column_bits;
  const uint32_t *planes = dynamic_shared<uint32_t>() + first_bit / GROUP;
  uint32_t candidates[WORDS];
#pragma unroll
  for (int i = 0; i < WORDS; i++)
    candidates[i] = __funnelshift_l(i > 0 ? window.masks[i - 1] : 0, window.masks[i], first_bit);

  reinterpret_cast<T *>(cf_row(&job.dst, y))[x * job.dst.channels + blockIdx.z] =
      T(select_from_planes<T>(job, candidates, [&](int bit, int i) {
        return planes[window.offsets[i] + bit * THREADS];
      }));
}

template <class T, int WORDS>
void launch_bit_planes(CfDevice *device, const Selection &job, const Packing &packing) {
  constexpr int GROUP_WORDS = 8 * sizeof(T) * THREADS;
  constexpr double NS_PER_BYTE_AND_WORD = 0.02;
  cf_device_chose(device, "bit planes of %d words", WORDS);
  Window<WORDS> window = {};
  for (int column = 0; column <= 2 * job.radius.x; column++) {
    const int bit = column * packing.column_bits;
    for (int group = 0; group < packing.groups; group++) {
      const int samples = std::min(packing.column_samples - group * GROUP, GROUP);
      window.masks[bit / GROUP * packing.groups + group] |= 0xffffffffU >> (GROUP - samples)
                                                                               << (bit % GROUP);
    }
  }
  for (int i = 0; i < bit_plane_words(job); i++)
    window.offsets[i] = i % packing.groups * GROUP_WORDS + i / packing.groups;

  const CfPlane &dst = job.dst;
  const int strips = cf_ceil_div(dst.width, THREADS - 2 * job.radius.x);
  in_slices(dst.height, NS_PER_BYTE_AND_WORD * WORDS * cf_row_bytes(&dst), 1, [&](Rows rows) {
    launch(device, bit_plane_kernel<T, WORDS>,
           {dim3(strips, rows.count(), dst.channels), THREADS,
            sizeof(uint32_t) * GROUP_WORDS * packing.groups},
           job, packing, window, rows.begin);
  });
}

} // namespace

bool bit_planes_fit(const Selection &job) {
  const size_t span = job.src.slots * job.src.slot_bytes + cf_plane_bytes(&job.src.plane);
  return bit_plane_words(job) <= (job.dst.type == CF_U8 ? MAX_BYTE_WORDS : MAX_WORDS) &&
         Packing(job).groups <= MAX_GROUPS && span / CF_ROW_ALIGNMENT <= UINT32_MAX;
}

void select_by_bit_planes(CfDevice *device, const Selection &job) {
  const int words = bit_plane_words(job);
  if (job.dst.type == CF_U8)
    with_bound<2, 3, 5, 6, MAX_BYTE_WORDS>(device, words, [&](auto n) {
      launch_bit_planes<uint8_t, n.value>(device, job, Packing(job));
    });
  else
    with_bound<2, 3, 5, 6, 8, 12, 17, 24, 32, 48, MAX_WORDS>(device, words, [&](auto n) {
      launch_bit_planes<uint16_t, n.value>(device, job, Packing(job));
    });
}

} // namespace cf
