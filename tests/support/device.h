/* A device of the back end under test, for running single operations. */
#pragma once

#include "lib/filters.h"
#include "tests/suites.h"

#define FOR_GRID(y, height, x, width)                                                              \
  for (int y = 0; y < (height); y++)  /* NOLINT(bugprone-macro-parentheses) */                     \
    for (int x = 0; x < (width); x++) /* NOLINT(bugprone-macro-parentheses) */

typedef struct {
  CfDevice *handle;
  GArray *buffers;
  GPtrArray *copies;
} TestDevice;

TestDevice *test_device_new(void);
void test_device_free(TestDevice *device);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestDevice, test_device_free)

/* All of these are the device's. Memory on the device, which is zeroed where there is no `data`: */
void *test_device_bytes(TestDevice *device, const void *data, int size);
CfPlane test_device_plane(TestDevice *device, const void *data, int width, int height,
                          CfSampleType type);

/* Copies on the host, once the queued work is done. Rows follow each other with no padding. */
void *test_device_fetch_bytes(TestDevice *device, const void *data, int size);
void *test_device_fetch(TestDevice *device, const CfPlane *plane);
