// Removes small islands from a disparity map, by union-find.
//
// A block first joins the pixels of a tile in shared memory, starting from the runs along each
// warp's row. Most surfaces prove large there, and share one root from then on, so that few joins
// across the tiles' edges are left to make. Which pixel becomes another root depends on timing, but
// the sizes do not. Bound by the latency of following parents.
#include "cuda/stereo/operations.cuh"

namespace cf {
namespace {

constexpr int SIDE = WARP; // of a tile
constexpr int ROWS = 4;    // of a thread
constexpr int STAYS = -1;  // the root of what is large, or invalid anyway

struct Forest {
  int *parents;
  int *sizes; // of the pixels that began under each node; a root then adds its tree's
  int largest;

  // Reads in shared memory are atomic, so that racecheck passes. In global memory atomics would
  // contend at a root.
  __device__ int parent_of(int node) const {
    return node == STAYS         ? node
           : __isShared(parents) ? atomicOr(&parents[node], 0)
                                 : __ldcv(&parents[node]);
  }

  // Parents only ever move towards the root, so halving the path on the way is safe in a race.
  __device__ int root(int node) const {
    for (int parent = parent_of(node); parent != node;) {
      const int grandparent = parent_of(parent);
      if (grandparent != parent)
        atomicMin(&parents[node], grandparent);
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

  // Only valid after all joins, while no thread is halving paths.
  __device__ int final_root(int node) const {
    while (node != STAYS && parents[node] != node)
      node = parents[node];
    return node;
  }

  __device__ void count(int node, int size, int top) const {
    if (size > 0 && top != node && top != STAYS)
      atomicAdd(&sizes[top], size);
  }

  __device__ bool is_small(int top) const { return top != STAYS && sizes[top] <= largest; }
};

__device__ int value_at(const CfPlane &map, int x, int y) {
  return unsigned(x) < unsigned(map.width) && unsigned(y) < unsigned(map.height)
             ? cf_u16_row(&map, y)[x]
             : 0;
}

__global__ void __launch_bounds__(SIDE *SIDE / ROWS)
    join_within_tiles(DependentLaunch dependency, CfPlane map, Forest whole) {
  __shared__ int parents[SIDE * SIDE], sizes[SIDE * SIDE];
  const DependencyGuard guard(dependency);
  const Forest tile = {parents, sizes, whole.largest};
  const int lane = int(threadIdx.x);
  const int first = int(threadIdx.y) * ROWS * SIDE + lane;
  int values[ROWS + 1], lengths[ROWS], roots[ROWS];
  bool joins_left[ROWS + 1];
#pragma unroll
  for (int i = 0; i <= ROWS; i++)
    values[i] = threadIdx.y + i > 0 ? value_at(map, thread_x(), thread_y() * ROWS + i - 1) : 0;
#pragma unroll
  for (int i = 0; i <= ROWS; i++)
    joins_left[i] =
        cf_disparities_join(__shfl_up_sync(ALL_LANES, values[i], 1), values[i]) && lane > 0;

  int stacked = 0; // the lengths of the runs that this thread's latest pixels join
#pragma unroll
  for (int i = 0, node = first; i < ROWS; i++, node += SIDE) {
    const unsigned starts = __ballot_sync(ALL_LANES, !joins_left[i + 1]);
    const int behind = __clz(int(starts << (WARP - 1 - lane)));
    const int length = behind + __ffs(int(starts >> lane >> 1 | 1U << (WARP - 1 - lane)));
    stacked = length + (cf_disparities_join(values[i + 1], values[i]) ? stacked : 0);
    const unsigned run = ALL_LANES >> (WARP - length) << (lane - behind);
    const bool is_large = __ballot_sync(ALL_LANES, stacked > tile.largest) & run;
    stacked = is_large ? tile.largest : stacked;
    parents[node] = roots[i] = values[i + 1] == 0 || is_large ? STAYS : node - behind;
    sizes[node] = lengths[i] = behind == 0 ? length : 0;
  }
  __syncthreads();
#pragma unroll
  for (int i = 0, node = first; i < ROWS; i++, node += SIDE) {
    const bool joins_above = cf_disparities_join(values[i + 1], values[i]);
    const bool left_does = __shfl_up_sync(ALL_LANES, int(joins_above), 1);
    if (joins_above && !(left_does && joins_left[i] && joins_left[i + 1]))
      tile.join(roots[i], i > 0 ? roots[i - 1] : node - SIDE);
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < ROWS; i++)
    tile.count(first + i * SIDE, lengths[i], roots[i] = tile.final_root(roots[i]));
  __syncthreads();

  const auto in_whole = [&](int node) {
    return (int(blockIdx.y) * SIDE + node / SIDE) * map.width + int(blockIdx.x) * SIDE +
           node % SIDE;
  };
#pragma unroll
  for (int i = 0, node = first; i < ROWS; i++, node += SIDE) {
    if (thread_x() >= map.width || thread_y() * ROWS + i >= map.height)
      return;
    const bool is_small = tile.is_small(roots[i]);
    whole.parents[in_whole(node)] = is_small ? in_whole(roots[i]) : STAYS;
    whole.sizes[in_whole(node)] = is_small && roots[i] == node ? sizes[node] : 0;
  }
}

// Calls `visit(node, neighbour)` where a pixel joins one of the tile before. A warp takes a tile's
// top edge, and another its left.
template <class Visit>
__device__ void each_crossing(const CfPlane &map, Visit visit) {
  const int2 back = {int(threadIdx.y), 1 - int(threadIdx.y)};
  const int x = int(blockIdx.x) * SIDE + int(threadIdx.x) * back.y;
  const int y = int(blockIdx.y) * SIDE + int(threadIdx.x) * back.x;
  if (cf_disparities_join(value_at(map, x, y), value_at(map, x - back.x, y - back.y)))
    visit(y * map.width + x, (y - back.y) * map.width + x - back.x);
}

// Only the tiles' roots move, so any other pixel still leads to that of its tile.
__global__ void join_across_tiles(DependentLaunch dependency, CfPlane map, Forest forest) {
  const DependencyGuard guard(dependency);
  each_crossing(map, [&](int a, int b) { forest.join(forest.parent_of(a), forest.parent_of(b)); });
}

// The first to find a tile's root under another adds its size to that one's.
__global__ void measure_surfaces(DependentLaunch dependency, CfPlane map, Forest forest) {
  const DependencyGuard guard(dependency);
  each_crossing(map, [&](int a, int b) {
    const int nodes[] = {a, b, forest.parent_of(a), forest.parent_of(b)};
    int sizes[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
      sizes[i] = nodes[i] == STAYS ? 0 : __ldcg(&forest.sizes[nodes[i]]);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int top = sizes[i] > 0 ? forest.root(nodes[i]) : nodes[i];
      if (top != nodes[i])
        forest.count(nodes[i], atomicExch(&forest.sizes[nodes[i]], 0), top);
    }
  });
}

__global__ void erase_small(DependentLaunch dependency, CfPlane map, Forest forest) {
  const DependencyGuard guard(dependency);
  each_own_row<ROWS>(
      map.width, map.height, [&](int y) { return forest.parents[y * map.width + thread_x()]; },
      [&](int y, int parent) {
        if (forest.is_small(forest.final_root(parent)))
          cf_u16_row(&map, y)[thread_x()] = 0;
      });
}

} // namespace

void remove_speckles(CfDevice *device, const CfPlane *disparity, int largest, CfOrder order) {
  const int pixels = disparity->width * disparity->height;
  auto *nodes = reinterpret_cast<int *>(cf_device_scratch(device, 2 * sizeof(int) * pixels));
  if (!nodes)
    return;
  const Forest forest = {nodes, nodes + pixels, largest};
  const Grid tiles =
      cover(disparity->width, cf_ceil_div(disparity->height, ROWS), {SIDE, SIDE / ROWS});
  launch(device, join_within_tiles, tiles, dependent_launch(order), *disparity, forest);
  const Grid edges = {tiles.blocks, {SIDE, 2}};
  launch(device, join_across_tiles, edges, DependentLaunch{}, *disparity, forest);
  launch(device, measure_surfaces, edges, DependentLaunch{}, *disparity, forest);
  launch(device, erase_small, tiles, DependentLaunch{}, *disparity, forest);
}

} // namespace cf
