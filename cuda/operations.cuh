// The CUDA back end's operations. See core/backend.h.
#pragma once

#include "cuda/launch.cuh"

namespace cf {

void copy(CfDevice *device, const CfPlane *src, const CfPlane *dst);
void copy_aligned(CfDevice *device, const CfPlane *src, const CfPlane *dst);
void upload(CfDevice *device, const CfFrame *src, const CfFrame *dst);
void download(CfDevice *device, const CfFrame *src, const CfFrame *dst);
void await_download(CfDevice *device);

void box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius);
void float_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius);
void convolve(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps);
void convolve_bytes(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps);
void halve(CfDevice *device, const CfPlane *src, const CfPlane *coarse);
void enlarge(CfDevice *device, const CfPlane *coarse, const CfPlane *original, const CfPlane *dst);
void paint_border(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                  const CfBorderPaint *paint);

void select_rank(CfDevice *device, const CfStack *src, const CfPlane *dst, CfRadius radius,
                 int rank);

void estimate_noise(CfDevice *device, const CfNoiseProbe *probe, CfNoiseState *state);
void find_cuts(CfDevice *device, const CfStack *src, int channel, CfNoiseLevel noise,
               bool *other_scene);
void nlm(CfDevice *device, const CfStack *src, const CfPlane *dst, const CfNlmJob *job);

void extract_light(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                   const CfLight *bright);
void add_light(CfDevice *device, const CfLightCodec *codec, const CfFlareMix *mix,
               const CfFrame *src, const CfFrame *dst);
void add_ghosts(CfDevice *device, const CfGhosts *ghosts, const CfLight *flare);
void tent(CfDevice *device, const CfLight *light);
void draw_kernel(CfDevice *device, const CfKernelShape *shape, const CfLight *canvas);
void find_peak(CfDevice *device, const CfLight *light, float *peak);
CfFft *fft_new(CfDevice *device, const CfSpectrum *spectrum, int picture_rows);
void fft_free(CfFft *fft);
void fft_kernel(CfDevice *device, CfFft *fft, const CfLight *canvas, const CfSpectrum *kernel);
void fft_convolve(CfDevice *device, CfFft *fft, const CfLight *picture, const CfSpectrum *kernel,
                  bool normalise);

void cost_volume(CfDevice *device, const CfStereoPair *pair, CfCost cost, const CfPlane *dst);
void prepare_views(CfDevice *device, const CfSgmViews *views);
void match(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm, const CfPlane *disparity);
void remove_speckles(CfDevice *device, const CfPlane *disparity, int largest);
void fill_holes(CfDevice *device, const CfSgmViews *views, const CfPlane *disparity,
                const CfPlane *filled);
void render_disparity(CfDevice *device, const CfPlane *disparity, const CfRendering *rendering,
                      const CfPlane *dst);

} // namespace cf
