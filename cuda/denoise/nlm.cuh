// The ways to sum patches. nlm() chooses between them.
#pragma once

#include "cuda/launch.cuh"
#include "filters/denoise/nlm.h"

namespace cf {

// Of all frames, in one launch. Bounds the life of a block.
constexpr int MAX_NLM_OFFSETS = 8192;

// Single channels of 8 bits, where tensor_cores_fit().
bool tensor_cores_fit(const CfStack &src, const CfNlmJob &job);
void nlm_on_tensor_cores(CfDevice *device, const CfChannels &channels, const CfNlmJob &job);

// Anything.
void nlm_in_registers(CfDevice *device, const CfChannels &channels, const CfNlmJob &job);

__device__ inline float fast_exp2(float exponent) {
  float power = 0.0F;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
  return power;
}

} // namespace cf
