#include "cuda/median/median.cuh"
#include "filters/median/operations.h"

namespace cf {

static void select_rank(CfDevice *device, const CfStack *src, const CfPlane *dst, CfRadius radius,
                        int rank) {
  const Selection job = {*src, *dst, radius, rank};
  const bool is_small_square = radius.x == radius.y && (radius.x == 1 || radius.x == 2);

  if (is_small_square && src->count == 1 && rank == job.samples() / 2) {
    cf_device_chose(device, "sorting network");
    select_by_network(device, job);
  } else if (registers_fit(job)) {
    cf_device_chose(device, "bit planes in registers");
    select_in_registers(device, job);
  } else if (bit_planes_fit(job)) {
    select_by_bit_planes(device, job);
  } else if (column_histograms_fit(device, job)) {
    select_by_column_histograms(device, job);
  } else {
    cf_device_chose(device, "sliding histogram");
    select_by_sliding_histogram(device, job);
  }
}

} // namespace cf

extern "C" const CfMedianOperations cf_cuda_median = {.select_rank = cf::select_rank};
