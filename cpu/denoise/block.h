/* Blocks as eight vectors. */
#pragma once

#include "cpu/denoise/operations.h"
#include "cpu/gather.h"

typedef uint32_t CfWords __attribute__((vector_size(sizeof(CfLanes)), aligned(4), may_alias));

/* A rectangle of a signal, row after row. */
CF_FORMULA void cf_gather(const CfSignal *signal, int frame, int x, int y, int width, int height,
                          float *restrict out) {
  memset(out, 0, sizeof *out * width * height);
  for (int i = 0; i < signal->count; i++)
    cf_gather_add(cf_stack_plane(&signal->parts[i], frame), signal->weights[i], x, y, width, height,
                  out);
}

CF_FORMULA void cf_load_block(const CfPlane *picture, int x, int y, CfLanes block[CF_BLOCK]) {
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++)
    block[i] = *(const CfLanes *)(cf_float_row(picture, y + i) + x);
}

CF_FORMULA float cf_sum_lanes(const CfLanes *lanes) {
  const CfLanes halves = *lanes + __builtin_shufflevector(*lanes, *lanes, 4, 5, 6, 7, 0, 1, 2, 3);
  return (halves[0] + halves[2]) + (halves[1] + halves[3]);
}

/* In the three rounds of shuffles that AVX has an instruction for. */
CF_FORMULA void cf_transpose(CfLanes block[CF_BLOCK]) {
  CfLanes pairs[CF_BLOCK];
  CfLanes fours[CF_BLOCK];
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i += 2) {
    pairs[i] = __builtin_shufflevector(block[i], block[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
    pairs[i + 1] = __builtin_shufflevector(block[i], block[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
  }
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i += 2) {
    const int from = i / 4 * 4 + i / 2 % 2;
    fours[i] = __builtin_shufflevector(pairs[from], pairs[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
    fours[i + 1] =
        __builtin_shufflevector(pairs[from], pairs[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
  }
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK / 2; i++) {
    block[i] = __builtin_shufflevector(fours[i], fours[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
    block[i + 4] = __builtin_shufflevector(fours[i], fours[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
  }
}

/* The coefficients come out transposed, which no table of the noise minds. */
CF_FORMULA void cf_dct(CfLanes block[CF_BLOCK]) {
  cf_dct_columns(block);
  cf_transpose(block);
  cf_dct_columns(block);
}

CF_FORMULA void cf_inverse_dct(CfLanes block[CF_BLOCK]) {
  cf_inverse_dct_columns(block);
  cf_transpose(block);
  cf_inverse_dct_columns(block);
}
