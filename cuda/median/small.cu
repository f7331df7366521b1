// Selection from up to 32 samples in time alone, or in 3x3 over up to 3 frames.
//
// A thread makes one word of output: 4 samples, or 2 deep ones. It reads a word for each place in
// the window, regroups them by output sample, and selects from one word of bit planes, all in
// registers. No shared memory. Bound by integer instructions.
#include "cuda/median/bit-planes.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int SAMPLES = 32;

// Bytes from slot 0 to each frame. The last one repeats, so that no load needs a condition.
struct Frames {
  size_t offsets[SAMPLES];
};

template <class T>
using Word = Packed<T, 4 / sizeof(T)>;

// Three rows of three frames, and for each the words one pixel to the left, here, and to the right.
template <class T, int C>
__device__ void read_cube(const CfPlane &src, const Frames &frames, int first, int y,
                          uint32_t (&words)[SAMPLES]) {
  constexpr int PER_WORD = Word<T>::PER_WORD;
  constexpr int STEP = C * int(sizeof(T)); // bytes
  constexpr int SIDE = (STEP + 3) / 4;     // words
  const bool is_inside =
      first >= SIDE * PER_WORD && first + (SIDE + 1) * PER_WORD <= cf_row_samples(&src);
  uint32_t lines[9][2 * SIDE + 2] = {};
  const auto read_lines = [&](auto read) {
#pragma unroll
    for (int i = 0; i < 9 * (2 * SIDE + 1); i++)
      lines[i % 9][i / 9] = read(cf_nearest_row(&src, y + i % 3 - 1) + frames.offsets[i % 9 / 3],
                                 first + (i / 9 - SIDE) * PER_WORD)
                                .words[0];
  };
  if (is_inside)
    read_lines([](const uint8_t *row, int from) { return Word<T>::load(row, from); });
  else
    read_lines([&](const uint8_t *row, int from) {
      return Word<T>::template gather<C>(row, from, src.width);
    });
#pragma unroll
  for (int i = 0; i < 27; i++) {
    const int byte = 4 * SIDE + (i % 3 - 1) * STEP;
    words[i] = __funnelshift_r(lines[i / 3][byte / 4], lines[i / 3][byte / 4 + 1], 8 * (byte % 4));
  }
}

// C is 0 for time alone, where channels do not matter.
template <class T, int C>
__global__ void small_kernel(DependentLaunch dependency, CfSelection job, Frames frames) {
  const DependencyGuard guard(dependency);
  constexpr int BITS = 8 * sizeof(T);
  constexpr int PER_WORD = Word<T>::PER_WORD;
  const CfPlane &src = job.src.plane;
  const int first = thread_x() * PER_WORD;
  const int y = thread_y();
  if (first >= cf_row_samples(&src) || y >= src.height)
    return;

  uint32_t words[SAMPLES] = {};
  if constexpr (C > 0) {
    read_cube<T, C>(src, frames, first, y, words);
  } else {
#pragma unroll
    for (int i = 0; i < SAMPLES; i++)
      words[i] = Word<T>::load(cf_row(&src, y) + frames.offsets[i], first).words[0];
  }

  uint32_t results[PER_WORD];
#pragma unroll
  for (int s = 0; s < PER_WORD; s++) {
    uint32_t planes[BITS];
    slice_sample<T>(words, s, planes);
    uint32_t candidates[] = {0xffffffffU >> (SAMPLES - cf_window_samples(&job))};
    results[s] = select_from_planes<T>(job, candidates, [&](int bit, int) { return planes[bit]; });
  }
  Word<T>::of(results).store(cf_row(&job.dst, y), first, INT_MAX);
}

} // namespace

bool registers_fit(const CfSelection &job) {
  return cf_window_samples(&job) <= SAMPLES && job.radius.x == job.radius.y && job.radius.x <= 1;
}

void select_in_registers(CfDevice *device, const CfSelection &job, CfOrder order) {
  Frames frames = {};
  for (int i = 0; i < SAMPLES; i++)
    frames.offsets[i] = cf_stack_offset(&job.src, min(i, job.src.count - 1));
  const Grid grid = cover(cf_ceil_div(cf_row_bytes(&job.dst), 4), job.dst.height, {32, 4});
  with_integer_layout(device, job.dst, [&](auto layout) {
    using L = decltype(layout);
    launch(device,
           job.radius.x == 0 ? small_kernel<typename L::Sample, 0>
                             : small_kernel<typename L::Sample, L::CHANNELS>,
           grid, dependent_launch(order), job, frames);
  });
}

} // namespace cf
