/* A place where filters run: a back end, its queue of work and its memory.
 *
 * Errors are sticky. The first failure is kept in the device, every later operation does nothing,
 * and cf_device_finish() reports it. So a filter reads as a plain list of steps. */
#pragma once

#include "core/frame.h"

CF_BEGIN_DECLS

#define CF_ERROR (cf_error_quark())
uint32_t cf_error_quark(void);

typedef enum {
  CF_ERROR_SETTINGS,
  CF_ERROR_MEMORY,
  CF_ERROR_DEVICE,
  CF_ERROR_FILE,
  CF_ERROR_INTERRUPTED
} CfError;

/* Device memory that grows on demand and is otherwise reused. */
typedef struct {
  uint8_t *data;
  size_t size;
} CfBuffer;

/* How an operation relates to those that were queued before it. One that shares no plane with them
 * may run beside them on the GPU. */
typedef enum { CF_AFTER_PREVIOUS, CF_BESIDE_PREVIOUS } CfOrder;

/* For one of several operations that share no plane with each other. */
static inline CfOrder cf_order_at(ptrdiff_t index) {
  return index > 0 ? CF_BESIDE_PREVIOUS : CF_AFTER_PREVIOUS;
}

enum { CF_ALGORITHMS_SIZE = 256, CF_READINGS = 5 };

struct CfFilterClass;

typedef struct CfDevice {
  const struct CfBackend *backend;
  /* The back end's table of operations for a filter's family. */
  const void *(*operations_of)(const struct CfFilterClass *filter);
  bool has_tensor_cores;
  int shared_limit;        /* bytes of shared memory that a block of a kernel may have */
  const int *interruption; /* atomic; if set and not 0, another thread wants the work to stop */
  bool is_captured;        /* work is being recorded in a CUDA graph, and does not run yet */
  GError *error;
  int buffers;      /* how many it has allocated */
  float *readings;  /* CF_READINGS figures on the host, which operations can write */
  CfBuffer scratch; /* a back end's own, valid for one operation */
  char algorithms[CF_ALGORITHMS_SIZE]; /* those of the latest frame, separated by "; " */
} CfDevice;

void cf_device_free(CfDevice *device);
void cf_device_fail(CfDevice *device, CfError code, const char *format, ...) CF_PRINTF(3, 4);

static inline bool cf_device_is_interrupted(const CfDevice *device) {
  return device->interruption && __atomic_load_n(device->interruption, __ATOMIC_SEQ_CST);
}

/* False once the device has failed. An interruption fails it. */
bool cf_device_goes_on(CfDevice *device);

/* Ask before allocating, or preparing anything on the device for later frames. Work that is being
 * captured has not run when they come, so then this fails the device. */
bool cf_device_can_prepare(CfDevice *device);

/* Adds to the frame's algorithms, for logs and tests. Each is listed once. */
void cf_device_chose(CfDevice *device, const char *format, ...) CF_PRINTF(2, 3);

/* Hands over the sticky error, if any, without waiting for queued work. */
bool cf_device_check(CfDevice *device, GError **error);

/* Waits for queued work, then does the same. */
bool cf_device_finish(CfDevice *device, GError **error);

/* At least `size` bytes, or NULL if the device has failed. Growing loses the contents. `purpose`
 * completes "Not enough memory for". */
uint8_t *cf_buffer_reserve(CfDevice *device, CfBuffer *buffer, size_t size, const char *purpose);
void cf_buffer_release(CfDevice *device, CfBuffer *buffer);

/* Reserves room for described planes, and points them at it. */
bool cf_buffer_hold_planes(CfDevice *device, CfBuffer *buffer, CfPlane *const *planes, int count,
                           const char *purpose);

static inline uint8_t *cf_device_scratch(CfDevice *device, size_t size) {
  return cf_buffer_reserve(device, &device->scratch, size, "working space");
}

/* Copies a table or a result between the host and the device, either way. */
void cf_device_copy_bytes(CfDevice *device, void *to, const void *from, size_t size);

CF_END_DECLS
