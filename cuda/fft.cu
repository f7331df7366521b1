// Transforms of a canvas by cuFFT, and the product of spectra.
//
// Only the rows that hold the picture are transformed along their length. cuFFT is half as fast on
// columns as on rows, so a transposition through shared memory, 32x32 terms a block, comes between
// the two, and makes the rows of zeros on the way. Everything here is bound by memory.
#include "cuda/operations.cuh"

#include <cufft.h>

struct CfFft {
  enum { PICTURE_ROWS, ALL_ROWS, COLUMNS, PLANS };
  cufftHandle plans[PLANS];
  int created;
  size_t work_bytes;
};

namespace cf {
namespace {

constexpr int TILE = 32;
constexpr int TILE_THREADS_DOWN = 4;

bool transformed(CfDevice *device, cufftResult result) {
  if (result != CUFFT_SUCCESS)
    cf_device_fail(device, result == CUFFT_ALLOC_FAILED ? CF_ERROR_MEMORY : CF_ERROR_DEVICE,
                   "cuFFT failed with code %d. Use a smaller picture, kernel=tent or backend=cpu.",
                   int(result));
  return result == CUFFT_SUCCESS;
}

void add_plan(CfDevice *device, CfFft *fft, long long length, long long lines) {
  cufftHandle &plan = fft->plans[fft->created];
  if (device->error || !transformed(device, cufftCreate(&plan)))
    return;
  fft->created++;
  size_t work_bytes = 0;
  if (transformed(device, cufftSetAutoAllocation(plan, 0)) &&
      transformed(device, cufftMakePlanMany64(plan, 1, &length, nullptr, 1, length, nullptr, 1,
                                              length, CUFFT_C2C, 3 * lines, &work_bytes)))
    transformed(device, cufftSetStream(plan, gpu(device).stream));
  fft->work_bytes = std::max(fft->work_bytes, work_bytes);
}

void execute(CfDevice *device, const CfFft *fft, int plan, void *data, int direction) {
  auto *terms = static_cast<cufftComplex *>(data);
  uint8_t *work = cf_device_scratch(device, fft->work_bytes);
  if (work && transformed(device, cufftSetWorkArea(fft->plans[plan], work)))
    transformed(device, cufftExecC2C(fft->plans[plan], terms, terms, direction));
}

template <bool TO_SPECTRUM>
__global__ void transpose(CfLight rows, CfSpectrum spectrum) {
  __shared__ CfComplex tile[TILE][TILE + 1];
  const int channel = int(blockIdx.z);
  const int left = int(blockIdx.x) * TILE;
  const int top = int(blockIdx.y) * TILE;
  const int lane = int(threadIdx.x);

  const auto move_rows = [&] {
#pragma unroll
    for (int i = 0; i < TILE; i += TILE_THREADS_DOWN) {
      const int y = i + int(threadIdx.y);
      const bool exists = top + y < rows.height && left + lane < spectrum.columns;
      auto *term =
          reinterpret_cast<CfComplex *>(cf_light_row(&rows, top + y, channel)) + left + lane;
      if (TO_SPECTRUM)
        tile[y][lane] = exists ? *term : CfComplex{};
      else if (exists)
        *term = tile[y][lane];
    }
  };
  const auto move_columns = [&] {
#pragma unroll
    for (int i = 0; i < TILE; i += TILE_THREADS_DOWN) {
      const int x = i + int(threadIdx.y);
      const bool exists = top + lane < spectrum.height && left + x < spectrum.columns;
      CfComplex *term = cf_spectrum_column(&spectrum, channel, left + x) + top + lane;
      if (!TO_SPECTRUM)
        tile[lane][x] = exists ? *term : CfComplex{};
      else if (exists)
        *term = tile[lane][x];
    }
  };
  TO_SPECTRUM ? move_rows() : move_columns();
  __syncthreads();
  TO_SPECTRUM ? move_columns() : move_rows();
}

Grid tiles(int columns, int height) {
  return {dim3(cf_ceil_div(columns, TILE), cf_ceil_div(height, TILE), 3),
          dim3(TILE, TILE_THREADS_DOWN)};
}

__global__ void multiply(CfSpectrum picture, CfSpectrum kernel, bool normalise) {
  const int column = int(blockIdx.y);
  CfComplex delay;
  sincospif(-2.0F * float(column) / float(picture.columns), &delay.im, &delay.re);
  if (thread_x() < picture.height)
    cf_multiply_terms(&picture, &kernel, int(blockIdx.z), column, thread_x(), delay,
                      cf_product_scale(&kernel, normalise));
}

} // namespace

CfFft *fft_new(CfDevice *device, const CfSpectrum *spectrum, int picture_rows) {
  auto *fft = g_new0(CfFft, 1);
  add_plan(device, fft, spectrum->columns, picture_rows);
  add_plan(device, fft, spectrum->columns, spectrum->height);
  add_plan(device, fft, spectrum->height, spectrum->columns);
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

void fft_forward(CfDevice *device, CfFft *fft, const CfLight *rows, const CfSpectrum *spectrum) {
  execute(device, fft, rows->height == spectrum->height ? CfFft::ALL_ROWS : CfFft::PICTURE_ROWS,
          rows->data, CUFFT_FORWARD);
  launch(device, transpose<true>, tiles(spectrum->columns, spectrum->height), *rows, *spectrum);
  execute(device, fft, CfFft::COLUMNS, spectrum->terms, CUFFT_FORWARD);
}

void fft_inverse(CfDevice *device, CfFft *fft, const CfSpectrum *spectrum, const CfLight *rows) {
  execute(device, fft, CfFft::COLUMNS, spectrum->terms, CUFFT_INVERSE);
  launch(device, transpose<false>, tiles(spectrum->columns, rows->height), *rows, *spectrum);
  execute(device, fft, CfFft::PICTURE_ROWS, rows->data, CUFFT_INVERSE);
}

void multiply_spectra(CfDevice *device, const CfSpectrum *picture, const CfSpectrum *kernel,
                      bool normalise) {
  Grid grid = cover(picture->height, picture->columns / 2 + 1, 128);
  grid.blocks.z = 3;
  launch(device, multiply, grid, *picture, *kernel, normalise);
}

} // namespace cf
