// Removes small islands from a disparity map, by union-find.
//
// A thread for each pixel. A warp's pixels start as runs, so only the ends of runs, and the places
// where runs first touch the row above, need joining. Which pixel becomes a root depends on timing,
// but the sizes do not. No shared memory. Bound by the latency of following parents.
#include "cuda/stereo/operations.cuh"

namespace cf {
namespace {

struct Forest {
  CfPlane map;
  int *parents, *sizes;

  __device__ int value(int x, int y) const {
    return x >= 0 && x < map.width && y >= 0 && y < map.height ? cf_u16_row(&map, y)[x] : 0;
  }

  // Parents only ever move towards the root, so halving the path on the way is safe in a race.
  __device__ int root(int node) const {
    volatile int *shared_parents = parents;
    for (int parent = shared_parents[node]; parent != node;) {
      const int grandparent = shared_parents[parent];
      if (grandparent != parent)
        shared_parents[node] = grandparent;
      node = parent;
      parent = grandparent;
    }
    return node;
  }

  __device__ void join(int a, int b) const {
    for (a = root(a), b = root(b); a != b;) {
      const int later = max(a, b);
      b = min(a, b);
      const int parent = atomicCAS(&parents[later], later, b);
      if (parent == later)
        return;
      a = root(parent);
    }
  }

  // A bit for each lane of the warp that starts a run.
  __device__ unsigned run_starts(int x, int y) const {
    return __ballot_sync(ALL_LANES, !cf_disparities_join(value(x - 1, y), value(x, y))) | 1;
  }
};

__global__ void plant_runs(Forest forest) {
  const int x = thread_x();
  const int y = thread_y();
  const int behind = __clz(int(forest.run_starts(x, y) << (WARP - 1 - lane_index())));
  if (x >= forest.map.width || y >= forest.map.height)
    return;
  const int node = y * forest.map.width + x;
  forest.parents[node] = node - behind;
  forest.sizes[node] = 0;
}

__global__ void join_runs(Forest forest) {
  const int x = thread_x();
  const int y = thread_y();
  const int node = y * forest.map.width + x;
  const int own = forest.value(x, y);
  const int left = forest.value(x - 1, y);
  const int above = forest.value(x, y - 1);
  const int corner = forest.value(x - 1, y - 1);
  const bool joins_left = cf_disparities_join(own, left);
  if (joins_left && lane_index() == 0)
    forest.join(node, node - 1);
  const bool joined_already =
      joins_left && cf_disparities_join(left, corner) && cf_disparities_join(corner, above);
  if (cf_disparities_join(own, above) && !joined_already)
    forest.join(node, node - forest.map.width);
}

// Counting stops once a surface is known to be large, which spares its root most of the atomics.
__global__ void measure_surfaces(Forest forest, int largest) {
  const int x = thread_x();
  const int y = thread_y();
  const unsigned from_here = forest.run_starts(x, y) >> lane_index();
  if (forest.value(x, y) == 0 || !(from_here & 1))
    return;
  const int length = from_here > 1 ? __ffs(int(from_here >> 1)) : WARP - lane_index();
  int *size = &forest.sizes[forest.root(y * forest.map.width + x)];
  if (__ldcg(size) <= largest)
    atomicAdd(size, length);
}

__global__ void erase_small(Forest forest, int largest) {
  const int x = thread_x();
  const int y = thread_y();
  if (forest.value(x, y) == 0)
    return;
  int node = y * forest.map.width + x;
  while (forest.parents[node] != node)
    node = forest.parents[node];
  if (forest.sizes[node] <= largest)
    cf_u16_row(&forest.map, y)[x] = 0;
}

} // namespace

void remove_speckles(CfDevice *device, const CfPlane *disparity, int largest) {
  const size_t pixels = size_t(disparity->width) * disparity->height;
  auto *nodes = reinterpret_cast<int *>(cf_device_scratch(device, 2 * pixels * sizeof(int)));
  if (!nodes)
    return;
  const Forest forest = {*disparity, nodes, nodes + pixels};
  const Grid grid = cover(disparity->width, disparity->height);
  launch(device, plant_runs, grid, forest);
  launch(device, join_runs, grid, forest);
  launch(device, measure_surfaces, grid, forest, largest);
  launch(device, erase_small, grid, forest, largest);
}

} // namespace cf
