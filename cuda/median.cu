#include "cuda/median.cuh"
#include "cuda/operations.cuh"

namespace cf {

void select_rank(CfDevice *device, const CfStack *src, const CfPlane *dst, CfRadius radius,
                 int rank) {
  // Column histograms cost about as much as this many samples in bit planes.
  constexpr int BREAK_EVEN_SAMPLES = 96;
  const Selection job = {*src, *dst, radius, rank};
  const bool is_small_square = radius.x == radius.y && (radius.x == 1 || radius.x == 2);

  if (is_small_square && src->count == 1 && rank == job.samples() / 2) {
    device->algorithm = "sorting network";
    select_by_network(device, job);
  } else if (radius.x > 0 && job.samples() > BREAK_EVEN_SAMPLES &&
             column_histograms_fit(device, job)) {
    device->algorithm = "column histograms";
    select_by_column_histograms(device, job);
  } else if (job.samples() <= MAX_BIT_PLANE_SAMPLES) {
    device->algorithm = "bit planes";
    select_by_bit_planes(device, job);
  } else {
    device->algorithm = "sliding histogram";
    select_by_sliding_histogram(device, job);
  }
}

} // namespace cf
