// The tent filter in linear time, along the rows and then down the columns, in place.
//
// A line is cut into 32 segments, a thread for each. Seen from outside, a segment is only its sum
// and its first moment, which the threads of a line exchange through shared memory. What all other
// segments add to a thread's own is then a straight line. Every weight is positive, so highlights
// never cancel. Bound by memory: a read, a second one from cache, and a write.
#include "cuda/operations.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int SEGMENTS = 32;

// Lanes run along a row's segments, 4 samples at a time, or across 16 columns, one at a time.
template <bool ACROSS>
struct Axis {
  static constexpr int RUN = ACROSS ? 4 : 1;
  static constexpr int LINES = ACROSS ? 4 : 16;
  static constexpr int BATCH = ACROSS ? 4 : 16; // loads in flight
};

template <bool ACROSS>
__global__ void tent_kernel(CfLight light) {
  constexpr int RUN = Axis<ACROSS>::RUN;
  constexpr int BATCH = Axis<ACROSS>::BATCH;
  using Run = Vector<float, RUN>;
  __shared__ float2 moments[SEGMENTS][Axis<ACROSS>::LINES];
  const int segment = int(ACROSS ? threadIdx.x : threadIdx.y);
  const int slot = int(ACROSS ? threadIdx.y : threadIdx.x);
  const int line = int(blockIdx.x) * Axis<ACROSS>::LINES + slot;
  const bool exists = line < (ACROSS ? 3 * light.height : light.width);
  const int length = ACROSS ? light.width : light.height;
  const int span = cf_round_up(cf_ceil_div(length, SEGMENTS), RUN);
  const int begin = segment * span;
  const int count = exists ? min(span, length - begin) : 0;
  const ptrdiff_t step = ACROSS ? 1 : 3 * ptrdiff_t(light.pitch);
  float *own =
      (ACROSS ? cf_light_row(&light, 0, line) : cf_light_row(&light, 0, int(blockIdx.y)) + line) +
      begin * step;

  const auto walk = [&](auto visit) {
    for (int first = 0; first < count; first += BATCH * RUN) {
      Run runs[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        if (first + i * RUN < count)
          runs[i] = *reinterpret_cast<Run *>(own + (first + i * RUN) * step);
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        if (first + i * RUN < count)
          visit(runs[i], first + i * RUN);
    }
  };

  float2 moment = {};
  walk([&](Run run, int first) {
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      const float sample = first + i < count ? run[i] : 0.0F;
      moment.x += sample;
      moment.y += float(first + i) * sample;
    }
  });
  moments[segment][slot] = moment;
  __syncthreads();

  // The weighted sum at the segment's start, and its slope until a sample of its own is passed.
  float start = 0.0F;
  float slope = 0.0F;
#pragma unroll
  for (int other = 0; other < SEGMENTS; other++) {
    const float2 theirs = moments[other][slot];
    const float side = other < segment ? -1.0F : 1.0F;
    start += float(length - abs(other - segment) * span) * theirs.x - side * theirs.y;
    slope += side * theirs.x;
  }

  float passed = 0.0F;
  float bend = 0.0F;
  walk([&](Run run, int first) {
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      const float sum = start + float(first + i) * slope - 2.0F * bend;
      passed += run[i];
      bend += passed;
      run[i] = __fdividef(sum, cf_tent_total(begin + first + i, length));
    }
    *reinterpret_cast<Run *>(own + first * step) = run;
  });
}

} // namespace

void tent(CfDevice *device, const CfLight *light) {
  constexpr int ROWS = Axis<true>::LINES;
  constexpr int COLUMNS = Axis<false>::LINES;
  launch(device, tent_kernel<true>,
         {dim3(cf_ceil_div(3 * light->height, ROWS)), dim3(SEGMENTS, ROWS)}, *light);
  launch(device, tent_kernel<false>,
         {dim3(cf_ceil_div(light->width, COLUMNS), 3), dim3(COLUMNS, SEGMENTS)}, *light);
}

} // namespace cf
