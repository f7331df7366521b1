// A device's work among that of other streams and threads.
#include "cuda/device.h"
#include "cuda/launch.cuh"

void cf::order(CfDevice *device, cudaStream_t earlier, cudaStream_t later) {
  if (earlier == later)
    return;
  succeeded(device, cudaEventRecord(gpu(device).handover, earlier), "order its streams");
  succeeded(device, cudaStreamWaitEvent(later, gpu(device).handover), "order its streams");
}

void cf_cuda_device_use_stream(CfDevice *device, void *stream) {
  cf::order(device, cf::gpu(device).stream, static_cast<cudaStream_t>(stream));
  cf::gpu(device).stream = static_cast<cudaStream_t>(stream);
}

void cf_cuda_device_visit(CfDevice *device, void *stream) {
  cf::Gpu &self = cf::gpu(device);
  self.stream = static_cast<cudaStream_t>(stream);
  cf::succeeded(device, cudaStreamWaitEvent(self.stream, self.visited), "use the stream");
}

void cf_cuda_device_leave(CfDevice *device) {
  cf::Gpu &self = cf::gpu(device);
  cf::succeeded(device, cudaEventRecord(self.visited, self.stream), "use the stream");
  self.stream = self.own_stream;
}

void cf_cuda_device_follow(CfDevice *device, void *stream) {
  cf::order(device, static_cast<cudaStream_t>(stream), cf::gpu(device).stream);
}

bool cf_cuda_stream_sleep(void *stream, GError **error) {
  CfDevice witness = {};
  cudaEvent_t end = nullptr;
  if (cf::succeeded(&witness,
                    cudaEventCreateWithFlags(&end, cudaEventDisableTiming | cudaEventBlockingSync),
                    "create an event")) {
    cf::succeeded(&witness, cudaEventRecord(end, static_cast<cudaStream_t>(stream)),
                  "finish its work");
    cf::succeeded(&witness, cudaEventSynchronize(end), "finish its work");
    cudaEventDestroy(end);
  }
  return cf_device_check(&witness, error);
}
