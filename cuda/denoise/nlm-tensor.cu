// Non-local means, with the patch sums as two products with banded matrices on the tensor cores.
//
// A warp owns 32x32 pixels, and keeps their surroundings in the current frame and their running
// sums in registers. Shared memory holds the searched frame around the block's pixels. For each
// offset a warp squares the differences, two to an instruction, and sums them across and then down.
// For the classic filter the second band holds the weights' slope, so what comes out is their
// exponents. Bound by instruction issue.
//
// In 16-bit floats a patch's sum is good to a thousandth. Around a lone bright pixel, that can move
// the result by as much of the range, which only 8 bits can afford.
#include "cuda/denoise/nlm.cuh"
#include "cuda/tensor.cuh"

namespace cf {
namespace {

constexpr float UNIT = 16.0F; // codes, so that no sum overflows
constexpr float LARGEST_HALF = 65504.0F;

constexpr int CELL = 8;  // the side of a right factor
constexpr int CELLS = 4; // of a warp's pixels each way
constexpr int WARP_SIDE = CELLS * CELL;
constexpr int WARPS = 4;
constexpr int BLOCK_SIDE = 2 * WARP_SIDE;

// The templates' argument is the count of extra cells around a warp's pixels. Half their width is
// the largest patch radius.
template <int EXTRA>
constexpr int MARGIN = EXTRA *CELL / 2;

// Word x of a tile's row holds samples x and x + 4, so that any offset finds whole words. An odd
// multiple of 4 as the pitch, and these two orders of a product's results, keep banks apart.
template <int EXTRA>
constexpr int PITCH = BLOCK_SIDE + 2 * (MARGIN<EXTRA> + CF_MAX_SEARCH_RADIUS) - 4;

__device__ int column_of_result(int line) {
  return line % 4 + line / 4 * CELL;
}
__device__ int row_of_result(int index) {
  return index / 2 % 2 + index % 2 * 2 + index / 4 * 4;
}

// `value` for each of two inputs, `spacing` apart, that lies within `radius` of an output.
__device__ Halves band(int distance, int spacing, int radius, float value) {
  return halves_of(abs(distance) <= radius ? value : 0.0F,
                   abs(distance + spacing) <= radius ? value : 0.0F);
}

template <int EXTRA>
struct Bands {
  LeftFactor across[2 + EXTRA]; // from each cell to 16 columns
  Halves down[1 + EXTRA];       // from each cell to 8 rows

  __device__ Bands(CfRadius patch, float slope) {
#pragma unroll
    for (int i = 0; i < 2 + EXTRA; i++) {
      const int distance = i * CELL + lane_pair() - MARGIN<EXTRA> - column_of_result(lane_line());
      across[i] = {band(distance, 4, patch.x, 1.0F), band(distance - 4, 4, patch.x, 1.0F)};
    }
#pragma unroll
    for (int i = 0; i < 1 + EXTRA; i++)
      down[i] = band(i * CELL + 2 * lane_pair() - MARGIN<EXTRA> - row_of_result(lane_line()), 1,
                     patch.y, -fminf(slope, LARGEST_HALF));
  }
};

template <int EXTRA>
struct Pixels {
  __half2 centre[CELLS + EXTRA][CELLS + EXTRA];
  Sums totals[CELLS][CELLS / 2] = {}, weights[CELLS][CELLS / 2] = {};
  float slopes[CELLS][CELLS / 2]; // the four results of a Sums share a block of the noise's map

  // `tile` is always at the corner of the warp's surroundings.
  __device__ static __half2 surrounding(const __half2 *tile, int y, int x) {
    return tile[(y * CELL + lane_line()) * PITCH<EXTRA> + x * CELL + lane_pair()];
  }

  // Of result i in the lane's Sums [y][x], within the warp's pixels.
  __device__ static int2 place(int y, int x, int i) {
    return {2 * x * CELL + column_of_result(lane_line()) + i / 2 * 4,
            y * CELL + row_of_result(2 * lane_pair()) + row_of_result(i % 2)};
  }

  __device__ void take_centre(const __half2 *tile) {
#pragma unroll
    for (int i = 0; i < (CELLS + EXTRA) * (CELLS + EXTRA); i++)
      centre[i / (CELLS + EXTRA)][i % (CELLS + EXTRA)] =
          surrounding(tile, i / (CELLS + EXTRA), i % (CELLS + EXTRA));
  }

  __device__ void sum_across(const __half2 *tile, const Bands<EXTRA> &bands, int y,
                             LeftFactor (&sums)[CELLS / 2]) const {
    Halves squares[CELLS + EXTRA];
#pragma unroll
    for (int x = 0; x < CELLS + EXTRA; x++) {
      const __half2 difference = __hsub2(surrounding(tile, y, x), centre[y][x]);
      squares[x] = bits_of(__hmul2(difference, difference));
    }
#pragma unroll
    for (int x = 0; x < CELLS / 2; x++) {
      sums[x] = {};
#pragma unroll
      for (int i = 0; i < 2 + EXTRA; i++)
        sums[x] = multiply_add(bands.across[i], squares[2 * x + i], sums[x]);
    }
  }

  // The classic filter's exponents need no cap.
  template <bool CLASSIC>
  __device__ void add_offset(const __half2 *tile, const Bands<EXTRA> &bands, float bias,
                             float cap) {
    LeftFactor across[CELLS + EXTRA][CELLS / 2];
#pragma unroll
    for (int y = 0; y < EXTRA; y++)
      sum_across(tile, bands, y, across[y]);
#pragma unroll
    for (int y = 0; y < CELLS; y++) {
      sum_across(tile, bands, y + EXTRA, across[y + EXTRA]);
#pragma unroll
      for (int x = 0; x < CELLS / 2; x++) {
        Sums sums = {};
#pragma unroll
        for (int i = 0; i <= EXTRA; i++)
          sums = multiply_add(across[y + i][x], bands.down[i], sums);
#pragma unroll
        for (int i = 0; i < 4; i++) {
          const int2 at = place(y, x, i % 2);
          const __half2 others = tile[(MARGIN<EXTRA> + at.y) * PITCH<EXTRA> + MARGIN<EXTRA> + at.x];
          const float weight =
              fast_exp2(CLASSIC ? sums[i] : fminf(bias + slopes[y][x] * sums[i], cap));
          weights[y][x][i] += weight;
          totals[y][x][i] += weight * (i < 2 ? __low2float(others) : __high2float(others));
        }
      }
    }
  }
};

// Waits for the tile's readers, and returns when it is full.
template <int EXTRA>
__device__ void fill_tile(const CfPlane &plane, int left, int top, CfRadius search) {
  constexpr int BATCH = 19; // loads in flight: a quarter of the shortest tiles
  const int columns = BLOCK_SIDE + 2 * (MARGIN<EXTRA> + search.x);
  const int x = int(threadIdx.x);
  const int index = cf_clamp(left + x, 0, plane.width - 1) * plane.channels;
  __half2 *column = dynamic_shared<__half2>() + x;
  __syncthreads();
  in_batches<BATCH>(
      0, x < columns ? BLOCK_SIDE + 2 * (MARGIN<EXTRA> + search.y) : 0, 1,
      [&](int y) { return __ldg(cf_nearest_row(&plane, top + y) + index); },
      [&](int y, int code) {
        const __half sample = __float2half(float(code) / UNIT);
        if (x < PITCH<EXTRA>)
          column[y * PITCH<EXTRA>].x = sample;
        if (x >= 4)
          column[y * PITCH<EXTRA> - 4].y = sample;
      });
  __syncthreads();
}

template <bool CLASSIC, int EXTRA>
__global__ void __launch_bounds__(WARPS *WARP, 3)
    tensor_kernel(DependentLaunch dependency, const __grid_constant__ CfChannels channels,
                  CfNlmJob job, int first_row) {
  const DependencyGuard guard(dependency);
  static_assert(PITCH<EXTRA> % 8 == 4 && PITCH<EXTRA> + 4 <= WARPS * WARP);
  const CfRadius search = job.search;
  const CfStack &src = channels.src[blockIdx.z];
  const CfPlane &dst = channels.dst[blockIdx.z];
  const int left = int(blockIdx.x) * BLOCK_SIDE;
  const int top = first_row + int(blockIdx.y) * BLOCK_SIDE;
  const int2 corner = {int(threadIdx.x / WARP % 2) * WARP_SIDE,
                       int(threadIdx.x / WARP / 2) * WARP_SIDE};
  const __half2 *own =
      dynamic_shared<__half2>() + (corner.y + search.y) * PITCH<EXTRA> + corner.x + search.x;
  const CfNlmWeights law = cf_nlm_weights(&job, &dst);
  const Bands<EXTRA> bands(job.patch, CLASSIC ? cf_nlm_slope(&job, law, 0, 0) * UNIT * UNIT : 1.0F);

  Pixels<EXTRA> pixels;
#pragma unroll
  for (int n = 0; n < CELLS * CELLS / 2 && !CLASSIC; n++) {
    const int2 at = Pixels<EXTRA>::place(n / 2, n % 2, 0);
    pixels.slopes[n / 2][n % 2] =
        UNIT * UNIT * cf_nlm_slope(&job, law, left + corner.x + at.x, top + corner.y + at.y);
  }
  for (int i = 0; i < src.count; i++) {
    const int frame = (src.current + i) % src.count;
    if (i > 0 && cf_nlm_leaves_out(&job, &src, frame))
      continue;
    fill_tile<EXTRA>(cf_stack_plane(&src, frame), left - MARGIN<EXTRA> - search.x,
                     top - MARGIN<EXTRA> - search.y, search);
    if (i == 0)
      pixels.take_centre(own);
    for (int dy = -search.y; dy <= search.y; dy++) {
#pragma unroll 1
      for (int dx = -search.x; dx <= search.x; dx++) {
        const float cap = -law.falloff * float(dx * dx + dy * dy);
        pixels.template add_offset<CLASSIC>(own + dy * PITCH<EXTRA> + dx, bands, law.bias + cap,
                                            cap);
      }
    }
  }

#pragma unroll
  for (int n = 0; n < 2 * CELLS * CELLS; n++) {
    const int y = n / (2 * CELLS);
    const int x = n / 4 % (CELLS / 2);
    const int2 at = Pixels<EXTRA>::place(y, x, n % 4);
    const int column = left + corner.x + at.x;
    const int row = top + corner.y + at.y;
    const float mean = UNIT * __fdividef(pixels.totals[y][x][n % 4], pixels.weights[y][x][n % 4]);
    if (column < dst.width && row < dst.height)
      cf_row(&dst, row)[column * dst.channels] = uint8_t(stored_bits<uint8_t>(dst, mean));
  }
}

} // namespace

bool tensor_cores_fit(const CfStack &src, const CfNlmJob &job) {
  return src.plane.type == CF_U8 && !job.joint &&
         cf_window_area(job.search) * src.count <= MAX_NLM_OFFSETS;
}

void nlm_on_tensor_cores(CfDevice *device, const CfChannels &channels, const CfNlmJob &job) {
  constexpr double NS_PER_COMPARISON = 0.0008;
  const CfStack &src = channels.src[0];
  const CfPlane &dst = channels.dst[0];
  const int across = cf_ceil_div(dst.width, BLOCK_SIDE);
  const double ns_per_row = NS_PER_COMPARISON * cf_window_area(job.search) * src.count * across *
                            BLOCK_SIDE * channels.count;
  with_bound<1, 2>(device, cf_ceil_div(job.patch.y, MARGIN<1>), [&](auto extra) {
    constexpr int EXTRA = extra.value;
    cf_device_chose(device, "patch sums on tensor cores to radius %d", MARGIN<EXTRA>);
    const size_t shared_bytes =
        sizeof(__half2) * PITCH<EXTRA> * (BLOCK_SIDE + 2 * (MARGIN<EXTRA> + job.search.y));
    in_slices(dst.height, ns_per_row, BLOCK_SIDE, [&](Rows rows) {
      launch(device, job.sigma_r > 0.0F ? tensor_kernel<true, EXTRA> : tensor_kernel<false, EXTRA>,
             {dim3(across, cf_ceil_div(rows.count(), BLOCK_SIDE), channels.count), WARPS * WARP,
              shared_bytes},
             dependent_launch(job.order), channels, job, rows.begin);
    });
  });
}

} // namespace cf
