/* The operations that a back end provides. Planes are in its memory unless said otherwise, and a
 * source never overlaps a destination. */
#pragma once

#include "core/device.h"
#include "filters/blur/formulas.h"
#include "filters/denoise/nlm.h"
#include "filters/flare/codec.h"
#include "filters/flare/ghosts.h"
#include "filters/flare/kernels.h"
#include "filters/flare/spectrum.h"
#include "filters/stereo/output.h"

G_BEGIN_DECLS

typedef struct CfBackend {
  const char *name;
  bool on_host, has_tensor_cores;

  void (*close)(CfDevice *device);
  void (*wait)(CfDevice *device);
  size_t (*available_memory)(CfDevice *device);
  void *(*allocate)(CfDevice *device, size_t size);
  void (*release)(CfDevice *device, void *data);
  void (*clear)(CfDevice *device, const CfPlane *plane);
  /* Either plane may be on the host. */
  void (*copy)(CfDevice *device, const CfPlane *src, const CfPlane *dst);
  /* Between planes that keep to CF_ROW_ALIGNMENT. */
  void (*copy_aligned)(CfDevice *device, const CfPlane *src, const CfPlane *dst);
  /* Whole frames from and to the host, as fast as the bus allows. */
  void (*upload)(CfDevice *device, const CfFrame *src, const CfFrame *dst);
  void (*download)(CfDevice *device, const CfFrame *src, const CfFrame *dst);
  /* Holds later work back until the last download has read its source. */
  void (*await_download)(CfDevice *device);

  /* Blur. halve() and enlarge() go down and up the Gaussian's pyramid. */
  void (*box)(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius);
  void (*convolve)(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps);
  void (*halve)(CfDevice *device, const CfPlane *src, const CfPlane *coarse);
  void (*enlarge)(CfDevice *device, const CfPlane *coarse, const CfPlane *original,
                  const CfPlane *dst);
  void (*paint_border)(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                       const CfBorderPaint *paint);

  /* Of each window's samples in rising order, the one at index `rank`. */
  void (*select_rank)(CfDevice *device, const CfStack *src, const CfPlane *dst, CfRadius radius,
                      int rank);

  /* Non-local means. */
  void (*estimate_noise)(CfDevice *device, const CfNoiseProbe *probe, CfNoiseState *state);
  void (*find_cuts)(CfDevice *device, const CfStack *src, int channel, CfNoiseLevel noise,
                    bool *other_scene);
  void (*nlm)(CfDevice *device, const CfStack *src, const CfPlane *dst, const CfNlmJob *job);

  /* Flare. */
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

  /* Stereo. */
  void (*cost_volume)(CfDevice *device, const CfStereoPair *pair, CfCost cost, const CfPlane *dst);
  void (*prepare_views)(CfDevice *device, const CfSgmViews *views);
  void (*match)(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm,
                const CfPlane *disparity);
  void (*remove_speckles)(CfDevice *device, const CfPlane *disparity, int largest);
  void (*fill_holes)(CfDevice *device, const CfSgmViews *views, const CfPlane *disparity,
                     const CfPlane *filled);
  void (*render_disparity)(CfDevice *device, const CfPlane *disparity, const CfRendering *rendering,
                           const CfPlane *dst);
} CfBackend;

G_END_DECLS
