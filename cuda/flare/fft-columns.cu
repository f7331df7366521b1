// The columns of a convolution: forward, times the kernel and back, without leaving the block.
//
// A block holds a few columns of twins (see filters/flare/spectrum.h) in shared memory, or where
// they do not fit, in scratch. In each pass a thread transforms a comb of up to 16 in registers, in
// place. That scrambles the spectrum, but the kernel's likewise, and the way back undoes it. The
// outermost passes work straight on the rows, and the innermost multiplies. Bound by the
// rows' short accesses and by the barriers between passes.
#include "cuda/flare/dft.cuh"
#include "cuda/flare/fft.cuh"

namespace cf {
namespace {

constexpr int MAX_THREADS = 512;
constexpr int MAX_GROUP = 4; // columns that fill a sector of each row
constexpr int MAX_PASSES = 8;
constexpr int FORWARD = -1, INVERSE = 1;

// Every height is a multiple of the first. Odd ones come last, where combs lie a radix apart and
// only those keep their banks apart.
constexpr int RADICES[] = {16, 8, 4, 2, 15, 9, 5, 3};
constexpr int OUTER_RADIX = RADICES[0];
static_assert(CF_LEAST_CANVAS >= 2 * OUTER_RADIX && CF_CANVAS_UNIT % OUTER_RADIX == 0);

struct Plan {
  int radices[MAX_PASSES], passes; // after the outermost
  int group;                       // columns in a block
  int first_group;                 // of this launch
  CfTwins *spill;
};

template <int INDEX = 0, class Function>
__device__ __forceinline__ void with_radix(int radix, Function function) {
  if constexpr (INDEX < G_N_ELEMENTS(RADICES)) {
    constexpr int RADIX = RADICES[INDEX];
    if (radix == RADIX)
      function(std::integral_constant<int, RADIX>{});
    else
      with_radix<INDEX + 1>(radix, function);
  }
}

// A thread's column. Those of a block are interleaved, as are their threads.
struct Column {
  CfTwins *twins;
  int group, height;
  int first_comb;

  __device__ CfTwins &operator[](int y) const { return twins[y * group]; }
};

// Terms `first`, `first + stride` and so on of a column.
template <int RADIX>
struct Comb {
  int first, stride;
  CfTwins teeth[RADIX];

  template <class Visit>
  __device__ __forceinline__ void each(Visit visit) {
#pragma unroll
    for (int k = 0; k < RADIX; k++)
      visit(teeth[k], first + k * stride);
  }

  __device__ __forceinline__ void load(const Column &column) {
    each([&](CfTwins &tooth, int y) { tooth = column[y]; });
  }

  __device__ __forceinline__ void store(const Column &column) {
    each([&](CfTwins &tooth, int y) { column[y] = tooth; });
  }

  template <int SIGN>
  __device__ __forceinline__ void transform() {
#pragma unroll
    for (int twin = 0; twin < 2; twin++) {
      CfComplex line[RADIX];
#pragma unroll
      for (int k = 0; k < RADIX; k++)
        line[k] = teeth[k].at[twin];
      dft<SIGN>(line);
#pragma unroll
      for (int k = 0; k < RADIX; k++)
        teeth[k].at[twin] = line[k];
    }
  }

  // The twiddle factors between this pass and the next one in.
  template <int SIGN>
  __device__ __forceinline__ void turn(int place) {
    CfComplex turns[RADIX];
    sincospif(float(2 * SIGN * place) / float(stride * RADIX), &turns[1].im, &turns[1].re);
#pragma unroll
    for (int k = 1; k < RADIX; k++) {
      turns[k] = k == 1 ? turns[1] : cf_times(turns[k / 2], turns[k - k / 2]);
      teeth[k] = {{cf_times(teeth[k].at[0], turns[k]), cf_times(teeth[k].at[1], turns[k])}};
    }
  }

  template <int SIGN>
  __device__ __forceinline__ void step(int place) {
    if constexpr (SIGN == INVERSE)
      turn<SIGN>(place);
    transform<SIGN>();
    if constexpr (SIGN == FORWARD)
      turn<SIGN>(place);
  }
};

// Calls `visit(comb, place)`, with the comb's place among those that it is interleaved with.
template <int RADIX, class Visit>
__device__ __forceinline__ void run_pass(const Column &column, int stride, Visit visit) {
  for (int i = column.first_comb; i < column.height / RADIX; i += int(blockDim.x) / column.group) {
    const int place = int(unsigned(i) % unsigned(stride));
    Comb<RADIX> comb = {(i - place) * RADIX + place, stride};
    visit(comb, place);
  }
  __syncthreads();
}

template <int SIGN>
__device__ __forceinline__ void run_inner_pass(const Column &column, int radix, int stride) {
  with_radix(radix, [&](auto constant) {
    run_pass<constant.value>(column, stride, [&](auto &comb, int place) {
      comb.load(column);
      comb.template step<SIGN>(place);
      comb.store(column);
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
  CfTwins *twins =
      SPILLS ? plan.spill + size_t(channel * gridDim.x + blockIdx.x) * plan.group * kernel.height
             : dynamic_shared<CfTwins>();
  const Column column = {twins + own, plan.group, kernel.height,
                         number < cf_spectrum_columns(&kernel) ? int(threadIdx.x) / plan.group
                                                               : kernel.height};
  CfComplex delay;
  sincospif(-float(number) / float(kernel.row_terms), &delay.im, &delay.re);
  const CfTangle tangle = cf_tangle_of(&rows, channel, number, delay);

  int stride = kernel.height / OUTER_RADIX;
  run_pass<OUTER_RADIX>(column, stride, [&](auto &comb, int place) {
    comb.each([&](CfTwins &tooth, int y) {
      tooth = y < rows.height ? cf_read_tangled(&tangle, y) : CfTwins{};
    });
    comb.each([&](CfTwins &tooth, int /*y*/) { tooth = cf_untangle(&tangle, tooth); });
    comb.template step<FORWARD>(place);
    comb.store(column);
  });
  for (int pass = 0; pass < plan.passes - 1; pass++) {
    stride /= plan.radices[pass];
    run_inner_pass<FORWARD>(column, plan.radices[pass], stride);
  }

  CfTwins *factors = cf_spectrum_column(&kernel, channel, number);
  const float scale = purpose == Columns::BECOME_KERNEL
                          ? 0.0F
                          : cf_product_scale(&kernel, purpose == Columns::CONVOLVE_NORMALISED);
  with_radix(stride, [&](auto radix) {
    constexpr int RADIX = radix.value;
    run_pass<RADIX>(column, 1, [&](auto &comb, int /*place*/) {
      // The kernel is stored tooth by tooth, so that neighbouring threads read neighbouring terms.
      const auto factor = [&](int y) -> CfTwins & {
        return factors[(y - comb.first) * (kernel.height / RADIX) + comb.first / RADIX];
      };
      comb.load(column);
      comb.template transform<FORWARD>();
      if (purpose == Columns::BECOME_KERNEL)
        return comb.each([&](CfTwins &tooth, int y) { factor(y) = tooth; });
      comb.each([&](CfTwins &tooth, int y) { tooth = cf_product(tooth, factor(y), scale); });
      comb.template transform<INVERSE>();
      comb.store(column);
    });
  });
  if (purpose == Columns::BECOME_KERNEL)
    return;

  for (int pass = plan.passes - 2; pass >= 0; pass--) {
    run_inner_pass<INVERSE>(column, plan.radices[pass], stride);
    stride *= plan.radices[pass];
  }
  run_pass<OUTER_RADIX>(column, stride, [&](auto &comb, int place) {
    comb.load(column);
    comb.template step<INVERSE>(place);
    comb.each([&](CfTwins &tooth, int y) {
      if (y < rows.height)
        cf_tangle(&tangle, y, tooth);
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

  const size_t column_bytes = sizeof(CfTwins) * kernel.height;
  const size_t limit = gpu(device).shared_limit;
  const bool spills = column_bytes > limit;
  plan.group = MAX_GROUP;
  while (plan.group > 1 && plan.group * column_bytes > limit)
    plan.group /= 2;
  const int threads =
      std::min(cf_round_up(plan.group * kernel.height / OUTER_RADIX, WARP), MAX_THREADS);
  const int groups = cf_ceil_div(cf_spectrum_columns(&kernel), plan.group);
  const int per_launch = spills ? std::min(groups, gpu(device).multiprocessors) : groups;
  if (spills)
    plan.spill =
        reinterpret_cast<CfTwins *>(cf_device_scratch(device, 3 * column_bytes * per_launch));
  for (; plan.first_group < groups; plan.first_group += per_launch)
    launch(device, spills ? columns_kernel<true> : columns_kernel<false>,
           {dim3(std::min(per_launch, groups - plan.first_group), 3), dim3(threads),
            spills ? 0 : plan.group * column_bytes},
           rows, kernel, purpose, plan);
}

} // namespace cf
