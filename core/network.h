/* Medians by minima and maxima alone, which vectorise and never branch. */
#pragma once

#include "core/plane.h"

/* Defines NAME_sort3(), NAME_sort5(), NAME_median9() and NAME_median25() for a type of integer.
 *
 * A median takes a square whose rows are sorted. With its columns sorted too, only the middle
 * anti-diagonals can hold the median, and the compiler drops the comparisons that lead elsewhere.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define CF_DEFINE_NETWORKS(NAME, T)                                                                \
  CF_FORMULA T NAME##_min(T a, T b) {                                                              \
    return a < b ? a : b;                                                                          \
  }                                                                                                \
  CF_FORMULA T NAME##_max(T a, T b) {                                                              \
    return a < b ? b : a;                                                                          \
  }                                                                                                \
  CF_FORMULA void NAME##_order(T *v, int low, int high) {                                          \
    const T least = NAME##_min(v[low], v[high]);                                                   \
    v[high] = NAME##_max(v[low], v[high]);                                                         \
    v[low] = least;                                                                                \
  }                                                                                                \
  CF_FORMULA void NAME##_sort3(T *v) {                                                             \
    NAME##_order(v, 0, 1), NAME##_order(v, 1, 2), NAME##_order(v, 0, 1);                           \
  }                                                                                                \
  CF_FORMULA void NAME##_sort5(T *v) {                                                             \
    NAME##_order(v, 0, 3), NAME##_order(v, 1, 4), NAME##_order(v, 0, 2);                           \
    NAME##_order(v, 1, 3), NAME##_order(v, 0, 1), NAME##_order(v, 2, 4);                           \
    NAME##_order(v, 1, 2), NAME##_order(v, 3, 4), NAME##_order(v, 2, 3);                           \
  }                                                                                                \
  CF_FORMULA T NAME##_median3(T a, T b, T c) {                                                     \
    return NAME##_max(NAME##_min(a, b), NAME##_min(NAME##_max(a, b), c));                          \
  }                                                                                                \
  CF_FORMULA T NAME##_median9(const T *v) {                                                        \
    return NAME##_median3(NAME##_max(NAME##_max(v[0], v[3]), v[6]),                                \
                          NAME##_median3(v[1], v[4], v[7]),                                        \
                          NAME##_min(NAME##_min(v[2], v[5]), v[8]));                               \
  }                                                                                                \
  CF_FORMULA T NAME##_median25(const T *v) {                                                       \
    T a[] = {v[0], v[5], v[10], v[15], v[20]}, b[] = {v[1], v[6], v[11], v[16], v[21]};            \
    T c[] = {v[2], v[7], v[12], v[17], v[22]}, d[] = {v[3], v[8], v[13], v[18], v[23]};            \
    T e[] = {v[4], v[9], v[14], v[19], v[24]};                                                     \
    NAME##_sort5(a), NAME##_sort5(b), NAME##_sort5(c), NAME##_sort5(d), NAME##_sort5(e);           \
    T middle[] = {a[4], b[3], c[2], d[1], e[0]};                                                   \
    NAME##_sort5(middle);                                                                          \
    return NAME##_median3(NAME##_max(NAME##_max(a[3], b[2]), NAME##_max(c[1], d[0])), middle[2],   \
                          NAME##_min(NAME##_min(b[4], c[3]), NAME##_min(d[2], e[1])));             \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
