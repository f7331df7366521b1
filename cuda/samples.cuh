// Typed, vectorised access to planes.
#pragma once

#include "cuda/bytes.cuh"
#include "cuda/launch.cuh"

namespace cf {

// A plane's pixel, known at compile time.
template <class T, int C, bool ALPHA = false>
struct Layout {
  using Sample = T;
  static constexpr int CHANNELS = C;
  static constexpr bool HAS_ALPHA = ALPHA;
};

template <class T, int... COUNTS, class Function>
void with_plain_layout(CfDevice *device, const CfPlane &plane, Function function) {
  with_channels<COUNTS...>(device, plane.channels, [&](auto c) { function(Layout<T, c.value>{}); });
}

template <class Function>
void with_integer_layout(CfDevice *device, const CfPlane &plane, Function function) {
  const bool has_alpha = plane.alpha != CF_NO_ALPHA && plane.channels == 4;
  if (plane.type == CF_F32)
    refuse_layout(device, "a sample size", cf_sample_bytes(plane.type));
  else if (plane.type == CF_U16 && has_alpha)
    function(Layout<uint16_t, 4, true>{});
  else if (plane.type == CF_U16)
    with_plain_layout<uint16_t, 1, 2>(device, plane, function);
  else if (has_alpha)
    function(Layout<uint8_t, 4, true>{});
  else
    with_plain_layout<uint8_t, 1, 2, 3, 4>(device, plane, function);
}

template <class Function>
void with_layout(CfDevice *device, const CfPlane &plane, Function function) {
  if (plane.type == CF_F32)
    with_plain_layout<float, 1, 2, 3, 4>(device, plane, function);
  else
    with_integer_layout(device, plane, function);
}

// The widest access, up to 16 bytes, that divides `bytes`.
__host__ __device__ constexpr int widest_access(int bytes) {
  return bytes % CF_ROW_ALIGNMENT == 0 ? int(CF_ROW_ALIGNMENT) : bytes & -bytes;
}

// N values that move in as few accesses as their size allows.
template <class T, int N>
struct alignas(widest_access(N *int(sizeof(T)))) Vector {
  T at[N];
  __device__ T &operator[](int i) { return at[i]; }
  __device__ const T &operator[](int i) const { return at[i]; }
};

template <int BYTES>
using WordsOf =
    std::conditional_t<BYTES == 4, uint32_t, std::conditional_t<BYTES == 8, uint2, uint4>>;

// These two leave the cache to what is wanted again sooner, where the value is a word or a vector.
template <class T>
__device__ T read_once(const T &from) {
  if constexpr (sizeof(T) == sizeof(WordsOf<sizeof(T)>)) {
    const auto words = __ldcs(reinterpret_cast<const WordsOf<sizeof(T)> *>(&from));
    return reinterpret_cast<const T &>(words);
  } else {
    return from;
  }
}

template <class T>
__device__ void write_once(T &to, const T &value) {
  using Words = WordsOf<sizeof(T)>;
  if constexpr (sizeof(T) == sizeof(Words))
    __stcs(reinterpret_cast<Words *>(&to), reinterpret_cast<const Words &>(value));
  else
    to = value;
}

// N samples as they lie in memory. They stay packed in whole registers until they are used.
template <class T, int N>
struct Packed {
  static constexpr int PER_WORD = 4 / int(sizeof(T));
  static constexpr int WORDS = N / PER_WORD;
  static constexpr int ACCESS_WORDS = widest_access(4 * WORDS) / 4;
  using Access = Vector<uint32_t, ACCESS_WORDS>;

  uint32_t words[WORDS];

  // A sample's bits, under the top byte of `top`. With that of the float 2^23, it is their sum.
  __device__ uint32_t bits(int i, uint32_t top = 0) const {
    if constexpr (sizeof(T) == 1)
      return pick_bytes(words[i / 4], top, A0 + i % 4, B0, B0, B3);
    else if constexpr (sizeof(T) == 2)
      return pick_bytes(words[i / 2], top, A0 + i % 2 * 2, A1 + i % 2 * 2, B0, B3);
    else
      return words[i];
  }

  __device__ uint32_t code(const CfPlane &plane, int i) const {
    return sizeof(T) == 1 ? bits(i) : uint32_t(cf_code(&plane, int(bits(i))));
  }

  // Conversion instructions run at an eighth of the rate of these.
  __device__ float value(const CfPlane &plane, int i) const {
    constexpr uint32_t TWO_TO_23 = 0x4B000000;
    if constexpr (sizeof(T) == 1)
      return __uint_as_float(bits(i, TWO_TO_23)) - 0x1p23F;
    else if constexpr (sizeof(T) == 2)
      return __uint_as_float(code(plane, i) | TWO_TO_23) - 0x1p23F;
    else
      return cf_finite(__uint_as_float(words[i]));
  }

  // Takes the low bits of each of `samples`.
  __device__ static Packed of(const uint32_t (&samples)[N]) {
    Packed packed;
#pragma unroll
    for (int w = 0; w < WORDS; w++) {
      const uint32_t *s = samples + w * PER_WORD;
      if constexpr (sizeof(T) == 1)
        packed.words[w] = zip_halves(zip_bytes(s[0], s[1]), zip_bytes(s[2], s[3]));
      else if constexpr (sizeof(T) == 2)
        packed.words[w] = zip_halves(s[0], s[1]);
      else
        packed.words[w] = s[0];
    }
    return packed;
  }

  // `first` is a multiple of N. Samples at or past `end` come back unspecified.
  template <bool ONCE = false>
  __device__ static Packed load(const uint8_t *row, int first, int end = INT_MAX) {
    Packed packed;
    const auto *from = reinterpret_cast<const Access *>(row + first * int(sizeof(T)));
#pragma unroll
    for (int w = 0; w < WORDS; w += ACCESS_WORDS) {
      Access access = {};
      if (end == INT_MAX || first + w * PER_WORD < end)
        access = ONCE ? read_once(from[w / ACCESS_WORDS]) : from[w / ACCESS_WORDS];
#pragma unroll
      for (int i = 0; i < ACCESS_WORDS; i++)
        packed.words[w + i] = access[i];
    }
    return packed;
  }

  // From a row that continues with its edge pixels, one sample at a time.
  template <int C>
  __device__ static Packed gather(const uint8_t *row, int first, int width) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, T>;
    constexpr int BIAS = 1024 * C; // keeps the dividend positive
    uint32_t samples[N];
#pragma unroll
    for (int i = 0; i < N; i++) {
      const unsigned index = first + i + BIAS;
      const int x = cf_clamp(int(index / C) - BIAS / C, 0, width - 1);
      samples[i] = reinterpret_cast<const Bits *>(row)[x * C + int(index % C)];
    }
    return of(samples);
  }

  // Leaves out accesses that start at or past sample `end`.
  __device__ void store(uint8_t *row, int first, int end) const {
    auto *to = reinterpret_cast<Access *>(row + first * int(sizeof(T)));
#pragma unroll
    for (int w = 0; w < WORDS; w += ACCESS_WORDS) {
      Access access;
#pragma unroll
      for (int i = 0; i < ACCESS_WORDS; i++)
        access[i] = words[w + i];
      if (first + w * PER_WORD < end)
        to[w / ACCESS_WORDS] = access;
    }
  }
};

// A value that is within the plane's range, rounded, in the low bits of a word as stored.
template <class T>
__device__ uint32_t stored_bits(const CfPlane &plane, float value) {
  if constexpr (sizeof(T) == 4)
    return __float_as_uint(value);
  else
    return __float_as_uint(value + 0x1p23F) << (sizeof(T) == 2 ? plane.shift : 0);
}

template <class L>
__device__ Vector<float, L::CHANNELS> read_pixel(const CfPlane &plane, const uint8_t *row, int x) {
  using T = typename L::Sample;
  constexpr int C = L::CHANNELS;
  Vector<float, C> pixel;
  if constexpr (C * sizeof(T) % 4 == 0) {
    const auto packed = Packed<T, C>::load(row, x * C);
#pragma unroll
    for (int c = 0; c < C; c++)
      pixel[c] = packed.value(plane, c);
  } else {
    const auto samples = reinterpret_cast<const Vector<T, C> *>(row)[x];
#pragma unroll
    for (int c = 0; c < C; c++)
      pixel[c] = float(sizeof(T) == 1 ? samples[c] : cf_code(&plane, samples[c]));
  }
  return pixel;
}

template <class L>
using StoredPixel =
    Vector<std::conditional_t<sizeof(typename L::Sample) == 4, uint32_t, typename L::Sample>,
           L::CHANNELS>;

template <class L>
__device__ StoredPixel<L> &pixel_at(const CfPlane &plane, int x, int y) {
  return reinterpret_cast<StoredPixel<L> *>(cf_row(&plane, y))[x];
}

template <class L>
__device__ StoredPixel<L> stored_pixel(const CfPlane &plane, const float *pixel) {
  StoredPixel<L> samples;
#pragma unroll
  for (int c = 0; c < L::CHANNELS; c++)
    samples[c] = stored_bits<typename L::Sample>(plane, pixel[c]);
  return samples;
}

} // namespace cf
