// Several jobs of one kind in one launch, such as the planes of a frame. Each has its own grid of
// tiles, and a block of threads takes one tile.
#pragma once

#include "cuda/launch.cuh"

namespace cf {

template <class Job>
struct Tile {
  const Job &job;
  int x, y;

  __device__ int thread_x() const { return x * int(blockDim.x) + int(threadIdx.x); }
  __device__ int thread_y() const { return y * int(blockDim.y) + int(threadIdx.y); }
};

// Pass it as a __grid_constant__, so that its jobs stay where they are.
template <class Job, int MOST>
struct Batch {
  Job jobs[MOST];
  int first_blocks[MOST]; // INT_MAX past the last job
  int across[MOST];

  __device__ Tile<Job> tile() const {
    int index = 0;
#pragma unroll
    for (int i = 1; i < MOST; i++)
      index += int(blockIdx.x) >= first_blocks[i];
    const unsigned number = blockIdx.x - first_blocks[index];
    return {jobs[index], int(number % across[index]), int(number / across[index])};
  }
};

// `grid_of` gives a job's Grid. They must all have the same threads and shared memory.
template <class Job, int MOST, class GridOf, class... Params>
static void launch_batch(CfDevice *device,
                         void (*kernel)(DependentLaunch, Batch<Job, MOST>, Params...),
                         const Job *jobs, int count, GridOf grid_of,
                         typename Exactly<Params>::Type... arguments) {
  if (count > MOST)
    return refuse_layout(device, "a count of jobs", count);
  Batch<Job, MOST> batch = {};
  Grid grid = {};
  int blocks = 0;
  for (int i = 0; i < MOST; i++) {
    batch.first_blocks[i] = i < count ? blocks : INT_MAX;
    if (i >= count)
      continue;
    grid = grid_of(jobs[i]);
    batch.jobs[i] = jobs[i];
    batch.across[i] = int(grid.blocks.x);
    blocks += int(grid.blocks.x * grid.blocks.y);
  }
  grid.blocks = dim3(blocks);
  if (blocks > 0)
    launch(device, kernel, grid, DependentLaunch{}, batch, arguments...);
}

} // namespace cf
