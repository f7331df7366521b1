/* The median of 3x3x3 by minima and maxima.
 *
 * The window is three slices of 9 samples. Each slice is sorted, which serves all three windows
 * that hold it. Two are merged, which serves two. The median is then a short step away. */
#pragma once

#include "core/plane.h"

/* For a type that has NAME_min(), NAME_max(), NAME_order() and NAME_sort3(). */
/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define CF_DEFINE_CUBE(QUALIFIERS, NAME, T)                                                        \
  /* As a square: its rows, its columns, and then three diagonals. */                              \
  QUALIFIERS void NAME##_sort9(T *v) {                                                             \
    const int steps[9][3] = {{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {0, 3, 6}, {1, 4, 7},                \
                             {2, 5, 8}, {2, 4, 6}, {5, 6, 7}, {1, 2, 3}};                          \
    CF_UNROLL                                                                                      \
    for (int i = 0; i < 9; i++) {                                                                  \
      T three[] = {v[steps[i][0]], v[steps[i][1]], v[steps[i][2]]};                                \
      NAME##_sort3(three);                                                                         \
      v[steps[i][0]] = three[0], v[steps[i][1]] = three[1], v[steps[i][2]] = three[2];             \
    }                                                                                              \
  }                                                                                                \
  /* Batcher's odd-even merge. Of the 18, only the middle 10 can be the median of 27. */           \
  QUALIFIERS void NAME##_merge9(const T *a, const T *b, T *middle) {                               \
    const int steps[30][2] = {{0, 9},  {8, 17}, {8, 9},   {4, 13},  {4, 8},   {13, 9},             \
                              {2, 11}, {6, 15}, {6, 11},  {2, 4},   {6, 8},   {11, 13},            \
                              {15, 9}, {1, 10}, {5, 14},  {5, 10},  {3, 12},  {7, 16},             \
                              {7, 12}, {3, 5},  {7, 10},  {12, 14}, {1, 2},   {3, 4},              \
                              {5, 6},  {7, 8},  {10, 11}, {12, 13}, {14, 15}, {16, 9}};            \
    T v[18];                                                                                       \
    CF_UNROLL                                                                                      \
    for (int i = 0; i < 9; i++)                                                                    \
      v[i] = a[i], v[9 + i] = b[i];                                                                \
    CF_UNROLL                                                                                      \
    for (int i = 0; i < 30; i++)                                                                   \
      NAME##_order(v, steps[i][0], steps[i][1]);                                                   \
    CF_UNROLL                                                                                      \
    for (int i = 0; i < 5; i++) /* Place 9 ends up as the last but one. */                         \
      middle[i] = v[4 + i], middle[5 + i] = v[10 + i];                                             \
  }                                                                                                \
  /* Of all ways to take 14 samples from the fronts of both, the one whose last is least. */       \
  QUALIFIERS T NAME##_median27(const T *middle, const T *third) {                                  \
    T median = middle[9];                                                                          \
    CF_UNROLL                                                                                      \
    for (int i = 0; i < 9; i++)                                                                    \
      median = NAME##_min(median, NAME##_max(middle[8 - i], third[i]));                            \
    return median;                                                                                 \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
