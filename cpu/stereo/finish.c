/* The last stages of the matcher: filling holes, and writing the output. */
#include "cpu/stereo/operations.h"

typedef struct {
  CfMatches matches;
  CfPlane filled, from_above, from_below;
} Filling;

/* The five rows that inpainting a row looks at. */
typedef struct {
  const uint16_t *maps[5];
  const uint8_t *guides[5], *support;
} InpaintRows;

CF_FORMULA InpaintRows rows_around(const CfMatches *matches, int y) {
  const CfPlane *map = &matches->map;
  InpaintRows rows;
  CF_UNROLL
  for (int i = 0; i < 5; i++) {
    const int row = cf_clamp(y + (i - 2) * CF_INPAINT_SPACING, 0, map->height - 1);
    rows.maps[i] = cf_u16_row(map, row);
    rows.guides[i] = matches->views.guides[CF_LEFT] + row * map->width;
  }
  rows.support = cf_row(&matches->support, y);
  return rows;
}

/* Away from the sides, `width` may be 0. */
CF_FORMULA uint16_t inpaint(const InpaintRows *rows, int x, int width) {
  const uint16_t own = rows->maps[2][x];
  const uint16_t darkest = (uint16_t)(rows->guides[2][x] - CF_INPAINT_SIMILAR);
  uint16_t values[25];
  uint16_t valid = 0;
  uint16_t filler = 0; /* low and high in turn, which keeps the median of the others */
  CF_UNROLL
  for (int i = 0; i < 25; i++) {
    const int near = x + (i % 5 - 2) * CF_INPAINT_SPACING;
    const int column = width > 0 ? cf_clamp(near, 0, width - 1) : near;
    const uint16_t value = rows->maps[i / 5][column];
    const bool counts = (value != 0) & ((uint16_t)(rows->guides[i / 5][column] - darkest) <=
                                        2 * CF_INPAINT_SIMILAR);
    values[i] = counts ? value : filler;
    filler = counts ? filler : (uint16_t)~filler;
    valid += value != 0;
    if (i % 5 == 4)
      cf_map_sort5(&values[i - 4]);
  }
  const bool stays =
      ((own != 0) & (rows->support[x] >= CF_SUPPORT_SURE)) | (valid < CF_INPAINT_LEAST_VALID);
  return (uint16_t)(stays ? own : cf_map_median25(values));
}

CF_VECTORISED static void inpaint_rows(const void *data, const CfCpuPart *part) {
  const Filling *job = data;
  const CfMatches *matches = &job->matches;
  const int width = matches->map.width;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    const InpaintRows rows = rows_around(matches, y);
    uint16_t *restrict inpainted = cf_u16_row(&job->filled, y);
    for (int x = 0; x < width; x++) {
      if (x == CF_INPAINT_REACH) {
        CF_INDEPENDENT
        for (; x < width - CF_INPAINT_REACH; x++)
          inpainted[x] = inpaint(&rows, x, 0);
      }
      inpainted[x] = inpaint(&rows, x, width);
    }
  }
}

CF_VECTORISED static void spread_columns(const void *data, const CfCpuPart *part) {
  const Filling *job = data;
  const int height = job->filled.height;
  for (int i = 0; i < 2 * height && cf_cpu_has(part, part->begin); i++) {
    const bool goes_down = i < height;
    const int y = goes_down ? i : 2 * height - 1 - i;
    const CfPlane *plane = goes_down ? &job->from_above : &job->from_below;
    const uint16_t *own = cf_u16_row(&job->filled, y);
    const uint16_t *before = i % height == 0 ? own : cf_u16_row(plane, goes_down ? y - 1 : y + 1);
    uint16_t *restrict spread = cf_u16_row(plane, y);
    for (int x = part->begin; x < part->end; x++)
      spread[x] = own[x] | (before[x] & (own[x] ? 0 : UINT16_MAX));
  }
}

CF_VECTORISED_512 static void fill_rows(const void *data, const CfCpuPart *part) {
  const Filling *job = data;
  const CfStereoPair pair = job->matches.views.pair;
  const int width = job->filled.width;
  uint16_t *left = part->scratch, *right = left + width;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    uint16_t *row = cf_u16_row(&job->filled, y);
    const uint16_t *above = cf_u16_row(&job->from_above, y);
    const uint16_t *below = cf_u16_row(&job->from_below, y);
    uint16_t from_left = 0, from_right = 0;
    for (int x = 0, mirrored = width - 1; x < width; x++, mirrored--) {
      left[x] = from_left = row[x] ? row[x] : from_left;
      right[mirrored] = from_right = row[mirrored] ? row[mirrored] : from_right;
    }
    CF_INDEPENDENT
    for (int x = 0; x < width; x++) {
      const uint16_t nearest[] = {left[x], right[x], above[x], below[x]};
      const uint16_t background = cf_background(&pair, x, nearest);
      row[x] = row[x] ? row[x] : background;
    }
  }
}

void cf_cpu_fill_holes(CfDevice *device, const CfMatches *matches, const CfPlane *filled) {
  Filling job = {*matches, *filled, *filled, *filled};
  if (!cf_buffer_hold_planes(device, &device->scratch,
                             (CfPlane *[]){&job.from_above, &job.from_below}, 2, "working space"))
    return;
  cf_cpu_run(device, filled->height, 0, inpaint_rows, &job);
  cf_cpu_run(device, filled->width, 0, spread_columns, &job);
  cf_cpu_run(device, filled->height, 2 * sizeof(uint16_t) * filled->width, fill_rows, &job);
}

CF_VECTORISED static void render_rows(const void *data, const CfCpuPart *part) {
  const CfRendering rendering = *(const CfRendering *)data;
  const bool is_plain = rendering.output == CF_OUTPUT_DISPARITY && rendering.min_confidence == 0 &&
                        rendering.dst.type == CF_U16; /* the defaults, which vectorise */
  uint16_t *sky = part->scratch;
  for (int x = 0; x < rendering.dst.width; x++)
    sky[x] = cf_rows_of_sky(&rendering.matches, x);
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    const uint16_t *row = cf_u16_row(&rendering.matches.map, y);
    uint16_t *restrict out = cf_u16_row(&rendering.dst, y);
    if (is_plain)
      for (int x = 0; x < rendering.dst.width; x++)
        out[x] = cf_render_disparity(&rendering, y < sky[x] ? rendering.sky : row[x]);
    else
      for (int x = 0; x < rendering.dst.width; x++)
        cf_render_pixel(&rendering, x, y, row[x], y < sky[x]);
  }
}

void cf_cpu_render(CfDevice *device, const CfRendering *rendering) {
  cf_cpu_run(device, rendering->dst.height, sizeof(uint16_t) * rendering->dst.width, render_rows,
             rendering);
  cf_report_matches(&rendering->matches.views);
}
