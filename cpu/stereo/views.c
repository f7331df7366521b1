/* Prepares the views for the matcher, a row at a time. */
#include "cpu/stereo/operations.h"

/* With `margin` pixels more on each side. */
CF_FORMULA void read_row(const CfStereoPair *pair, int view, int y, int margin,
                         uint16_t *restrict row) {
  const CfView from = pair->views[view];
  const CfPlane coding = pair->coding;
  const uint8_t *data = from.data + cf_clamp(y, 0, pair->height - 1) * from.stride;
  const int width = pair->width;
  if (coding.type == CF_U8 && from.step == 1)
    for (int x = 0; x < width; x++)
      row[x] = data[x];
  else
    for (int x = 0; x < width; x++)
      row[x] = (uint16_t)cf_read(&coding, data + (ptrdiff_t)x * from.step, 0);
  for (int i = 1; i <= margin; i++) {
    row[-i] = row[0];
    row[width - 1 + i] = row[width - 1];
  }
}

CF_VECTORISED static void smooth_rows(const void *data, const CfCpuPart *part) {
  const CfSgmViews views = *(const CfSgmViews *)data;
  const int width = views.pair.width;
  for (int view = CF_LEFT; view <= CF_RIGHT; view++) {
    uint16_t *rows[3];
    for (int i = 0; i < 3; i++) {
      rows[i] = (uint16_t *)part->scratch + i * (width + 2) + 1;
      read_row(&views.pair, view, part->begin - 2 + i, 1, rows[i]);
    }
    for (int y = part->begin; cf_cpu_has(part, y); y++) {
      uint16_t *above = rows[1], *middle = rows[2], *below = rows[0];
      rows[0] = above, rows[1] = middle, rows[2] = below;
      read_row(&views.pair, view, y + 1, 1, below);
      uint8_t *restrict guide = views.guides[view] + y * width;
      for (int x = 0; x < width; x++) {
        int sum = 0;
        CF_UNROLL
        for (int dx = -1; dx <= 1; dx++)
          sum += (above[x + dx] + 2 * middle[x + dx] + below[x + dx]) << (dx == 0);
        guide[x] = cf_guide_level(&views.pair, sum);
      }
    }
  }
}

void cf_cpu_smooth_views(CfDevice *device, const CfSgmViews *views) {
  cf_cpu_run(device, views->pair.height, 3 * sizeof(uint16_t) * (views->pair.width + 2),
             smooth_rows, views);
  uint32_t sums[2] = {0, 0};
  for (int view = CF_LEFT; view <= CF_RIGHT; view++)
    for (int i = 0; i < CF_GAIN_GRID * CF_GAIN_GRID; i++)
      sums[view] += cf_gain_sample(&views->pair, view, i);
  views->facts->gain = cf_gain(sums[CF_LEFT], sums[CF_RIGHT]);
}

CF_VECTORISED static void copy_rows(const void *data, const CfCpuPart *part) {
  const CfSgmViews views = *(const CfSgmViews *)data;
  const CfStereoPair *pair = &views.pair;
  for (int y = part->begin - CF_VIEW_MARGIN; cf_cpu_has(part, y + CF_VIEW_MARGIN); y++) {
    const int inside = cf_clamp(y, 0, pair->height - 1);
    int drifts[CF_ZONES_ALONG];
    cf_row_drifts(&views, inside, drifts);
    read_row(pair, CF_LEFT, y, CF_VIEW_MARGIN, cf_view_pixel(&views, CF_LEFT, 0, y));
    for (int x = -CF_VIEW_MARGIN; x < pair->width + CF_VIEW_MARGIN; x++)
      *cf_view_pixel(&views, CF_RIGHT, x, y) = cf_aligned_intensity(
          pair, x, inside, cf_drift_at(pair, drifts, cf_clamp(x, 0, pair->width - 1)));
  }
}

void cf_cpu_copy_views(CfDevice *device, const CfSgmViews *views) {
  cf_cpu_run(device, views->pair.height + 2 * CF_VIEW_MARGIN, 0, copy_rows, views);
}
