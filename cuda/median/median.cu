#include "cuda/median/median.cuh"
#include "filters/median/operations.h"

namespace cf {

static void select_cheapest(CfDevice *device, const CfSelection &job) {
  const double planes = cost_by_bit_planes(device, job);
  const double columns = cost_by_column_histograms(device, job);
  const double sorted = cost_from_sorted_tiles(device, job);
  if (planes <= min(columns, sorted))
    select_by_bit_planes(device, job);
  else if (columns <= sorted)
    select_by_column_histograms(device, job);
  else
    select_from_sorted_tiles(device, job);
}

static void select_rank(CfDevice *device, const CfSelection *selection, CfOrder order) {
  const CfSelection &job = *selection;
  if (cf_has_network(&job)) {
    cf_device_chose(device, "sorting network");
    job.dst.type == CF_F32 ? select_floats_by_network(device, job, order)
                           : select_by_network(device, job, order);
  } else if (job.dst.type != CF_F32 && registers_fit(job)) {
    cf_device_chose(device, "bit planes in registers");
    select_in_registers(device, job, order);
  } else if (job.dst.type != CF_F32 && job.radius.x == 0) {
    select_in_time(device, job, order);
  } else {
    select_cheapest(device, job);
  }
}

static void replace_specks(CfDevice *device, const CfSpecks *job, CfOrder order) {
  const CfSelection &medians = job->medians;
  // In a single frame the network applies the threshold itself, which saves a pass.
  if (job->src.count == 1 && medians.dst.type != CF_F32 && cf_has_network(&medians)) {
    cf_device_chose(device, "sorting network with a threshold");
    return select_by_network(device, medians, order, int(ceilf(job->threshold)));
  }
  select_rank(device, &medians, order);
  keep_all_but_specks(device, job);
}

} // namespace cf

extern "C" const CfMotionOperations cf_cuda_motion;
extern "C" const CfArrayOperations cf_cuda_array;
extern "C" const CfMedianOperations cf_cuda_median = {.select_rank = cf::select_rank,
                                                      .replace_specks = cf::replace_specks,
                                                      .remove_dust = cf::remove_dust,
                                                      .motion = &cf_cuda_motion,
                                                      .array = &cf_cuda_array};
