// See filters/median/specks.h.
//
// A thread takes a run of 8 samples in two rows, and counts the alike ones by a saturating
// multiply-add. It only reads the other frames if one of its samples stands out in space. Bound by
// memory on a clean picture, and by those counts on noise.
#include "cuda/median/median.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int RUN = 8;
constexpr int ROWS = 2;
constexpr int SIDE = 4;          // samples on each side of a run, which hold a pixel
constexpr float STEEP = 0x1p40F; // makes a step of the saturation

// A run with its neighbours, in a row that continues with its edge pixels.
template <class T, int C>
__device__ void read_line(const CfPlane &plane, const uint8_t *row, int first,
                          float (&line)[RUN + 2 * C]) {
  const int count = cf_row_samples(&plane);
  const auto before = Packed<T, SIDE>::load(row, max(first - SIDE, 0));
  const auto run = Packed<T, RUN>::load(row, first, count);
  const auto after = Packed<T, SIDE>::load(row, first + RUN < count ? first + RUN : first);
#pragma unroll
  for (int i = 0; i < RUN + 2 * C; i++)
    line[i] = i < C         ? before.value(plane, SIDE - C + i)
              : i < C + RUN ? run.value(plane, i - C)
                            : after.value(plane, i - C - RUN);
#pragma unroll
  for (int i = 0; i < C; i++)
    line[i] = first == 0 ? line[C + i] : line[i];
  if (first + RUN + C > count) {
#pragma unroll
    for (int i = C; i < RUN + 2 * C; i++)
      line[i] = first + i - C < count ? line[i] : line[i - C];
  }
}

template <class T, int C>
__global__ void specks_kernel(DependentLaunch dependency, const __grid_constant__ CfSpecks job) {
  using Run = Packed<T, RUN>;
  const DependencyGuard guard(dependency);
  const CfPlane &plane = job.src.plane;
  const int first = thread_x() * RUN;
  const int top = thread_y() * ROWS;
  const int count = cf_row_samples(&plane);
  if (first >= count || top >= plane.height)
    return;

  Run samples[ROWS], medians[ROWS];
  float slopes[ROWS][RUN], offsets[ROWS][RUN], alike[ROWS][RUN];
  bool has_suspect = false;
#pragma unroll
  for (int y = 0; y < ROWS; y++) {
    samples[y] = Run::load(
        cf_nearest_row(&plane, top + y) + cf_stack_offset(&job.src, job.src.current), first, count);
    medians[y] = Run::load(cf_nearest_row(&job.medians.dst, top + y), first, count);
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      const CfSuspect suspect =
          cf_suspect(samples[y].value(plane, i), medians[y].value(plane, i), job.threshold);
      slopes[y][i] = STEEP * suspect.side;
      offsets[y][i] = -STEEP * suspect.bound;
      alike[y][i] = suspect.stands_out ? 0.0F : INFINITY;
      has_suspect |= suspect.stands_out;
    }
  }

  for (int frame = 0; has_suspect && frame < job.src.count; frame++) {
    if (frame == job.src.current)
      continue;
#pragma unroll
    for (int row = 0; row < ROWS + 2; row++) {
      float line[RUN + 2 * C];
      read_line<T, C>(plane,
                      cf_nearest_row(&plane, top - 1 + row) + cf_stack_offset(&job.src, frame),
                      first, line);
#pragma unroll
      for (int y = max(row - 2, 0); y <= min(row, ROWS - 1); y++) {
#pragma unroll
        for (int i = 0; i < 3 * RUN; i++)
          alike[y][i / 3] +=
              __saturatef(fmaf(line[i / 3 + i % 3 * C], slopes[y][i / 3], offsets[y][i / 3]));
      }
    }
  }

#pragma unroll
  for (int y = 0; y < ROWS; y++) {
    uint32_t stored[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++)
      stored[i] = alike[y][i] <= cf_most_alike(&job.src)
                      ? medians[y].bits(i)
                      : stored_bits<T>(plane, samples[y].value(plane, i));
    if (top + y < plane.height)
      Run::of(stored).store(cf_row(&job.medians.dst, top + y), first, count);
  }
}

} // namespace

void keep_all_but_specks(CfDevice *device, const CfSpecks *job) {
  const CfPlane &dst = job->medians.dst;
  const Grid grid =
      cover(cf_ceil_div(cf_row_samples(&dst), RUN), cf_ceil_div(dst.height, ROWS), {32, 4});
  with_layout(device, dst, [&](auto layout) {
    using L = decltype(layout);
    launch(device, specks_kernel<typename L::Sample, L::CHANNELS>, grid, DependentLaunch{}, *job);
  });
}

} // namespace cf
