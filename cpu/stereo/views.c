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

/* As cf_aligned_intensity(), for pixels that have the same drift. */
CF_FORMULA void align_run(const CfStereoPair *pair, int y, int drift, int begin, int end,
                          uint16_t *restrict aligned, uint16_t *restrict below) {
  CfStereoPair run = *pair;
  run.views[CF_RIGHT].data += (ptrdiff_t)begin * run.views[CF_RIGHT].step;
  run.width = end - begin;
  const int lower = drift & (CF_SUBROWS - 1);
  read_row(&run, CF_RIGHT, y + (drift - lower) / CF_SUBROWS, 0, aligned + begin);
  read_row(&run, CF_RIGHT, y + (drift - lower) / CF_SUBROWS + 1, 0, below + begin);
  for (int x = begin; x < end; x++)
    aligned[x] =
        (uint16_t)(((CF_SUBROWS - lower) * aligned[x] + lower * below[x] + CF_SUBROWS / 2) /
                   CF_SUBROWS);
}

CF_VECTORISED static void copy_rows(const void *data, const CfCpuPart *part) {
  const CfSgmViews views = *(const CfSgmViews *)data;
  const CfStereoPair *pair = &views.pair;
  int *positions = part->scratch;
  for (int x = 0; x < pair->width; x++)
    positions[x] = cf_zone_position(x, pair->width);
  for (int y = part->begin - CF_VIEW_MARGIN; cf_cpu_has(part, y + CF_VIEW_MARGIN); y++) {
    const int inside = cf_clamp(y, 0, pair->height - 1);
    int drifts[CF_ZONES_ALONG];
    cf_row_drifts(&views, inside, drifts);
    read_row(pair, CF_LEFT, y, CF_VIEW_MARGIN, cf_view_pixel(&views, CF_LEFT, 0, y));
    uint16_t *right = cf_view_pixel(&views, CF_RIGHT, 0, y);
    for (int x = 0, begin = 0; x < pair->width; begin = x) {
      const int drift = cf_drift_at_position(drifts, positions[x]);
      while (x < pair->width && cf_drift_at_position(drifts, positions[x]) == drift)
        x++;
      align_run(pair, inside, drift, begin, x, right, (uint16_t *)(positions + pair->width));
    }
    cf_cpu_continue_row(right, pair->width, sizeof *right, CF_VIEW_MARGIN);
  }
}

void cf_cpu_copy_views(CfDevice *device, const CfSgmViews *views) {
  cf_cpu_run(device, views->pair.height + 2 * CF_VIEW_MARGIN,
             (sizeof(int) + sizeof(uint16_t)) * views->pair.width, copy_rows, views);
}
