#include "cuda/median/median.cuh"
#include "filters/median/operations.h"

namespace cf {

static void select_cheapest(CfDevice *device, const Selection &job) {
  const double planes = cost_by_bit_planes(device, job);
  const double columns = cost_by_column_histograms(device, job);
  const double sorted = cost_from_sorted_tiles(job);
  if (planes <= std::min(columns, sorted))
    select_by_bit_planes(device, job);
  else if (columns <= sorted)
    select_by_column_histograms(device, job);
  else
    select_from_sorted_tiles(device, job);
}

static void select_rank(CfDevice *device, const CfStack *src, const CfPlane *dst, CfRadius radius,
                        int rank) {
  const Selection job = {*src, *dst, radius, rank};
  if (cf_has_network(src->count, radius, rank)) {
    cf_device_chose(device, "sorting network");
    (dst->type == CF_F32 ? select_floats_by_network : select_by_network)(device, job);
  } else if (dst->type == CF_F32) {
    (std::isfinite(cost_by_bit_planes(device, job)) ? select_by_bit_planes
                                                    : select_floats_by_radix)(device, job);
  } else if (registers_fit(job)) {
    cf_device_chose(device, "bit planes in registers");
    select_in_registers(device, job);
  } else if (radius.x == 0) {
    select_in_time(device, job);
  } else {
    select_cheapest(device, job);
  }
}

} // namespace cf

extern "C" const CfMedianOperations cf_cuda_median = {
    .select_rank = cf::select_rank, .keep_all_but_specks = cf::keep_all_but_specks};
