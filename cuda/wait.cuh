// Waiting for a stream or an event.
#pragma once

#include <atomic>
#include <cuda_runtime.h>
#include <unistd.h>

namespace cf {

inline std::atomic<int> waiting_threads;

// CUDA waits by spinning, which is quickest for a few threads. More of them would take the cores
// from the threads that feed the GPU, so they sleep.
template <class Handle>
cudaError_t wait_for(cudaError_t (*query)(Handle), cudaError_t (*spin)(Handle), Handle handle) {
  constexpr int MAX_SPINNING = 4;
  constexpr int NAP_US = 10; // for each waiting thread
  waiting_threads++;
  while (waiting_threads > MAX_SPINNING && query(handle) == cudaErrorNotReady)
    usleep(NAP_US * waiting_threads);
  const cudaError_t status = spin(handle);
  waiting_threads--;
  return status;
}

} // namespace cf
