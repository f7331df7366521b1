/* The windows of cf_has_network(), as lines that are sorted once for all that hold them.
 *
 * 3x3 is three lines of 3 samples, 5x5 five of 5, and 3x3x3 three of 9. */
#pragma once

#include "core/network.h"
#include "filters/median/cube.h"

/* `length` must be a constant wherever these are inlined. */
/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define CF_DEFINE_WINDOW_NETWORKS(NAME, T)                                                         \
  CF_DEFINE_NETWORKS(NAME, T)                                                                      \
  CF_DEFINE_CUBE(CF_FORMULA, NAME, T)                                                              \
  CF_FORMULA void NAME##_sort_line(T *line, int length) {                                          \
    length == 3 ? NAME##_sort3(line) : length == 5 ? NAME##_sort5(line) : NAME##_sort9(line);      \
  }                                                                                                \
  CF_FORMULA T NAME##_median_of_lines(const T *lines, int length) {                                \
    if (length < 9)                                                                                \
      return length == 3 ? NAME##_median9(lines) : NAME##_median25(lines);                         \
    T middle[10];                                                                                  \
    NAME##_merge9(lines, lines + 9, middle);                                                       \
    return NAME##_median27(middle, lines + 18);                                                    \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
