// Frames across the bus.
//
// Pinned frames go by DMA as they are. Pageable ones are first copied to pinned memory by several
// cores. Downloads have a stream of their own: given a fence, one overlaps the next frame's upload.
#include "cuda/device.h"
#include "cuda/operations.cuh"
#include "cuda/pinned-copy.h"
#include "cuda/upload-stream.h"
#include "cuda/wait.cuh"

namespace cf {
namespace {

cudaEvent_t event_of(CfFence *fence) {
  return reinterpret_cast<cudaEvent_t>(fence);
}

void copy_on(CfDevice *device, cudaStream_t stream, const CfPlane &src, const CfPlane &dst) {
  const int bytes = cf_row_bytes(&src);
  // CUDA has no negative pitch, so a bottom-up plane goes row by row.
  const bool at_once = src.stride >= bytes && dst.stride >= bytes;
  for (int y = 0; y < (at_once ? 1 : src.height) && !device->error; y++)
    succeeded(device,
              cudaMemcpy2DAsync(cf_row(&dst, y), at_once ? dst.stride : bytes, cf_row(&src, y),
                                at_once ? src.stride : bytes, bytes, at_once ? src.height : 1,
                                cudaMemcpyDefault, stream),
              "copy a frame");
}

// The frame's bytes, if its rows and planes follow each other without a gap. Otherwise 0.
size_t gapless_bytes(const CfFrame &frame) {
  size_t bytes = 0;
  for (const CfPlane *plane = frame.planes; plane < frame.planes + frame.n_planes; plane++) {
    if (plane->data != frame.planes[0].data + bytes || plane->stride != cf_row_bytes(plane))
      return 0;
    bytes += plane->stride * plane->height;
  }
  return bytes;
}

// Each copy idles the bus for a few microseconds, so a frame goes as one where it can.
void copy_on(CfDevice *device, cudaStream_t stream, const CfFrame &src, const CfFrame &dst) {
  const size_t bytes = min(gapless_bytes(src), gapless_bytes(dst));
  if (bytes == 0)
    for (int i = 0; i < src.n_planes; i++)
      copy_on(device, stream, src.planes[i], dst.planes[i]);
  else if (!device->error)
    succeeded(
        device,
        cudaMemcpyAsync(dst.planes[0].data, src.planes[0].data, bytes, cudaMemcpyDefault, stream),
        "copy a frame");
}

bool is_pinned(const CfPlane &plane) {
  cudaPointerAttributes attributes = {};
  return cudaPointerGetAttributes(&attributes, plane.data) == cudaSuccess &&
         attributes.type == cudaMemoryTypeHost;
}

// cudaFreeHost waits for the work that still uses the memory.
uint8_t *reserve_pinned(CfDevice *device, CfBuffer &staging, size_t size) {
  if (!device->error && staging.size < size) {
    cudaFreeHost(staging.data);
    staging = {};
    if (succeeded(device, cudaHostAlloc(&staging.data, size, cudaHostAllocDefault),
                  "pin memory for uploads"))
      staging.size = size;
  }
  return device->error ? nullptr : staging.data;
}

// A thread for each 16 bytes. For one frame, this is quicker than cudaMemcpy2D.
__global__ void copy_kernel(DependentLaunch dependency, CfPlane src, CfPlane dst) {
  const DependencyGuard guard(dependency);
  if (thread_x() * CF_ROW_ALIGNMENT < cf_row_bytes(&src) && thread_y() < src.height)
    reinterpret_cast<uint4 *>(cf_row(&dst, thread_y()))[thread_x()] =
        reinterpret_cast<const uint4 *>(cf_row(&src, thread_y()))[thread_x()];
}

// Half of the 4 KiB that a kernel's arguments may take.
struct TablePart {
  static constexpr int VECTORS = 128;
  uint4 vectors[VECTORS];
};

__global__ void table_kernel(const __grid_constant__ TablePart part, uint4 *to) {
  to[threadIdx.x] = part.vectors[threadIdx.x];
}

// A graph keeps a copy of its kernels' arguments, but not of the memory that they point to.
void send_as_arguments(CfDevice *device, uint8_t *to, const uint8_t *from, int size) {
  for (int done = 0; done < size; done += int(sizeof(TablePart))) {
    TablePart part = {};
    const int bytes = cf_min(size - done, sizeof part);
    memcpy(&part, from + done, bytes);
    launch(device, table_kernel, {1, cf_ceil_div(bytes, sizeof(uint4))}, part,
           reinterpret_cast<uint4 *>(to + done));
  }
}

} // namespace

void copy_aligned(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfOrder order) {
  launch(device, copy_kernel, cover(cf_ceil_div(cf_row_bytes(src), CF_ROW_ALIGNMENT), src->height),
         dependent_launch(order), *src, *dst);
}

void copy(CfDevice *device, const CfPlane *src, const CfPlane *dst) {
  copy_on(device, gpu(device).stream, *src, *dst);
}

// A kernel reads it across the bus, which starts sooner than a copy engine would.
void send_table(CfDevice *device, void *to, const void *from, int size) {
  if (device->is_captured)
    return send_as_arguments(device, static_cast<uint8_t *>(to), static_cast<const uint8_t *>(from),
                             size);
  Gpu &self = gpu(device);
  constexpr size_t PARTS = std::extent_v<decltype(self.table_read)>;
  uint8_t *memory = reserve_pinned(
      device, self.tables, PARTS * CF_ROW_ALIGNMENT << cf_bit_width(size / CF_ROW_ALIGNMENT));
  const unsigned part = self.tables_sent++ % PARTS;
  if (!memory || !succeeded(device, cudaEventSynchronize(self.table_read[part]), "send a table"))
    return;
  CfPlane src = cf_plane_describe(size, 1, 1, CF_U8);
  CfPlane dst = src;
  src.data = static_cast<uint8_t *>(memcpy(memory + part * (self.tables.size / PARTS), from, size));
  dst.data = static_cast<uint8_t *>(to);
  launch(device, copy_kernel, cover(cf_ceil_div(size, CF_ROW_ALIGNMENT), 1, 2 * WARP),
         DependentLaunch{}, src, dst);
  succeeded(device, cudaEventRecord(self.table_read[part], self.stream), "send a table");
}

void upload(CfDevice *device, const CfFrame *src, const CfFrame *dst) {
  const Gpu &self = gpu(device);
  // For the staging memory and the last readers of `dst`. The shared stream must never wait.
  device->backend->wait(device);
  CfFrame pinned = *src;
  if (!is_pinned(src->planes[0])) {
    uint8_t *staging =
        reserve_pinned(device, gpu(device).staging, cf_frame_lay_out(&pinned, nullptr));
    if (!staging)
      return;
    cf_frame_lay_out(&pinned, staging);
    cf_copy_to_pinned(src, &pinned);
  }
  copy_on(device, self.upload_stream, pinned, *dst);
  order_streams(device, self.upload_stream, self.stream);
}

void download(CfDevice *device, const CfFrame *src, const CfFrame *dst) {
  const Gpu &self = gpu(device);
  if (!dst->fence)
    return copy_on(device, self.stream, *src, *dst);
  order_streams(device, self.stream, self.download_stream);
  copy_on(device, self.download_stream, *src, *dst);
  for (cudaEvent_t event : {self.downloaded, event_of(dst->fence)})
    succeeded(device, cudaEventRecord(event, self.download_stream), "mark a download");
}

// A graph has no downloads, and may not wait for an event from outside.
void await_download(CfDevice *device) {
  if (!device->is_captured)
    succeeded(device, cudaStreamWaitEvent(gpu(device).stream, gpu(device).downloaded),
              "order its streams");
}

} // namespace cf

void *cf_cuda_pinned_new(size_t size, CfFence **fence) {
  void *data = nullptr;
  cudaEvent_t event = nullptr;
  if (cudaHostAlloc(&data, size, cudaHostAllocPortable) != cudaSuccess ||
      cudaEventCreateWithFlags(&event, cudaEventDisableTiming) != cudaSuccess) {
    cudaFreeHost(data);
    cudaGetLastError();
    return nullptr;
  }
  *fence = reinterpret_cast<CfFence *>(event);
  return data;
}

void cf_cuda_pinned_free(void *data, CfFence *fence) {
  cf_cuda_fence_wait(fence);
  cudaEventDestroy(cf::event_of(fence));
  cudaFreeHost(data);
}

bool cf_cuda_fence_wait(CfFence *fence) {
  return cf::wait_for(cudaEventQuery, cudaEventSynchronize, cf::event_of(fence)) == cudaSuccess;
}
