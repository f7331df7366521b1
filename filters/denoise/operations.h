/* What the denoise family asks of a back end. Each job is described where it is declared. */
#pragma once

#include "core/filter.h"
#include "filters/denoise/groups.h"
#include "filters/denoise/merge.h"
#include "filters/denoise/nlm.h"
#include "filters/denoise/noise-cells.h"
#include "filters/motion/motion.h"

CF_BEGIN_DECLS

/* The most jobs in one call: the picture and the variances of each channel, and two guides. */
enum { CF_MOST_JOBS = 2 * CF_NOISE_CHANNELS + CF_SCALES };

/* The `count` jobs of a call do not depend on each other, so a GPU runs them in one launch. There
 * may be none. */
typedef struct {
  const CfMotionOperations *motion;
  void (*measure_patches)(CfDevice *device, const CfPatchMeasurement *jobs, int count);
  void (*model_noise)(CfDevice *device, const CfNoiseProbe *probe);
  void (*map_noise)(CfDevice *device, const CfNoiseMapping *jobs, int count);

  void (*nlm)(CfDevice *device, const CfChannels *channels, const CfNlmJob *job);

  void (*merge)(CfDevice *device, const CfMerge *jobs, int count);
  void (*reduce)(CfDevice *device, const CfReduction *jobs, int count);
  void (*find_groups)(CfDevice *device, const CfMatching *jobs, int count);
  void (*filter_groups)(CfDevice *device, const CfGroupFilter *jobs, int count);
  void (*add_coarse_change)(CfDevice *device, const CfCoarseChange *jobs, int count);
  void (*write_channels)(CfDevice *device, const CfChannelOutput *jobs, int count);
  void (*recolour)(CfDevice *device, const CfRecolouring *job);
} CfDenoiseOperations;

extern const CfFilterClass cf_nlm, cf_denoise;

static inline const CfDenoiseOperations *cf_denoise_operations(const CfDevice *device) {
  return (const CfDenoiseOperations *)device->operations_of(&cf_nlm);
}

CF_END_DECLS
