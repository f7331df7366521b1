/* Filters on arrays of any shape and type, as scipy.ndimage defines them. They have no element. */
#pragma once

#include "filters/array/operations.h"

enum {
  CF_MOST_ARRAY_AXES = 32,
  CF_LONGEST_WINDOW = 8191,
  CF_LARGEST_RANK_WINDOW = 64 * 64 * 64,
};

/* In the order of CudaFiltersOperation. */
typedef enum { CF_ARRAY_RANK, CF_ARRAY_MEAN, CF_ARRAY_GAUSSIAN } CfArrayOperation;

/* The output may be the input, if they have one type. Each window has at least two samples. */
typedef struct {
  CfSamples from, to;
  int64_t samples;
  CfArrayOperation operation;
  int count;
  CfAxis axes[CF_MOST_ARRAY_AXES]; /* in the order of the passes */
  double sigmas[CF_MOST_ARRAY_AXES];
  int64_t window_samples, rank; /* of a rank filter */
  double constant;
  bool omits_nan;
} CfArrayTask;

typedef struct {
  CfBuffer spare, presence, weights, planes;
} CfArrayMemory;

static inline void cf_array_memory_release(CfDevice *device, CfArrayMemory *memory) {
  cf_buffer_release(device, &memory->spare);
  cf_buffer_release(device, &memory->presence);
  cf_buffer_release(device, &memory->weights);
  cf_buffer_release(device, &memory->planes);
}

/* separable.c */
bool cf_array_is_separable(const CfArrayTask *task);
void cf_array_filter_by_axis(CfDevice *device, const CfArrayTask *task, CfArrayMemory *memory);

/* rank.c: for up to three axes. */
void cf_array_select(CfDevice *device, const CfArrayTask *task, CfArrayMemory *memory);
