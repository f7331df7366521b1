// Convolution by FFT: cuFFT along the rows that hold the picture, and fft-columns.cu in between.
#include "cuda/flare/fft.cuh"

#include "cuda/flare/cufft.h"
#include "cuda/flare/operations.cuh"

struct CfFft {
  enum { PICTURE_ROWS, ALL_ROWS, PLANS };
  CfCufft cufft;
  int plans[PLANS];
  int created;
  size_t work_bytes;
};

namespace cf {
namespace {

bool transformed(CfDevice *device, int result) {
  if (result != CUFFT_SUCCESS)
    cf_device_fail(device, result == CUFFT_ALLOC_FAILED ? CF_ERROR_MEMORY : CF_ERROR_DEVICE,
                   "cuFFT failed with code %d. Use a smaller picture, kernel=tent or backend=cpu.",
                   result);
  return result == CUFFT_SUCCESS;
}

void add_plan(CfDevice *device, CfFft *fft, long long length, long long rows) {
  int &plan = fft->plans[fft->created];
  if (device->error || !transformed(device, fft->cufft.Create(&plan)))
    return;
  fft->created++;
  size_t work_bytes = 0;
  if (transformed(device, fft->cufft.SetAutoAllocation(plan, 0)))
    transformed(device, fft->cufft.MakePlanMany64(plan, 1, &length, nullptr, 1, length, nullptr, 1,
                                                  length, CUFFT_C2C, 3 * rows, &work_bytes));
  fft->work_bytes = max(fft->work_bytes, work_bytes);
}

void transform_rows(CfDevice *device, const CfFft *fft, int plan, const CfLight *rows,
                    int direction) {
  uint8_t *work = cf_device_scratch(device, fft->work_bytes);
  if (work && transformed(device, fft->cufft.SetWorkArea(fft->plans[plan], work)) &&
      transformed(device, fft->cufft.SetStream(fft->plans[plan], gpu(device).stream)))
    transformed(device, fft->cufft.ExecC2C(fft->plans[plan], rows->data, rows->data, direction));
}

} // namespace

CfFft *fft_new(CfDevice *device, const CfSpectrum *spectrum, int picture_rows) {
  auto *fft = new CfFft{};
  cf_cufft_load(device, &fft->cufft);
  add_plan(device, fft, spectrum->row_bins, picture_rows);
  add_plan(device, fft, spectrum->row_bins, spectrum->height);
  if (!device->error)
    return fft;
  fft_free(fft);
  return nullptr;
}

void fft_free(CfFft *fft) {
  for (int i = 0; i < fft->created; i++)
    fft->cufft.Destroy(fft->plans[i]);
  delete fft;
}

void fft_kernel(CfDevice *device, CfFft *fft, const CfLight *canvas, const CfSpectrum *kernel) {
  transform_rows(device, fft, CfFft::ALL_ROWS, canvas, CUFFT_FORWARD);
  transform_columns(device, *canvas, *kernel, Columns::BECOME_KERNEL);
}

void fft_convolve(CfDevice *device, CfFft *fft, const CfLight *picture, const CfSpectrum *kernel,
                  bool normalise) {
  transform_rows(device, fft, CfFft::PICTURE_ROWS, picture, CUFFT_FORWARD);
  transform_columns(device, *picture, *kernel,
                    normalise ? Columns::CONVOLVE_NORMALISED : Columns::CONVOLVE);
  transform_rows(device, fft, CfFft::PICTURE_ROWS, picture, CUFFT_INVERSE);
}

} // namespace cf
