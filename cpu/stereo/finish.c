/* The last stages of the matcher: filling holes, and writing the output. */
#include "cpu/stereo/operations.h"

typedef struct {
  const CfPlane *disparity, *dst;
  const CfSgmViews *views;
  const CfRendering *rendering;
} Job;

static void fill_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  const CfPlane *map = job->dst;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    uint16_t *row = cf_u16_row(map, y);
    for (int x = 0; x < map->width; x++)
      row[x] = cf_mend_gap(job->views, job->disparity, x, y);
    for (int x = 0; x < map->width; x++) {
      const int hole = x;
      while (x < map->width && row[x] == 0)
        x++;
      const uint16_t fill =
          cf_background(hole > 0 ? row[hole - 1] : 0, x < map->width ? row[x] : 0);
      for (int i = hole; i < x; i++)
        row[i] = fill;
    }
  }
}

void cf_cpu_fill_holes(CfDevice *device, const CfSgmViews *views, const CfPlane *disparity,
                       const CfPlane *filled) {
  cf_cpu_run(device, disparity->height, 0, fill_rows, &(Job){disparity, filled, views, NULL});
}

static void render_rows(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int x = 0; x < job->dst->width; x++)
      cf_render_pixel(job->rendering, job->disparity, job->dst, x, y);
}

void cf_cpu_render_disparity(CfDevice *device, const CfPlane *disparity,
                             const CfRendering *rendering, const CfPlane *dst) {
  cf_cpu_run(device, dst->height, 0, render_rows, &(Job){disparity, dst, NULL, rendering});
}
