/* What the denoise family asks of a back end. Each job is described where it is declared. */
#pragma once

#include "core/filter.h"
#include "filters/denoise/groups.h"
#include "filters/denoise/merge.h"
#include "filters/denoise/nlm.h"
#include "filters/denoise/noise-cells.h"

CF_BEGIN_DECLS

typedef struct {
  void (*reduce)(CfDevice *device, const CfReduction *job);
  void (*search_motion)(CfDevice *device, const CfMotionSearch *job);
  void (*compare_scenes)(CfDevice *device, const CfSceneProbe *probe, CfScene *scenes);
  void (*measure_patches)(CfDevice *device, const CfPatchMeasurement *job);
  void (*model_noise)(CfDevice *device, const CfNoiseProbe *probe);
  void (*map_noise)(CfDevice *device, const CfNoiseMapping *job);

  void (*nlm)(CfDevice *device, const CfChannels *channels, const CfNlmJob *job);

  void (*merge)(CfDevice *device, const CfMerge *job);
  void (*find_groups)(CfDevice *device, const CfMatching *job);
  void (*filter_groups)(CfDevice *device, const CfGroupFilter *job);
  void (*resolve)(CfDevice *device, const CfResolution *job);
  void (*add_coarse_change)(CfDevice *device, const CfCoarseChange *job);
  void (*write_channel)(CfDevice *device, const CfChannelOutput *job);
  void (*recolour)(CfDevice *device, const CfRecolouring *job);
} CfDenoiseOperations;

extern const CfFilterClass cf_nlm, cf_denoise;

static inline const CfDenoiseOperations *cf_denoise_operations(const CfDevice *device) {
  return (const CfDenoiseOperations *)device->operations_of(&cf_nlm);
}

CF_END_DECLS
