// Selection from samples that are sliced into planes of bits.
#pragma once

#include "cuda/median/median.cuh"

namespace cf {

// Transposes the BITS x BITS bit matrices that lie side by side in the words. If sample i was in
// word i % BITS, at place i / BITS, then bit i of word b becomes its bit b.
template <int BITS>
__device__ void transpose_bits(uint32_t (&words)[BITS]) {
#pragma unroll
  for (int distance = BITS / 2; distance > 0; distance /= 2) {
    const uint32_t low = 0xffffffffU / ((1U << distance) + 1);
#pragma unroll
    for (int i = 0; i < BITS; i++) {
      if (i & distance)
        continue;
      const uint32_t a = words[i];
      const uint32_t b = words[i + distance];
      // One instruction for "where low, the first, else the second"; the compiler makes two.
      asm("lop3.b32 %0, %1, %2, %3, 0xe4;" : "=r"(words[i]) : "r"(a), "r"(b << distance), "r"(low));
      asm("lop3.b32 %0, %1, %2, %3, 0xe4;"
          : "=r"(words[i + distance])
          : "r"(a >> distance), "r"(b), "r"(low));
    }
  }
}

// Finds the job's sample from its top bit down, by counting the candidates that have a 0 there.
// `plane(bit, i)` is word i of that bit's plane. Returns it as it is stored.
template <class T, int WORDS, class Plane>
__device__ uint32_t select_from_planes(const Selection &job, uint32_t (&candidates)[WORDS],
                                       Plane plane) {
  int rank = job.rank;
  int result = 0;
#pragma unroll
  for (int bit = 8 * sizeof(T) - 1; bit >= 0; bit--) {
    uint32_t zeros[WORDS];
    int count = 0;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
      zeros[i] = candidates[i] & ~plane(bit, i);
      count += __popc(zeros[i]);
    }
    const uint32_t is_set = rank >= count ? 0xffffffffU : 0;
    rank -= count & int(is_set);
    result |= int(is_set) & 1 << bit;
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      candidates[i] = (candidates[i] & is_set) ^ zeros[i];
  }
  return sizeof(T) == 1 ? result : cf_code(&job.dst, result) << job.dst.shift;
}

} // namespace cf
