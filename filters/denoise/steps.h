/* The steps of cudadenoise. Each channel is merged with its neighbours in time (merge.h), and then
 * filtered in space (groups.h): first a coarse copy, then the picture itself. */
#pragma once

#include "filters/denoise/analysis.h"

typedef struct {
  CfDenoising denoising;
  CfSpan span;
  int shows_removed;
  double keep;
} CfDenoiserSettings;

/* What a stream keeps. It starts zeroed. */
typedef struct {
  CfAnalysis analysis;
  CfBuffer history;
  /* The frame that may use each channel's history, and how its fields were laid out. */
  int64_t history_is_for[CF_NOISE_CHANNELS];
  bool was_interlaced;
} CfDenoiser;

/* Whether the steps write the planes of this role. */
bool cf_denoiser_touches(const CfDenoiserSettings *settings, CfPlaneRole role);

void cf_denoiser_run(CfDenoiser *denoiser, const CfTask *task, const CfDenoiserSettings *settings);
void cf_denoiser_release(CfDevice *device, CfDenoiser *denoiser);
