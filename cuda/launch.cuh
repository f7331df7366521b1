// Launching kernels on a device's stream, with its sticky error.
#pragma once

#include "core/backend.h"

#include <cuda_runtime.h>
#include <type_traits>

namespace cf {

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;

struct Gpu : CfDevice {
  cudaStream_t stream; // the one in use: its own, or one that it has borrowed
  cudaStream_t own_stream;
  int multiprocessors;
  bool is_integrated;
  bool launches_early; // see DependentLaunch

  cudaStream_t upload_stream; // shared; see cuda/upload-stream.h
  cudaStream_t download_stream;
  cudaEvent_t handover;           // orders one stream after another
  cudaEvent_t returned;           // the end of the work on the stream that it borrowed last
  unsigned long long borrowed_id; // of that stream
  cudaEvent_t downloaded;         // the end of the latest download
  CfBuffer staging;               // pinned
  int graphs;                     // atomic: the living CUDA graphs that use its memory

  // Tables on their way take turns in the parts of one pinned buffer.
  CfBuffer tables;
  cudaEvent_t table_read[4];
  unsigned tables_sent;
};

inline Gpu &gpu(CfDevice *device) {
  return *static_cast<Gpu *>(device);
}

// Records a failure in the device. `action` completes "CUDA could not".
bool succeeded(CfDevice *device, cudaError_t status, const char *action);

// Holds what is queued on `later` from now on back until `earlier` is done with what it has.
void order_streams(CfDevice *device, cudaStream_t earlier, cudaStream_t later);

struct Grid {
  dim3 blocks, threads;
  size_t shared_bytes = 0;
};

// A thread for each cell of a width x height grid.
inline Grid cover(int width, int height, dim3 threads = {64, 4}) {
  return {dim3(cf_ceil_div(width, int(threads.x)), cf_ceil_div(height, int(threads.y))), threads};
}

__device__ inline int thread_x() {
  return int(blockIdx.x * blockDim.x + threadIdx.x);
}
__device__ inline int thread_y() {
  return int(blockIdx.y * blockDim.y + threadIdx.y);
}
__device__ inline int lane_index() {
  return int(threadIdx.x % WARP);
}

// For a grid that is as deep as the batch.
__device__ inline void move_to_own_picture(CfBatch batch, CfPlane &src, CfPlane &dst) {
  src.data += blockIdx.z * batch.src_step;
  dst.data += blockIdx.z * batch.dst_step;
}

template <class T>
__device__ T *dynamic_shared() {
  extern __shared__ uint4 shared_memory[];
  return reinterpret_cast<T *>(shared_memory);
}

// Calls `visit(i, load(i))` for i from `begin` to below `end`, with BATCH loads in flight.
template <int BATCH, class Load, class Visit>
__device__ __forceinline__ void in_batches(int begin, int end, int step, Load load, Visit visit) {
  for (int first = begin; first < end; first += BATCH * step) {
    decltype(load(0)) loaded[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      loaded[i] = load(first + i * step < end ? first + i * step : first);
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      if (first + i * step < end)
        visit(first + i * step, loaded[i]);
  }
}

// Carries a type as a value, or keeps it from being deduced.
template <class T>
struct Exactly {
  using Type = T;
};

// Programmatic dependent launch. From Hopper on, a kernel that takes this argument starts while the
// one before it still runs, which hides the gap between them. It must make a DependencyGuard before
// it touches memory.
struct DependentLaunch {
  bool is_independent; // it needs nothing of the kernels before it, so it does not wait for them
};

// For the first kernel of an operation.
inline DependentLaunch dependent_launch(CfOrder order) {
  return {order == CF_BESIDE_PREVIOUS};
}

struct DependencyGuard {
  DependentLaunch dependency;

#if __CUDA_ARCH__ >= 900
  __device__ explicit DependencyGuard(DependentLaunch given) : dependency(given) {
    if (!dependency.is_independent)
      cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
  }

  // Later work waits for this kernel alone, so it must not end before the others.
  __device__ ~DependencyGuard() {
    if (dependency.is_independent && blockIdx.x == gridDim.x - 1 && blockIdx.y == gridDim.y - 1)
      cudaGridDependencySynchronize();
  }
#else
  __device__ explicit DependencyGuard(DependentLaunch given) : dependency(given) {}
#endif
};

// In place of the guard, where the next kernel has few blocks. Started early, those would crowd
// onto the multiprocessors that come free first.
__device__ inline void await_previous(DependentLaunch /*dependency*/) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

// A file that is compiled from an older generation's PTX has no code to wait with.
#ifdef CF_FROM_OLDEST_PTX
constexpr bool CAN_WAIT = false;
#else
constexpr bool CAN_WAIT = true;
#endif

template <class... Params>
static void launch(CfDevice *device, void (*kernel)(Params...), const Grid &grid,
                   typename Exactly<Params>::Type... arguments) {
  constexpr size_t SHARED_WITHOUT_ASKING = size_t(48) * 1024;
  // Always the limit, never the need: elements on other threads share the attribute.
  if (!device->error && grid.shared_bytes > SHARED_WITHOUT_ASKING)
    succeeded(device,
              cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   gpu(device).shared_limit),
              "reserve shared memory");
  if (device->error)
    return;
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  // Graphs have such edges only from the driver of CUDA 12.3 on, and hardly any gaps to hide.
  const bool is_early = CAN_WAIT && gpu(device).launches_early && !device->is_captured &&
                        (std::is_same_v<Params, DependentLaunch> || ...);
  const cudaLaunchConfig_t config = {grid.blocks,        grid.threads, grid.shared_bytes,
                                     gpu(device).stream, &early,       unsigned(is_early)};
  void *pointers[] = {&arguments...};
  succeeded(device, cudaLaunchKernelExC(&config, reinterpret_cast<const void *>(kernel), pointers),
            "launch a kernel");
}

struct Rows {
  int begin, end;
  __host__ __device__ int count() const { return end - begin; }
};

// A launch is planned to last no longer than this on an H100, so that a desktop card's watchdog
// never fires.
constexpr double LAUNCH_BUDGET_NS = 40e6;

// Calls `launch_rows` for slices of the picture that each fit the budget.
template <class Launcher>
void in_slices(int height, double ns_per_row, int granule, Launcher launch_rows) {
  const int affordable = int(min(LAUNCH_BUDGET_NS / ns_per_row, double(height)));
  const int step = cf_round_up(max(affordable, 1), granule);
  for (int y = 0; y < height; y += step)
    launch_rows(Rows{y, min(y + step, height)});
}

// Fails the device: a layout that no kernel serves must never go to the nearest one.
void refuse_layout(CfDevice *device, const char *what, int value);

// Calls `function` with the first of the constants that is at least `value`, as a type.
template <int... BOUNDS, class Function>
void with_bound(CfDevice *device, int value, Function function) {
  if (!((value <= BOUNDS && (function(std::integral_constant<int, BOUNDS>{}), true)) || ...))
    refuse_layout(device, "a size", value);
}

// The same with the constant that equals it.
template <int... COUNTS, class Function>
void with_channels(CfDevice *device, int channels, Function function) {
  if (!((channels == COUNTS && (function(std::integral_constant<int, COUNTS>{}), true)) || ...))
    refuse_layout(device, "a channel count", channels);
}

} // namespace cf
