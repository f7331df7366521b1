/* What the denoise family asks of a back end. */
#pragma once

#include "core/filter.h"
#include "filters/denoise/nlm.h"

G_BEGIN_DECLS

typedef struct {
  void (*estimate_noise)(CfDevice *device, const CfNoiseProbe *probe, CfNoiseState *state);
  void (*find_cuts)(CfDevice *device, const CfStack *src, CfNoiseLevel noise, bool *other_scene);
  void (*nlm)(CfDevice *device, const CfChannels *channels, const CfNlmJob *job);
} CfDenoiseOperations;

extern const CfFilterClass cf_nlm;

static inline const CfDenoiseOperations *cf_denoise_operations(const CfDevice *device) {
  return (const CfDenoiseOperations *)device->operations_of(&cf_nlm);
}

G_END_DECLS
