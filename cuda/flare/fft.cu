// Convolution by FFT, as in filters/flare/spectrum.h: along the rows, then forward, times the
// kernel and back along the columns, and back along the rows.
//
// A block takes two rows or two columns of a channel. Two rows leave their bins interleaved in
// their own memory, so that both kinds of block move whole sectors. The rows are bound by memory,
// and the columns by instruction issue. No launch is dependent: a multiprocessor that is never idle
// keeps its split between shared memory and cache, which costs the next kernel a third.
#include "cuda/flare/fft-passes.cuh"
#include "cuda/flare/operations.cuh"
#include "cuda/warp.cuh"

#include <algorithm>

namespace cf {
namespace fft {
namespace {

constexpr int MAX_THREADS = 576; // of a multiprocessor, at the 96 registers of a radix of 18
constexpr int RESIDENT = 2;      // blocks that share those, to hide each other's waits for memory

struct Job {
  CfLight rows;
  CfSpectrum kernel;
  bool is_kernel;    // the rows become the kernel's spectrum, and are not convolved with it
  const double *sum; // of a kernel that is to be normalised
  float *peak;       // of the convolved rows
};

// Where row y keeps a bin. The second half of the bins lies where the odd row did.
__device__ CfComplex &bin_of(const CfLight &rows, int channel, int y, int bin) {
  const int row_bins = rows.pitch / 2;
  auto *even_row = reinterpret_cast<CfComplex *>(cf_light_row(&rows, y & ~1, channel));
  return even_row[LINES * bin + (y & 1) + (LINES * bin < row_bins ? 0 : 2 * row_bins)];
}

// The row of a thread's line. The one that pairs an odd picture's last has no width.
struct Row {
  CfLight light;
  int y, channel;
  float *samples;

  template <bool SPILLS>
  __device__ Row(const CfLight &rows, const Line<SPILLS> &line)
      : light(rows), y(LINES * line.block + line.own), channel(line.channel),
        samples(cf_light_row(&rows, y, channel)) {
    light.width = y < rows.height ? rows.width : 0;
  }

  __device__ CfComplex &bin(int index) const { return bin_of(light, channel, y, index); }
};

// The twists of an outermost butterfly's points are a fixed share of a turn apart.
template <int SIGN>
__device__ __forceinline__ void twist(Butterfly<OUTER_RADIX> &butterfly) {
  constexpr int TURN = 4 * OUTER_RADIX;
  const CfComplex first = turned(float(SIGN * butterfly.first) / float(TURN * butterfly.stride));
  butterfly.each(
      [&](CfComplex &point, int k) { point = twiddled<SIGN, TURN>(cf_times(point, first), k); });
}

template <bool SPILLS>
__global__ void __launch_bounds__(MAX_THREADS)
    transform_rows(const __grid_constant__ Plan plan, Job job) {
  const Line<SPILLS> line = {plan};
  const Row row(job.rows, line);
  if (!job.is_kernel && line.block + line.channel + threadIdx.x == 0)
    *job.peak = 0.0F;
  line.go_in([&](auto &butterfly) {
    butterfly.each([&](CfComplex &point, int k) {
      point = cf_folded(&row.light, row.samples, butterfly.index(k), job.is_kernel);
    });
    twist<1>(butterfly);
  });
  line.run_innermost([&](auto &butterfly) {
    line.load(butterfly);
    dft<FORWARD>(butterfly.points);
    butterfly.each([&](CfComplex &point, int k) { row.bin(line.place_of(butterfly, k)) = point; });
  });
}

template <bool SPILLS>
__global__ void __launch_bounds__(MAX_THREADS)
    restore_rows(const __grid_constant__ Plan plan, Job job) {
  const Line<SPILLS> line = {plan};
  const Row row(job.rows, line);
  line.run_innermost([&](auto &butterfly) {
    butterfly.each([&](CfComplex &point, int k) { point = row.bin(line.place_of(butterfly, k)); });
    dft<INVERSE>(butterfly.points);
    line.store(butterfly);
  });
  float most = 0.0F;
  line.come_out([&](auto &butterfly) {
    twist<-1>(butterfly);
    butterfly.each([&](CfComplex &point, int k) {
      most = fmaxf(most, cf_unfold(&row.light, row.samples, butterfly.index(k), point));
    });
  });
  // Floats that are not negative order as their bits do.
  const int bits = int(~warp_min(~__float_as_uint(most)));
  if (lane_index() == 0)
    atomicMax(reinterpret_cast<int *>(job.peak), bits);
}

template <bool SPILLS>
__global__ void __launch_bounds__(MAX_THREADS)
    transform_columns(const __grid_constant__ Plan plan, Job job) {
  const Line<SPILLS> line = {plan};
  const CfLight &rows = job.rows;
  CfComplex *column = &bin_of(rows, line.channel, 0, LINES * line.block + line.own);
  const auto bin = [&](unsigned y) -> CfComplex & {
    return column[y / 2 * (3 * rows.pitch) + y % 2];
  };
  line.go_in([&](auto &butterfly) {
    butterfly.each([&](CfComplex &point, int k) {
      point = butterfly.index(k) < rows.height ? bin(butterfly.index(k)) : CfComplex{};
    });
  });

  CfComplex *factors = cf_spectrum_column(&job.kernel, line.channel, LINES * line.block) + line.own;
  const float scale = job.is_kernel ? cf_kernel_scale(&job.kernel, job.sum) : 0.0F;
  line.run_innermost([&](auto &butterfly) {
    const auto factor = [&](int k) -> CfComplex & {
      return factors[LINES * line.place_of(butterfly, k)];
    };
    line.load(butterfly);
    dft<FORWARD>(butterfly.points);
    if (job.is_kernel)
      return butterfly.each([&](CfComplex &point, int k) { factor(k) = cf_scaled(point, scale); });
    butterfly.each([&](CfComplex &point, int k) { point = cf_times(point, factor(k)); });
    dft<INVERSE>(butterfly.points);
    line.store(butterfly);
  });
  if (job.is_kernel)
    return;

  line.come_out([&](auto &butterfly) {
    butterfly.each([&](CfComplex &point, int k) {
      if (butterfly.index(k) < rows.height)
        bin(butterfly.index(k)) = point;
    });
  });
}

// A warp takes a row.
__global__ void add_up(CfLight light, double *sum) {
  double own = 0;
  for (int x = lane_index(); x < light.width && thread_y() < 3 * light.height; x += WARP)
    own += cf_light_row(&light, 0, thread_y())[x];
  own = warp_sum(own);
  if (lane_index() == 0)
    atomicAdd(sum, own);
}

// For `count` lines of each channel.
void launch_lines(CfDevice *device, void (*kernel)(Plan, Job), void (*spilling_kernel)(Plan, Job),
                  int length, int count, const Job &job) {
  Plan plan = plan_for(length);
  const size_t bytes = sizeof(CfComplex) * LINES * length;
  const int fitting = int(gpu(device).shared_limit / bytes);
  const int blocks = cf_ceil_div(count, LINES);
  const int per_launch = fitting > 0 ? blocks : min(blocks, gpu(device).multiprocessors);
  if (fitting == 0)
    plan.spill = reinterpret_cast<CfComplex *>(cf_device_scratch(device, 3 * bytes * per_launch));
  // Equal turns at the butterflies of a radix of 15, the least that is usual.
  const int butterflies = LINES * length / (OUTER_RADIX - 1);
  const int most = MAX_THREADS / std::clamp(fitting, 1, RESIDENT) / WARP * WARP;
  const int threads = cf_round_up(butterflies / cf_ceil_div(butterflies, most), WARP);
  for (; plan.first_block < blocks; plan.first_block += per_launch)
    launch(device, fitting > 0 ? kernel : spilling_kernel,
           {dim3(min(per_launch, blocks - plan.first_block), 3), dim3(threads),
            fitting > 0 ? bytes : 0},
           plan, job);
}

void run_rows_and_columns(CfDevice *device, const Job &job) {
  launch_lines(device, transform_rows<false>, transform_rows<true>, job.kernel.row_bins,
               job.rows.height, job);
  launch_lines(device, transform_columns<false>, transform_columns<true>, job.kernel.height,
               job.kernel.row_bins, job);
}

} // namespace
} // namespace fft

// The sum of the kernel's canvas.
size_t fft_state_bytes(const CfSpectrum * /*kernel*/) {
  return sizeof(double);
}

void fft_kernel(CfDevice *device, const CfLight *canvas, const CfSpectrum *kernel, bool normalise) {
  using namespace fft;
  auto *sum = normalise ? static_cast<double *>(kernel->state) : nullptr;
  if (sum) {
    succeeded(device, cudaMemsetAsync(sum, 0, sizeof *sum, gpu(device).stream), "clear memory");
    launch(device, add_up, cover(WARP, 3 * canvas->height, {WARP, 4}), *canvas, sum);
  }
  run_rows_and_columns(device, {*canvas, *kernel, true, sum, nullptr});
}

void fft_convolve(CfDevice *device, const CfLight *picture, const CfSpectrum *kernel, float *peak) {
  using namespace fft;
  const Job job = {*picture, *kernel, false, nullptr, peak};
  run_rows_and_columns(device, job);
  launch_lines(device, restore_rows<false>, restore_rows<true>, kernel->row_bins, picture->height,
               job);
}

} // namespace cf
