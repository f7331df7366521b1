// The passes of a long Fourier transform, on two lines in a block's shared memory, or where they do
// not fit, in scratch.
//
// The way in is by decimation in frequency: in each pass a thread does a butterfly of up to 18
// points in registers, in place. That leaves the spectrum in digit-reversed order, which a product
// does not mind, and decimation in time undoes it on the way out. The caller feeds the outermost
// passes and does the innermost, so those take no trip through shared memory.
#pragma once

#include "cuda/flare/dft.cuh"
#include "cuda/launch.cuh"

namespace cf::fft {

constexpr int LINES = 2; // interleaved, as are their threads
constexpr int FORWARD = -1, INVERSE = 1;
constexpr int MAX_PASSES = 8;

// Every length is a multiple of the first. Odd ones come last, where butterflies lie a radix apart
// and only those keep their banks apart.
constexpr int RADICES[] = {16, 18, 8, 4, 2, 15, 9, 5, 3};
constexpr int OUTER_RADIX = RADICES[0];
static_assert(CF_LEAST_CANVAS >= 2 * OUTER_RADIX && CF_CANVAS_UNIT % OUTER_RADIX == 0);

struct Plan {
  int length;
  int radices[MAX_PASSES], passes; // after the outermost
  int first_block;                 // of this launch, in each channel
  CfComplex *spill;
};

inline Plan plan_for(int length) {
  Plan plan = {length};
  int rest = length / OUTER_RADIX;
  for (const int radix : RADICES)
    for (; rest % radix == 0; rest /= radix)
      plan.radices[plan.passes++] = radix;
  return plan;
}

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

// exp(2 pi i turns)
__device__ inline CfComplex turned(float turns) {
  CfComplex result;
  sincospif(2.0F * turns, &result.im, &result.re);
  return result;
}

// Points `first`, `first + stride` and so on of a line. It is butterfly `number` of its pass, and
// has `place` among those that it is interleaved with.
template <int RADIX>
struct Butterfly {
  static constexpr int SIZE = RADIX;
  int number, place, first, stride;
  CfComplex points[RADIX];

  // Calls `visit(point, k)`.
  template <class Visit>
  __device__ __forceinline__ void each(Visit visit) {
#pragma unroll
    for (int k = 0; k < RADIX; k++)
      visit(points[k], k);
  }

  __device__ int index(int k) const {
    return first + k * stride;
  }

  // The twiddle factors between this pass and the next one in.
  template <int SIGN>
  __device__ __forceinline__ void twiddle() {
    CfComplex twiddles[RADIX];
    twiddles[1] = turned(float(SIGN * place) / float(stride * RADIX));
#pragma unroll
    for (int k = 1; k < RADIX; k++) {
      twiddles[k] = k == 1 ? twiddles[1] : cf_times(twiddles[k / 2], twiddles[k - k / 2]);
      points[k] = cf_times(points[k], twiddles[k]);
    }
  }

  template <int SIGN>
  __device__ __forceinline__ void step() {
    if constexpr (SIGN == INVERSE)
      twiddle<SIGN>();
    dft<SIGN>(points);
    if constexpr (SIGN == FORWARD)
      twiddle<SIGN>();
  }
};

// A thread's line. The grid has a row of blocks for each channel.
template <bool SPILLS>
struct Line {
  const Plan &plan;
  int block = plan.first_block + int(blockIdx.x), channel = int(blockIdx.y);
  int own = int(threadIdx.x % LINES);
  CfComplex *points =
      own + (SPILLS ? plan.spill + size_t(channel * gridDim.x + blockIdx.x) * LINES * plan.length
                    : dynamic_shared<CfComplex>());

  template <class B>
  __device__ __forceinline__ void load(B &butterfly) const {
    butterfly.each([&](CfComplex &point, int k) { point = points[LINES * butterfly.index(k)]; });
  }

  template <class B>
  __device__ __forceinline__ void store(B &butterfly) const {
    butterfly.each([&](CfComplex &point, int k) { points[LINES * butterfly.index(k)] = point; });
  }

  template <int RADIX, class Visit>
  __device__ __forceinline__ void run_pass(int stride, Visit visit) const {
#pragma unroll 1
    for (int i = int(threadIdx.x / LINES); i * RADIX < plan.length; i += int(blockDim.x / LINES)) {
      const int place = int(unsigned(i) % unsigned(stride));
      Butterfly<RADIX> butterfly = {i, place, (i - place) * RADIX + place, stride};
      visit(butterfly);
    }
  }

  template <int SIGN>
  __device__ __forceinline__ void run_middle_pass(int radix, int stride) const {
    with_radix(radix, [&](auto constant) {
      run_pass<constant.value>(stride, [&](auto &butterfly) {
        load(butterfly);
        butterfly.template step<SIGN>();
        store(butterfly);
      });
    });
    __syncthreads();
  }

  // All passes but the innermost. `read(butterfly)` gives the first its points.
  template <class Read>
  __device__ __forceinline__ void go_in(Read read) const {
    int stride = plan.length / OUTER_RADIX;
    run_pass<OUTER_RADIX>(stride, [&](auto &butterfly) {
      read(butterfly);
      butterfly.template step<FORWARD>();
      store(butterfly);
    });
    __syncthreads();
#pragma unroll 1
    for (int pass = 0; pass < plan.passes - 1; pass++) {
      stride /= plan.radices[pass];
      run_middle_pass<FORWARD>(plan.radices[pass], stride);
    }
  }

  template <class Visit>
  __device__ __forceinline__ void run_innermost(Visit visit) const {
    with_radix(plan.radices[plan.passes - 1], [&](auto radix) { run_pass<radix.value>(1, visit); });
  }

  // Where a bin of the innermost pass is stored, so that neighbouring threads have neighbours.
  template <class B>
  __device__ int place_of(const B &butterfly, int k) const {
    return k * (plan.length / B::SIZE) + butterfly.number;
  }

  // The passes after the innermost. `write(butterfly)` takes the points of the last.
  template <class Write>
  __device__ __forceinline__ void come_out(Write write) const {
    __syncthreads();
    int stride = plan.radices[plan.passes - 1];
#pragma unroll 1
    for (int pass = plan.passes - 2; pass >= 0; pass--) {
      run_middle_pass<INVERSE>(plan.radices[pass], stride);
      stride *= plan.radices[pass];
    }
    run_pass<OUTER_RADIX>(stride, [&](auto &butterfly) {
      load(butterfly);
      butterfly.template step<INVERSE>();
      write(butterfly);
    });
  }
};

} // namespace cf::fft
