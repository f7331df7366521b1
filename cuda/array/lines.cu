// A pass along one axis; see filters/array/lines.h.
//
// A thread makes a run of samples along the axis, and reads each sample that their windows reach
// once. Neighbouring threads lie across the axis, where there is room. No shared memory. Bound by
// memory, or with many weights by the multiplications.
#include "cuda/array/operations.cuh"

namespace cf {
namespace {

constexpr int RUN = 8;
constexpr int THREADS = 256;
constexpr int ANY_TYPE = -1;

template <class T>
__device__ T load(CfSamples from, int64_t i) {
  return sizeof(T) == sizeof(float) ? T(cf_load_float(from, i)) : T(cf_load_double(from, i));
}

// The samples of a line, one after the other.
template <class T>
struct Reader {
  const CfLinePass &pass;
  int64_t start, position;

  __device__ T next() {
    const int64_t source = cf_along(&pass.axis, position++);
    if (source == CF_BEYOND)
      return T(pass.constant);
    const T value = load<T>(pass.from, start + source * pass.axis.stride);
    return CF_AS_READ(pass.reading, value);
  }
};

// `held` is a ring, whose places are constants once the taps are unrolled by its length.
template <CfCombination HOW, class T>
__device__ void slide(Reader<T> &line, T (&results)[RUN]) {
  const int size = line.pass.axis.size;
  T held[RUN];
#pragma unroll
  for (int i = 0; i < RUN - 1; i++)
    held[i] = line.next();
  for (int first = 0; first < size; first += RUN) {
#pragma unroll
    for (int tap = 0; tap < RUN; tap++) {
      if (first + tap >= size)
        break;
      held[(tap + RUN - 1) % RUN] = line.next();
      const T weight =
          HOW == CF_WEIGHTED ? __ldg(static_cast<const T *>(line.pass.weights) + first + tap) : 1;
#pragma unroll
      for (int i = 0; i < RUN; i++) {
        const T value = weight * held[(tap + i) % RUN];
        results[i] = first + tap == 0 ? value : CF_COMBINED(HOW, results[i], value);
      }
    }
  }
}

// Long windows without weights share their middle.
template <CfCombination HOW, class T>
__device__ void share_middle(Reader<T> &line, T (&results)[RUN]) {
#pragma unroll
  for (T &result : results)
    result = line.next();
#pragma unroll
  for (int i = RUN - 2; i >= 0; i--)
    results[i] = CF_COMBINED(HOW, results[i], results[i + 1]);
  T rest = line.next();
  const auto take = [&] {
    const T value = line.next();
    rest = CF_COMBINED(HOW, rest, value);
  };
  for (int i = RUN + 1; i < line.pass.axis.size; i++)
    take();
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    if (i > 0)
      take();
    results[i] = CF_COMBINED(HOW, results[i], rest);
  }
}

// With a TYPE, both arrays have it and NaN is not left out.
template <class T, int TYPE, CfCombination HOW>
__global__ void __launch_bounds__(THREADS)
    pass_kernel(CfLinePass pass, T scale, uint64_t begin, uint64_t end) {
  if constexpr (TYPE != ANY_TYPE) {
    pass.from.type = pass.to.type = CfArrayType(TYPE);
    pass.reading = CF_READ_ALL;
    pass.divisors = nullptr;
  }
  const uint64_t index = begin + uint64_t(blockIdx.x) * THREADS + threadIdx.x;
  if (index >= end)
    return;
  const CfAxis &axis = pass.axis;
  const uint64_t runs = (axis.length + RUN - 1) / RUN, run = index / axis.stride,
                 block = run / runs;
  const auto top = int64_t((run - block * runs) * RUN);
  const auto start = int64_t(index + (block * axis.length - run) * axis.stride);
  Reader<T> line = {pass, start, top - axis.before};
  T results[RUN] = {};
  if (HOW != CF_WEIGHTED && axis.size > RUN)
    share_middle<HOW>(line, results);
  else
    slide<HOW>(line, results);

#pragma unroll
  for (int i = 0; i < RUN; i++) {
    if (top + i >= axis.length)
      break;
    const int64_t place = start + (top + i) * axis.stride;
    T value = results[i] * scale;
    if (pass.divisors)
      value /= load<T>({pass.divisors, pass.to.type}, place);
    sizeof(T) == sizeof(float) ? cf_store_float(pass.to, place, float(value))
                               : cf_store_double(pass.to, place, value);
  }
}

template <class T, int TYPE>
void run_pass(CfDevice *device, const CfLinePass &pass) {
  constexpr double NS_PER_TAP = 0.005; // of a thread, in doubles
  const auto kernel = pass.combination == CF_WEIGHTED ? pass_kernel<T, TYPE, CF_WEIGHTED>
                      : pass.combination == CF_MEAN   ? pass_kernel<T, TYPE, CF_MEAN>
                      : pass.combination == CF_LEAST  ? pass_kernel<T, TYPE, CF_LEAST>
                                                      : pass_kernel<T, TYPE, CF_MOST>;
  const uint64_t count = pass.blocks * ((pass.axis.length + RUN - 1) / RUN) * pass.axis.stride;
  const auto step = uint64_t(LAUNCH_BUDGET_NS / NS_PER_TAP / (pass.axis.size + RUN));
  for (uint64_t begin = 0; begin < count; begin += step) {
    const uint64_t end = min(begin + step, count);
    launch(device, kernel, {dim3(cf_ceil_div(int(end - begin), THREADS)), THREADS}, pass,
           T(cf_pass_scale(&pass)), begin, end);
  }
}

} // namespace

void pass_along(CfDevice *device, const CfLinePass *pass) {
  const bool is_plain =
      pass->from.type == pass->to.type && pass->reading == CF_READ_ALL && !pass->divisors;
  switch (is_plain ? pass->to.type : ANY_TYPE) {
  case CF_UINT8:
    return run_pass<float, CF_UINT8>(device, *pass);
  case CF_INT16:
    return run_pass<float, CF_INT16>(device, *pass);
  case CF_UINT16:
    return run_pass<float, CF_UINT16>(device, *pass);
  case CF_FLOAT32:
    return run_pass<float, CF_FLOAT32>(device, *pass);
  case CF_FLOAT64:
    return run_pass<double, CF_FLOAT64>(device, *pass);
  default:
    return (cf_takes_doubles(pass) ? run_pass<double, ANY_TYPE> : run_pass<float, ANY_TYPE>)(device,
                                                                                             *pass);
  }
}

} // namespace cf
