/* What the flare family asks of a back end. */
#pragma once

#include "core/filter.h"
#include "filters/flare/exposure.h"
#include "filters/flare/ghosts.h"
#include "filters/flare/kernels.h"
#include "filters/flare/spectrum.h"

CF_BEGIN_DECLS

typedef struct {
  void (*adapt)(CfDevice *device, const CfAdaptation *job);
  void (*extract_light)(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                        const CfLight *bright);
  void (*add_light)(CfDevice *device, const CfLightCodec *codec, const CfFlareMix *mix,
                    const CfFrame *src, const CfFrame *dst);
  void (*add_ghosts)(CfDevice *device, const CfGhosts *ghosts, const CfLight *flare);
  /* Of the bright part. It extracts that from `src`, or without one finds it in `light`. */
  void (*tent)(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
               const CfLight *light);
  void (*draw_kernel)(CfDevice *device, const CfKernelShape *shape, const CfLight *canvas);
  /* A canvas is as wide as its pitch. fft_kernel() overwrites it, and fills the spectrum and its
   * state. `picture` is the top left of a canvas whose rest counts as 0, and is convolved in place.
   * `peak` gets the greatest value of the result. */
  size_t (*fft_state_bytes)(const CfSpectrum *kernel);
  void (*fft_kernel)(CfDevice *device, const CfLight *canvas, const CfSpectrum *kernel,
                     bool normalise);
  void (*fft_convolve)(CfDevice *device, const CfLight *picture, const CfSpectrum *kernel,
                       float *peak);
} CfFlareOperations;

extern const CfFilterClass cf_flare;

static inline const CfFlareOperations *cf_flare_operations(const CfDevice *device) {
  return (const CfFlareOperations *)device->operations_of(&cf_flare);
}

CF_END_DECLS
