#include "cpu/device.h"

#include "core/host-memory.h"
#include "core/parallel.h"
#include "cpu/cpu.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64 };

typedef struct {
  CfCpuFunc function;
  const void *job;
  uint8_t *scratch;
  size_t scratch_bytes;
  const CfDevice *device;
} Run;

static void run_part(const void *data, int begin, int end, int part) {
  const Run *run = data;
  run->function(run->job,
                &(CfCpuPart){begin, end, run->scratch + part * run->scratch_bytes, run->device});
}

/* Each part's scratch comes from an arena of its own, so that an operation can keep data of the
 * whole frame in the device's scratch meanwhile. */
typedef struct {
  CfDevice base;
  CfBuffer part_scratch;
  float readings[CF_READINGS];
} CpuDevice;

void cf_cpu_run(CfDevice *device, int count, size_t scratch_bytes, CfCpuFunc function,
                const void *job) {
  const int parts = cf_parallel_parts(count);
  Run run = {function, job, NULL, (scratch_bytes / CACHE_LINE + 1) * CACHE_LINE, device};
  run.scratch = cf_buffer_reserve(device, &((CpuDevice *)device)->part_scratch,
                                  parts * run.scratch_bytes, "working space");
  if (run.scratch)
    cf_parallel_for(count, parts, run_part, &run);
  cf_device_goes_on(device);
}

static void close_device(CfDevice *device) {
  cf_buffer_release(device, &((CpuDevice *)device)->part_scratch);
  g_free(device);
}

static void wait_for_nothing(CfDevice *device G_GNUC_UNUSED) {}

static size_t available_memory(CfDevice *device G_GNUC_UNUSED) {
  return cf_host_memory_left("");
}

static void *allocate(CfDevice *device, size_t size) {
  const size_t step = 1 << 24; /* between looks for an interruption */
  /* Whole pages, so that no vector straddles two cache lines, and huge ones where there are any. */
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  uint8_t *data = aligned_alloc(page, (size + page - 1) / page * page);
  if (data)
    madvise(data, size, MADV_HUGEPAGE);
  for (size_t done = 0; data && done < size && !cf_device_is_interrupted(device); done += step)
    cf_host_memory_claim(data + done, MIN(step, size - done));
  return data;
}

static void release(CfDevice *device G_GNUC_UNUSED, void *data) {
  free(data);
}

static void clear(CfDevice *device, const CfPlane *plane) {
  for (int y = 0; y < plane->height && cf_device_goes_on(device); y++)
    memset(cf_row(plane, y), 0, cf_row_bytes(plane));
}

static void copy(CfDevice *device, const CfPlane *src, const CfPlane *dst) {
  for (int y = 0; y < src->height && cf_device_goes_on(device); y++)
    memcpy(cf_row(dst, y), cf_row(src, y), cf_row_bytes(src));
}

static void send_table(CfDevice *device, void *to, const void *from, int size) {
  cf_device_copy_bytes(device, to, from, size);
}

static void copy_aligned(CfDevice *device, const CfPlane *src, const CfPlane *dst,
                         CfOrder order G_GNUC_UNUSED) {
  copy(device, src, dst);
}

static void rearrange_rows(const void *data, const CfCpuPart *part) {
  const CfRearrangement job = *(const CfRearrangement *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int channel = 0; channel < job.channels; channel++)
      for (int x = 0; x < job.width; x++)
        cf_rearrange_sample(&job, x, y, channel);
}

static void rearrange(CfDevice *device, const CfRearrangement *job) {
  cf_cpu_run(device, job->height, 0, rearrange_rows, job);
}

static const CfBackend backend = {
    .name = "cpu",
    .on_host = true,
    .close = close_device,
    .wait = wait_for_nothing,
    .available_memory = available_memory,
    .allocate = allocate,
    .release = release,
    .clear = clear,
    .copy = copy,
    .send_table = send_table,
    .copy_aligned = copy_aligned,
    .rearrange = rearrange,
    .unpack = cf_cpu_unpack,
    .pack = cf_cpu_pack,
    .paint_border = cf_cpu_paint_border,
};

CfDevice *cf_cpu_device_new(void) {
  CpuDevice *device = g_new0(CpuDevice, 1);
  device->base.backend = &backend;
  device->base.readings = device->readings;
  return &device->base;
}
