// The one stream that carries the uploads of all devices in a context.
//
// CUDA maps streams onto a few hardware queues, where a copy can be stuck behind another stream's
// wait for a kernel. On a stream that never waits, uploads keep the bus busy however many
// pipelines there are.
#pragma once

#include "cuda/launch.cuh"

namespace cf {

struct Uplink {
  cudaStream_t stream;
  unsigned long long context;
  int users;
};

// The current context's. Each call needs a leave_uplink(), even if it fails the device.
Uplink *join_uplink(CfDevice *device);
void leave_uplink(Uplink *uplink);

} // namespace cf
