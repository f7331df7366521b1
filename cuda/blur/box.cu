// The exact box blur of integer samples, in one pass at any radius.
//
// A block walks down a band of rows. Each thread keeps the running sums of a few columns in
// registers. For every row the block turns them into a prefix sum in shared memory, of which a
// window is the difference of two entries. A tall window starts from a table of sums down to every
// 16th row, rather than from all its rows. Bound by memory, then by the two barriers of a row.
#include "cuda/blur/operations.cuh"
#include "cuda/blur/weighting.cuh"
#include "cuda/warp.cuh"

namespace cf {
namespace {

constexpr int MOST_THREADS = 1024;
// Four channels of long sums need more registers than that leaves.
constexpr int FEWER_THREADS = 640;
constexpr int TABLE_STEP = 16;
constexpr int TALLEST_WITHOUT_TABLE = 96;

template <class Sum>
struct Plan {
  CfRadius radius;
  int strip_width, band_height; // a block's output
  uint32_t reciprocal;          // of the area: 2^(32 + reciprocal_shift) / area, rounded up
  int reciprocal_shift;
  Sum *table; // row k holds the sums of rows 0 to 16k - 1
  int table_pitch;
  Sum *spill; // takes the prefix sums where shared memory cannot
};

// The sums of one thread's columns.
template <class L, class Sum>
struct Columns {
  static constexpr int C = L::CHANNELS;
  static constexpr int PIXELS = C == 1 ? 8 : 4;
  static constexpr int SAMPLES = PIXELS * C;
  using Row = Packed<typename L::Sample, SAMPLES>;
  using Sums = Vector<Sum, SAMPLES>;

  const CfPlane &src;
  int first; // sample
  Sums sums = {};

  __device__ Row load(int y) const {
    return Row::load(cf_nearest_row(&src, y), first, cf_row_samples(&src));
  }

  __device__ void add(const Row &row, int times) {
#pragma unroll
    for (int i = 0; i < SAMPLES; i += C) {
      uint32_t pixel[C];
#pragma unroll
      for (int c = 0; c < C; c++)
        pixel[c] = row.code(src, i + c);
      weight_by_alpha<L>(src, pixel);
#pragma unroll
      for (int c = 0; c < C; c++)
        sums[i + c] += Sum(times) * pixel[c];
    }
  }

  __device__ void add_rows(int begin, int end) {
#pragma unroll 4
    for (int y = begin; y < end; y++)
      add(load(y), 1);
  }

  __device__ Sums &table_entry(const Plan<Sum> &plan, int k) const {
    return *reinterpret_cast<Sums *>(plan.table + size_t(k) * plan.table_pitch + first);
  }

  __device__ void start_window(const Plan<Sum> &plan, int top, int bottom) {
    if (first >= cf_row_samples(&src))
      return;
    const int begin = max(top, 0);
    const int end = min(bottom + 1, src.height);
    if (top < begin)
      add(load(0), begin - top);
    if (bottom >= end)
      add(load(end), bottom + 1 - end);
    const int from = cf_ceil_div(begin, TABLE_STEP);
    const int to = end / TABLE_STEP;
    if (!plan.table || from >= to)
      return add_rows(begin, end);
    add_rows(begin, from * TABLE_STEP);
    add_rows(to * TABLE_STEP, end);
    const Sums above = table_entry(plan, from);
    const Sums through = table_entry(plan, to);
#pragma unroll
    for (int i = 0; i < SAMPLES; i++)
      sums[i] += through[i] - above[i];
  }
};

template <class L, class Sum>
__global__ void sum_table_rows(const __grid_constant__ CfPlane src, Plan<Sum> plan) {
  Columns<L, Sum> columns{src, thread_x() * Columns<L, Sum>::SAMPLES};
  if (columns.first >= cf_row_samples(&src))
    return;
  const int k = int(blockIdx.y);
  if (k > 0)
    columns.add_rows((k - 1) * TABLE_STEP, k * TABLE_STEP);
  columns.table_entry(plan, k) = columns.sums;
}

template <class Sum>
__global__ void accumulate_table(Sum *table, int pitch, int rows) {
  constexpr int BATCH = 32; // loads in flight
  if (thread_x() >= pitch)
    return;
  Sum *column = table + thread_x();
  Sum total = 0;
  in_batches<BATCH>(
      0, rows, 1, [&](int row) { return column[size_t(row) * pitch]; },
      [&](int row, Sum sum) { column[size_t(row) * pitch] = total += sum; });
}

// For quotients of up to 16 bits, where a float is off by one at most.
template <class Sum>
__device__ uint32_t divide_rounded(Sum dividend, Sum divisor) {
  dividend += divisor / 2;
  const auto guess = uint32_t(__fdividef(float(dividend), float(divisor)));
  const auto rest = std::make_signed_t<Sum>(dividend - guess * divisor);
  return guess + (rest >= std::make_signed_t<Sum>(divisor)) - (rest < 0);
}

template <class Sum>
__device__ uint32_t mean(const Plan<Sum> &plan, Sum sum) {
  const uint32_t area = cf_window_area(plan.radius);
  if constexpr (sizeof(Sum) == 4)
    return __umulhi(sum + area / 2, plan.reciprocal) >> plan.reciprocal_shift;
  else
    return divide_rounded<Sum>(sum, area);
}

// A row's prefix sums. A gap after each thread's pixels keeps the threads' banks apart.
template <class Sum, int C, int PIXELS>
struct Prefix {
  using Pixel = Vector<Sum, C>;
  Pixel *entries;

  __device__ static int position(int x) { return x + (x >> (PIXELS == 4 ? 2 : 3)); }

  // The entries of PIXELS successive pixels, which straddle one gap at most.
  struct Run {
    const Pixel *first;
    int before_gap;
    __device__ Pixel operator[](int i) const { return (i < before_gap ? first : first + 1)[i]; }
  };

  __device__ Run run(int offset) const {
    return {entries + int(threadIdx.x) * (PIXELS + 1) + position(offset),
            PIXELS - (offset & (PIXELS - 1))};
  }

  __device__ void build(const Vector<Sum, C * PIXELS> &columns, Pixel *warp_totals) const {
    const int warp = int(threadIdx.x / WARP);
    Pixel before;
    Pixel through;
#pragma unroll
    for (int c = 0; c < C; c++) {
      Sum own = 0;
#pragma unroll
      for (int i = 0; i < PIXELS; i++)
        own += columns[i * C + c];
      through[c] = warp_prefix_sum(own);
      before[c] = through[c] - own;
    }
    if (lane_index() == WARP - 1)
      warp_totals[warp] = through;
    __syncthreads();
    const Pixel earlier = lane_index() < warp ? warp_totals[lane_index()] : Pixel{};
#pragma unroll
    for (int c = 0; c < C; c++)
      before[c] += warp_sum(earlier[c]);
#pragma unroll
    for (int i = 0; i < PIXELS; i++) {
#pragma unroll
      for (int c = 0; c < C; c++)
        before[c] += columns[i * C + c];
      entries[threadIdx.x * (PIXELS + 1) + i] = before;
    }
    __syncthreads();
  }

  // The same for a row that continues with its edge pixels, `last` being the last real one.
  struct ContinuedRun {
    const Pixel *entries;
    int first, last;
    Pixel edge;

    __device__ Pixel operator[](int i) const {
      const int inside = cf_clamp(first + i, 0, last);
      Pixel sum = entries[position(inside)];
#pragma unroll
      for (int c = 0; c < C; c++)
        sum[c] += Sum(first + i - inside) * edge[c];
      return sum;
    }
  };

  __device__ ContinuedRun continued_run(int offset, int last) const {
    const int edge_x = offset < 0 ? 0 : last;
    Pixel edge = entries[position(edge_x)];
    const Pixel previous = edge_x > 0 ? entries[position(edge_x - 1)] : Pixel{};
#pragma unroll
    for (int c = 0; c < C; c++)
      edge[c] -= previous[c];
    return {entries, int(threadIdx.x) * PIXELS + offset, last, edge};
  }
};

template <class L, class Sum>
__device__ void finish_pixel(const CfPlane &src, const Plan<Sum> &plan, int x, int y,
                             const Sum *window, uint32_t *stored) {
  using T = typename L::Sample;
#pragma unroll
  for (int c = 0; c < L::CHANNELS; c++) {
    if constexpr (L::HAS_ALPHA) {
      const Sum weight = alpha_of(src, window);
      if (is_alpha(src, c))
        stored[c] = mean(plan, weight);
      else if (weight > 0)
        stored[c] = divide_rounded(window[c], weight);
      else
        stored[c] = reinterpret_cast<const T *>(cf_row(&src, y))[min(x, src.width - 1) * 4 + c];
    } else {
      stored[c] = mean(plan, window[c]) << (sizeof(T) == 2 ? src.shift : 0);
    }
  }
}

template <class L, class Sum, int MAX_THREADS>
__global__ void __launch_bounds__(MAX_THREADS, 1)
    box_kernel(DependentLaunch dependency, const __grid_constant__ CfPlane src, CfPlane dst,
               Plan<Sum> plan) {
  using Own = Columns<L, Sum>;
  constexpr int C = Own::C;
  constexpr int PIXELS = Own::PIXELS;
  using Pixel = Vector<Sum, C>;

  const DependencyGuard guard(dependency);
  auto *warp_totals = dynamic_shared<Pixel>();
  Prefix<Sum, C, PIXELS> prefix{warp_totals + WARP};
  if (sizeof(Sum) == 8 && plan.spill)
    prefix.entries = reinterpret_cast<Pixel *>(plan.spill) +
                     size_t(blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x * (PIXELS + 1);

  const CfRadius radius = plan.radius;
  const int thread = int(threadIdx.x);
  const int strip = int(blockIdx.x) * plan.strip_width;
  const int origin = max(strip - radius.x - 1, 0) / PIXELS * PIXELS;
  const int x = origin + thread * PIXELS;
  const bool has_output = x >= strip && x < min(strip + plan.strip_width, src.width);
  const bool near_edge =
      __any_sync(ALL_LANES, has_output && (x <= radius.x || x + PIXELS + radius.x > src.width));
  const int last = min(src.width - origin, int(blockDim.x) * PIXELS) - 1;
  const int top = int(blockIdx.y) * plan.band_height;

  Own columns{src, x * C};
  auto entering = columns.load(top + radius.y);
  auto leaving = columns.load(top - radius.y - 1);
  columns.start_window(plan, top - radius.y - 1, top + radius.y - 1);
  for (int y = top; y < min(top + plan.band_height, src.height); y++) {
    columns.add(entering, 1);
    columns.add(leaving, -1);
    entering = columns.load(y + 1 + radius.y);
    leaving = columns.load(y - radius.y);
    prefix.build(columns.sums, warp_totals);
    if (!has_output)
      continue;

    uint32_t stored[Own::SAMPLES];
    const auto finish = [&](const auto &through, const auto &before) {
#pragma unroll
      for (int i = 0; i < PIXELS; i++) {
        Pixel window = through[i];
        const Pixel outside = before[i];
#pragma unroll
        for (int c = 0; c < C; c++)
          window[c] -= outside[c];
        finish_pixel<L>(src, plan, x + i, y, window.at, stored + i * C);
      }
    };
    // Worked out afresh for each row: kept, the addresses would not fit in registers.
    int reach = radius.x;
    asm volatile("" : "+r"(reach));
    if (near_edge)
      finish(prefix.continued_run(reach, last), prefix.continued_run(-reach - 1, last));
    else
      finish(prefix.run(reach), prefix.run(-reach - 1));
    Own::Row::of(stored).store(cf_row(&dst, y), x * C, cf_row_samples(&dst));
  }
}

template <class L, class Sum, int MAX_THREADS = MOST_THREADS>
void launch_box(CfDevice *device, const CfPlane &src, const CfPlane &dst, CfRadius radius,
                CfOrder order) {
  using Own = Columns<L, Sum>;
  constexpr int PIXELS = Own::PIXELS;
  constexpr int THREAD_BYTES = (PIXELS + 1) * Own::C * sizeof(Sum);
  constexpr int TOTALS_BYTES = WARP * Own::C * sizeof(Sum);
  constexpr int LEAST_BAND_HEIGHT = 4;

  const int halo = 2 * cf_round_up(radius.x + 1, PIXELS);
  if constexpr (Own::C * sizeof(Sum) == 32 && MAX_THREADS > FEWER_THREADS) {
    if (src.width <= FEWER_THREADS * PIXELS || 4 * halo <= FEWER_THREADS * PIXELS)
      return launch_box<L, Sum, FEWER_THREADS>(device, src, dst, radius, order);
  }
  const int fitting = (gpu(device).shared_limit - TOTALS_BYTES) / THREAD_BYTES / WARP * WARP;
  const bool spills = fitting * PIXELS < min(src.width, halo + halo / 4);
  const int widest = (spills ? MAX_THREADS : min(fitting, MAX_THREADS)) * PIXELS;
  const int strips = src.width <= widest ? 1 : cf_ceil_div(src.width, widest - halo);

  Plan<Sum> plan = {radius};
  plan.strip_width = cf_round_up(cf_ceil_div(src.width, strips), PIXELS);
  const int threads = cf_round_up((plan.strip_width + (strips > 1 ? halo : 0)) / PIXELS, WARP);
  const int resident = gpu(device).multiprocessors * (MAX_THREADS / threads);
  plan.band_height = max(cf_ceil_div(src.height, max(resident / strips, 1)), LEAST_BAND_HEIGHT);
  const int bands = cf_ceil_div(src.height, plan.band_height);
  const uint32_t area = cf_window_area(radius);
  plan.reciprocal_shift = cf_bit_width(area) - 1;
  plan.reciprocal = uint32_t((uint64_t(1) << (32 + plan.reciprocal_shift)) / area + 1);

  const int table_rows = 2 * radius.y + 1 > TALLEST_WITHOUT_TABLE ? src.height / TABLE_STEP + 1 : 0;
  plan.table_pitch = cf_round_up(cf_row_samples(&src), Own::SAMPLES);
  const size_t table_size = size_t(table_rows) * plan.table_pitch;
  const size_t spill_size =
      spills ? size_t(strips) * bands * threads * THREAD_BYTES / sizeof(Sum) : 0;
  auto *scratch =
      reinterpret_cast<Sum *>(cf_device_scratch(device, (table_size + spill_size) * sizeof(Sum)));
  if (!scratch)
    return;
  plan.table = table_rows > 0 ? scratch : nullptr;
  plan.spill = spills ? scratch + table_size : nullptr;

  cf_device_chose(device, "running sums of %d bits%s", int(8 * sizeof(Sum)),
                  plan.table ? " from a table" : "");
  if (plan.table) {
    launch(device, sum_table_rows<L, Sum>,
           cover(plan.table_pitch / Own::SAMPLES, table_rows, {128, 1}), src, plan);
    launch(device, accumulate_table<Sum>, cover(plan.table_pitch, 1, {64, 1}), plan.table,
           plan.table_pitch, table_rows);
  }
  const size_t shared_bytes = TOTALS_BYTES + (spills ? 0 : size_t(threads) * THREAD_BYTES);
  const Grid grid = {dim3(strips, bands), dim3(threads), shared_bytes};
  launch(device, box_kernel<L, Sum, MAX_THREADS>, grid,
         dependent_launch(spills || plan.table ? CF_AFTER_PREVIOUS : order), src, dst, plan);
}

} // namespace

void box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius, CfOrder order) {
  if (src->type == CF_F32)
    return float_box(device, src, dst, radius);
  with_integer_layout(device, *src, [&](auto layout) {
    using L = decltype(layout);
    const double largest = cf_max_code(src) * double(L::HAS_ALPHA ? cf_max_code(src) : 1);
    if constexpr (sizeof(typename L::Sample) == 2 || L::HAS_ALPHA) {
      if ((largest + 1) * cf_window_area(radius) > INT32_MAX)
        return launch_box<L, uint64_t>(device, *src, *dst, radius, order);
    }
    if constexpr (sizeof(typename L::Sample) == 1 || !L::HAS_ALPHA)
      launch_box<L, uint32_t>(device, *src, *dst, radius, order);
  });
}

} // namespace cf
