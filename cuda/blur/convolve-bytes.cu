// Separable taps on 8-bit samples, as two products with banded matrices on the tensor cores.
//
// A block filters a strip of tiles, 16 rows high. A warp multiplies a tile's columns, straight from
// the plane, by the taps downwards. The result is already laid out as the left factor of the
// product across, and waits in shared memory for its neighbours. A lane loads a few adjacent
// pixels, each of whose samples goes to a product of its own, so nothing is transposed. Bound by
// memory up to a radius of about 8, then by reading rows again from the L2 cache.
//
// Packed 4:2:2 is read as four channels, two of which are luma and have a band of their own.
//
// Factors are 16-bit floats. With samples centred on 0 and the middle tap 1, they are exact for a
// box of up to 15 rows, and within a quarter of a code for a Gaussian, weighted by alpha or not.
#include "cuda/blur/operations.cuh"
#include "cuda/blur/weighting.cuh"
#include "cuda/tensor.cuh"

namespace cf {
namespace {

constexpr int WARPS = 8;
constexpr int ROWS = 16;
constexpr int DEPTH = 8; // of one product
constexpr int MID_CODE = 128;
constexpr int BYTE_BIAS = 1024; // a 16-bit float whose last bit is worth 1
constexpr int ALPHA_UNIT = 256; // so that no weighted sum overflows

constexpr int NO_LUMA = -1;

// For C channels and a radius of up to R. In packed 4:2:2, luma is channel LUMA and the second
// after.
template <int CHANNELS, int RADIUS, int FIRST_LUMA = NO_LUMA, int ALPHA_CHANNEL = CF_NO_ALPHA>
struct Shape {
  static constexpr int C = CHANNELS, R = RADIUS, LUMA = FIRST_LUMA, ALPHA = ALPHA_CHANNEL;
  static constexpr bool HAS_ALPHA = ALPHA != CF_NO_ALPHA;
  static constexpr int PIXELS = C == 4 ? 2 : 4; // of a lane
  static constexpr int SAMPLES = PIXELS * C;
  static constexpr int WIDTH = DEPTH * PIXELS; // of a tile
  static constexpr int STEPS_DOWN = (ROWS + 2 * R) / DEPTH;
  static constexpr int HALO = (2 * R + WIDTH - 1) / WIDTH; // tiles, half of them on each side
  static constexpr int TILES = WARPS * (R <= 8 && C == 1 ? 4 : R <= 8 || C == 3 ? 2 : 3);
  static constexpr int RESIDENT = R <= 8 && C != 3 ? 4 : R <= 16 && C != 3 ? 3 : 2;
  static constexpr int STRIP_WIDTH = (TILES - HALO) * WIDTH;

  __device__ static constexpr bool is_luma(int sample) { return sample % 2 == LUMA; }
};

// Pairs of taps as the lanes want them, between zeros.
template <class S>
struct alignas(16) Bands {
  Halves down[2 * S::R + 2 * ROWS];
  Halves across[(S::HALO + 2) * S::WIDTH];
  Halves across_luma[S::LUMA == NO_LUMA ? 1 : (S::HALO + 2) * 2 * S::WIDTH];
};

// From sums to codes.
struct Scales {
  float bias, scale, luma_scale;
};

using Entry = Vector<LeftFactor, 2>; // two samples of a lane, moved together

// Filtered downwards.
template <class S>
struct Strip {
  Entry tiles[S::TILES][S::SAMPLES / 2][WARP];

  __device__ uint16_t &at(unsigned x, unsigned channel, unsigned y) {
    const unsigned column = x % S::WIDTH / S::PIXELS;
    const unsigned sample = x % S::PIXELS * S::C + channel;
    Entry &entry = tiles[x / S::WIDTH][sample / 2][y % 8 * 4 + column / 2];
    return reinterpret_cast<uint16_t *>(&entry[sample % 2])[y / 8 * 2 + column % 2];
  }
};

// Byte i of two words, each plus BYTE_BIAS.
__device__ Halves biased_pair(uint32_t first, uint32_t second, int i) {
  constexpr uint32_t TOP_OF_BIAS = 0x64; // as a 16-bit float
  return widen_bytes(zip_bytes(first, second, i >= 2), i % 2, TOP_OF_BIAS);
}

// Sample i of two rows, as a factor. Without alpha it still has its bias.
template <class S>
__device__ Halves factor_of(const Packed<uint8_t, S::SAMPLES> *rows, int i) {
  const Halves sample = biased_pair(rows[0].words[i / 4], rows[1].words[i / 4], i % 4);
  if constexpr (!S::HAS_ALPHA) {
    return sample;
  } else {
    const Halves biased = biased_pair(rows[0].words[i / 4], rows[1].words[i / 4], S::ALPHA);
    const __half2 alpha =
        __hfma2(reinterpret_cast<const __half2 &>(biased), __float2half2_rn(1.0F / ALPHA_UNIT),
                __float2half2_rn(-float(BYTE_BIAS) / ALPHA_UNIT));
    const __half2 centred =
        __hsub2(reinterpret_cast<const __half2 &>(sample), __float2half2_rn(BYTE_BIAS + MID_CODE));
    return bits_of(i % 4 == S::ALPHA ? alpha : __hmul2(centred, alpha));
  }
}

// The tile whose first pixel is `left`. What lies outside the picture comes out unspecified.
template <class S>
__device__ void filter_down(const CfPlane &src, const Bands<S> &bands, float bias, int left,
                            int top, Entry (&tile)[S::SAMPLES / 2][WARP]) {
  using Run = Packed<uint8_t, S::SAMPLES>;
  const int x = left + lane_line() * S::PIXELS;
  const int first = unsigned(x) < unsigned(src.width) ? x * S::C : 0;
  const int y = lane_pair() * 2;
  Run runs[2 * S::STEPS_DOWN];
#pragma unroll
  for (int i = 0; i < 2 * S::STEPS_DOWN; i++)
    runs[i] = Run::load(cf_nearest_row(&src, top - S::R + i / 2 * DEPTH + y + i % 2), first,
                        S::C == 3 ? cf_row_samples(&src) : INT_MAX);

  const Halves *band = bands.down + ROWS + y - lane_line();
#pragma unroll
  for (int pair = 0; pair < S::SAMPLES / 2; pair++) {
    Entry entry;
#pragma unroll
    for (int i = 2 * pair; i < 2 * pair + 2; i++) {
      Sums sums = S::HAS_ALPHA ? Sums{} : Sums{{-bias, -bias, -bias, -bias}};
#pragma unroll
      for (int step = 0; step < S::STEPS_DOWN; step++)
        sums = multiply_add({band[step * DEPTH], band[step * DEPTH - ROWS / 2]},
                            factor_of<S>(runs + 2 * step, i), sums);
      entry[i % 2] = {halves_of(sums[0], sums[1]), halves_of(sums[2], sums[3])};
    }
    tile[pair][lane_index()] = entry;
  }
}

// Copies the filtered edge pixels, `first` and `last` of the strip, to those beyond them. In packed
// 4:2:2 of an odd width, the last pair has only its first luma.
template <class S>
__device__ void continue_strip(Strip<S> &strip, int first, int last, bool is_odd) {
  for (int i = int(threadIdx.x); i < ROWS * S::C * S::R; i += WARPS * WARP) {
    const int y = i % ROWS;
    const int channel = i / ROWS % S::C;
    const int beyond = 1 + i / (ROWS * S::C);
    const bool is_luma = S::is_luma(channel);
    if (first - beyond >= 0)
      strip.at(first - beyond, channel, y) = strip.at(first, is_luma ? S::LUMA : channel, y);
    // Luma has two samples a pixel, so it can spare the outermost.
    const int to = last + beyond - (is_luma && is_odd && channel != S::LUMA);
    if (to < S::TILES * S::WIDTH)
      strip.at(to, channel, y) = strip.at(last, is_luma ? S::LUMA + (is_odd ? 0 : 2) : channel, y);
  }
}

// From the sums of a lane's samples in row y, the first of them in pixel x, to their codes.
template <class S>
__device__ void scale_to_codes(CfPlane src, Scales scales, int x, int y, const float *sums,
                               uint32_t *stored) {
  if constexpr (S::HAS_ALPHA) {
    src.alpha = S::ALPHA;
#pragma unroll
    for (int i = 0; i < 2 * S::SAMPLES; i += 4) {
      float pixel[4];
#pragma unroll
      for (int c = 0; c < 4; c++)
        pixel[c] = scales.scale *
                   (c == S::ALPHA ? sums[i + c] : fmaf(sums[i + S::ALPHA], MID_CODE, sums[i + c]));
      unweight<Layout<uint8_t, 4, true>>(src, x + i / 4, y, pixel);
      // Colour is biased against alpha's rounding error, so that the two errors never add up and
      // their product stays within a code.
      constexpr float BIAS = 0.4F;
      const float bias = BIAS * (pixel[S::ALPHA] - (pixel[S::ALPHA] + 0x1p23F - 0x1p23F));
#pragma unroll
      for (int c = 0; c < 4; c++)
        stored[i + c] =
            stored_bits<uint8_t>(src, c == S::ALPHA ? pixel[c] : fmaxf(pixel[c] + bias, 0.0F));
    }
  } else {
#pragma unroll
    for (int i = 0; i < 2 * S::SAMPLES; i++)
      stored[i] = __float_as_uint(
          fmaf(sums[i], S::is_luma(i) ? scales.luma_scale : scales.scale, 0x1p23F + MID_CODE));
  }
}

template <class S>
__device__ void filter_across(const Strip<S> &strip, const Bands<S> &bands, Scales scales, int tile,
                              const CfPlane &src, const CfPlane &dst, int left, int top) {
  const int x = lane_pair() * 2 * S::PIXELS;
  const int start = S::WIDTH + x - lane_line() * S::PIXELS;
  Sums sums[S::SAMPLES] = {};
#pragma unroll
  for (int n = 0; n <= S::HALO; n++) {
#pragma unroll
    for (int i = 0; i < S::SAMPLES; i++) {
      const Entry entry = strip.tiles[tile + n][i / 2][lane_index()];
      const int step = S::is_luma(i) ? 2 : S::C; // from a sample to its component's next
      const Halves *band = (S::is_luma(i) ? bands.across_luma : bands.across) +
                           (start + n * S::WIDTH) * (S::C / step);
#pragma unroll
      for (int out = i % step; out < S::SAMPLES; out += step)
        sums[out] = multiply_add(entry[i % 2], band[i / step - out / step], sums[out]);
    }
  }
#pragma unroll
  for (int half = 0; half < 2; half++) {
    const int y = top + lane_line() + half * ROWS / 2;
    if (y >= dst.height)
      break;
    float row[2 * S::SAMPLES];
    uint32_t stored[2 * S::SAMPLES];
#pragma unroll
    for (int i = 0; i < 2 * S::SAMPLES; i++)
      row[i] = sums[i % S::SAMPLES][2 * half + i / S::SAMPLES];
    scale_to_codes<S>(src, scales, left + x, y, row, stored);
    Packed<uint8_t, 2 * S::SAMPLES>::of(stored).store(cf_row(&dst, y), (left + x) * S::C,
                                                      cf_row_samples(&dst));
  }
}

template <class S>
__global__ void __launch_bounds__(WARPS *WARP, S::RESIDENT)
    bytes_kernel(DependentLaunch dependency, CfPlane src, CfPlane dst,
                 const __grid_constant__ Bands<S> given, Scales scales, bool is_odd,
                 CfBatch batch) {
  Bands<S> &bands = *dynamic_shared<Bands<S>>();
  auto &strip = *reinterpret_cast<Strip<S> *>(&bands + 1);
  if (threadIdx.x < sizeof bands / sizeof(Halves))
    reinterpret_cast<Halves *>(&bands)[threadIdx.x] =
        reinterpret_cast<const Halves *>(&given)[threadIdx.x];
  __syncthreads();
  const DependencyGuard guard(dependency);
  move_to_own_picture(batch, src, dst);

  const int warp = __shfl_sync(ALL_LANES, int(threadIdx.x / WARP),
                               0); // tells the compiler that it is warp-uniform
  const int left = int(blockIdx.x) * S::STRIP_WIDTH;
  const int origin = left - S::HALO * S::WIDTH / 2;
  const int top = int(blockIdx.y) * ROWS;
#pragma unroll
  for (int i = 0; i < S::TILES; i += WARPS)
    filter_down(src, bands, scales.bias, origin + (i + warp) * S::WIDTH, top,
                strip.tiles[i + warp]);
  __syncthreads();
  if (origin < 0 || origin + S::TILES * S::WIDTH > src.width) {
    continue_strip(strip, -origin, src.width - 1 - origin, is_odd);
    __syncthreads();
  }
  for (int tile = warp; tile * S::WIDTH < min(S::STRIP_WIDTH, src.width - left); tile += WARPS)
    filter_across(strip, bands, scales, tile, src, dst, left + tile * S::WIDTH, top);
}

// Entry `centre` starts with the middle tap, and a pair's taps lie `spacing` apart. Returns their
// sum as they were rounded.
float fill_band(Halves *band, int centre, int spacing, const float *taps, int radius) {
  float sum = 0.0F;
  for (int i = -radius; i <= radius; i++) {
    const __half tap = __float2half(taps[abs(i)] / taps[0]);
    band[centre + i] |= __half_raw(tap).x;
    band[centre + i - spacing] |= Halves(__half_raw(tap).x) << 16;
    sum += __half2float(tap);
  }
  return sum;
}

template <class S>
void launch_bytes(CfDevice *device, const CfPlane &src, const CfPlane &dst, const CfTaps &taps,
                  CfBatch batch, CfOrder order, const CfPackedTaps *packed = nullptr) {
  static_assert(sizeof(Bands<S>) <= sizeof(Halves) * WARPS * WARP);
  cf_device_chose(device, "%stensor-core taps to radius %d", packed ? "packed " : "", S::R);
  Bands<S> bands = {};
  const float sum_down = fill_band(bands.down, ROWS + S::R, 1, taps.y, taps.radius.y);
  const float sum_across =
      fill_band(bands.across, (S::HALO + 2) * S::WIDTH / 2, S::PIXELS, taps.x, taps.radius.x);
  Scales scales = {(BYTE_BIAS + MID_CODE) * sum_down,
                   (S::HAS_ALPHA ? ALPHA_UNIT : 1.0F) / (sum_down * sum_across)};
  if constexpr (S::LUMA != NO_LUMA)
    scales.luma_scale =
        1.0F / (sum_down * fill_band(bands.across_luma, (S::HALO + 2) * S::WIDTH, 2 * S::PIXELS,
                                     packed->luma.x, packed->luma.radius.x));
  const dim3 blocks(cf_ceil_div(src.width, S::STRIP_WIDTH), cf_ceil_div(src.height, ROWS),
                    batch.count);
  launch(device, bytes_kernel<S>, {blocks, WARPS * WARP, sizeof bands + sizeof(Strip<S>)},
         dependent_launch(order), src, dst, bands, scales, packed && packed->width % 2, batch);
}

} // namespace

void convolve_bytes(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps,
                    CfBatch batch, CfOrder order) {
  if (src->alpha != CF_NO_ALPHA)
    return with_bound<4, 8, CF_USUAL_TAPS>(
        device, max(taps->radius.x, taps->radius.y), [&](auto r) {
          if (src->alpha == 0)
            launch_bytes<Shape<4, r.value, NO_LUMA, 0>>(device, *src, *dst, *taps, batch, order);
          else
            launch_bytes<Shape<4, r.value, NO_LUMA, 3>>(device, *src, *dst, *taps, batch, order);
        });
  with_channels<1, 2, 3, 4>(device, src->channels, [&](auto c) {
    with_bound<4, 8, 16, 24, CF_MAX_TAPS>(device, max(taps->radius.x, taps->radius.y), [&](auto r) {
      launch_bytes<Shape<decltype(c)::value, r.value>>(device, *src, *dst, *taps, batch, order);
    });
  });
}

void packed_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfPackedTaps *taps,
                CfOrder order) {
  with_bound<4, 8>(device, taps->luma.radius.y, [&](auto r) {
    if (taps->luma_place == 0)
      launch_bytes<Shape<4, r.value, 0>>(device, *src, *dst, taps->chroma, {1}, order, taps);
    else
      launch_bytes<Shape<4, r.value, 1>>(device, *src, *dst, taps->chroma, {1}, order, taps);
  });
}

} // namespace cf
