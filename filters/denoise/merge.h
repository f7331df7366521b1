/* The merge in time: each block is averaged with where it has moved to in the other frames,
 * frequency by frequency, as far as they differ by no more than noise (after Hasinoff et al. 2016).
 * So an imperfect match still helps where it can, and a wrong one leaves no ghost. */
#pragma once

#include "filters/denoise/blocks.h"
#include "filters/denoise/scene.h"

/* Lowers each block's variance to what is left of it. */
typedef struct {
  CfSignal window;
  CfPlane current; /* its working picture */
  CfShift shift;
  bool is_chroma;
  float neutral; /* the value of no colour, which a fade keeps */
  CfMotion motion;
  const CfScene *scenes;
  CfBlockNoise noise;
  CfSums sums;
} CfMerge;

/* Sums over the frames, for each coefficient. */
typedef struct {
  CfLanes differences[CF_BLOCK], weights[CF_BLOCK], squared_weights[CF_BLOCK];
  CfLanes sharpness[CF_BLOCK];
} CfMergeSums;

CF_FORMULA float cf_fade_offset(const CfMerge *job, const CfScene *scene) {
  return job->is_chroma ? (1.0F - scene->gain) * job->neutral : scene->offset;
}

CF_LANEWISE void cf_merge_begin(CfMergeSums *sums, const CfLanes shape[CF_BLOCK], float variance) {
  /* A coefficient's weight halves at this many times the square that noise alone gives on average:
   * near three deviations. */
  const float tolerance = 8.0F;
  const CfLanes zero = {0};
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++) {
    sums->differences[i] = zero;
    sums->weights[i] = sums->squared_weights[i] = zero + 1.0F;
    sums->sharpness[i] = cf_divide(1.0F, tolerance * 2 * variance * shape[i] + FLT_MIN);
  }
}

/* `difference` is the DCT of another frame's block less the current one's, with this `energy`. */
CF_LANEWISE void cf_merge_add(CfMergeSums *sums, const CfLanes difference[CF_BLOCK], float energy,
                              float variance) {
  const float mismatch = cf_divide(energy, 2 * CF_BLOCK_AREA * variance + FLT_MIN);
  /* A block that differs by twice what noise explains counts a third, at every frequency. */
  const float distrust = 1.0F + 2 * cf_maxf(mismatch - 1.0F, 0.0F);
  /* A near copy, such as a codec's skipped block, holds the same noise. */
  const float novelty = cf_minf(32 * mismatch, 1.0F);
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++) {
    const CfLanes excess = difference[i] * difference[i] * sums->sharpness[i];
    const CfLanes weight = cf_divide(novelty, distrust + excess * excess);
    sums->differences[i] += weight * difference[i];
    sums->weights[i] += weight;
    sums->squared_weights[i] += weight * weight;
  }
}

/* Gives the DCT of what is removed, and for each column, its part of the variance's new factor. */
CF_LANEWISE void cf_merge_end(const CfMergeSums *sums, const CfLanes shape[CF_BLOCK],
                              CfLanes removed[CF_BLOCK], CfLanes *left) {
  const CfLanes zero = {0};
  *left = zero;
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++) {
    const CfLanes share = cf_divide(1.0F, sums->weights[i]);
    removed[i] = -sums->differences[i] * share;
    *left += sums->squared_weights[i] * share * share * shape[i] * (1.0F / CF_BLOCK_AREA);
  }
}
