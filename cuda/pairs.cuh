// Minima and maxima of two 16-bit numbers in one register, by the quickest way that the card has.
//
// From Hopper on they take one instruction, even of three pairs. Before that, CUDA emulates them in
// five to nine. But small numbers order as the 16-bit floats with the same bits do, and of those,
// Ampere and Ada take the minimum in one instruction and Turing in two.
#pragma once

#include "cuda/bytes.cuh"

namespace cf {

using Pair = uint32_t;

#if __CUDA_ARCH__ >= 900
constexpr bool HAS_PAIR_MINIMA = true;
#else
constexpr bool HAS_PAIR_MINIMA = false;
#endif

// No number may be above LARGEST.
template <int LARGEST>
struct Pairs {
  static constexpr int HALF_INFINITY = 0x7C00;

  __device__ static Pair min(Pair a, Pair b) { return extreme<false>(a, b); }
  __device__ static Pair max(Pair a, Pair b) { return extreme<true>(a, b); }
  __device__ static Pair min(Pair a, Pair b, Pair c) {
    return HAS_PAIR_MINIMA ? __vimin3_u16x2(a, b, c) : min(min(a, b), c);
  }
  __device__ static Pair max(Pair a, Pair b, Pair c) {
    return HAS_PAIR_MINIMA ? __vimax3_u16x2(a, b, c) : max(max(a, b), c);
  }

  __device__ static void order(Pair &low, Pair &high) {
    const Pair least = min(low, high);
    high = HAS_PAIR_MINIMA || LARGEST < HALF_INFINITY ? max(low, high) : low ^ high ^ least;
    low = least;
  }

private:
  template <bool IS_MAX>
  __device__ static Pair extreme(Pair a, Pair b) {
    if constexpr (HAS_PAIR_MINIMA) {
      return IS_MAX ? __vmaxu2(a, b) : __vminu2(a, b);
    } else if constexpr (LARGEST < HALF_INFINITY) {
      return extreme_of_halves<IS_MAX>(a, b);
    } else { // Whole words order as their upper halves do.
      return IS_MAX ? zip_halves(::max(a << 16, b << 16), ::max(a, b), true)
                    : zip_halves(::min(a << 16, b << 16), ::min(a, b), true);
    }
  }

  template <bool IS_MAX>
  __device__ static Pair extreme_of_halves(Pair a, Pair b) {
    Pair result = 0;
#if __CUDA_ARCH__ >= 800
    if constexpr (IS_MAX)
      asm("max.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
    else
      asm("min.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
#else
    Pair is_less = 0;
    asm("set.lt.u32.f16x2 %0, %1, %2;" : "=r"(is_less) : "r"(a), "r"(b));
    result = IS_MAX ? choose_bits(is_less, b, a) : choose_bits(is_less, a, b);
#endif
    return result;
  }
};

using AnyPairs = Pairs<UINT16_MAX>;

} // namespace cf
