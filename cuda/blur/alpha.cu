// Joins a plane with its alpha, and parts them again. A thread for each pixel. Bound by memory.
#include "cuda/blur/operations.cuh"

namespace cf {
namespace {

__global__ void join_kernel(CfAlphaJob job) {
  if (thread_x() < job.color.width && thread_y() < job.color.height)
    cf_join_pixel(&job, thread_x(), thread_y());
}

__global__ void part_kernel(CfPlane joined, CfPlane color) {
  if (thread_x() < color.width && thread_y() < color.height)
    cf_part_pixel(&joined, &color, thread_x(), thread_y());
}

} // namespace

void join_alpha(CfDevice *device, const CfAlphaJob *job) {
  launch(device, join_kernel, cover(job->color.width, job->color.height), *job);
}

void part_alpha(CfDevice *device, const CfPlane *joined, const CfPlane *color) {
  launch(device, part_kernel, cover(color->width, color->height), *joined, *color);
}

} // namespace cf
