#include "cpu/stereo/operations.h"

CF_VECTORISED static void prepare_rows(const void *data, const CfCpuPart *part) {
  const CfSgmViews views = *(const CfSgmViews *)data;
  for (int y = part->begin - CF_VIEW_MARGIN; cf_cpu_has(part, y + CF_VIEW_MARGIN); y++)
    for (int x = -CF_VIEW_MARGIN; x < views.pair.width + CF_VIEW_MARGIN; x++)
      cf_prepare_pixel(&views, x, y);
}

void cf_cpu_prepare_views(CfDevice *device, const CfSgmViews *views) {
  cf_cpu_run(device, views->pair.height + 2 * CF_VIEW_MARGIN, 0, prepare_rows, views);
  uint32_t sums[2] = {0, 0};
  for (int view = CF_LEFT; view <= CF_RIGHT; view++)
    for (int i = 0; i < CF_GAIN_GRID * CF_GAIN_GRID; i++)
      sums[view] += cf_gain_sample(&views->pair, view, i);
  *views->gain = cf_gain(sums[CF_LEFT], sums[CF_RIGHT]);
}
