// A device's streams and memory, and the table of its operations.
#include "cuda/device.h"

#include "core/host-memory.h"
#include "cuda/operations.cuh"
#include "cuda/upload-stream.h"
#include "cuda/wait.cuh"

namespace cf {

bool succeeded(CfDevice *device, cudaError_t status, const char *action) {
  if (status == cudaSuccess)
    return true;
  cudaGetLastError();
  if (status == cudaErrorInsufficientDriver)
    cf_device_fail(device, CF_ERROR_DEVICE,
                   "There is no NVIDIA driver for CUDA %d, which this was built with. Update the "
                   "driver, or build with an older toolkit.",
                   CUDART_VERSION / 1000);
  if (status == cudaErrorStreamCaptureUnsupported || status == cudaErrorStreamCaptureImplicit)
    cf_device_fail(device, CF_ERROR_SETTINGS,
                   "CUDA could not %s while a graph is being captured. Run the call once before "
                   "the capture.",
                   action);
  cf_device_fail(device, status == cudaErrorMemoryAllocation ? CF_ERROR_MEMORY : CF_ERROR_DEVICE,
                 "CUDA could not %s: %s. Check the card and its driver with nvidia-smi, or set "
                 "backend=cpu.",
                 action, cudaGetErrorString(status));
  return false;
}

void refuse_layout(CfDevice *device, const char *what, int value) {
  cf_device_fail(
      device, CF_ERROR_SETTINGS,
      "No CUDA kernel serves this work with %s of %d. Use another format, or set backend=cpu.",
      what, value);
}

namespace {

// Its attributes tell whether this build has code for the card, and for which generation.
__global__ void probe_kernel() {}

void close_device(CfDevice *device) {
  Gpu *self = &gpu(device);
  for (cudaStream_t stream : {self->own_stream, self->download_stream})
    if (stream)
      cudaStreamDestroy(stream);
  for (cudaEvent_t event : {self->handover, self->returned, self->downloaded})
    if (event)
      cudaEventDestroy(event);
  for (cudaEvent_t event : self->table_read)
    if (event)
      cudaEventDestroy(event);
  cudaFreeHost(self->tables.data);
  cudaFreeHost(self->staging.data);
  cudaFreeHost(self->readings);
  if (self->upload_stream)
    cf_upload_stream_unref(self->upload_stream);
  delete self;
}

void wait(CfDevice *device) {
  succeeded(device, wait_for(cudaStreamQuery, cudaStreamSynchronize, gpu(device).stream),
            "finish its work");
}

size_t available_memory(CfDevice *device) {
  size_t free = 0;
  size_t total = 0;
  succeeded(device, cudaMemGetInfo(&free, &total), "measure its free memory");
  // An integrated GPU shares the host's memory, and CUDA counts the page cache as used.
  return gpu(device).is_integrated ? max(free, cf_host_memory_left("")) : free;
}

void *allocate(CfDevice * /*device*/, size_t size) {
  void *data = nullptr;
  if (cudaMalloc(&data, size) == cudaSuccess)
    return data;
  cudaGetLastError();
  return nullptr;
}

// cudaFree waits for the work that still uses the memory.
void release(CfDevice * /*device*/, void *data) {
  cudaFree(data);
}

void clear(CfDevice *device, const CfPlane *plane) {
  if (!device->error)
    succeeded(device,
              cudaMemset2DAsync(plane->data, plane->stride, 0, cf_row_bytes(plane), plane->height,
                                gpu(device).stream),
              "clear memory");
}

const CfBackend BACKEND = {
    .name = "cuda",
    .on_host = false,
    .close = close_device,
    .wait = wait,
    .available_memory = available_memory,
    .allocate = allocate,
    .release = release,
    .clear = clear,
    .copy = copy,
    .send_table = send_table,
    .copy_aligned = copy_aligned,
    .upload = upload,
    .download = download,
    .await_download = await_download,
    .rearrange = rearrange,
    .unpack = unpack,
    .pack = pack,
    .paint_border = paint_border,
};

constexpr int TURING = 75, HOPPER = 90;

int attribute(cudaDeviceAttr which, int id) {
  int value = 0;
  cudaDeviceGetAttribute(&value, which, id);
  return value;
}

bool load_kernels(Gpu *self, int capability, cudaFuncAttributes *code) {
  const cudaError_t status = cudaFuncGetAttributes(code, probe_kernel);
  const bool lacks_code =
      status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion ||
      status == cudaErrorJitCompilerNotFound || status == cudaErrorJitCompilationDisabled ||
      status == cudaErrorInvalidDeviceFunction;
  if (capability < TURING)
    cf_device_fail(
        self, CF_ERROR_DEVICE,
        "This card has compute capability %d.%d, and the kernels need 7.5. Set backend=cpu.",
        capability / 10, capability % 10);
  else if (lacks_code)
    cf_device_fail(self, CF_ERROR_DEVICE,
                   "This build has no machine code for the card, and the driver cannot compile "
                   "any: %s. Build with -Dgpu_archs=%d.",
                   cudaGetErrorString(status), capability);
  return succeeded(self, status, "load the kernels") && !self->error;
}

void measure(Gpu *self) {
  constexpr int TURING_SHARED_LIMIT = 64 * 1024;
  int id = 0;
  if (!succeeded(self, cudaGetDevice(&id), "name its device"))
    return;
  const int capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor, id) +
                         attribute(cudaDevAttrComputeCapabilityMinor, id);
  cudaFuncAttributes code = {};
  if (!load_kernels(self, capability, &code))
    return;
  self->multiprocessors = attribute(cudaDevAttrMultiProcessorCount, id);
  self->shared_limit = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, id);
  self->is_integrated = attribute(cudaDevAttrIntegrated, id);
  self->launches_early = code.ptxVersion >= HOPPER;
  // Code built for Turing behaves as on Turing, so that a newer card can test it.
  if (code.ptxVersion <= TURING)
    self->shared_limit = min(self->shared_limit, TURING_SHARED_LIMIT);
  cudaDeviceProp card = {};
  self->has_tensor_cores =
      capability > TURING || (cudaGetDeviceProperties(&card, id) == cudaSuccess &&
                              cf_cuda_turing_has_tensor_cores(card.name));
}

} // namespace
} // namespace cf

bool cf_cuda_turing_has_tensor_cores(const char *name) {
  return strstr(name, "RTX") || strstr(name, "Tesla") || strstr(name, "T4G");
}

CfDevice *cf_cuda_device_new(GError **error) {
  auto *self = new cf::Gpu{};
  self->backend = &cf::BACKEND;
  cf::measure(self);
  // Blocking streams, so that whatever filled a frame on the default stream comes first.
  for (cudaStream_t *stream : {&self->own_stream, &self->download_stream})
    cf::succeeded(self, cudaStreamCreate(stream), "create a stream");
  self->stream = self->own_stream;
  if (!self->error)
    cf::succeeded(self, cf_upload_stream_ref(&self->upload_stream), "create a stream");
  for (cudaEvent_t *event : {&self->handover, &self->returned, &self->downloaded})
    cf::succeeded(self, cudaEventCreateWithFlags(event, cudaEventDisableTiming), "create an event");
  for (cudaEvent_t &event : self->table_read)
    cf::succeeded(self, cudaEventCreateWithFlags(&event, cudaEventDisableTiming),
                  "create an event");
  cf::succeeded(self,
                cudaHostAlloc(&self->readings, CF_READINGS * sizeof(float), cudaHostAllocMapped),
                "pin memory");
  if (!self->error)
    memset(self->readings, 0, CF_READINGS * sizeof(float));
  if (cf_device_check(self, error))
    return self;
  cf_device_free(self);
  return nullptr;
}

void *cf_cuda_device_stream(CfDevice *device) {
  return cf::gpu(device).own_stream;
}

int cf_cuda_switch_card(int card, GError **error) {
  CfDevice errors = {};
  int before = card;
  if (cf::succeeded(&errors, cudaGetDevice(&before), "name its device") && before != card)
    cf::succeeded(&errors, cudaSetDevice(card), "use that device");
  return cf_device_check(&errors, error) ? before : -1;
}
