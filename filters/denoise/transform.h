/* Transforms of 8x8 blocks. A block is an array of its rows. On the CPU a row is a vector. On the
 * GPU eight threads share a block, and each holds its own column's part of every row. */
#pragma once

#include "core/plane.h"

enum { CF_BLOCK = 8, CF_BLOCK_AREA = CF_BLOCK * CF_BLOCK };

#ifdef __CUDACC__
typedef float CfLanes;
#define CF_LANEWISE static __device__ __forceinline__
/* One instruction, for a divisor that is a normal number. */
CF_LANEWISE float cf_reciprocal(float divisor) {
  float result = 0.0F;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(divisor));
  return result;
}
#define cf_divide(a, b) ((a)*cf_reciprocal(b))
#else
typedef float CfLanes __attribute__((vector_size(CF_BLOCK * sizeof(float)), aligned(4), may_alias));
#define CF_LANEWISE CF_FORMULA
#define cf_divide(a, b) ((a) / (b))
#endif

/* cos(k pi / 16) / 2 */
#define CF_C1 0.49039264F
#define CF_C2 0.46193977F
#define CF_C3 0.41573481F
#define CF_C4 0.35355339F
#define CF_C5 0.27778512F
#define CF_C6 0.19134172F
#define CF_C7 0.09754516F

/* The odd half of the DCT, which is its own inverse but for a factor. */
CF_LANEWISE void cf_dct_odd(const CfLanes in[4], CfLanes out[4]) {
  out[0] = CF_C1 * in[0] + CF_C3 * in[1] + CF_C5 * in[2] + CF_C7 * in[3];
  out[1] = CF_C3 * in[0] - CF_C7 * in[1] - CF_C1 * in[2] - CF_C5 * in[3];
  out[2] = CF_C5 * in[0] - CF_C1 * in[1] + CF_C7 * in[2] + CF_C3 * in[3];
  out[3] = CF_C7 * in[0] - CF_C5 * in[1] + CF_C3 * in[2] - CF_C1 * in[3];
}

/* The orthonormal DCT-II down each column. */
CF_LANEWISE void cf_dct_columns(CfLanes rows[CF_BLOCK]) {
  CfLanes sums[4];
  CfLanes differences[4];
  CfLanes odd[4];
  CF_UNROLL
  for (int i = 0; i < 4; i++) {
    sums[i] = rows[i] + rows[7 - i];
    differences[i] = rows[i] - rows[7 - i];
  }
  const CfLanes outer = CF_C4 * (sums[0] + sums[3]);
  const CfLanes inner = sums[1] + sums[2];
  rows[0] = outer + CF_C4 * inner;
  rows[4] = outer - CF_C4 * inner;
  rows[2] = CF_C2 * (sums[0] - sums[3]) + CF_C6 * (sums[1] - sums[2]);
  rows[6] = CF_C6 * (sums[0] - sums[3]) - CF_C2 * (sums[1] - sums[2]);
  cf_dct_odd(differences, odd);
  CF_UNROLL
  for (int i = 0; i < 4; i++)
    rows[2 * i + 1] = odd[i];
}

CF_LANEWISE void cf_inverse_dct_columns(CfLanes rows[CF_BLOCK]) {
  const CfLanes mean = CF_C4 * rows[0];
  const CfLanes outer = mean + CF_C4 * rows[4];
  const CfLanes inner = mean - CF_C4 * rows[4];
  const CfLanes outer_step = CF_C2 * rows[2] + CF_C6 * rows[6];
  const CfLanes inner_step = CF_C6 * rows[2] - CF_C2 * rows[6];
  const CfLanes even[4] = {outer + outer_step, inner + inner_step, inner - inner_step,
                           outer - outer_step};
  const CfLanes odd_rows[4] = {rows[1], rows[3], rows[5], rows[7]};
  CfLanes odd[4];
  cf_dct_odd(odd_rows, odd);
  CF_UNROLL
  for (int i = 0; i < 4; i++) {
    rows[i] = even[i] + odd[i];
    rows[7 - i] = even[i] - odd[i];
  }
}

/* A group is eight similar blocks. */
enum { CF_GROUP = 8 };

/* The Haar transform through a group, in place and unscaled: member i then holds the sum or the
 * difference of cf_haar_terms(i) blocks. After a division by that, the same steps lead `back`. */
CF_LANEWISE void cf_haar(CfLanes group[CF_GROUP][CF_BLOCK], bool back) {
  CF_UNROLL
  for (int y = 0; y < CF_BLOCK; y++) {
    CF_UNROLL
    for (int step = 0; step < 3; step++) {
      const int apart = back ? 4 >> step : 1 << step;
      CF_UNROLL
      for (int i = 0; i < CF_GROUP; i += 2 * apart) {
        const CfLanes first = group[i][y];
        group[i][y] = first + group[i + apart][y];
        group[i + apart][y] = first - group[i + apart][y];
      }
    }
  }
}

CF_FORMULA float cf_haar_terms(int member) {
  return (float)(member == 0 ? CF_GROUP : 2 * (member & -member));
}
