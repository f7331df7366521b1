// Covering regions; see filters/redact/cover.h.
//
// A quarter of a warp or, for large cells, a whole one averages a cell. A thread smooths one. A
// block finds the regions that reach its tile, and covers it, each thread 2x2 pixels at a time. All
// regions share each launch, and those are most of the time.
#include "cuda/launch.cuh"
#include "filters/redact/operations.h"

namespace cf {
namespace {

constexpr int THREADS = 128;
constexpr int LANES_ACROSS = 8;

template <int LANES>
__global__ void average_kernel(const __grid_constant__ CfRedaction job) {
  const int cell = min(thread_x() / LANES, job.cell_count - 1);
  const int lane = int(threadIdx.x % LANES);
  const CfBox pixels = cf_cell_box(&job, cell);
  CfCell means = {};
#pragma unroll
  for (int c = 0; c < 4; c++) {
    if (c >= job.components)
      break;
    const CfPlane &plane = job.planes[c];
    const CfBox box = cf_box_in_plane(pixels, job.shifts[c]);
    double sum = 0;
    for (int x = box.left + lane % LANES_ACROSS; x < box.right; x += LANES_ACROSS)
      in_batches<4>(
          box.top + lane / LANES_ACROSS, box.bottom, LANES / LANES_ACROSS,
          [&](int y) { return cf_read(&plane, cf_row(&plane, y), x * plane.channels); },
          [&](int /*y*/, float value) { sum += value; });
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2)
      sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    means.at[c] = float(sum / ((box.right - box.left) * (box.bottom - box.top)));
  }
  if (thread_x() == cell * LANES)
    job.cells[0][cell] = means;
}

template <bool DOWN>
__global__ void smooth_kernel(const __grid_constant__ CfRedaction job) {
  if (thread_x() < job.cell_count)
    cf_smooth_cell(&job, thread_x(), DOWN);
}

constexpr int COVER_THREADS = 256;

// Calls `visit(members, u, v)` for the quads of the block's tile, if any region reaches that.
template <class Visit>
__device__ __forceinline__ void each_quad(const CfRedaction &job, Visit visit) {
  constexpr int MOST_LISTED = 1024;
  constexpr int QUADS = CF_TILE / 2;
  __shared__ int indices[MOST_LISTED], count;
  const int column = job.tiles.left + int(blockIdx.x);
  const int row = job.tiles.top + int(blockIdx.y);
  if (threadIdx.x == 0)
    count = 0;
  __syncthreads();
  for (int i = job.inverts + int(threadIdx.x); i < job.count; i += COVER_THREADS)
    if (cf_region_reaches(&job, job.regions[i].area, {column, row, column + 1, row + 1}))
      if (const int place = atomicAdd(&count, 1); place < MOST_LISTED)
        indices[place] = i;
  __syncthreads();
  const CfMembers members = count <= MOST_LISTED
                                ? CfMembers{indices, count, false}
                                : CfMembers{nullptr, job.count - job.inverts, true};
  for (int i = int(threadIdx.x); i < QUADS * QUADS && (count > 0 || job.inverts);
       i += COVER_THREADS)
    visit(members, column * QUADS + i % QUADS, row * QUADS + i / QUADS);
}

Grid grid_of(CfBox tiles) {
  return {dim3(tiles.right - tiles.left, tiles.bottom - tiles.top), COVER_THREADS};
}

template <int COUNT>
struct Few {
  CfRegion regions[COUNT];
};

// With the method, the type and a hard edge as constants, most of the formula falls away. Beside a
// soft edge's square roots the type costs little, so then TYPE is unused.
template <CfRedactMethod METHOD, CfSampleType TYPE, bool FEATHERS, int FEW>
__global__ void __launch_bounds__(COVER_THREADS)
    cover_kernel(CfRedaction job, const __grid_constant__ Few<FEW> few) {
  job.method = METHOD;
  job.feather = FEATHERS ? job.feather : 0;
  job.shifts[0] = job.shifts[3] = {};
  job.regions = FEW > 1 && !job.regions ? few.regions : job.regions;
#pragma unroll
  for (CfPlane &plane : job.planes)
    plane.type = FEATHERS ? plane.type : TYPE;

  each_quad(job, [&](CfMembers members, int u, int v) { cf_cover_quad(&job, members, u, v); });
}

__global__ void __launch_bounds__(COVER_THREADS)
    count_kernel(const __grid_constant__ CfRedaction job, int *count) {
  int hidden = 0;
  each_quad(job, [&](CfMembers members, int u, int v) {
    hidden += cf_hidden_in_quad(&job, members, u, v);
  });
  if (hidden > 0)
    atomicAdd(count, hidden);
}

void average_cells(CfDevice *device, const CfRedaction *job) {
  constexpr int SMALL_CELL = 12;
  const bool are_small = job->largest_cell <= SMALL_CELL;
  const int lanes = are_small ? LANES_ACROSS : WARP;
  launch(device, are_small ? average_kernel<LANES_ACROSS> : average_kernel<WARP>,
         {dim3(cf_ceil_div(job->cell_count, THREADS / lanes)), THREADS}, *job);
}

void smooth_cells(CfDevice *device, const CfRedaction *job) {
  launch(device, smooth_kernel<false>, cover(job->cell_count, 1, THREADS), *job);
  launch(device, smooth_kernel<true>, cover(job->cell_count, 1, THREADS), *job);
}

void cover_tiles(CfDevice *device, const CfRedaction *job, const CfRegion *listed) {
  with_bound<CF_REDACT_SOLID, CF_REDACT_PIXELATE, CF_REDACT_BLUR>(
      device, job->method, [&](auto method) {
        with_bound<CF_U8, CF_U16, CF_F32>(device, job->planes[0].type, [&](auto type) {
          constexpr auto METHOD = CfRedactMethod(method.value);
          constexpr auto TYPE = CfSampleType(type.value);
          constexpr int FEW = METHOD == CF_REDACT_SOLID ? CF_FEW_REGIONS : 1;
          Few<FEW> few = {};
          for (int i = 0; listed && i < min(job->count, FEW); i++)
            few.regions[i] = listed[i];
          launch(device,
                 job->feather > 0 ? cover_kernel<METHOD, CF_U8, true, FEW>
                                  : cover_kernel<METHOD, TYPE, false, FEW>,
                 grid_of(job->tiles), *job, few);
        });
      });
}

void count_covered(CfDevice *device, const CfRedaction *job, int *count) {
  launch(device, count_kernel, grid_of(job->tiles), *job, count);
}

} // namespace
} // namespace cf

extern "C" const CfMotionOperations cf_cuda_motion;
extern "C" const CfRedactOperations cf_cuda_redact = {
    cf::average_cells, cf::smooth_cells, cf::cover_tiles, cf::count_covered, &cf_cuda_motion};
