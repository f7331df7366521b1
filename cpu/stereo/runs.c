/* Places a row's plain runs; see filters/stereo/runs.h. */
#include "cpu/stereo/sgm.h"

CF_VECTORISED void cf_cpu_place_runs(const CfSgmViews *views, int y, uint16_t *values,
                                     uint8_t *margins, void *scratch) {
  const int width = views->pair.width;
  const uint8_t *guide = views->guides[CF_LEFT] + y * width;
  const CfMatchedRow row = {memcpy(scratch, values, width * sizeof *values),
                            memcpy((uint16_t *)scratch + width, margins, width), width};
  uint8_t *restrict edges = (uint8_t *)row.margins + width;
  for (int x = 1; x < width - 1; x++) /* away from the sides, which vectorises */
    edges[x] = cf_is_edge(guide + x - 1, 3, 1);
  edges[0] = cf_is_edge(guide, width, 0);
  edges[width - 1] = cf_is_edge(guide, width, width - 1);
  edges[width] = true;
  /* The sure pixels outside a run only move right, so the row is searched for them once. */
  int sure_before = -1, searched = 0, sure_after = 0;
  for (const uint8_t *plain = edges; (plain = memchr(plain, false, edges + width - plain));) {
    const int begin = (int)(plain - edges);
    plain = memchr(plain, true, edges + width + 1 - plain);
    const int x = (int)(plain - edges);
    for (; searched < begin - CF_RUN_OUTSIDE; searched++)
      sure_before = row.margins[searched] >= CF_SUPPORT_SURE ? searched : sure_before;
    sure_after = cf_max(sure_after, x + CF_RUN_OUTSIDE);
    while (sure_after < width && row.margins[sure_after] < CF_SUPPORT_SURE)
      sure_after++;
    CfRunEnd left = cf_run_end(&row, begin - 1, -1), right = cf_run_end(&row, x, 1);
    left.is_owned = cf_run_owns(&row, left, sure_before);
    right.is_owned = cf_run_owns(&row, right, sure_after);
    const CfRun run = cf_run_between(left, right);
    for (int i = begin; i < x && run.margin > 0; i++)
      cf_place_in_run(&run, i, &values[i], &margins[i]);
  }
}
