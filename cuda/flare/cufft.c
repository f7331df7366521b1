#include "cuda/flare/cufft.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

/* That of our own toolkit first, since the driver is known to be new enough for it. */
#if CUDART_VERSION < 13000
static const char *const names[] = {"libcufft.so.11", "libcufft.so.12"};
#else
static const char *const names[] = {"libcufft.so.12", "libcufft.so.11"};
#endif

#define FIND(function) (cufft->function = dlsym(library, "cufft" #function))

/* It is never unloaded, as its kernels may still be running. */
bool cf_cufft_load(CfDevice *device, CfCufft *cufft) {
  g_autofree char *reason = NULL;
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    void *library = dlopen(names[i], RTLD_LAZY);
    if (library && FIND(Create) && FIND(Destroy) && FIND(SetAutoAllocation) &&
        FIND(MakePlanMany64) && FIND(SetWorkArea) && FIND(SetStream) && FIND(ExecC2C))
      return true;
    reason = reason ? reason : g_strdup(dlerror());
  }
  cf_device_fail(device, CF_ERROR_DEVICE,
                 "This flare needs cuFFT, which could not be loaded (%s). Install it from the CUDA "
                 "toolkit, or for Python as nvidia-cufft%s. Or set kernel=tent or backend=cpu.",
                 reason, CUDART_VERSION < 13000 ? "-cu12" : "");
  return false;
}
