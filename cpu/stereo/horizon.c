/* See filters/stereo/horizon.h. */
#include "cpu/stereo/operations.h"

static void follow_columns(const void *data, const CfCpuPart *part) {
  const CfMatches *matches = data;
  for (int x = part->begin; cf_cpu_has(part, x); x++) {
    int rows = 0;
    int support = 0;
    for (; rows < matches->map.height && !cf_ends_sky(&matches->views, x, rows); rows++)
      support += cf_row(&matches->support, rows)[x];
    matches->horizon[x] = cf_horizon(rows, support);
  }
}

void cf_cpu_find_horizon(CfDevice *device, const CfMatches *matches) {
  CfFarthestWork work = {0};
  cf_cpu_run(device, matches->map.width, 0, follow_columns, matches);
  if (cf_device_goes_on(device))
    cf_find_farthest(matches, &work);
}

CF_VECTORISED static void prune_rows(const void *data, const CfCpuPart *part) {
  const CfMatches matches = *(const CfMatches *)data;
  const int farthest = matches.views.facts->farthest;
  uint16_t *sky = part->scratch;
  for (int x = 0; x < matches.map.width; x++)
    sky[x] = cf_rows_of_sky(&matches, x);
  int count = 0;
  for (int y = part->begin; cf_cpu_has(part, y); y++) {
    uint16_t *restrict row = cf_u16_row(&matches.map, y);
    const uint8_t *support = cf_row(&matches.support, y);
    for (int x = 0; x < matches.map.width; x++) {
      row[x] *= !cf_is_too_far(&matches.views.pair, farthest, x, row[x], support[x]);
      count += (row[x] != 0) & (y >= sky[x]);
    }
  }
  g_atomic_int_add(&matches.views.facts->matched, count);
}

void cf_cpu_remove_too_far(CfDevice *device, const CfMatches *matches) {
  cf_cpu_run(device, matches->map.height, sizeof(uint16_t) * matches->map.width, prune_rows,
             matches);
}
