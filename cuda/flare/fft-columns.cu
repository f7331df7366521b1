// The columns of a convolution: forward, times the kernel and back, without leaving the block.
//
// A block holds a few columns of bin pairs (see filters/flare/spectrum.h) in shared memory, or
// where they do not fit, in scratch. The way there is by decimation in frequency: in each pass a
// thread does a butterfly of up to 16 points in registers, in place. That leaves the spectrum in
// digit-reversed order, but the kernel's likewise, and decimation in time undoes it on the way
// back. The outermost passes work straight on the rows, and the innermost multiplies. Bound by the
// rows' short accesses and by the barriers between passes.
#include "cuda/flare/dft.cuh"
#include "cuda/flare/fft.cuh"

namespace cf {
namespace {

constexpr int MAX_THREADS = 512;
constexpr int MAX_GROUP = 4; // columns that fill a sector of each row
constexpr int MAX_PASSES = 8;
constexpr int FORWARD = -1, INVERSE = 1;

// Every height is a multiple of the first. Odd ones come last, where butterflies lie a radix apart
// and only those keep their banks apart.
constexpr int RADICES[] = {16, 8, 4, 2, 15, 9, 5, 3};
constexpr int OUTER_RADIX = RADICES[0];
static_assert(CF_LEAST_CANVAS >= 2 * OUTER_RADIX && CF_CANVAS_UNIT % OUTER_RADIX == 0);

struct Plan {
  int radices[MAX_PASSES], passes; // after the outermost
  int group;                       // columns in a block
  int first_group;                 // of this launch
  CfBinPair *spill;
};

template <int INDEX = 0, class Function>
__device__ __forceinline__ void with_radix(int radix, Function function) {
  if constexpr (INDEX < std::extent_v<decltype(RADICES)>) {
    constexpr int RADIX = RADICES[INDEX];
    if (radix == RADIX)
      function(std::integral_constant<int, RADIX>{});
    else
      with_radix<INDEX + 1>(radix, function);
  }
}

// A thread's column. Those of a block are interleaved, as are their threads.
struct Column {
  CfBinPair *pairs;
  int group, height;
  int first_butterfly;

  __device__ CfBinPair &operator[](int y) const { return pairs[y * group]; }
};

// Points `first`, `first + stride` and so on of a column.
template <int RADIX>
struct Butterfly {
  int first, stride;
  CfBinPair points[RADIX];

  template <class Visit>
  __device__ __forceinline__ void each(Visit visit) {
#pragma unroll
    for (int k = 0; k < RADIX; k++)
      visit(points[k], first + k * stride);
  }

  __device__ __forceinline__ void load(const Column &column) {
    each([&](CfBinPair &point, int y) { point = column[y]; });
  }

  __device__ __forceinline__ void store(const Column &column) {
    each([&](CfBinPair &point, int y) { column[y] = point; });
  }

  template <int SIGN>
  __device__ __forceinline__ void transform() {
#pragma unroll
    for (int side = 0; side < 2; side++) {
      CfComplex line[RADIX];
#pragma unroll
      for (int k = 0; k < RADIX; k++)
        line[k] = points[k].at[side];
      dft<SIGN>(line);
#pragma unroll
      for (int k = 0; k < RADIX; k++)
        points[k].at[side] = line[k];
    }
  }

  // The twiddle factors between this pass and the next one in.
  template <int SIGN>
  __device__ __forceinline__ void twiddle(int place) {
    CfComplex twiddles[RADIX];
    sincospif(float(2 * SIGN * place) / float(stride * RADIX), &twiddles[1].im, &twiddles[1].re);
#pragma unroll
    for (int k = 1; k < RADIX; k++) {
      twiddles[k] = k == 1 ? twiddles[1] : cf_times(twiddles[k / 2], twiddles[k - k / 2]);
      points[k] = {
          {cf_times(points[k].at[0], twiddles[k]), cf_times(points[k].at[1], twiddles[k])}};
    }
  }

  template <int SIGN>
  __device__ __forceinline__ void step(int place) {
    if constexpr (SIGN == INVERSE)
      twiddle<SIGN>(place);
    transform<SIGN>();
    if constexpr (SIGN == FORWARD)
      twiddle<SIGN>(place);
  }
};

// Calls `visit(butterfly, place)`, with the butterfly's place among those that it is interleaved
// with.
template <int RADIX, class Visit>
__device__ __forceinline__ void run_pass(const Column &column, int stride, Visit visit) {
  for (int i = column.first_butterfly; i < column.height / RADIX;
       i += int(blockDim.x) / column.group) {
    const int place = int(unsigned(i) % unsigned(stride));
    Butterfly<RADIX> butterfly = {(i - place) * RADIX + place, stride};
    visit(butterfly, place);
  }
  __syncthreads();
}

template <int SIGN>
__device__ __forceinline__ void run_inner_pass(const Column &column, int radix, int stride) {
  with_radix(radix, [&](auto constant) {
    run_pass<constant.value>(column, stride, [&](auto &butterfly, int place) {
      butterfly.load(column);
      butterfly.template step<SIGN>(place);
      butterfly.store(column);
    });
  });
}

template <bool SPILLS>
__global__ void __launch_bounds__(MAX_THREADS, 1)
    columns_kernel(CfLight rows, CfSpectrum kernel, Columns purpose,
                   const __grid_constant__ Plan plan) {
  const int channel = int(blockIdx.y);
  const int own = int(threadIdx.x) % plan.group;
  const int number = (plan.first_group + int(blockIdx.x)) * plan.group + own;
  CfBinPair *pairs =
      SPILLS ? plan.spill + size_t(channel * gridDim.x + blockIdx.x) * plan.group * kernel.height
             : dynamic_shared<CfBinPair>();
  const Column column = {pairs + own, plan.group, kernel.height,
                         number < cf_spectrum_columns(&kernel) ? int(threadIdx.x) / plan.group
                                                               : kernel.height};
  CfComplex twiddle;
  sincospif(-float(number) / float(kernel.row_bins), &twiddle.im, &twiddle.re);
  const CfPackedColumn packed = cf_packed_column(&rows, channel, number, twiddle);

  int stride = kernel.height / OUTER_RADIX;
  run_pass<OUTER_RADIX>(column, stride, [&](auto &butterfly, int place) {
    butterfly.each([&](CfBinPair &point, int y) {
      point = y < rows.height ? cf_read_packed(&packed, y) : CfBinPair{};
    });
    butterfly.each([&](CfBinPair &point, int /*y*/) { point = cf_split_step(&packed, point); });
    butterfly.template step<FORWARD>(place);
    butterfly.store(column);
  });
  for (int pass = 0; pass < plan.passes - 1; pass++) {
    stride /= plan.radices[pass];
    run_inner_pass<FORWARD>(column, plan.radices[pass], stride);
  }

  CfBinPair *factors = cf_spectrum_column(&kernel, channel, number);
  const float scale = purpose == Columns::BECOME_KERNEL
                          ? 0.0F
                          : cf_product_scale(&kernel, purpose == Columns::CONVOLVE_NORMALISED);
  with_radix(stride, [&](auto radix) {
    constexpr int RADIX = radix.value;
    run_pass<RADIX>(column, 1, [&](auto &butterfly, int /*place*/) {
      // The kernel is stored point by point, so that neighbouring threads read neighbouring bins.
      const auto factor = [&](int y) -> CfBinPair & {
        return factors[(y - butterfly.first) * (kernel.height / RADIX) + butterfly.first / RADIX];
      };
      butterfly.load(column);
      butterfly.template transform<FORWARD>();
      if (purpose == Columns::BECOME_KERNEL)
        return butterfly.each([&](CfBinPair &point, int y) { factor(y) = point; });
      butterfly.each([&](CfBinPair &point, int y) { point = cf_product(point, factor(y), scale); });
      butterfly.template transform<INVERSE>();
      butterfly.store(column);
    });
  });
  if (purpose == Columns::BECOME_KERNEL)
    return;

  for (int pass = plan.passes - 2; pass >= 0; pass--) {
    run_inner_pass<INVERSE>(column, plan.radices[pass], stride);
    stride *= plan.radices[pass];
  }
  run_pass<OUTER_RADIX>(column, stride, [&](auto &butterfly, int place) {
    butterfly.load(column);
    butterfly.template step<INVERSE>(place);
    butterfly.each([&](CfBinPair &point, int y) {
      if (y < rows.height)
        cf_merge_step(&packed, y, point);
    });
  });
}

} // namespace

void transform_columns(CfDevice *device, const CfLight &rows, const CfSpectrum &kernel,
                       Columns purpose) {
  Plan plan = {};
  int rest = kernel.height / OUTER_RADIX;
  for (const int radix : RADICES)
    for (; rest % radix == 0; rest /= radix)
      plan.radices[plan.passes++] = radix;

  const size_t column_bytes = sizeof(CfBinPair) * kernel.height;
  const size_t limit = gpu(device).shared_limit;
  const bool spills = column_bytes > limit;
  plan.group = MAX_GROUP;
  while (plan.group > 1 && plan.group * column_bytes > limit)
    plan.group /= 2;
  const int threads = min(cf_round_up(plan.group * kernel.height / OUTER_RADIX, WARP), MAX_THREADS);
  const int groups = cf_ceil_div(cf_spectrum_columns(&kernel), plan.group);
  const int per_launch = spills ? min(groups, gpu(device).multiprocessors) : groups;
  if (spills)
    plan.spill =
        reinterpret_cast<CfBinPair *>(cf_device_scratch(device, 3 * column_bytes * per_launch));
  for (; plan.first_group < groups; plan.first_group += per_launch)
    launch(device, spills ? columns_kernel<true> : columns_kernel<false>,
           {dim3(min(per_launch, groups - plan.first_group), 3), dim3(threads),
            spills ? 0 : plan.group * column_bytes},
           rows, kernel, purpose, plan);
}

} // namespace cf
