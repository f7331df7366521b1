/* Separable taps on plain bytes, in lanes of 16 bits.
 *
 * A box just adds. A Gaussian keeps 7 bits below the code, so that a pair of samples still fits,
 * and takes the high half of each product. That stays within a quarter of a code. */
#include "cpu/blur/operations.h"

enum { FRACTION_BITS = 7, WEIGHT_BITS = 16 };
enum { TOGETHER = 4 }; /* taps of a sweep along the row */

typedef struct {
  CfPlane src, dst;
  const CfTaps *taps;
} Job;

/* The centre counts as a pair of itself, with half its weight. */
static uint16_t fixed_weight(const float *weights, int tap) {
  return (uint16_t)lrintf(weights[tap] * (1 << WEIGHT_BITS) / (tap == 0 ? 2.0F : 1.0F));
}

CF_FORMULA uint16_t weighted(uint16_t pair, uint16_t weight) {
  return (uint16_t)((uint32_t)pair * weight >> WEIGHT_BITS);
}

/* Each product is cut off, by half a unit on average. */
CF_FORMULA uint16_t lost_in(int radius) {
  return (uint16_t)((radius + 1) / 2);
}

/* These two add `taps` of them from `first` on, which saves loading and storing the sums for each.
 */
CF_FORMULA void add_down(const Job *job, bool is_box, int y, int first, int taps, int count,
                         uint16_t *restrict sums) {
  const uint8_t *above[TOGETHER], *below[TOGETHER];
  uint16_t weights[TOGETHER];
  for (int n = 0; n < taps; n++) {
    above[n] = cf_nearest_row(&job->src, y - first - n);
    below[n] = cf_nearest_row(&job->src, y + first + n);
    weights[n] = fixed_weight(job->taps->y, first + n);
  }
  for (int i = 0; i < count; i++) {
    CF_UNROLL
    for (int n = 0; n < taps; n++) {
      const uint16_t pair = (uint16_t)(above[n][i] + below[n][i]);
      sums[i] += is_box ? pair : weighted((uint16_t)(pair << FRACTION_BITS), weights[n]);
    }
  }
}

CF_FORMULA void add_across(const Job *job, bool is_box, const uint16_t *restrict down, int first,
                           int taps, int count, uint16_t *restrict sums) {
  uint16_t weights[TOGETHER];
  for (int n = 0; n < taps; n++)
    weights[n] = fixed_weight(job->taps->x, first + n);
  for (int i = 0; i < count; i++) {
    CF_UNROLL
    for (int n = 0; n < taps; n++) {
      const ptrdiff_t step = (ptrdiff_t)(first + n) * job->src.channels;
      const uint16_t pair = (uint16_t)(down[i - step] + down[i + step]);
      sums[i] += is_box ? pair : weighted(pair, weights[n]);
    }
  }
}

CF_FORMULA void sum_down(const Job *job, bool is_box, int y, int count, uint16_t *restrict sums) {
  const int radius = job->taps->radius.y;
  const uint8_t *centre = cf_row(&job->src, y);
  const uint16_t weight = fixed_weight(job->taps->y, 0);
  for (int i = 0; i < count; i++)
    sums[i] = is_box ? centre[i]
                     : (uint16_t)(weighted((uint16_t)(centre[i] << (FRACTION_BITS + 1)), weight) +
                                  lost_in(radius));
  int tap = 1;
  for (; tap + TOGETHER - 1 <= radius; tap += TOGETHER)
    add_down(job, is_box, y, tap, TOGETHER, count, sums);
  for (; tap <= radius; tap++)
    add_down(job, is_box, y, tap, 1, count, sums);
}

CF_FORMULA void sum_across(const Job *job, bool is_box, const uint16_t *restrict down, int count,
                           uint16_t *restrict sums) {
  const int radius = job->taps->radius.x;
  const uint16_t weight = fixed_weight(job->taps->x, 0);
  for (int i = 0; i < count; i++)
    sums[i] =
        is_box ? down[i] : (uint16_t)(weighted((uint16_t)(2 * down[i]), weight) + lost_in(radius));
  int tap = 1;
  for (; tap + TOGETHER - 1 <= radius; tap += TOGETHER)
    add_across(job, is_box, down, tap, TOGETHER, count, sums);
  for (; tap <= radius; tap++)
    add_across(job, is_box, down, tap, 1, count, sums);
}

CF_FORMULA void convolve_row(const Job *job, bool is_box, int y, uint16_t *restrict sums) {
  const int count = cf_row_samples(&job->src);
  const int margin = job->taps->radius.x;
  uint16_t *down = sums + count + (ptrdiff_t)margin * job->src.channels;
  sum_down(job, is_box, y, count, down);
  cf_cpu_continue_row(down, job->src.width, job->src.channels * sizeof *down, margin);
  sum_across(job, is_box, down, count, sums);

  uint8_t *restrict out = cf_row(&job->dst, y);
  const float share = 1.0F / (float)cf_window_area(job->taps->radius);
  for (int i = 0; i < count; i++)
    out[i] = is_box ? (uint8_t)(int)((float)sums[i] * share + 0.5F)
                    : (uint8_t)((uint16_t)(sums[i] + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS);
}

CF_VECTORISED_512 static void convolve_rows(const void *data, const CfCpuPart *part) {
  const Job job = *(const Job *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    if (job.taps->is_box)
      convolve_row(&job, true, y, part->scratch);
    else
      convolve_row(&job, false, y, part->scratch);
  }
}

void cf_cpu_convolve_bytes(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                           const CfTaps *taps) {
  const size_t samples = 2 * (size_t)(src->width + taps->radius.x) * src->channels;
  cf_cpu_run(device, src->height, samples * sizeof(uint16_t), convolve_rows,
             &(Job){*src, *dst, taps});
}
