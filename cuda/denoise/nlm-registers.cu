// Non-local means in 32-bit floats, with no weight ever written to memory.
//
// A thread owns a few rows of a few columns, and keeps their patches in the current frame and their
// running sums in registers. Shared memory holds the searched frame around the block's tile. For
// each offset a thread squares its columns' differences, sums them downwards in registers and
// across by shuffles, and adds the weighted pixels. The outermost lanes of a warp only supply the
// halo's columns. Bound by instruction issue and shared memory in about equal parts.
#include "cuda/denoise/nlm.cuh"
#include "cuda/samples.cuh"

namespace cf {
namespace {

constexpr int WARPS = 4;

// In the tile, column i of every lane lies together, which keeps banks apart at any offset.
template <int C>
struct Tile {
  static constexpr int COLUMNS = C == 1 ? 4 : 2; // of a thread
  static constexpr int PHASE_PITCH = WARP + 2 * CF_MAX_SEARCH_RADIUS / COLUMNS;
  static constexpr int CHANNEL_PITCH = COLUMNS * PHASE_PITCH;
  static constexpr int ROW_PITCH = C * CHANNEL_PITCH;

  __device__ static int position(unsigned column) {
    return int(column % COLUMNS * PHASE_PITCH + column / COLUMNS);
  }
};

template <int CHANNELS, int PATCH_X, int PATCH_Y>
struct Shape : Tile<CHANNELS> {
  using Tile<CHANNELS>::COLUMNS;
  static constexpr int C = CHANNELS, PX = PATCH_X, PY = PATCH_Y;
  static constexpr int ROWS = C == 3 && PY > 3 ? 4 : 6;
  static constexpr int SPAN = ROWS + 2 * PY;
  static constexpr int HALO_LANES = (PX + COLUMNS - 1) / COLUMNS; // lanes on each side
  static constexpr int WIDTH = (WARP - 2 * HALO_LANES) * COLUMNS;
  static constexpr int HEIGHT = WARPS * ROWS;
  static constexpr int RESIDENT = C == 1 && SPAN <= 12 ? 3 : 2;
};

// The part of the work that one launch does.
struct Pass {
  Rows rows;
  int first_frame, end_frame;
  int offsets_down; // how many the tile has room for
  float *carried;   // sums between the passes over the same rows
};

// Sums of K successive values, each the suffix of one block of K plus the prefix of the next.
// Sliding a sum would be as cheap, but would leave the rounding of large differences behind.
template <int K, int N>
__device__ void sum_windows(const float (&in)[N + K - 1], float (&out)[N]) {
#pragma unroll
  for (int first = 0; first < N; first += K) {
    float sum = in[first + K - 1];
#pragma unroll
    for (int i = K - 1; i >= 0; i--) {
      sum = i == K - 1 ? sum : sum + in[first + i];
      if (first + i < N)
        out[first + i] = sum;
    }
#pragma unroll
    for (int i = 1; i < K && first + i < N; i++) {
      sum = i == 1 ? in[first + K] : sum + in[first + K - 1 + i];
      out[first + i] += sum;
    }
  }
}

// Turns each of a lane's W values into the sum of those within P columns of it.
template <int P, int W>
__device__ void sum_across_lanes(float (&values)[W]) {
  float prefix[W] = {values[0]};
  float suffix[W] = {values[W - 1]};
#pragma unroll
  for (int i = 1; i < W; i++) {
    prefix[i] = prefix[i - 1] + values[i];
    suffix[i] = i == W - 1 ? prefix[i] : suffix[i - 1] + values[W - 1 - i];
  }
  // left[n] and right[n] sum the n columns next to the lane's own.
  float left[P + 1];
  float right[P + 1];
#pragma unroll
  for (int n = 1; n <= P; n++) {
    if (n <= P - W && n % W != 0)
      continue;
    const int whole = (n - 1) / W;
    left[n] = __shfl_up_sync(ALL_LANES, suffix[(n - 1) % W], whole + 1);
    right[n] = __shfl_down_sync(ALL_LANES, prefix[(n - 1) % W], whole + 1);
    if (whole > 0) {
      left[n] += left[whole * W];
      right[n] += right[whole * W];
    }
  }
#pragma unroll
  for (int i = 0; i < W && P > 0; i++) {
    values[i] = i <= P ? prefix[cf_min(i + P, W - 1)] : suffix[W - 1 - (i - P)];
    if (P > i)
      values[i] += left[P - i];
    if (i + P >= W)
      values[i] += right[i + P - W + 1];
  }
}

template <class S>
struct Pixels {
  float centre[S::C][S::COLUMNS][S::SPAN];
  float sums[S::C + 1][S::ROWS][S::COLUMNS]; // of each channel, then of the weights
  float slopes[S::ROWS / 2]; // two rows of a thread share a block of the noise's map

  // `tile` is at the thread's first row and lane; `shift` is the offset's column in the tile.
  __device__ void add_offset(const float *tile, int shift, float bias, float cap) {
    float other[S::C][S::COLUMNS][S::SPAN];
    float down[S::COLUMNS][S::ROWS];
#pragma unroll
    for (int x = 0; x < S::COLUMNS; x++) {
      const float *column = tile + S::position(shift + x);
      float squares[S::SPAN];
#pragma unroll
      for (int y = 0; y < S::SPAN; y++) {
#pragma unroll
        for (int c = 0; c < S::C; c++) {
          other[c][x][y] = column[y * S::ROW_PITCH + c * S::CHANNEL_PITCH];
          const float difference = other[c][x][y] - centre[c][x][y];
          squares[y] = c == 0 ? difference * difference : squares[y] + difference * difference;
        }
      }
      sum_windows<2 * S::PY + 1>(squares, down[x]);
    }
#pragma unroll
    for (int y = 0; y < S::ROWS; y++) {
      float distances[S::COLUMNS];
#pragma unroll
      for (int x = 0; x < S::COLUMNS; x++)
        distances[x] = down[x][y];
      sum_across_lanes<S::PX>(distances);
#pragma unroll
      for (int x = 0; x < S::COLUMNS; x++) {
        const float weight = fast_exp2(fminf(bias - slopes[y / 2] * distances[x], cap));
        sums[S::C][y][x] += weight;
#pragma unroll
        for (int c = 0; c < S::C; c++)
          sums[c][y][x] += weight * other[c][x][S::PY + y];
      }
    }
  }
};

template <class S, class T>
__device__ void fill_tile_from(float *tile, const CfPlane &plane, int left, int top, int columns,
                               int rows) {
  for (int column = int(threadIdx.x); column < columns; column += WARP) {
    const int index = cf_clamp(left + column, 0, plane.width - 1) * plane.channels;
#pragma unroll 8
    for (int y = int(threadIdx.y); y < rows; y += WARPS) {
      const T sample = __ldg(reinterpret_cast<const T *>(cf_nearest_row(&plane, top + y)) + index);
      tile[y * S::ROW_PITCH + S::position(column)] =
          sizeof(T) == 4 ? cf_finite(sample) : float(cf_code(&plane, int(sample)));
    }
  }
}

template <class S>
__device__ __noinline__ void fill_channel(CfPlane plane, int channel, int left, int top,
                                          int columns, int rows) {
  float *tile = dynamic_shared<float>() + channel * S::CHANNEL_PITCH;
  if (plane.type == CF_U8)
    fill_tile_from<S, uint8_t>(tile, plane, left, top, columns, rows);
  else if (plane.type == CF_U16)
    fill_tile_from<S, uint16_t>(tile, plane, left, top, columns, rows);
  else
    fill_tile_from<S, float>(tile, plane, left, top, columns, rows);
}

// Waits for the tile's readers, and returns when it is full.
template <class S>
__device__ void fill_tile(const CfStack *channels, int frame, int left, int top, int columns,
                          int rows) {
  __syncthreads();
#pragma unroll
  for (int c = 0; c < S::C; c++)
    fill_channel<Tile<S::C>>(cf_stack_plane(&channels[c], frame), c, left, top, columns, rows);
  __syncthreads();
}

template <int COLUMNS, int PIXELS>
__device__ __noinline__ void write_pixels(CfPlane dst, int left, int top,
                                          Vector<float, PIXELS> values) {
#pragma unroll
  for (int i = 0; i < PIXELS; i++) {
    const int x = left + i % COLUMNS;
    const int y = top + i / COLUMNS;
    if (x < dst.width && y < dst.height)
      cf_write(&dst, cf_row(&dst, y), x * dst.channels, values[i]);
  }
}

template <class S>
__global__ void __launch_bounds__(WARPS *WARP, S::RESIDENT)
    nlm_kernel(const __grid_constant__ CfChannels channels, CfNlmJob job, Pass pass) {
  constexpr int SUMS = (S::C + 1) * S::ROWS * S::COLUMNS;
  const int lane = int(threadIdx.x);
  const CfStack &src = channels.src[blockIdx.z];
  const CfPlane &dst = channels.dst[blockIdx.z];
  const int left = int(blockIdx.x) * S::WIDTH - S::HALO_LANES * S::COLUMNS;
  const int top = pass.rows.begin + int(blockIdx.y) * S::HEIGHT;
  const float *own = dynamic_shared<float>() + threadIdx.y * S::ROWS * S::ROW_PITCH + lane;
  const size_t block = (size_t(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const size_t carry = ((block * WARPS + threadIdx.y) * SUMS) * WARP + lane;

  Pixels<S> pixels;
  float *sums = &pixels.sums[0][0][0];
  fill_tile<S>(&src, src.current, left, top - S::PY, WARP * S::COLUMNS, S::HEIGHT + 2 * S::PY);
#pragma unroll
  for (int i = 0; i < S::C * S::COLUMNS * S::SPAN; i++) {
    const int y = i % S::SPAN;
    const int x = i / S::SPAN % S::COLUMNS;
    const int c = i / S::SPAN / S::COLUMNS;
    pixels.centre[c][x][y] = own[y * S::ROW_PITCH + c * S::CHANNEL_PITCH + S::position(x)];
  }
#pragma unroll
  for (int i = 0; i < SUMS; i++)
    sums[i] = pass.first_frame > 0 ? pass.carried[carry + i * WARP] : 0.0F;

  const CfNlmWeights law = cf_nlm_weights(&job, &dst);
#pragma unroll
  for (int i = 0; i < S::ROWS / 2; i++)
    pixels.slopes[i] =
        cf_nlm_slope(&job, law, left + lane * S::COLUMNS, top + int(threadIdx.y) * S::ROWS + 2 * i);
  const CfRadius search = job.search;
  for (int frame = pass.first_frame; frame < pass.end_frame; frame++) {
    if (cf_nlm_leaves_out(&job, &src, frame))
      continue;
    for (int first = -search.y; first <= search.y; first += pass.offsets_down) {
      const int offsets = min(pass.offsets_down, search.y + 1 - first);
      fill_tile<S>(&src, frame, left - search.x, top - S::PY + first,
                   WARP * S::COLUMNS + 2 * search.x, S::HEIGHT + 2 * S::PY + offsets - 1);
      for (int dy = first; dy < first + offsets; dy++) {
#pragma unroll 1
        for (int dx = -search.x; dx <= search.x; dx++) {
          const float cap = -law.falloff * float(dx * dx + dy * dy);
          pixels.add_offset(own + (dy - first) * S::ROW_PITCH, dx + search.x, law.bias + cap, cap);
        }
      }
    }
  }

  if (pass.end_frame < src.count) {
#pragma unroll
    for (int i = 0; i < SUMS; i++)
      pass.carried[carry + i * WARP] = sums[i];
    return;
  }
  if (lane < S::HALO_LANES || lane >= WARP - S::HALO_LANES)
    return;
  constexpr int PIXELS = S::ROWS * S::COLUMNS;
#pragma unroll
  for (int c = 0; c < S::C; c++) {
    Vector<float, PIXELS> means;
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
      means[i] = __fdividef(sums[c * PIXELS + i], sums[S::C * PIXELS + i]);
    write_pixels<S::COLUMNS>((&dst)[c], left + lane * S::COLUMNS, top + int(threadIdx.y) * S::ROWS,
                             means);
  }
}

template <class S>
void launch_nlm(CfDevice *device, const CfChannels &channels, const CfNlmJob &job) {
  constexpr double NS_PER_COMPARISON = 0.0015;
  const CfStack &src = channels.src[0];
  const CfPlane &dst = channels.dst[0];
  constexpr int ROW_BYTES = S::ROW_PITCH * sizeof(float);
  constexpr int LEAST_ROWS = S::HEIGHT + 2 * S::PY;
  const int offsets_down =
      min(2 * job.search.y + 1, gpu(device).shared_limit / ROW_BYTES - LEAST_ROWS + 1);
  const size_t shared_bytes = size_t(LEAST_ROWS + offsets_down - 1) * ROW_BYTES;
  const int frames = min(MAX_NLM_OFFSETS / cf_window_area(job.search), src.count);
  const int across = cf_ceil_div(dst.width, S::WIDTH);
  const double ns_per_row =
      NS_PER_COMPARISON * cf_window_area(job.search) * frames * across * S::WIDTH * channels.count;

  in_slices(dst.height, ns_per_row, S::HEIGHT, [&](Rows rows) {
    const dim3 blocks(across, cf_ceil_div(rows.count(), S::HEIGHT), channels.count / S::C);
    const size_t carried_bytes =
        sizeof(Pixels<S>::sums) * WARPS * WARP * blocks.x * blocks.y * blocks.z;
    auto *carried = reinterpret_cast<float *>(
        frames < src.count ? cf_device_scratch(device, carried_bytes) : nullptr);
    for (int first = 0; first < src.count; first += frames)
      launch(device, nlm_kernel<S>, {blocks, dim3(WARP, WARPS), shared_bytes}, channels, job,
             {rows, first, min(first + frames, src.count), offsets_down, carried});
  });
}

} // namespace

void nlm_in_registers(CfDevice *device, const CfChannels &channels, const CfNlmJob &job) {
  with_bound<0, 1, 2, 3, 4, 5, 6, CF_MAX_PATCH_RADIUS>(device, job.patch.y, [&](auto radius) {
    constexpr int P = radius.value;
    if (job.joint)
      launch_nlm<Shape<3, P, P>>(device, channels, job);
    else if (job.patch.x == P)
      launch_nlm<Shape<1, P, P>>(device, channels, job);
    else // the chroma of 4:2:2
      launch_nlm<Shape<1, (P + 1) / 2, P>>(device, channels, job);
  });
}

} // namespace cf
