// Measuring and mapping the noise; see filters/denoise/noise.h.
//
// A warp measures a cell, eight lanes to each of its blocks, and a block of threads fits a channel.
// They look at a bounded sample of the frame, so they are bound by latency.
#include "cuda/denoise/block.cuh"
#include "cuda/warp.cuh"
#include "filters/denoise/noise-fit.h"
#include "filters/denoise/noise-update.h"

namespace cf {
namespace {

constexpr int WARPS = 4;
constexpr int FIT_THREADS = 1024;

// A thread measures a patch.
__global__ void patch_kernel(DependentLaunch dependency,
                             const __grid_constant__ Channels<CfPatchMeasurement> jobs) {
  const DependencyGuard guard(dependency);
  const auto tile = jobs.tile();
  const auto &job = tile.job;
  if (tile.thread_x() >= job.patches.width || tile.thread_y() >= job.patches.height)
    return;
  float columns[CF_NOISE_PATCH][CF_NOISE_PATCH];
#pragma unroll
  for (int i = 0; i < CF_NOISE_PATCH; i++)
    load_column(job.signal, cf_signal_current(&job.signal), tile.thread_x() * CF_NOISE_PATCH + i,
                tile.thread_y() * CF_NOISE_PATCH, columns[i]);
  // A patch measures the same when it is transposed.
  reinterpret_cast<CfNoisePatch *>(cf_row(&job.patches, tile.thread_y()))[tile.thread_x()] =
      cf_noise_patch_of(&columns[0][0], CF_NOISE_PATCH);
}

__device__ void sum_energies(Turntable<1> &table, Block &block, float *energies) {
  table.dct(&block);
  int owners[CF_BLOCK];
#pragma unroll
  for (int v = 0; v < CF_BLOCK; v++)
    owners[v] = cf_noise_energy_of(block_lane(), v);
#pragma unroll
  for (int i = 0; i <= CF_NOISE_AXES; i++) {
    float sum = 0.0F;
#pragma unroll
    for (int v = 0; v < CF_BLOCK; v++)
      sum += owners[v] == i ? block[v] * block[v] : 0.0F;
    energies[i] = warp_sum(sum) / BLOCKS_IN_WARP;
  }
}

__global__ void measure_kernel(DependentLaunch dependency,
                               const __grid_constant__ CfNoiseProbe probe) {
  const DependencyGuard guard(dependency);
  __shared__ Turntable<1> tables[WARPS];
  Turntable<1> &table = tables[threadIdx.x / WARP];
  const int channel = int(blockIdx.y);
  const int index = thread_x() / WARP;
  const CfSignal &signal = probe.channels[channel];
  if (index >= cf_noise_cells(&signal))
    return;
  const CfCellPlace place = cf_noise_cell_place(&probe, channel, index);
  const int x = place.x + lane_index() / CF_BLOCK % 2 * CF_BLOCK;
  const int y = place.y + lane_index() / CF_BLOCK / 2 * CF_BLOCK;

  CfNoiseCell cell;
  Block here;
  float difference[CF_NOISE_AXES + 1] = {};
  load_column(signal, cf_signal_current(&signal), x + block_lane(), y, here);
  if (place.other >= 0) {
    Block there;
    load_column(signal, place.other, x + place.dx + block_lane(), y + place.dy, there);
#pragma unroll
    for (int i = 0; i < CF_BLOCK; i++)
      there[i] -= here[i];
    sum_energies(table, there, difference);
  }
  sum_energies(table, here, cell.energies);
  if (place.other >= 0)
    cf_noise_cell_weigh_time(&cell, difference);
  cf_noise_cell_describe(&cell, &probe.patches[channel], place);
  static_assert(int(CF_NOISE_STEPS) == WARP);
  cell.blockiness = warp_sum(cf_blockiness(&signal, place, lane_index())) / WARP;
  if (lane_index() == 0)
    probe.cells[channel * CF_NOISE_CELLS + index] = cell;
}

__global__ void __launch_bounds__(FIT_THREADS)
    fit_kernel(DependentLaunch dependency, const __grid_constant__ CfNoiseProbe probe) {
  const DependencyGuard guard(dependency);
  __shared__ CfFitWork work;
  cf_fit_noise(&probe, int(blockIdx.x), &work);
}

__global__ void update_kernel(DependentLaunch dependency,
                              const __grid_constant__ CfNoiseProbe probe) {
  const DependencyGuard guard(dependency);
  cf_update_noise(&probe);
}

__global__ void map_kernel(DependentLaunch dependency,
                           const __grid_constant__ Channels<CfNoiseMapping> jobs) {
  const DependencyGuard guard(dependency);
  const auto tile = jobs.tile();
  const auto &job = tile.job;
  if (tile.thread_x() < job.map.width && tile.thread_y() < job.map.height)
    cf_map_noise(&job, tile.thread_x(), tile.thread_y());
}

} // namespace

void measure_patches(CfDevice *device, const CfPatchMeasurement *jobs, int count) {
  launch_batch(device, patch_kernel, jobs, count, [](const CfPatchMeasurement &job) {
    return cover(job.patches.width, job.patches.height);
  });
}

void model_noise(CfDevice *device, const CfNoiseProbe *probe) {
  if (probe->given < 0) {
    const int cells = max(cf_noise_cells(&probe->channels[0]), 1);
    launch(device, measure_kernel, cover(cells * WARP, probe->count, {WARPS * WARP, 1}), {},
           *probe);
    launch(device, fit_kernel, {dim3(probe->count), FIT_THREADS}, {}, *probe);
  }
  launch(device, update_kernel, {1, CF_NOISE_CHANNELS * CF_SCALES * CF_BLOCK_AREA}, {}, *probe);
}

void map_noise(CfDevice *device, const CfNoiseMapping *jobs, int count) {
  launch_batch(device, map_kernel, jobs, count,
               [](const CfNoiseMapping &job) { return cover(job.map.width, job.map.height); });
}

} // namespace cf
