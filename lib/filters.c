#include "lib/filters.h"

#include "cpu/device.h"
#include "cuda/device.h"
#include "filters/blur/operations.h"
#include "filters/denoise/operations.h"
#include "filters/flare/operations.h"
#include "filters/median/operations.h"
#include "filters/redact/operations.h"
#include "filters/stereo/operations.h"

extern const CfBlurOperations cf_cpu_blur, cf_cuda_blur;
extern const CfMedianOperations cf_cpu_median, cf_cuda_median;
extern const CfDenoiseOperations cf_cpu_denoise, cf_cuda_denoise;
extern const CfFlareOperations cf_cpu_flare, cf_cuda_flare;
extern const CfRedactOperations cf_cpu_redact, cf_cuda_redact;
extern const CfStereoOperations cf_cpu_stereo, cf_cuda_stereo;

#ifdef CF_HAVE_CUDA
#define FAMILY(name) &cf_cpu_##name, &cf_cuda_##name
#else
#define FAMILY(name) &cf_cpu_##name, NULL
#endif

/* clang-format off */
const CfListedFilter cf_filters[] = {
    {&cf_blur,        "Blur",       FAMILY(blur)},
    {&cf_median,      "Median3d",   FAMILY(median)},
    {&cf_nlm,         "Nlm",        FAMILY(denoise)},
    {&cf_denoise,     "Denoise",    FAMILY(denoise)},
    {&cf_flare,       "Flare",      FAMILY(flare)},
    {&cf_redact,      "Redact",     FAMILY(redact)},
    {&cf_stereo_pack, "StereoPack", FAMILY(stereo)},
    {&cf_rectify,     "Rectify",    FAMILY(stereo)},
    {&cf_stereo_cost, "StereoCost", FAMILY(stereo)},
    {&cf_stereo,      "Stereo",     FAMILY(stereo)},
    {0},
};
/* clang-format on */

const CfFilterClass *cf_filter_find(const char *name) {
  const CfListedFilter *listed = cf_filters;
  while (listed->klass && g_strcmp0(listed->klass->name, name) != 0)
    listed++;
  return listed->klass;
}

static const CfListedFilter *entry_of(const CfFilterClass *klass) {
  const CfListedFilter *listed = cf_filters;
  while (listed->klass != klass)
    listed++;
  return listed;
}

static const void *cpu_operations(const CfFilterClass *klass) {
  return entry_of(klass)->on_cpu;
}

CfDevice *cf_open_cpu(void) {
  CfDevice *device = cf_cpu_device_new();
  device->operations_of = cpu_operations;
  return device;
}

#ifdef CF_HAVE_CUDA
static const void *cuda_operations(const CfFilterClass *klass) {
  return entry_of(klass)->on_cuda;
}

CfDevice *cf_open_cuda(GError **error) {
  CfDevice *device = cf_cuda_device_new(error);
  if (device)
    device->operations_of = cuda_operations;
  return device;
}
#else
CfDevice *cf_open_cuda(GError **error) {
  g_set_error(error, CF_ERROR, CF_ERROR_DEVICE, "This build has no CUDA back end.");
  return NULL;
}
#endif
