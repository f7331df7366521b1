#include "tests/support/faults.h"

#include <string.h>
#include <unistd.h>

static GMutex lock;
static GHashTable *sizes;
static Usage usage;
static int countdown = -1;
static gboolean injected;

Usage take_usage(void) {
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
  const Usage taken = usage;
  usage.peak_bytes = usage.live_bytes;
  return taken;
}

void fail_after(int successes) {
  countdown = successes;
  injected = FALSE;
}

gboolean fault_was_injected(void) {
  return injected;
}

static size_t statm_bytes(int field) {
  g_autofree char *text = NULL;
  g_file_get_contents("/proc/self/statm", &text, NULL, NULL);
  g_auto(GStrv) fields = g_strsplit(text, " ", -1);
  return g_ascii_strtoull(fields[field], NULL, 10) * sysconf(_SC_PAGESIZE);
}

size_t resident_bytes(void) {
  return statm_bytes(1);
}

size_t mapped_bytes(void) {
  return statm_bytes(0);
}

static struct { gboolean is_full, is_integrated, work_fails; } pretence;

void pretend_card_is_full(gboolean is_integrated) {
  pretence.is_full = TRUE;
  pretence.is_integrated = is_integrated;
}

void pretend_queued_work_fails(void) {
  pretence.work_fails = TRUE;
}

void pretend_nothing(void) {
  memset(&pretence, 0, sizeof pretence);
}

static gboolean must_fail(void) {
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
  const gboolean fails = countdown == 0;
  countdown = MAX(countdown - 1, -1);
  injected |= fails;
  return fails;
}

static void note_allocation(void *data, size_t size) {
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
  if (!sizes)
    sizes = g_hash_table_new(NULL, NULL);
  if (!data)
    return;
  g_hash_table_insert(sizes, data, GSIZE_TO_POINTER(size));
  usage.allocations++;
  usage.live++;
  usage.live_bytes += size;
  usage.peak_bytes = MAX(usage.peak_bytes, usage.live_bytes);
}

static void note_release(void *data) {
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
  void *size = NULL;
  if (sizes && g_hash_table_steal_extended(sizes, data, NULL, &size)) {
    usage.live--;
    usage.live_bytes -= GPOINTER_TO_SIZE(size);
  }
}

static _Thread_local int heap_calls;

int heap_allocations(void) {
  return heap_calls;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the tools fix these names. */
#ifdef __SANITIZE_ADDRESS__
void __sanitizer_malloc_hook(const volatile void *data, size_t size);
void __sanitizer_malloc_hook(const volatile void *data G_GNUC_UNUSED, size_t size G_GNUC_UNUSED) {
  heap_calls++;
}
#else
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

void *malloc(size_t size) {
  heap_calls++;
  return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
  heap_calls++;
  return __libc_calloc(count, size);
}
#endif

#define WRAP(type, name, ...)                                                                      \
  type __real_##name(__VA_ARGS__);                                                                 \
  type __wrap_##name(__VA_ARGS__);                                                                 \
  type __wrap_##name(__VA_ARGS__)

WRAP(void *, g_try_malloc, size_t size) {
  void *data = must_fail() ? NULL : __real_g_try_malloc(size);
  note_allocation(data, size);
  return data;
}

WRAP(void, g_free, void *data) {
  note_release(data);
  __real_g_free(data);
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
  void *data = must_fail() ? NULL : __real_aligned_alloc(alignment, size);
  note_allocation(data, size);
  return data;
}

WRAP(void, free, void *data) {
  note_release(data);
  __real_free(data);
}

#ifdef CF_HAVE_CUDA
#include <cuda_runtime_api.h>

WRAP(cudaError_t, cudaMalloc, void **data, size_t size) {
  const cudaError_t status =
      must_fail() ? cudaErrorMemoryAllocation : __real_cudaMalloc(data, size);
  note_allocation(status ? NULL : *data, size);
  return status;
}

WRAP(cudaError_t, cudaHostAlloc, void **data, size_t size, unsigned flags) {
  const cudaError_t status =
      must_fail() ? cudaErrorMemoryAllocation : __real_cudaHostAlloc(data, size, flags);
  note_allocation(status ? NULL : *data, 0); /* counted, but not the device's bytes */
  return status;
}

WRAP(cudaError_t, cudaFree, void *data) {
  note_release(data);
  return __real_cudaFree(data);
}

WRAP(cudaError_t, cudaFreeHost, void *data) {
  note_release(data);
  return __real_cudaFreeHost(data);
}

WRAP(cudaError_t, cudaStreamCreate, cudaStream_t *stream) {
  return must_fail() ? cudaErrorMemoryAllocation : __real_cudaStreamCreate(stream);
}

WRAP(cudaError_t, cudaLaunchKernelExC, const cudaLaunchConfig_t *config, const void *kernel,
     void **arguments) {
  return must_fail() ? cudaErrorLaunchOutOfResources
                     : __real_cudaLaunchKernelExC(config, kernel, arguments);
}

WRAP(cudaError_t, cudaEventSynchronize, cudaEvent_t event) {
  const cudaError_t status = __real_cudaEventSynchronize(event);
  return pretence.work_fails ? cudaErrorLaunchTimeout : status;
}

WRAP(cudaError_t, cudaMemGetInfo, size_t *free, size_t *total) {
  const cudaError_t status = __real_cudaMemGetInfo(free, total);
  *free = pretence.is_full ? 0 : *free;
  return status;
}

WRAP(cudaError_t, cudaDeviceGetAttribute, int *value, enum cudaDeviceAttr which, int id) {
  const cudaError_t status = __real_cudaDeviceGetAttribute(value, which, id);
  *value |= which == cudaDevAttrIntegrated && pretence.is_integrated;
  return status;
}
#endif
/* NOLINTEND(bugprone-reserved-identifier) */
