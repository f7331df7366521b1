/* What both denoisers share: three parameters, and what they learn of a frame before they filter
 * it. All of that stays on the device, and the host never waits for it. */
#pragma once

#include "core/picture.h"
#include "filters/denoise/operations.h"

typedef struct {
  double noise, strength, chroma_strength;
} CfDenoising;

/* clang-format off */
#define CF_DENOISING_PARAMS(Settings)                                                              \
  {"noise", CF_PARAM_DOUBLE, offsetof(Settings, denoising.noise), -1, 255, -1,                     \
   "Standard deviation of the noise, in 8-bit code values at any depth (-1 = estimate it)",        \
   NULL, false},                                                                                   \
  {"strength", CF_PARAM_DOUBLE, offsetof(Settings, denoising.strength), 0, 10, 1,                  \
   "Factor on the smoothing of luma, gray or RGB (0 = leave untouched)", NULL, false},             \
  {"chroma-strength", CF_PARAM_DOUBLE, offsetof(Settings, denoising.chroma_strength), 0, 10, 1,    \
   "Factor on the smoothing of the chroma planes (0 = leave untouched)", NULL, false}
/* clang-format on */

extern const CfReport cf_noise_report;

/* 0 where a plane is to stay untouched. */
float cf_denoising_strength(const CfDenoising *denoising, CfPlaneRole role);

typedef struct {
  CfMotionTracker tracker;
  CfBuffer model_memory, samples;
  CfBuffer work; /* the motion search's, and then the filter's own */
  bool was_estimating;

  CfMotion motion;
  const CfNoiseModel *model;
  CfPatches patches[CF_NOISE_CHANNELS]; /* without data where the noise is given */
} CfAnalysis;

/* Luma and chroma, or opponent colours. */
static inline int cf_analysis_channels(const CfTask *task) {
  return task->in.format->model == CF_GRAY ? 1 : CF_NOISE_CHANNELS;
}

/* From the previous frame on. A field that a plane lacks gives the plane's only one. */
CfSignal cf_analysis_signal(const CfTask *task, int channel, int field);

/* Finds the motion and the scenes of one field. */
void cf_analyse_motion(CfAnalysis *analysis, const CfTask *task, int field);

/* Measures a field's patches, after its motion. The first field also updates and reports the model.
 */
void cf_analyse_noise(CfAnalysis *analysis, const CfTask *task, int field,
                      const CfDenoising *denoising);

/* The job that maps the mean noise of `count` channels. */
CfNoiseMapping cf_analysis_mapping(const CfAnalysis *analysis, int first, int count, float strength,
                                   int step, CfPlane map);

/* Reports a level that no model stands behind. */
void cf_analysis_assume_noise(CfAnalysis *analysis, const CfTask *task, float level);

void cf_analysis_release(CfDevice *device, void *analysis);
