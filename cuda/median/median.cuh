// The ways to select from a window. select_rank() chooses among them.
#pragma once

#include "cuda/launch.cuh"

namespace cf {

struct Selection {
  CfStack src;
  CfPlane dst;
  CfRadius radius;
  int rank;

  __host__ __device__ int samples() const { return cf_window_area(radius) * src.count; }
};

// The median of 3x3 or 5x5 in one frame.
void select_by_network(CfDevice *device, const Selection &job);

// Up to 32 samples, where registers_fit().
bool registers_fit(const Selection &job);
void select_in_registers(CfDevice *device, const Selection &job);

// Any depth, where bit_planes_fit(). The cost grows with the window.
bool bit_planes_fit(const Selection &job);
void select_by_bit_planes(CfDevice *device, const Selection &job);

// 8 bits, where column_histograms_fit().
bool column_histograms_fit(CfDevice *device, const Selection &job);
void select_by_column_histograms(CfDevice *device, const Selection &job);

// Anything.
void select_by_sliding_histogram(CfDevice *device, const Selection &job);

} // namespace cf
