/* What the CPU back end's operations share. */
#pragma once

#include "core/backend.h"

/* Compiles a function with hot loops once more for AVX2, chosen when the library loads. The second
 * form adds AVX-512, and is for those that were measured to gain a tenth by it. */
#if defined(__x86_64__) && !defined(__clang__)
#define CF_VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#define CF_VECTORISED_512                                                                          \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define CF_VECTORISED
#define CF_VECTORISED_512
#endif

/* Before a loop whose iterations do not depend on each other. */
#ifdef __clang__
#define CF_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define CF_INDEPENDENT _Pragma("GCC ivdep")
#endif

/* One core's share of the items. */
typedef struct {
  int begin, end;
  void *scratch;
  const CfDevice *device;
} CfCpuPart;

typedef void (*CfCpuFunc)(const void *job, const CfCpuPart *part);

/* The condition of every loop over a part, so that an interruption ends it. An item that can take
 * long asks cf_device_is_interrupted() itself. */
static inline bool cf_cpu_has(const CfCpuPart *part, int item) {
  return item < part->end && !cf_device_is_interrupted(part->device);
}

/* Runs `count` items on all cores, each core with its own `scratch_bytes`. */
void cf_cpu_run(CfDevice *device, int count, size_t scratch_bytes, CfCpuFunc function,
                const void *job);

void cf_cpu_unpack(CfDevice *device, const CfFrame *packed, const CfFrame *planar);
void cf_cpu_pack(CfDevice *device, const CfFrame *planar, const CfFrame *packed);
void cf_cpu_paint_border(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                         const CfBorderPaint *paint);

/* Fills `margin` pixels on both sides of a row with its edge pixels. */
void cf_cpu_continue_row(void *row, int width, size_t pixel_bytes, int margin);
