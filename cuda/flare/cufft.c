#include "cuda/flare/cufft.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

/* That of our own toolkit first, since the driver is known to be new enough for it. */
#if CUDART_VERSION < 13000
static const char *const names[] = {"libcufft.so.11", "libcufft.so.12"};
#else
static const char *const names[] = {"libcufft.so.12", "libcufft.so.11"};
#endif

static void *find(void *library, const char *name, bool *has_all) {
  void *function = dlsym(library, name);
  *has_all &= function != NULL;
  return function;
}

static bool find_all(void *library, CfCufft *cufft) {
  bool has_all = true;
  *cufft = (CfCufft){find(library, "cufftCreate", &has_all),
                     find(library, "cufftDestroy", &has_all),
                     find(library, "cufftSetAutoAllocation", &has_all),
                     find(library, "cufftMakePlanMany64", &has_all),
                     find(library, "cufftSetWorkArea", &has_all),
                     find(library, "cufftSetStream", &has_all),
                     find(library, "cufftExecC2C", &has_all)};
  return has_all;
}

/* It is never unloaded, as its kernels may still be running. */
bool cf_cufft_load(CfDevice *device, CfCufft *cufft) {
  g_autofree char *reason = NULL;
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    void *library = dlopen(names[i], RTLD_LAZY);
    if (library && find_all(library, cufft))
      return true;
    reason = reason ? reason : g_strdup(dlerror());
  }
  cf_device_fail(device, CF_ERROR_DEVICE,
                 "This flare needs cuFFT, which could not be loaded (%s). Install it from the CUDA "
                 "toolkit, or for Python as nvidia-cufft%s. Or set kernel=tent or backend=cpu.",
                 reason, CUDART_VERSION < 13000 ? "-cu12" : "");
  return false;
}
