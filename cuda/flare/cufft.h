/* cuFFT, loaded when it is first needed, so that the other filters build and run without it.
 *
 * Its interface is the same in the versions that come with CUDA 12 and 13, and so is declared here:
 * plans, results and enumerations are all int. */
#pragma once

#include "core/device.h"

CF_BEGIN_DECLS

/* As in NVIDIA's cufft.h. */
enum { CUFFT_SUCCESS = 0, CUFFT_ALLOC_FAILED = 2, CUFFT_EXEC_FAILED = 6 };
enum { CUFFT_C2C = 0x29, CUFFT_FORWARD = -1, CUFFT_INVERSE = 1 };

typedef struct {
  int (*Create)(int *plan);
  int (*Destroy)(int plan);
  int (*SetAutoAllocation)(int plan, int allocates);
  int (*MakePlanMany64)(int plan, int rank, long long *sizes, long long *in_embed,
                        long long in_stride, long long in_distance, long long *out_embed,
                        long long out_stride, long long out_distance, int type, long long batch,
                        size_t *work_bytes);
  int (*SetWorkArea)(int plan, void *work);
  int (*SetStream)(int plan, void *stream);
  int (*ExecC2C)(int plan, void *in, void *out, int direction);
} CfCufft;

/* Fails the device if there is no cuFFT. */
bool cf_cufft_load(CfDevice *device, CfCufft *cufft);

CF_END_DECLS
