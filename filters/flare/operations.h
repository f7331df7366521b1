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
  void (*tent)(CfDevice *device, const CfLight *light);
  void (*draw_kernel)(CfDevice *device, const CfKernelShape *shape, const CfLight *canvas);
  void (*find_peak)(CfDevice *device, const CfLight *light, float *peak);
  /* `picture` is the top of a canvas whose rest is 0, and is convolved in place. Its pitch is the
   * canvas's width. fft_kernel() overwrites its canvas. */
  struct CfFft *(*fft_new)(CfDevice *device, const CfSpectrum *spectrum, int picture_rows);
  void (*fft_free)(struct CfFft *fft);
  void (*fft_kernel)(CfDevice *device, struct CfFft *fft, const CfLight *canvas,
                     const CfSpectrum *kernel);
  void (*fft_convolve)(CfDevice *device, struct CfFft *fft, const CfLight *picture,
                       const CfSpectrum *kernel, bool normalise);
} CfFlareOperations;

extern const CfFilterClass cf_flare;

static inline const CfFlareOperations *cf_flare_operations(const CfDevice *device) {
  return (const CfFlareOperations *)device->operations_of(&cf_flare);
}

CF_END_DECLS
