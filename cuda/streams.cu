// A device's work among that of other streams and threads.
#include "cuda/device.h"
#include "cuda/launch.cuh"

#include <unistd.h>
#include <utility>

void cf::order_streams(CfDevice *device, cudaStream_t earlier, cudaStream_t later) {
  if (earlier == later)
    return;
  succeeded(device, cudaEventRecord(gpu(device).handover, earlier), "order its streams");
  succeeded(device, cudaStreamWaitEvent(later, gpu(device).handover), "order its streams");
}

void cf_cuda_device_use_stream(CfDevice *device, void *stream) {
  cf::order_streams(device, cf::gpu(device).stream, static_cast<cudaStream_t>(stream));
  cf::gpu(device).stream = static_cast<cudaStream_t>(stream);
}

static unsigned long long id_of_stream(CfDevice *device) {
  unsigned long long id = 0;
  cf::succeeded(device, cudaStreamGetId(cf::gpu(device).stream, &id), "use the stream");
  return id;
}

bool cf_cuda_stream_is_captured(void *stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(static_cast<cudaStream_t>(stream), &status) != cudaSuccess)
    cudaGetLastError(); // the stream's first use reports it
  return status != cudaStreamCaptureStatusNone;
}

// The graph that is being captured counts as a user of the device until CUDA destroys it.
static void add_graph(CfDevice *device) {
  cf::Gpu &self = cf::gpu(device);
  cudaStreamCaptureStatus status = {};
  cudaGraph_t graph = nullptr;
  cudaUserObject_t user = nullptr;
  const auto drop = [](void *graphs) {
    __atomic_sub_fetch(static_cast<int *>(graphs), 1, __ATOMIC_SEQ_CST);
  };
  if (!cf::succeeded(device, cudaStreamGetCaptureInfo(self.stream, &status, nullptr, &graph),
                     "join a graph") ||
      !cf::succeeded(
          device,
          cudaUserObjectCreate(&user, &self.graphs, drop, 1, cudaUserObjectNoDestructorSync),
          "join a graph"))
    return;
  __atomic_add_fetch(&self.graphs, 1, __ATOMIC_SEQ_CST);
  cf::succeeded(device, cudaGraphRetainUserObject(graph, user), "join a graph");
  cudaUserObjectRelease(user);
}

bool cf_cuda_device_is_in_graph(CfDevice *device) {
  return __atomic_load_n(&cf::gpu(device).graphs, __ATOMIC_SEQ_CST) > 0;
}

// Work on one stream need only wait for that on another if the device has memory for both to use.
void cf_cuda_device_borrow_stream(CfDevice *device, void *stream) {
  cf::Gpu &self = cf::gpu(device);
  self.stream = static_cast<cudaStream_t>(stream);
  self.is_captured = cf_cuda_stream_is_captured(stream);
  if (self.buffers > 0 && self.is_captured)
    add_graph(device);
  else if (self.buffers > 0 && id_of_stream(device) != self.borrowed_id)
    cf::succeeded(device, cudaStreamWaitEvent(self.stream, self.returned), "use the stream");
}

void cf_cuda_device_return_stream(CfDevice *device) {
  cf::Gpu &self = cf::gpu(device);
  if (self.buffers > 0 && !self.is_captured) {
    self.borrowed_id = id_of_stream(device);
    cf::succeeded(device, cudaEventRecord(self.returned, self.stream), "use the stream");
  }
  self.stream = self.own_stream;
  self.is_captured = false;
}

void cf_cuda_device_follow(CfDevice *device, void *stream) {
  cf::order_streams(device, static_cast<cudaStream_t>(stream), cf::gpu(device).stream);
}

// It polls with exponential back-off, since every call into the driver holds up the threads that
// launch, and an event that wakes its waiter does so for much longer. The first poll is early
// enough that a full queue of the lightest frames does not hold them up either.
bool cf_cuda_stream_sleep(void *stream, void **mark, GError **error) {
  constexpr int FIRST_NAP_US = 25, LONGEST_NAP_US = 300;
  auto *end = reinterpret_cast<cudaEvent_t *>(mark);
  CfDevice errors = {};
  if (!*end)
    cf::succeeded(&errors, cudaEventCreateWithFlags(end, cudaEventDisableTiming),
                  "create an event");
  if (*end && cf::succeeded(&errors, cudaEventRecord(*end, static_cast<cudaStream_t>(stream)),
                            "finish its work")) {
    int nap = FIRST_NAP_US;
    do
      usleep(std::exchange(nap, min(2 * nap, LONGEST_NAP_US)));
    while (cudaEventQuery(*end) == cudaErrorNotReady);
    cf::succeeded(&errors, cudaEventSynchronize(*end), "finish its work");
  }
  return cf_device_check(&errors, error);
}

void cf_cuda_mark_free(void *mark) {
  cudaEventDestroy(static_cast<cudaEvent_t>(mark));
}
