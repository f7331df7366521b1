// Copies samples between any two layouts. A thread for each pixel. Bound by memory.
#include "cuda/operations.cuh"

namespace cf {
namespace {

__global__ void rearrange_kernel(DependentLaunch dependency, CfRearrangement job) {
  const DependencyGuard guard(dependency);
  if (thread_x() < job.width && thread_y() < job.height)
    for (int channel = 0; channel < job.channels; channel++)
      cf_rearrange_sample(&job, thread_x(), thread_y(), channel);
}

} // namespace

void rearrange(CfDevice *device, const CfRearrangement *job) {
  launch(device, rearrange_kernel, cover(job->width, job->height), DependentLaunch{}, *job);
}

} // namespace cf
