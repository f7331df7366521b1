// Steadies the views; see filters/stereo/steady.h.
//
// Eight lanes take a cell of the motion search, a column each, and add up its change by shuffles.
// Bound by integer instructions.
#include "cuda/stereo/operations.cuh"

namespace cf {
namespace {

constexpr int CELL = CF_MOTION_CELL;

__global__ void narrow_kernel(DependentLaunch dependency, const __grid_constant__ CfSteadying job) {
  const DependencyGuard guard(dependency);
  const int spare_bits = cf_spare_bits(&job.views);
  each_own_row<CELL>(
      job.in.width, job.in.height, [&](int y) { return cf_fresh_sample(&job, thread_x(), y); },
      [&](int y, int fresh) {
        cf_row(&job.bytes[1], y)[thread_x()] = cf_search_byte(spare_bits, fresh);
      });
}

__global__ void change_kernel(DependentLaunch dependency, const __grid_constant__ CfSteadying job) {
  __shared__ CfChangeWork work;
  const DependencyGuard guard(dependency);
  cf_measure_change(&job, &work);
}

// Of a lane's column, and the sum of their squares over the cell.
struct Changes {
  int at[CELL], squares;
};

__device__ Changes changes_of(const CfSteadying &job, CfVector moved, int x, int top,
                              const int (&fresh)[CELL]) {
  Changes changes = {};
#pragma unroll
  for (int i = 0; i < CELL; i++) {
    changes.at[i] = cf_change_at(&job, moved, x, min(top + i, job.in.height - 1), fresh[i]);
    changes.squares += changes.at[i] * changes.at[i];
  }
#pragma unroll
  for (int distance = 1; distance < CELL; distance *= 2)
    changes.squares += __shfl_xor_sync(ALL_LANES, changes.squares, distance);
  return changes;
}

template <bool HAS_HISTORY>
__global__ void steady_kernel(DependentLaunch dependency, const __grid_constant__ CfSteadying job) {
  const DependencyGuard guard(dependency);
  const int x = min(thread_x(), job.in.width - 1);
  const int top = thread_y() * CELL;
  int fresh[CELL];
#pragma unroll
  for (int i = 0; i < CELL; i++)
    fresh[i] = cf_fresh_sample(&job, x, top + i);
  Changes changes = {};
  if constexpr (HAS_HISTORY) {
    const CfVector own = *cf_motion_cell(&job.motion.vectors, 0, x / CELL, thread_y());
    const Changes alone = changes_of(job, own, x, top, fresh);
    changes = changes_of(job, job.usual->motion, x, top, fresh);
    if (cf_moves_alone(alone.squares, changes.squares))
      changes = alone;
  }
  const int noise = HAS_HISTORY ? job.usual->noise : 0;
  const int weight = HAS_HISTORY ? cf_history_weight(&job, noise, changes.squares) : 0;
  const int spare_bits = cf_spare_bits(&job.views);
#pragma unroll
  for (int i = 0; i < CELL; i++) {
    if (thread_x() < job.in.width && top + i < job.in.height) {
      const uint16_t sample = cf_steadied_sample(noise, weight, fresh[i], changes.at[i]);
      cf_u16_row(&job.steadied, top + i)[x] = sample;
      cf_row(&job.bytes[0], top + i)[x] = cf_search_byte(spare_bits, sample);
    }
  }
}

Grid cells_of(const CfPlane &plane) {
  return cover(plane.width, cf_ceil_div(plane.height, CELL));
}

} // namespace

void narrow_views(CfDevice *device, const CfSteadying *job) {
  launch(device, narrow_kernel, cells_of(job->in), DependentLaunch{}, *job);
}

void steady_views(CfDevice *device, const CfSteadying *job) {
  const bool has_history = job->motion.scenes != nullptr;
  if (has_history)
    launch(device, change_kernel, {1, cf_round_up(CF_CHANGE_PLACES * CELL, WARP)},
           DependentLaunch{}, *job);
  launch(device, has_history ? steady_kernel<true> : steady_kernel<false>, cells_of(job->in),
         DependentLaunch{}, *job);
}

} // namespace cf
