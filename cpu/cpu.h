/* The CPU back end's operations, and the helpers that they share. See core/backend.h. */
#pragma once

#include "core/backend.h"

/* Compiles a function with hot loops once more for AVX2, chosen when the library loads. */
#if defined(__x86_64__) && !defined(__clang__)
#define CF_VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define CF_VECTORISED
#endif

typedef void (*CfCpuFunc)(const void *job, int begin, int end, void *scratch);

/* Runs `count` items on all cores, each core with its own `scratch_bytes`. */
void cf_cpu_run(CfDevice *device, int count, size_t scratch_bytes, CfCpuFunc function,
                const void *job);

/* Row y of the continued picture as floats, colour multiplied by alpha. */
void cf_cpu_read_weighted(const CfPlane *src, int y, float *row);

/* The reverse. Transparent pixels take their colour from `original`. `row` is overwritten. */
void cf_cpu_write_weighted(const CfPlane *original, const CfPlane *dst, int y, float *row);

/* Fills `margin` pixels on both sides of a row with its edge pixels. */
void cf_cpu_continue_row(void *row, int width, size_t pixel_bytes, int margin);

void cf_cpu_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius);
void cf_cpu_convolve(CfDevice *device, const CfPlane *src, const CfPlane *dst, const CfTaps *taps);
void cf_cpu_halve(CfDevice *device, const CfPlane *src, const CfPlane *coarse);
void cf_cpu_enlarge(CfDevice *device, const CfPlane *coarse, const CfPlane *original,
                    const CfPlane *dst);
void cf_cpu_paint_border(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                         const CfBorderPaint *paint);

void cf_cpu_select_rank(CfDevice *device, const CfStack *src, const CfPlane *dst, CfRadius radius,
                        int rank);

void cf_cpu_estimate_noise(CfDevice *device, const CfNoiseProbe *probe, CfNoiseState *state);
void cf_cpu_find_cuts(CfDevice *device, const CfStack *src, int channel, CfNoiseLevel noise,
                      bool *other_scene);
void cf_cpu_nlm(CfDevice *device, const CfStack *src, const CfPlane *dst, const CfNlmJob *job);

void cf_cpu_extract_light(CfDevice *device, const CfLightCodec *codec, const CfFrame *src,
                          const CfLight *bright);
void cf_cpu_add_light(CfDevice *device, const CfLightCodec *codec, const CfFlareMix *mix,
                      const CfFrame *src, const CfFrame *dst);
void cf_cpu_add_ghosts(CfDevice *device, const CfGhosts *ghosts, const CfLight *flare);
void cf_cpu_tent(CfDevice *device, const CfLight *light);
void cf_cpu_draw_kernel(CfDevice *device, const CfKernelShape *shape, const CfLight *canvas);
void cf_cpu_find_peak(CfDevice *device, const CfLight *light, float *peak);
struct CfFft *cf_cpu_fft_new(CfDevice *device, const CfSpectrum *spectrum, int picture_rows);
void cf_cpu_fft_free(struct CfFft *fft);
void cf_cpu_fft_kernel(CfDevice *device, struct CfFft *fft, const CfLight *canvas,
                       const CfSpectrum *kernel);
void cf_cpu_fft_convolve(CfDevice *device, struct CfFft *fft, const CfLight *picture,
                         const CfSpectrum *kernel, bool normalise);

void cf_cpu_cost_volume(CfDevice *device, const CfStereoPair *pair, CfCost cost,
                        const CfPlane *dst);
void cf_cpu_prepare_views(CfDevice *device, const CfSgmViews *views);
void cf_cpu_match(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm,
                  const CfPlane *disparity);
void cf_cpu_remove_speckles(CfDevice *device, const CfPlane *disparity, int largest);
void cf_cpu_fill_holes(CfDevice *device, const CfSgmViews *views, const CfPlane *disparity,
                       const CfPlane *filled);
void cf_cpu_render_disparity(CfDevice *device, const CfPlane *disparity,
                             const CfRendering *rendering, const CfPlane *dst);
