/* What the denoisers look at: one quantity through a window of frames, in 8-bit code values. It is
 * a component, or a mix of red, green and blue. */
#pragma once

#include "core/plane.h"

typedef struct {
  int count;
  CfStack parts[3]; /* of one size, each with its data at its channel */
  float weights[3];
} CfSignal;

/* The share of red, green or blue in brightness and in two colour differences. These opponent
 * colours are orthonormal, so they keep the level of noise, and the same table leads back. */
CF_FORMULA float cf_opponent_weight(int channel, int primary) {
  if (channel == 0)
    return 0.57735027F; /* (1, 1, 1) / sqrt 3 */
  if (channel == 1)
    return 0.70710678F * (float)(1 - primary);        /* (1, 0, -1) / sqrt 2 */
  return 0.40824829F * (primary == 1 ? -2.0F : 1.0F); /* (1, -2, 1) / sqrt 6 */
}

CF_FORMULA int cf_signal_width(const CfSignal *signal) {
  return signal->parts[0].plane.width;
}
CF_FORMULA int cf_signal_height(const CfSignal *signal) {
  return signal->parts[0].plane.height;
}
CF_FORMULA int cf_signal_current(const CfSignal *signal) {
  return signal->parts[0].current;
}

CF_FORMULA float cf_signal_at(const CfSignal *signal, int frame, int x, int y) {
  const int column = cf_mirror(x, cf_signal_width(signal));
  const int row = cf_mirror(y, cf_signal_height(signal));
  float sum = 0.0F;
  for (int i = 0; i < signal->count; i++) {
    const CfStack *part = &signal->parts[i];
    sum += signal->weights[i] * cf_read(&part->plane,
                                        cf_row(&part->plane, row) + cf_stack_offset(part, frame),
                                        column * part->plane.channels);
  }
  return sum;
}

CF_FORMULA CfSignal cf_signal_of(const CfStack *stack, float weight) {
  const CfSignal signal = {1, {*stack}, {weight}};
  return signal;
}
