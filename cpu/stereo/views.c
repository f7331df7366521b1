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

void cf_cpu_count_spare_bits(CfDevice *device, const CfSgmViews *views) {
  int brightest = 0;
  if (cf_device_goes_on(device))
    cf_count_spare_bits(views, &brightest);
}

CF_FORMULA int binomial(const uint16_t *above, const uint16_t *middle, const uint16_t *below,
                        int x) {
  int sum = 0;
  CF_UNROLL
  for (int dx = -1; dx <= 1; dx++)
    sum += (above[x + dx] + 2 * middle[x + dx] + below[x + dx]) << (dx == 0);
  return sum;
}

CF_VECTORISED static void smooth_rows(const void *data, const CfCpuPart *part) {
  const CfSgmViews views = *(const CfSgmViews *)data;
  const int width = views.pair.width;
  const int spare_bits = cf_spare_bits(&views);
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
      for (int x = 0; x < width; x++)
        guide[x] = cf_guide_level(&views.pair, spare_bits, binomial(above, middle, below, x));
    }
  }
}

void cf_cpu_smooth_views(CfDevice *device, const CfSgmViews *views) {
  cf_cpu_run(device, views->pair.height, 3 * sizeof(uint16_t) * (views->pair.width + 2),
             smooth_rows, views);
}

/* Pixels `begin` to below `end` of the right view, which have the same drift. */
CF_FORMULA void align_run(const CfSgmViews *views, int y, int drift, int begin, int end,
                          uint16_t *restrict aligned, uint16_t *restrict below) {
  const int shift = cf_correction_shift(views);
  CfStereoPair run = views->pair;
  run.views[CF_RIGHT].data += (ptrdiff_t)begin * run.views[CF_RIGHT].step;
  run.width = end - begin;
  read_row(&run, CF_RIGHT, cf_drifted_row(y, drift), 0, aligned + begin);
  read_row(&run, CF_RIGHT, cf_drifted_row(y, drift) + 1, 0, below + begin);
  for (int x = begin; x < end; x++)
    aligned[x] = (uint16_t)cf_between_rows(cf_widened(shift, aligned[x]),
                                           cf_widened(shift, below[x]), drift);
}

CF_FORMULA void correct_right_row(const CfSgmViews *views, int y, const int *positions,
                                  int *restrict drifts, uint16_t *restrict row,
                                  uint16_t *spare_row) {
  const int width = views->pair.width;
  const CfRowCorrections corrections = cf_row_corrections(views, y);
  for (int x = 0; x < width; x++)
    drifts[x] = cf_drift_at(&corrections, positions[x]);
  for (int x = 0, begin = 0; x < width; begin = x) {
    while (x < width && drifts[x] == drifts[begin])
      x++;
    align_run(views, y, drifts[begin], begin, x, row, spare_row);
  }
  for (int x = 0; x < width; x++)
    row[x] = cf_amplified(cf_gain_at(&corrections, positions[x]), row[x]);
}

CF_VECTORISED static void correct_rows(const void *data, const CfCpuPart *part) {
  const CfSgmViews views = *(const CfSgmViews *)data;
  const CfStereoPair *pair = &views.pair;
  const int shift = cf_correction_shift(&views);
  int *positions = part->scratch;
  for (int x = 0; x < pair->width; x++)
    positions[x] = cf_zone_position(x, pair->width);
  for (int y = part->begin - CF_VIEW_MARGIN; cf_cpu_has(part, y + CF_VIEW_MARGIN); y++) {
    uint16_t *left = cf_view_pixel(&views, CF_LEFT, 0, y);
    uint16_t *right = cf_view_pixel(&views, CF_RIGHT, 0, y);
    read_row(pair, CF_LEFT, y, 0, left);
    for (int x = 0; x < pair->width; x++)
      left[x] = cf_widened(shift, left[x]);
    correct_right_row(&views, cf_clamp(y, 0, pair->height - 1), positions, positions + pair->width,
                      right, (uint16_t *)(positions + 2 * pair->width));
    cf_cpu_continue_row(left, pair->width, sizeof *left, CF_VIEW_MARGIN);
    cf_cpu_continue_row(right, pair->width, sizeof *right, CF_VIEW_MARGIN);
  }
}

enum { SMOOTHED_MARGIN = CF_VIEW_MARGIN - 1 };

CF_VECTORISED static void smooth_corrected_rows(const void *data, const CfCpuPart *part) {
  const CfSgmViews views = *(const CfSgmViews *)data;
  for (int y = part->begin - SMOOTHED_MARGIN; cf_cpu_has(part, y + SMOOTHED_MARGIN); y++) {
    for (int view = CF_LEFT; view <= CF_RIGHT; view++) {
      const uint16_t *row = cf_view_pixel(&views, view, 0, y);
      uint16_t *restrict smoothed = views.smoothed[view] + y * views.pitch;
      for (int x = -SMOOTHED_MARGIN; x < views.pair.width + SMOOTHED_MARGIN; x++)
        smoothed[x] = (uint16_t)(binomial(row - views.pitch, row, row + views.pitch, x) / 16);
    }
  }
}

void cf_cpu_correct_views(CfDevice *device, const CfSgmViews *views) {
  cf_cpu_run(device, views->pair.height + 2 * CF_VIEW_MARGIN,
             (2 * sizeof(int) + sizeof(uint16_t)) * views->pair.width, correct_rows, views);
  cf_cpu_run(device, views->pair.height + 2 * SMOOTHED_MARGIN, 0, smooth_corrected_rows, views);
}
