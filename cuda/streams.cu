// A device's work among that of other streams and threads.
#include "cuda/device.h"
#include "cuda/launch.cuh"

#include <unistd.h>
#include <utility>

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

static unsigned long long id_of_stream(CfDevice *device) {
  unsigned long long id = 0;
  cf::succeeded(device, cudaStreamGetId(cf::gpu(device).stream, &id), "use the stream");
  return id;
}

// One visit need only wait for another if the device has memory that both could use.
void cf_cuda_device_visit(CfDevice *device, void *stream) {
  cf::Gpu &self = cf::gpu(device);
  self.stream = static_cast<cudaStream_t>(stream);
  if (self.buffers > 0 && id_of_stream(device) != self.visited_id)
    cf::succeeded(device, cudaStreamWaitEvent(self.stream, self.visited), "use the stream");
}

void cf_cuda_device_leave(CfDevice *device) {
  cf::Gpu &self = cf::gpu(device);
  if (self.buffers > 0) {
    self.visited_id = id_of_stream(device);
    cf::succeeded(device, cudaEventRecord(self.visited, self.stream), "use the stream");
  }
  self.stream = self.own_stream;
}

void cf_cuda_device_follow(CfDevice *device, void *stream) {
  cf::order(device, static_cast<cudaStream_t>(stream), cf::gpu(device).stream);
}

// It looks ever more seldom, since every call into the driver holds up the threads that launch, and
// an event that wakes its waiter does so for much longer. The first look is early enough that a
// full backlog of the lightest frames does not hold them up either.
bool cf_cuda_stream_sleep(void *stream, void **mark, GError **error) {
  constexpr int FIRST_NAP_US = 25, LONGEST_NAP_US = 300;
  auto *end = reinterpret_cast<cudaEvent_t *>(mark);
  CfDevice witness = {};
  if (!*end)
    cf::succeeded(&witness, cudaEventCreateWithFlags(end, cudaEventDisableTiming),
                  "create an event");
  if (*end && cf::succeeded(&witness, cudaEventRecord(*end, static_cast<cudaStream_t>(stream)),
                            "finish its work")) {
    int nap = FIRST_NAP_US;
    do
      usleep(std::exchange(nap, std::min(2 * nap, LONGEST_NAP_US)));
    while (cudaEventQuery(*end) == cudaErrorNotReady);
    cf::succeeded(&witness, cudaEventSynchronize(*end), "finish its work");
  }
  return cf_device_check(&witness, error);
}

void cf_cuda_mark_free(void *mark) {
  cudaEventDestroy(static_cast<cudaEvent_t>(mark));
}
