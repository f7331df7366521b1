/* Convolution by FFT, on a canvas wide enough that nothing wraps around into the picture. The
 * kernel's spectrum is kept until the kernel changes. */
#pragma once

#include "filters/flare/light.h"

typedef struct {
  CfBuffer memory;
  CfLight picture; /* fill it, run, and read the result there */
  CfSpectrum kernel;
  float *peak; /* of the result, on the device */
  bool is_ready;
  CfKernelShape shape;
  const char *psf_path;
} CfConvolver;

/* For pictures of width x height, which must stay the same until cf_convolver_release(). The
 * kernel is the PNG at `psf_path`, or if that is NULL the built-in `shape`. A new kernel is drawn
 * where the picture lies. */
bool cf_convolver_prepare(CfDevice *device, CfConvolver *self, int width, int height,
                          const CfKernelShape *shape, const char *psf_path);
void cf_convolver_run(CfDevice *device, const CfConvolver *self);
void cf_convolver_release(CfDevice *device, CfConvolver *self);
