// Transforms of a canvas by cuFFT.
//
// Rows and columns are separate batches, so that the rows below the picture are never transformed
// along their length: going forward they are zero, and coming back they are not wanted. The product
// of spectra takes a thread for two terms, and is bound by memory.
#include "cuda/operations.cuh"

#include <cufft.h>

struct CfFft {
  enum { PICTURE_ROWS, ALL_ROWS, COLUMNS, INVERSE_ROWS, PLANS };
  cufftHandle plans[PLANS];
  int created;
  int picture_rows;
  size_t work_bytes;
};

namespace cf {
namespace {

bool transformed(CfDevice *device, cufftResult result) {
  if (result != CUFFT_SUCCESS)
    cf_device_fail(device, result == CUFFT_ALLOC_FAILED ? CF_ERROR_MEMORY : CF_ERROR_DEVICE,
                   "cuFFT failed with code %d. Use a smaller picture, kernel=tent or backend=cpu.",
                   int(result));
  return result == CUFFT_SUCCESS;
}

// Distances are in elements of the input and of the output.
void add_plan(CfDevice *device, CfFft *fft, cufftType type, long long length, long long stride,
              long long in_distance, long long out_distance, long long batch) {
  cufftHandle &plan = fft->plans[fft->created];
  if (device->error || !transformed(device, cufftCreate(&plan)))
    return;
  fft->created++;
  size_t work_bytes = 0;
  if (transformed(device, cufftSetAutoAllocation(plan, 0)) &&
      transformed(device,
                  cufftMakePlanMany64(plan, 1, &length, &length, stride, in_distance, &length,
                                      stride, out_distance, type, batch, &work_bytes)))
    transformed(device, cufftSetStream(plan, gpu(device).stream));
  fft->work_bytes = std::max(fft->work_bytes, work_bytes);
}

void execute(CfDevice *device, const CfFft *fft, int which, const CfLight *canvas, int direction) {
  const cufftHandle plan = fft->plans[which];
  auto *terms = reinterpret_cast<cufftComplex *>(canvas->data);
  uint8_t *work = cf_device_scratch(device, fft->work_bytes);
  if (!work || !transformed(device, cufftSetWorkArea(plan, work)))
    return;
  if (which == CfFft::COLUMNS)
    transformed(device, cufftExecC2C(plan, terms, terms, direction));
  else if (direction == CUFFT_FORWARD)
    transformed(device, cufftExecR2C(plan, canvas->data, terms));
  else
    transformed(device, cufftExecC2R(plan, terms, canvas->data));
}

__global__ void multiply(CfLight canvas, CfLight kernel, size_t pairs, bool normalise) {
  const size_t index = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index >= pairs)
    return;
  float4 &terms = reinterpret_cast<float4 *>(canvas.data)[index];
  const float4 a = terms;
  const float4 b = __ldcs(reinterpret_cast<const float4 *>(kernel.data) + index);
  const float scale = cf_spectrum_scale(&kernel, normalise);
  terms = {scale * (a.x * b.x - a.y * b.y), scale * (a.x * b.y + a.y * b.x),
           scale * (a.z * b.z - a.w * b.w), scale * (a.z * b.w + a.w * b.z)};
}

} // namespace

CfFft *fft_new(CfDevice *device, const CfLight *canvas, int rows) {
  auto *fft = g_new0(CfFft, 1);
  fft->picture_rows = rows;
  const long long reals = canvas->pitch;
  const long long terms = reals / 2;
  add_plan(device, fft, CUFFT_R2C, canvas->width, 1, reals, terms, 3LL * rows);
  add_plan(device, fft, CUFFT_R2C, canvas->width, 1, reals, terms, 3LL * canvas->height);
  add_plan(device, fft, CUFFT_C2C, canvas->height, 3 * terms, 1, 1, 3 * terms);
  add_plan(device, fft, CUFFT_C2R, canvas->width, 1, terms, reals, 3LL * rows);
  if (!device->error)
    return fft;
  fft_free(fft);
  return nullptr;
}

void fft_free(CfFft *fft) {
  for (int i = 0; i < fft->created; i++)
    cufftDestroy(fft->plans[i]);
  g_free(fft);
}

void fft_forward(CfDevice *device, CfFft *fft, const CfLight *canvas, int rows) {
  execute(device, fft, rows == fft->picture_rows ? CfFft::PICTURE_ROWS : CfFft::ALL_ROWS, canvas,
          CUFFT_FORWARD);
  execute(device, fft, CfFft::COLUMNS, canvas, CUFFT_FORWARD);
}

void fft_inverse(CfDevice *device, CfFft *fft, const CfLight *canvas) {
  execute(device, fft, CfFft::COLUMNS, canvas, CUFFT_INVERSE);
  execute(device, fft, CfFft::INVERSE_ROWS, canvas, CUFFT_INVERSE);
}

void multiply_spectra(CfDevice *device, const CfLight *canvas, const CfLight *kernel,
                      bool normalise) {
  constexpr unsigned THREADS = 256;
  const size_t pairs = size_t(3) * canvas->height * canvas->pitch / 4;
  launch(device, multiply, {unsigned((pairs + THREADS - 1) / THREADS), THREADS}, *canvas, *kernel,
         pairs, normalise);
}

} // namespace cf
