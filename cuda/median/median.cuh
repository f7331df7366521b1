// The ways to select from a window. select_rank() chooses among them.
#pragma once

#include "cuda/launch.cuh"
#include "filters/median/operations.h"

namespace cf {

// Bits `begin` to below `end`, as far as a word has them.
__device__ inline uint32_t bit_range(int begin, int end) {
  return __funnelshift_lc(~0U, 0, max(end, 0)) & ~__funnelshift_lc(~0U, 0, max(begin, 0));
}

// Where cf_has_network(). In one frame, a sample stays unless its median is `threshold` codes away.
void select_by_network(CfDevice *device, const CfSelection &job, CfOrder order, int threshold = 0);
void select_floats_by_network(CfDevice *device, const CfSelection &job, CfOrder order);

// Up to 32 samples, where registers_fit().
bool registers_fit(const CfSelection &job);
void select_in_registers(CfDevice *device, const CfSelection &job, CfOrder order);

// More than 32 frames, in time alone.
void select_in_time(CfDevice *device, const CfSelection &job, CfOrder order);

// Of the rest, the cheapest runs. Each estimates its microseconds for 1080p on an H100, by a fit
// to `cudafilters-bench cliffs:median`, or INFINITY if it cannot do the job.

// The cost grows with the window's samples.
double cost_by_bit_planes(CfDevice *device, const CfSelection &job);
void select_by_bit_planes(CfDevice *device, const CfSelection &job);

// For 8 bits. The cost grows with the frames.
double cost_by_column_histograms(CfDevice *device, const CfSelection &job);
void select_by_column_histograms(CfDevice *device, const CfSelection &job);

// For anything. The cost grows with the samples that a tile of windows covers.
double cost_from_sorted_tiles(CfDevice *device, const CfSelection &job);
void select_from_sorted_tiles(CfDevice *device, const CfSelection &job);

// Once `dst` holds the medians.
void keep_all_but_specks(CfDevice *device, const CfSpecks *job);

void remove_dust(CfDevice *device, const CfDust *job);

} // namespace cf
