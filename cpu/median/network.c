/* The median of 3x3, 5x5 and 3x3x3 by minima and maxima, a vector of samples at a time.
 *
 * For each row, the windows' columns are sorted first, once for all the windows that share them. */
#include "cpu/median/selection.h"
#include "filters/median/networks.h"

enum { MOST_IN_COLUMN = 9, MARGIN = 64 /* bytes on each side of a sorted row */ };

/* `sorted` holds `height` rows, `pitch` apart: the least sample of each column, then the next. */
/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define DEFINE_ROW_STEPS(NAME, T)                                                                  \
  CF_DEFINE_WINDOW_NETWORKS(NAME, T)                                                               \
  CF_FORMULA void NAME##_sort_columns(const uint8_t *const *rows, int height, int count,           \
                                      T *sorted, ptrdiff_t pitch) {                                \
    CF_INDEPENDENT                                                                                 \
    for (int x = 0; x < count; x++) {                                                              \
      T column[MOST_IN_COLUMN];                                                                    \
      CF_UNROLL                                                                                    \
      for (int i = 0; i < height; i++)                                                             \
        column[i] = (T)CF_KEY_OF(((const T *)rows[i])[x]);                                         \
      NAME##_sort_line(column, height);                                                            \
      CF_UNROLL                                                                                    \
      for (int i = 0; i < height; i++)                                                             \
        sorted[i * pitch + x] = column[i];                                                         \
    }                                                                                              \
  }                                                                                                \
  CF_FORMULA void NAME##_select(const T *sorted, ptrdiff_t pitch, int height, const CfPlane *dst,  \
                                T *out) {                                                          \
    const int width = height == 5 ? 5 : 3;                                                         \
    const int count = cf_row_samples(dst);                                                         \
    const ptrdiff_t channels = dst->channels;                                                      \
    const T largest = (T)(sizeof(T) == 1 ? UINT8_MAX : cf_max_code(dst) << dst->shift);            \
    CF_INDEPENDENT                                                                                 \
    for (int x = 0; x < count; x++) {                                                              \
      T window[3 * MOST_IN_COLUMN];                                                                \
      CF_UNROLL                                                                                    \
      for (int i = 0; i < width * height; i++)                                                     \
        window[i] = sorted[i % height * pitch + x + (i / height - width / 2) * channels];          \
      const T median = NAME##_median_of_lines(window, height);                                     \
      out[x] = sizeof(T) == 4 ? (T)cf_bits_of_key(median) : NAME##_min(median, largest) & largest; \
    }                                                                                              \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_ROW_STEPS(byte, uint8_t)
DEFINE_ROW_STEPS(deep, uint16_t)
DEFINE_ROW_STEPS(key, uint32_t)

static ptrdiff_t pitch_of(const CfPlane *plane) {
  return cf_round_up(cf_row_bytes(plane), MARGIN) + 2 * MARGIN;
}

/* `height` counts a column's samples in all frames, and is a constant wherever this is inlined. */
CF_FORMULA void select_row(const CfSelection *job, int height, uint8_t *sorted, int y) {
  const CfPlane dst = job->dst;
  const int side = height == 5 ? 5 : 3;
  const ptrdiff_t pitch = pitch_of(&dst);
  const uint8_t *rows[MOST_IN_COLUMN];
  for (int i = 0; i < height; i++)
    rows[i] = cf_nearest_row(&job->src.plane, y + i % side - side / 2) +
              cf_stack_offset(&job->src, i / side);

  if (dst.type == CF_U8)
    byte_sort_columns(rows, height, cf_row_samples(&dst), sorted, pitch);
  else if (dst.type == CF_U16)
    deep_sort_columns(rows, height, cf_row_samples(&dst), (uint16_t *)sorted, pitch / 2);
  else
    key_sort_columns(rows, height, cf_row_samples(&dst), (uint32_t *)sorted, pitch / 4);
  for (int i = 0; i < height; i++)
    cf_cpu_continue_row(sorted + i * pitch, dst.width,
                        (size_t)dst.channels * cf_sample_bytes(dst.type), side / 2);
  if (dst.type == CF_U8)
    byte_select(sorted, pitch, height, &dst, cf_row(&dst, y));
  else if (dst.type == CF_U16)
    deep_select((uint16_t *)sorted, pitch / 2, height, &dst, cf_u16_row(&dst, y));
  else
    key_select((uint32_t *)sorted, pitch / 4, height, &dst, (uint32_t *)cf_row(&dst, y));
}

CF_VECTORISED_512 static void select_rows(const void *data, const CfCpuPart *part) {
  const CfSelection *job = data;
  uint8_t *sorted = (uint8_t *)part->scratch + MARGIN;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    if (job->src.count > 1)
      select_row(job, 9, sorted, y);
    else if (job->radius.x == 2)
      select_row(job, 5, sorted, y);
    else
      select_row(job, 3, sorted, y);
  }
}

void cf_cpu_select_by_network(CfDevice *device, const CfSelection *job) {
  cf_cpu_run(device, job->dst.height, MOST_IN_COLUMN * pitch_of(&job->dst), select_rows, job);
}
