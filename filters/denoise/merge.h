/* The merge in time: each block is averaged with where it has moved to in other frames, frequency
 * by frequency, as far as they differ by no more than noise (after Hasinoff et al. 2016). So an
 * imperfect match still helps where it can, and a wrong one leaves no ghost.
 *
 * The past comes as one frame, the previous merge, and weighs as in a Kalman filter: by the inverse
 * of its noise plus its mismatch. It holds no later frame, and nothing of the filter in space. */
#pragma once

#include "filters/denoise/blocks.h"
#include "filters/motion/scene.h"

/* A frame as it was merged with those before it. */
typedef struct {
  CfPlane removed; /* from its samples, as bfloat16, which is precise enough at any scale */
  CfPlane ratios;  /* for each block, the share of the noise's variance that is left */
} CfHistory;

typedef struct {
  CfSignal window; /* with at most one earlier frame */
  CfShift shift;
  CfMotion motion;   /* if it is empty, the current frame is only copied */
  float offset_unit; /* the signal for a code of a fade's offset; 0 for chroma */
  float neutral;     /* the value of no colour, which a fade keeps */
  CfBlockNoise noise;
  CfHistory earlier; /* without data, the earlier frame counts as it is */
  float least_ratio; /* bounds the memory, so that a slow change cannot lag */
  /* The results. */
  CfPlane picture, variances;
  CfHistory next; /* may be without data */
} CfMerge;

CF_FORMULA float cf_from_bfloat(uint16_t bits) {
  return cf_float_from_bits((int32_t)((uint32_t)bits << 16));
}

CF_FORMULA uint16_t cf_to_bfloat(float value) {
  return (uint16_t)(((uint32_t)cf_float_bits(value) + 0x8000) >> 16);
}

enum { CF_TAPS = 4, CF_TAPPED = CF_BLOCK + CF_TAPS - 1 };

/* Where a block lies in another frame along one axis. */
typedef struct {
  int nearest;
  int first;           /* of the CF_TAPPED samples that it is interpolated from */
  float taps[CF_TAPS]; /* Catmull and Rom's */
} CfDisplacement;

CF_FORMULA CfDisplacement cf_displace(int position, int move) {
  const float t = (float)(move & ((1 << CF_VECTOR_BITS) - 1)) / (1 << CF_VECTOR_BITS);
  const float u = 1.0F - t;
  const CfDisplacement displacement = {position + cf_whole_samples(move),
                                       position + (move >> CF_VECTOR_BITS) - 1,
                                       {-t * u * u / 2, 1.0F + t * t * (1.5F * t - 2.5F),
                                        1.0F + u * u * (1.5F * u - 2.5F), -t * t * u / 2}};
  return displacement;
}

CF_FORMULA float cf_displaced_sample(const CfDisplacement *along, const float *samples) {
  return along->taps[0] * samples[0] + along->taps[1] * samples[1] + along->taps[2] * samples[2] +
         along->taps[3] * samples[3];
}

/* Another frame, as the block at (x, y) sees it. */
typedef struct {
  CfDisplacement x, y;
  float gain, offset;
  float error; /* in variances of the noise: what moves never matches exactly */
} CfNeighbour;

CF_FORMULA bool cf_merge_takes(const CfMerge *job, int frame) {
  return job->motion.scenes && frame >= 0 && job->motion.scenes->of[frame].kind != CF_SCENE_OTHER;
}

CF_FORMULA CfNeighbour cf_merge_neighbour(const CfMerge *job, int frame, int x, int y) {
  const float error_of_motion = 0.25F; /* from a sample a frame on; empirical */
  const CfScene *scene = &job->motion.scenes->of[frame];
  const CfVector move =
      cf_motion_at(&job->motion.vectors, frame, x + CF_BLOCK / 2, y + CF_BLOCK / 2, job->shift);
  const float speed = (float)(cf_abs(move.x) + cf_abs(move.y)) / (1 << CF_VECTOR_BITS);
  const CfNeighbour neighbour = {cf_displace(x, move.x), cf_displace(y, move.y), scene->gain,
                                 job->offset_unit * scene->offset +
                                     (1.0F - scene->gain) * job->neutral,
                                 error_of_motion * cf_minf(speed, 1.0F)};
  return neighbour;
}

CF_FORMULA float cf_earlier_ratio(const CfMerge *job, const CfNeighbour *at) {
  const CfPlane *ratios = &job->earlier.ratios;
  if (!ratios->data)
    return 1.0F;
  const float *row = (const float *)cf_nearest_row(ratios, (at->y.nearest + CF_STEP / 2) / CF_STEP);
  return cf_maxf(row[cf_clamp((at->x.nearest + CF_STEP / 2) / CF_STEP, 0, ratios->width - 1)],
                 job->least_ratio);
}

/* How much a block counts for, whose difference from the frame before has this energy. A repeated
 * frame or a codec's skipped block holds the same noise again, and differs by under a quarter of
 * what new noise would. */
CF_LANEWISE float cf_novelty(float energy, float variance) {
  return cf_clampf(cf_divide(energy, 0.5F * CF_BLOCK_AREA * variance + FLT_MIN), 1.0F / 16, 1.0F);
}

/* Sums over the frames, for each coefficient. */
typedef struct {
  CfLanes differences[CF_BLOCK], weights[CF_BLOCK], variances[CF_BLOCK];
} CfMergeSums;

CF_LANEWISE void cf_merge_begin(CfMergeSums *sums, float novelty) {
  const CfLanes zero = {0};
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++) {
    sums->differences[i] = zero;
    sums->weights[i] = sums->variances[i] = zero + novelty;
  }
}

/* What is known of another block, beside its samples. */
typedef struct {
  float energy; /* of its difference from the current one */
  float ratio;  /* of its noise's variance to that one's */
  float novelty, error;
} CfMatch;

/* `difference` is the DCT of the other block less the current one. */
CF_LANEWISE void cf_merge_add(CfMergeSums *sums, const CfLanes difference[CF_BLOCK], CfMatch match,
                              const CfLanes inverse_shape[CF_BLOCK], float variance) {
  /* In what noise alone gives on average: by chance, a block's energy passes the first about once
   * in twenty, and a coefficient's square the second once in two thousand. */
  const float block_limit = 1.3F, coefficient_limit = 12.0F;
  const float per_noise = cf_divide(1.0F, (1.0F + match.ratio) * variance + FLT_MIN);
  const float mismatch = cf_maxf(match.energy * per_noise / CF_BLOCK_AREA - block_limit, 0.0F);
  const float noise = cf_divide(match.ratio, match.novelty);
  const float error = noise + match.error + (1.0F + match.ratio) * mismatch;
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++) {
    const CfLanes excess =
        difference[i] * difference[i] * inverse_shape[i] * (per_noise * (1 / coefficient_limit));
    const CfLanes weight = cf_divide(1.0F, error + excess * excess);
    sums->differences[i] += weight * difference[i];
    sums->weights[i] += weight;
    sums->variances[i] += weight * weight * noise;
  }
}

/* Gives the DCT of what is removed, and for each column, its part of the variance that is left. */
CF_LANEWISE void cf_merge_result(const CfMergeSums *sums, const CfLanes shape[CF_BLOCK],
                                 CfLanes removed[CF_BLOCK], CfLanes *left) {
  const CfLanes zero = {0};
  *left = zero;
  CF_UNROLL
  for (int i = 0; i < CF_BLOCK; i++) {
    const CfLanes share = cf_divide(1.0F, sums->weights[i]);
    removed[i] = -sums->differences[i] * share;
    *left += sums->variances[i] * share * share * shape[i] * (1.0F / CF_BLOCK_AREA);
  }
}

/* The share of a block in a sample at `position` inside it, along a line of `count` blocks. */
CF_FORMULA float cf_merge_share(int block, int count, int position) {
  const bool is_alone = position < CF_STEP ? block == 0 : block == count - 1;
  const float own = cf_block_window(position);
  return is_alone ? 1.0F : own / (own + cf_block_window(position ^ CF_STEP));
}
