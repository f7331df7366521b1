// A pass along one axis; see filters/array/lines.h.
//
// A thread makes a run of samples along the axis, and reads each sample that their windows reach
// once. Where the axis's rows are wide, it does so for a few columns, straight from the array.
// Narrow rows go through shared memory, so that neighbouring threads still read and write
// neighbouring samples. Bound by memory, or with many weights by the multiplications.
#include "cuda/array/operations.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int THREADS = 256;
constexpr int WIDE_RUN = 8;
constexpr int NARROW_RUN = 9; // odd, so that the runs start in different banks
constexpr int ANY_TYPE = -1;

// Of a thread, in wide rows. Loads of any type take too much code to be repeated.
template <class T, int TYPE>
constexpr int COLUMNS = TYPE == ANY_TYPE ? 1 : 16 / int(sizeof(T));

template <class T>
__device__ T load(CfSamples from, int64_t i) {
  return sizeof(T) == sizeof(float) ? T(cf_load_float(from, i)) : T(cf_load_double(from, i));
}

template <class T>
__device__ void store(const CfLinePass &pass, int64_t i, T value) {
  if (pass.divisors)
    value /= load<T>({pass.divisors, pass.to.type}, i);
  sizeof(T) == sizeof(float) ? cf_store_float(pass.to, i, float(value))
                             : cf_store_double(pass.to, i, value);
}

// With a TYPE, both arrays have it and NaN is not left out.
template <int TYPE>
__device__ void make_constant(CfLinePass &pass) {
  if constexpr (TYPE != ANY_TYPE) {
    pass.from.type = pass.to.type = CfArrayType(TYPE);
    pass.reading = CF_READ_ALL;
    pass.divisors = nullptr;
  }
}

// Successive rows of the columns that begin at `starts`. No branch lies between the loads.
template <class T, int N, int ROWS>
__device__ void read_rows(const CfLinePass &pass, const int64_t (&starts)[N], int64_t first,
                          Vector<T, N> (&rows)[ROWS]) {
  if (first >= 0 && first + ROWS <= pass.axis.length) {
#pragma unroll
    for (int i = 0; i < ROWS * N; i++) {
      const T value = load<T>(pass.from, starts[i % N] + (first + i / N) * pass.axis.stride);
      rows[i / N][i % N] = CF_AS_READ(pass.reading, value);
    }
    return;
  }
  int64_t sources[ROWS];
#pragma unroll
  for (int i = 0; i < ROWS; i++)
    sources[i] = cf_along(&pass.axis, first + i);
#pragma unroll
  for (int i = 0; i < ROWS; i++) {
    const bool is_beyond = sources[i] == CF_BEYOND;
#pragma unroll
    for (int c = 0; c < N; c++) {
      const T value =
          load<T>(pass.from, starts[c] + (is_beyond ? 0 : sources[i]) * pass.axis.stride);
      rows[i][c] = is_beyond ? T(pass.constant) : CF_AS_READ(pass.reading, value);
    }
  }
}

template <CfCombination HOW, class T, int N>
__device__ void combine(Vector<T, N> &result, const Vector<T, N> &row, T weight = 1) {
#pragma unroll
  for (int c = 0; c < N; c++) {
    const T value = weight * row[c];
    result[c] = CF_COMBINED(HOW, result[c], value);
  }
}

// `read(i, rows)` gives the rows from the ith on of those that the run's windows reach.
template <CfCombination HOW, class T, int N, int RUN, class Read>
__device__ void slide(const CfLinePass &pass, Read read, Vector<T, N> (&results)[RUN]) {
  const auto weight_of = [&](int tap) {
    return HOW == CF_WEIGHTED ? __ldg(static_cast<const T *>(pass.weights) + tap) : T(1);
  };
  Vector<T, N> held[RUN], next[RUN];
  read(0, held);
#pragma unroll
  for (int i = 0; i < RUN * N; i++)
    results[i / N][i % N] = weight_of(0) * held[i / N][i % N];
  for (int first = 0; first + 1 < pass.axis.size; first += RUN) {
    read(first + RUN, next);
#pragma unroll
    for (int tap = 1; tap <= RUN; tap++) {
      if (first + tap >= pass.axis.size)
        break;
      const T weight = weight_of(first + tap);
#pragma unroll
      for (int i = 0; i < RUN; i++)
        combine<HOW>(results[i], (tap + i < RUN ? held : next)[(tap + i) % RUN], weight);
    }
#pragma unroll
    for (int i = 0; i < RUN; i++)
      held[i] = next[i];
  }
}

// Windows without weights that are longer than the run share their middle.
template <CfCombination HOW, class T, int N, int RUN, class Read>
__device__ void share_middle(int size, Read read, Vector<T, N> (&results)[RUN]) {
  read(0, results);
#pragma unroll
  for (int i = RUN - 2; i >= 0; i--)
    combine<HOW>(results[i], results[i + 1]);
  Vector<T, N> rest = {}, next[RUN];
  for (int first = RUN; first < size; first += RUN) {
    read(first, next);
#pragma unroll
    for (int i = 0; i < RUN; i++)
      if (first + i == RUN)
        rest = next[i];
      else if (first + i < size)
        combine<HOW>(rest, next[i]);
  }
  read(size, next);
#pragma unroll
  for (int i = 0; i < RUN; i++) {
    combine<HOW>(results[i], rest);
    combine<HOW>(rest, next[i]);
  }
}

template <CfCombination HOW, class T, int N, int RUN, class Read>
__device__ void make_run(const CfLinePass &pass, Read read, Vector<T, N> (&results)[RUN]) {
  if (HOW != CF_WEIGHTED && pass.axis.size > RUN)
    share_middle<HOW>(pass.axis.size, read, results);
  else
    slide<HOW>(pass, read, results);
}

// The pieces that a launch makes, of which each block of the array has `down` along the axis.
struct Pieces {
  uint64_t begin, end, down;
};

// A piece is a thread's: a run of each of its columns, which lie evenly spaced across the row.
template <class T, int TYPE, CfCombination HOW>
__global__ void __launch_bounds__(THREADS, 2) wide_kernel(CfLinePass pass, T scale, Pieces pieces) {
  constexpr int N = COLUMNS<T, TYPE>;
  make_constant<TYPE>(pass);
  const CfAxis &axis = pass.axis;
  const uint64_t index = pieces.begin + uint64_t(blockIdx.x) * THREADS + threadIdx.x;
  if (index >= pieces.end)
    return;
  const uint64_t spacing = (axis.stride + N - 1) / N, run = index / spacing,
                 block = run / pieces.down;
  const auto top = int64_t((run - block * pieces.down) * WIDE_RUN);
  int64_t starts[N];
#pragma unroll
  for (int c = 0; c < N; c++) { // a column past the row's end makes the thread's first again
    const auto own = int64_t(index - run * spacing), column = own + c * int64_t(spacing);
    starts[c] = int64_t(block) * axis.length * axis.stride + (column < axis.stride ? column : own);
  }
  Vector<T, N> results[WIDE_RUN];
  make_run<HOW>(
      pass, [&](int i, auto &rows) { read_rows(pass, starts, top - axis.before + i, rows); },
      results);
#pragma unroll
  for (int i = 0; i < WIDE_RUN * N; i++)
    if (top + i / N < axis.length)
      store(pass, starts[i % N] + (top + i / N) * axis.stride, results[i / N][i % N] * scale);
}

// The samples of a piece in shared memory, and those that a last read goes past them.
__host__ __device__ int staged_samples(const CfAxis &axis, int threads) {
  return threads * NARROW_RUN + (axis.size + NARROW_RUN) * int(axis.stride);
}

// A piece is a row of threads', each of which makes one run.
template <class T, int TYPE, CfCombination HOW>
__global__ void __launch_bounds__(THREADS) narrow_kernel(CfLinePass pass, T scale, Pieces pieces) {
  using Sample = Vector<T, 1>;
  make_constant<TYPE>(pass);
  const CfAxis &axis = pass.axis;
  const int stride = int(axis.stride), threads = int(blockDim.x), own = int(threadIdx.x);
  const int runs = threads / stride, run = own / stride, column = own % stride;
  const uint64_t index = pieces.begin + uint64_t(blockIdx.x) * blockDim.y + threadIdx.y;
  const uint64_t piece = index < pieces.end ? index : pieces.begin, block = piece / pieces.down;
  const auto top = int64_t((piece - block * pieces.down) * runs * NARROW_RUN);
  const int64_t start[] = {int64_t(block) * axis.length * stride + column};
  Sample *staged = dynamic_shared<Sample>() + threadIdx.y * staged_samples(axis, threads);

  // The rows within the array are one stretch of memory. Few lie beyond its ends.
  const int64_t first = top - axis.before, origin = start[0] - column + first * stride;
  const int reached = runs * NARROW_RUN + axis.size - 1;
  const int begin = int(max(-first, int64_t(0)));
  const int end = int(min(axis.length - first, int64_t(reached)));
  in_batches<NARROW_RUN>(
      begin * stride + own, end * stride, threads,
      [&](int i) { return load<T>(pass.from, origin + i); },
      [&](int i, T value) { staged[i][0] = CF_AS_READ(pass.reading, value); });
#pragma unroll 1
  for (int i = run; i < begin + reached - end; i += runs) {
    const int row = i < begin ? i : i - begin + end;
    Sample one[1];
    read_rows(pass, start, first + row, one);
    staged[row * stride + column] = one[0];
  }
  __syncthreads();

  Sample *line = staged + run * NARROW_RUN * stride + column;
  const auto read = [&](int first, auto &rows) {
#pragma unroll
    for (int i = 0; i < NARROW_RUN; i++)
      rows[i] = line[(first + i) * stride];
  };
  Sample samples[NARROW_RUN];
  make_run<HOW>(pass, read, samples);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < NARROW_RUN; i++)
    line[i * stride] = samples[i];
  __syncthreads();

  const int64_t rest = index < pieces.end ? axis.length - top : 0;
  const int rows = rest < runs * NARROW_RUN ? int(rest) : runs * NARROW_RUN;
  for (int i = own; i < rows * stride; i += threads)
    store(pass, origin + axis.before * stride + i, staged[i][0] * scale);
}

uint64_t parts(uint64_t whole, uint64_t part) {
  return (whole + part - 1) / part;
}

// In launches that each fit the budget. `grid` is for one block, which makes `of_block` pieces.
template <class T>
void launch_pieces(CfDevice *device, void (*kernel)(CfLinePass, T, Pieces), const CfLinePass &pass,
                   Grid grid, int of_block, uint64_t down, uint64_t across) {
  constexpr double NS_PER_TAP = 0.01; // of a thread, in doubles
  const auto step =
      of_block * uint64_t(LAUNCH_BUDGET_NS / NS_PER_TAP / THREADS / (pass.axis.size + WIDE_RUN));
  const uint64_t count = pass.blocks * down * across;
  for (uint64_t begin = 0; begin < count; begin += step) {
    const uint64_t end = min(begin + step, count);
    grid.blocks = unsigned(parts(end - begin, of_block));
    launch(device, kernel, grid, pass, T(cf_pass_scale(&pass)), {begin, end, down});
  }
}

template <class T, int TYPE, CfCombination HOW>
void run_combination(CfDevice *device, const CfLinePass &pass) {
  const CfAxis &axis = pass.axis;
  if (axis.stride < WARP) {
    const uint64_t runs = parts(axis.length, NARROW_RUN), down = parts(runs, THREADS / axis.stride);
    const int threads = int(parts(runs, down) * axis.stride);
    const int bytes = staged_samples(axis, threads) * int(sizeof(T));
    if (const int pieces = min(THREADS / threads, device->shared_limit / 2 / bytes))
      return launch_pieces(device, narrow_kernel<T, TYPE, HOW>, pass,
                           {1, dim3(threads, pieces), size_t(pieces) * bytes}, pieces, down, 1);
  }
  launch_pieces(device, wide_kernel<T, TYPE, HOW>, pass, {1, THREADS}, THREADS,
                parts(axis.length, WIDE_RUN), parts(axis.stride, COLUMNS<T, TYPE>));
}

template <class T, int TYPE>
void run_pass(CfDevice *device, const CfLinePass &pass) {
  (pass.combination == CF_WEIGHTED ? run_combination<T, TYPE, CF_WEIGHTED>
   : pass.combination == CF_MEAN   ? run_combination<T, TYPE, CF_MEAN>
   : pass.combination == CF_LEAST  ? run_combination<T, TYPE, CF_LEAST>
                                   : run_combination<T, TYPE, CF_MOST>)(device, pass);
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
