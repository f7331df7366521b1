#include "cpu/blur/rows.h"

#include "filters/blur/formulas.h"

CF_VECTORISED void cf_cpu_read_weighted(const CfPlane *src, int y, float *restrict row) {
  const CfPlane plane = *src;
  const uint8_t *samples = cf_nearest_row(&plane, y);
  const int count = cf_row_samples(&plane);
  for (int i = 0; i < count; i++)
    row[i] = cf_read(&plane, samples, i);
  if (plane.alpha == CF_NO_ALPHA)
    return;
  for (int i = 0; i < count; i += 4) {
    const float alpha = row[i + plane.alpha];
    for (int channel = 0; channel < 4; channel++)
      row[i + channel] *= channel == plane.alpha ? 1.0F : alpha;
  }
}

static void unweight(const CfPlane *original, int y, float *row) {
  for (int i = 0; i < cf_row_samples(original); i += 4) {
    const float alpha = row[i + original->alpha];
    for (int channel = 0; channel < 4; channel++)
      row[i + channel] = alpha >= CF_LEAST_VISIBLE_ALPHA
                             ? row[i + channel] / alpha
                             : cf_read(original, cf_row(original, y), i + channel);
    row[i + original->alpha] = alpha;
  }
}

CF_VECTORISED void cf_cpu_write_weighted(const CfPlane *original, const CfPlane *dst, int y,
                                         float *restrict row) {
  const CfPlane plane = *dst;
  if (plane.alpha != CF_NO_ALPHA)
    unweight(original, y, row);
  uint8_t *samples = cf_row(&plane, y);
  const int count = cf_row_samples(&plane);
  for (int i = 0; i < count; i++)
    cf_write(&plane, samples, i, row[i]);
}
