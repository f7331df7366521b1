/* The tent filter in linear time, along the rows and then down the columns, in place. */
#include "cpu/flare/operations.h"

enum { TENT_LINES = 16 };

/* Filters `lines` neighbouring lines whose samples are `step` apart. The weighted sum changes by a
 * slope from one sample to the next, and the slope by twice the sample passed. Doubles keep
 * highlights from cancelling. */
CF_FORMULA void tent_lines(float *samples, ptrdiff_t step, int length, int lines) {
  double sum[TENT_LINES] = {0};
  double slope[TENT_LINES] = {0};
  for (int i = 0; i < length; i++) {
    for (int line = 0; line < lines; line++) {
      sum[line] += (double)(length - i) * samples[i * step + line];
      slope[line] += samples[i * step + line];
    }
  }
  for (int i = 0; i < length; i++) {
    const double scale = 1.0 / cf_tent_total((float)i, (float)length);
    for (int line = 0; line < lines; line++) {
      slope[line] -= 2.0 * samples[i * step + line];
      samples[i * step + line] = (float)(sum[line] * scale);
      sum[line] += slope[line];
    }
  }
}

static void tent_rows(const void *data, const CfCpuPart *part) {
  const CfLight *light = data;
  for (int row = part->begin; cf_cpu_has(part, row); row++)
    tent_lines(cf_light_row(light, 0, row), 1, light->width, 1);
}

CF_VECTORISED static void tent_columns(const void *data, const CfCpuPart *part) {
  const CfLight *light = data;
  for (int c = 0; c < 3; c++)
    for (int x = part->begin; cf_cpu_has(part, x); x += TENT_LINES)
      tent_lines(cf_light_row(light, 0, c) + x, 3 * (ptrdiff_t)light->pitch, light->height,
                 cf_min(TENT_LINES, part->end - x));
}

void cf_cpu_tent(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                 const CfLight *light) {
  if (src)
    cf_cpu_extract_light(device, codec, src, light);
  cf_cpu_run(device, 3 * light->height, 0, tent_rows, light);
  cf_cpu_run(device, light->width, 0, tent_columns, light);
}
