/* See filters/median/dust.h. */
#include "filters/median/dust.h"

#include "cpu/median/selection.h"

CF_VECTORISED static void clean_tiles(const void *data, const CfCpuPart *part) {
  const CfDust job = *(const CfDust *)data;
  const int across = cf_ceil_div(job.dst[0].width, CF_DUST_TILE);
  for (int tile = part->begin; cf_cpu_has(part, tile); tile++)
    if (job.dst[0].type == CF_U8)
      cf_remove_dust_in_tile(&job, CF_U8, tile % across, tile / across, part->scratch);
    else
      cf_remove_dust_in_tile(&job, job.dst[0].type, tile % across, tile / across, part->scratch);
}

void cf_cpu_remove_dust(CfDevice *device, const CfDust *job) {
  const CfPlane *plane = &job->dst[0];
  cf_cpu_run(device,
             cf_ceil_div(plane->width, CF_DUST_TILE) * cf_ceil_div(plane->height, CF_DUST_TILE),
             sizeof(CfDustWork), clean_tiles, job);
}
