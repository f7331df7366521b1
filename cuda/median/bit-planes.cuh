// Selection from samples that are sliced into planes of bits.
#pragma once

#include "cuda/bytes.cuh"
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
      words[i] = choose_bits(low, a, b << distance);
      words[i + distance] = choose_bits(low, a >> distance, b);
    }
  }
}

// The bit planes of sample `s` of 32 words.
template <class T>
__device__ void slice_sample(const uint32_t (&words)[32], int s,
                             uint32_t (&planes)[8 * sizeof(T)]) {
#pragma unroll
  for (int i = 0; i < 8 * int(sizeof(T)); i++) {
    if constexpr (sizeof(T) == 1) { // The inner pairs serve two samples each.
      planes[i] = zip_halves(zip_bytes(words[i], words[i + 8], s >= 2),
                             zip_bytes(words[i + 16], words[i + 24], s >= 2), s % 2);
    } else {
      planes[i] = zip_halves(words[i], words[i + 16], s);
    }
  }
  transpose_bits(planes);
}

// Counting bits is the slowest step, so three words first become a sum and a carry.
template <int WORDS>
__device__ int count_bits(const uint32_t (&words)[WORDS]) {
  int ones = 0;
  int twos = 0;
#pragma unroll
  for (int i = 0; i + 2 < WORDS; i += 3) {
    const uint32_t a = words[i], b = words[i + 1], c = words[i + 2];
    ones += __popc(a ^ b ^ c);
    twos += __popc((a & b) | (c & (a | b)));
  }
#pragma unroll
  for (int i = WORDS / 3 * 3; i < WORDS; i++)
    ones += __popc(words[i]);
  return ones + 2 * twos;
}

// Finds the job's sample from its top bit down, by counting the candidates that have a 0 there.
// `plane(bit, i)` is word i of that bit's plane, and so many neighbouring lanes share the window.
// It may skip the `spare_bits` below the code. Returns the sample as it is stored.
template <class T, int WORDS, class Plane>
__device__ uint32_t select_from_planes(const CfSelection &job, uint32_t (&candidates)[WORDS],
                                       Plane plane, int lanes = 1, int spare_bits = 0) {
  constexpr int BITS = 8 * sizeof(T);
  constexpr int UNROLLED =
      WORDS <= 19 && BITS <= 16 ? BITS : 1; // more would not fit the instruction cache
  int rank = job.rank;
  uint32_t result = 0;
#pragma unroll UNROLLED
  for (int bit = BITS - 1; bit >= 0; bit--) {
    // At P010's spare bits. To ask at every bit would cost other formats a twentieth.
    if (BITS == 16 && bit == 5 && bit < spare_bits)
      break;
    uint32_t zeros[WORDS];
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      zeros[i] = candidates[i] & ~plane(bit, i);
    int count = count_bits(zeros);
#pragma unroll 1
    for (int distance = 1; distance < lanes; distance *= 2)
      count += __shfl_xor_sync(ALL_LANES, count, distance);
    const uint32_t is_set = rank >= count ? 0xffffffffU : 0;
    rank -= count & int(is_set);
    result |= is_set & 1U << bit;
#pragma unroll
    for (int i = 0; i < WORDS; i++) // (a & b) ^ c, of which the compiler also makes two
      asm("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(candidates[i]) : "r"(is_set), "r"(zeros[i]));
  }
  if (BITS == 16)
    return cf_code(&job.dst, int(result)) << job.dst.shift;
  return BITS == 8 ? result : cf_bits_of_key(result);
}

} // namespace cf
