/* The GPU's clock, and the yardsticks. */
#include "bench/bench.h"
#include "cuda/device.h"

#include <cuda_runtime_api.h>
#ifdef CF_HAVE_NPP
#include <nppi_filtering_functions.h>
#endif

static void check(cudaError_t status) {
  if (status != cudaSuccess)
    die("%s", cudaGetErrorString(status));
}

CfDevice *gpu_open(void) {
  GError *error = NULL;
  CfDevice *device = cf_open_cuda(&error);
  if (!device)
    die("%s (--cpu times the CPU back end.)", error->message);
  struct cudaDeviceProp properties;
  check(cudaGetDeviceProperties(&properties, 0));
  g_printerr("%s\n", properties.name);
  return device;
}

double gpu_time_batch(Fixture *fixture, StepFunc step, void *data, int first, int count) {
  cudaStream_t stream = cf_cuda_device_stream(fixture->device);
  cudaEvent_t start = NULL;
  cudaEvent_t end = NULL;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  check(cudaEventRecord(start, stream));
  for (int i = 0; i < count; i++)
    step(fixture, first + i, data);
  check(cudaEventRecord(end, stream));
  check(cudaEventSynchronize(end));
  float ms = 0;
  check(cudaEventElapsedTime(&ms, start, end));
  cudaEventDestroy(start);
  cudaEventDestroy(end);
  return 1000.0 * ms;
}

static void copy_step(Fixture *fixture, int index, void *unused G_GNUC_UNUSED) {
  const size_t bytes = MIN(frame_bytes(&fixture->work->in), frame_bytes(&fixture->work->out));
  check(cudaMemcpyAsync(fixture_output(fixture, index).planes[0].data,
                        fixture_input(fixture, index).planes[0].data, bytes,
                        cudaMemcpyDeviceToDevice, cf_cuda_device_stream(fixture->device)));
}

static void memset_step(Fixture *fixture, int index, void *unused G_GNUC_UNUSED) {
  check(cudaMemsetAsync(fixture_output(fixture, index).planes[0].data, 0x5a,
                        frame_bytes(&fixture->work->out), cf_cuda_device_stream(fixture->device)));
}

#ifdef CF_HAVE_NPP
typedef struct {
  NppStreamContext context;
  int radius;
  float *taps; /* of a Gaussian */
  Npp8u *scratch;
  NppStatus status;
} Npp;

/* NPP's plain median reads outside its region, so it gets the picture less a margin. */
static NppiSize inside(const CfPlane *plane, int radius) {
  return (NppiSize){plane->width - 2 * radius, plane->height - 2 * radius};
}

static void npp_step(Fixture *fixture, int index, void *data) {
  Npp *npp = data;
  const CfPlane in = fixture_input(fixture, index).planes[0];
  const CfPlane out = fixture_output(fixture, index).planes[0];
  const int step = (int)in.stride;
  const NppiSize size = {in.width, in.height};
  const NppiSize mask = {2 * npp->radius + 1, 2 * npp->radius + 1};
  const NppiPoint origin = {0, 0};
  const NppiPoint anchor = {npp->radius, npp->radius};
  if (npp->taps)
    npp->status = nppiFilterGaussAdvancedBorder_8u_C4R_Ctx(in.data, step, size, origin, out.data,
                                                           step, size, mask.width, npp->taps,
                                                           NPP_BORDER_REPLICATE, npp->context);
  else if (work_is(fixture->work, "blur"))
    npp->status = nppiFilterBoxBorder_8u_C4R_Ctx(in.data, step, size, origin, out.data, step, size,
                                                 mask, anchor, NPP_BORDER_REPLICATE, npp->context);
  else if (in.type == CF_U8)
    npp->status = nppiFilterMedian_8u_C1R_Ctx(cf_row(&in, anchor.y) + anchor.x, step, out.data,
                                              step, inside(&in, npp->radius), mask, anchor,
                                              npp->scratch, npp->context);
  else
    npp->status = nppiFilterMedian_16u_C1R_Ctx(cf_u16_row(&in, anchor.y) + anchor.x, step,
                                               cf_u16_row(&out, 0), step, inside(&in, npp->radius),
                                               mask, anchor, npp->scratch, npp->context);
}

static NppStreamContext npp_context(CfDevice *device) {
  struct cudaDeviceProp card;
  check(cudaGetDeviceProperties(&card, 0));
  return (NppStreamContext){.hStream = cf_cuda_device_stream(device),
                            .nMultiProcessorCount = card.multiProcessorCount,
                            .nMaxThreadsPerMultiProcessor = card.maxThreadsPerMultiProcessor,
                            .nMaxThreadsPerBlock = card.maxThreadsPerBlock,
                            .nSharedMemPerBlock = card.sharedMemPerBlock,
                            .nCudaDevAttrComputeCapabilityMajor = card.major,
                            .nCudaDevAttrComputeCapabilityMinor = card.minor};
}

static float *gaussian_taps(int radius, double sigma) {
  const size_t count = 2 * radius + 1;
  g_autofree float *taps = g_new(float, count);
  for (int i = -radius; i <= radius; i++)
    taps[radius + i] = (float)(exp(-0.5 * i * i / (sigma * sigma)) / (sigma * sqrt(2 * G_PI)));
  float *on_device = NULL;
  check(cudaMalloc((void **)&on_device, count * sizeof *taps));
  check(cudaMemcpy(on_device, taps, count * sizeof *taps, cudaMemcpyHostToDevice));
  return on_device;
}

static double time_npp(Fixture *fixture) {
  enum { WIDEST_BLUR = 63, WIDEST_MEDIAN = 17 }; /* beyond these it takes seconds */
  const Work *work = fixture->work;
  const bool is_median = work_is(work, "median");
  const double sigma = is_median ? -1 : work_setting(work, "sigma");
  Npp npp = {npp_context(fixture->device),
             .radius = (int)lround(sigma < 0 ? work_setting(work, "radius") : 3 * sigma)};
  if (npp.radius > (is_median ? WIDEST_MEDIAN : WIDEST_BLUR))
    return NAN;

  if (sigma >= 0)
    npp.taps = gaussian_taps(npp.radius, sigma);
  if (is_median) {
    const CfPlane plane = fixture_input(fixture, 0).planes[0];
    Npp32u bytes = 0;
    (plane.type == CF_U8 ? nppiFilterMedianGetBufferSize_8u_C1R_Ctx
                         : nppiFilterMedianGetBufferSize_16u_C1R_Ctx)(
        inside(&plane, npp.radius), (NppiSize){2 * npp.radius + 1, 2 * npp.radius + 1}, &bytes,
        npp.context);
    check(cudaMalloc((void **)&npp.scratch, bytes));
  }
  const double us = time_steps(fixture, npp_step, &npp);
  cudaFree(npp.taps);
  cudaFree(npp.scratch);
  return npp.status == NPP_SUCCESS ? us : NAN;
}
#else
static double time_npp(Fixture *fixture G_GNUC_UNUSED) {
  return NAN;
}
#endif

double time_yardstick(Fixture *fixture, Yardstick yardstick) {
  if (yardstick == NPP)
    return time_npp(fixture);
  return time_steps(fixture, yardstick == COPY ? copy_step : memset_step, NULL);
}

double time_round_trip(size_t bytes) {
  enum { RUNS = 101 };
  void *host = NULL;
  void *device = NULL;
  check(cudaHostAlloc(&host, bytes, cudaHostAllocDefault));
  check(cudaMalloc(&device, bytes));
  memset(host, 0x5a, bytes);
  double times[RUNS];
  for (int i = 0; i < RUNS; i++) {
    const gint64 start = g_get_monotonic_time();
    check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, NULL));
    check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, NULL));
    check(cudaStreamSynchronize(NULL));
    times[i] = (double)(g_get_monotonic_time() - start);
  }
  cudaFree(device);
  cudaFreeHost(host);
  return median_of(times, RUNS);
}

double time_both_ways(void *const *frames, int count, size_t bytes) {
  enum { COPIES = 960 };
  uint8_t *device = NULL;
  cudaStream_t up = NULL;
  cudaStream_t down = NULL;
  check(cudaMalloc((void **)&device, 2 * bytes));
  check(cudaMemcpy(device + bytes, frames[0], bytes, cudaMemcpyDefault));
  check(cudaStreamCreate(&up));
  check(cudaStreamCreate(&down));
  const gint64 start = g_get_monotonic_time();
  for (int i = 0; i < COPIES; i++) {
    void *const other = frames[(i + count / 2) % count];
    check(cudaMemcpyAsync(device, frames[i % count], bytes, cudaMemcpyDefault, up));
    check(cudaMemcpyAsync(other, device + bytes, bytes, cudaMemcpyDefault, down));
  }
  check(cudaDeviceSynchronize());
  const double us = (double)(g_get_monotonic_time() - start) / COPIES;
  cudaStreamDestroy(up);
  cudaStreamDestroy(down);
  cudaFree(device);
  return us;
}
