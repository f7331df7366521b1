/* A device of the back end under test, for running single operations. */
#pragma once

#include "lib/filters.h"
#include "tests/suites.h"

typedef struct {
  CfDevice *device;
  GArray *buffers;
  GPtrArray *copies;
} Lab;

Lab *lab_new(void);
void lab_free(Lab *lab);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lab, lab_free)

/* All of these are the lab's. Memory on the device, which is zeroed where there is no `data`: */
void *lab_bytes(Lab *lab, const void *data, int size);
CfPlane lab_plane(Lab *lab, const void *data, int width, int height, CfSampleType type);

/* Copies on the host, once the queued work is done. Rows follow each other with no padding. */
void *lab_fetch_bytes(Lab *lab, const void *data, int size);
void *lab_fetch(Lab *lab, const CfPlane *plane);
