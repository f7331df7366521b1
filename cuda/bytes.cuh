// Rearranging the bytes of two words, each in one instruction. Results are listed from the lowest
// byte up: a0 to a3 are the bytes of `a`, and b0 to b3 those of `b`.
#pragma once

#include <cstdint>

namespace cf {

enum Byte { A0, A1, A2, A3, B0, B1, B2, B3 };

__device__ inline uint32_t pick_bytes(uint32_t a, uint32_t b, int first, int second, int third,
                                      int fourth) {
  return __byte_perm(a, b, first | second << 4 | third << 8 | fourth << 12);
}

// a0 a1 b0 b1, or if `high`, a2 a3 b2 b3.
__device__ inline uint32_t zip_halves(uint32_t a, uint32_t b, bool high = false) {
  return high ? pick_bytes(a, b, A2, A3, B2, B3) : pick_bytes(a, b, A0, A1, B0, B1);
}

// a0 b0 a1 b1, or if `high`, a2 b2 a3 b3.
__device__ inline uint32_t zip_bytes(uint32_t a, uint32_t b, bool high = false) {
  return high ? pick_bytes(a, b, A2, B2, A3, B3) : pick_bytes(a, b, A0, B0, A1, B1);
}

// a0 a2 b0 b2, or if `odd`, a1 a3 b1 b3.
__device__ inline uint32_t unzip_bytes(uint32_t a, uint32_t b, bool odd = false) {
  return odd ? pick_bytes(a, b, A1, A3, B1, B3) : pick_bytes(a, b, A0, A2, B0, B2);
}

// a2 a3 b0 b1: the word that starts halfway through `a`.
__device__ inline uint32_t straddle(uint32_t a, uint32_t b) {
  return pick_bytes(a, b, A2, A3, B0, B1);
}

// a0 and a1, or if `high`, a2 and a3, as 16-bit numbers whose upper byte is `top`.
__device__ inline uint32_t widen_bytes(uint32_t a, bool high, uint32_t top = 0) {
  return high ? pick_bytes(a, top, A2, B0, A3, B0) : pick_bytes(a, top, A0, B0, A1, B0);
}

// The bits of `a` where the mask has a 1, and elsewhere those of `b`. The compiler makes two
// instructions of this.
__device__ inline uint32_t choose_bits(uint32_t mask, uint32_t a, uint32_t b) {
  uint32_t result = 0;
  asm("lop3.b32 %0, %1, %2, %3, 0xe4;" : "=r"(result) : "r"(a), "r"(b), "r"(mask));
  return result;
}

// Each byte becomes 0xff if its top bit is set, and else 0.
__device__ inline uint32_t spread_signs(uint32_t a) {
  uint32_t result = 0;
  asm("prmt.b32 %0, %1, 0, 0xba98;" : "=r"(result) : "r"(a));
  return result;
}

} // namespace cf
