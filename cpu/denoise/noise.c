/* Measuring and mapping the noise. */
#include "cpu/denoise/block.h"
#include "filters/denoise/noise-fit.h"
#include "filters/denoise/noise-update.h"

typedef struct {
  const CfNoiseProbe *probe;
  int channel;
} Job;

CF_FORMULA void add_squares(CfLanes block[CF_BLOCK], CfLanes squares[CF_BLOCK]) {
  cf_dct(block);
  for (int i = 0; i < CF_BLOCK; i++)
    squares[i] += block[i] * block[i];
}

CF_FORMULA void sum_energies(const CfLanes squares[CF_BLOCK], float *energies) {
#pragma GCC unroll 64
  for (int i = 1; i < CF_BLOCK_AREA; i++)
    energies[cf_noise_energy_of(i % CF_BLOCK, i / CF_BLOCK)] +=
        squares[i / CF_BLOCK][i % CF_BLOCK] / 4;
}

CF_FORMULA CfNoiseCell measure_cell(const CfNoiseProbe *probe, int channel, CfCellPlace place) {
  const CfSignal *signal = &probe->channels[channel];
  CfNoiseCell cell = {0};
  CfLanes in_space[CF_BLOCK] = {{0}};
  CfLanes in_time[CF_BLOCK] = {{0}};
  for (int i = 0; i < 4; i++) {
    const int x = place.x + i % 2 * CF_BLOCK;
    const int y = place.y + i / 2 * CF_BLOCK;
    CfLanes here[CF_BLOCK];
    cf_gather(signal, cf_signal_current(signal), x, y, CF_BLOCK, CF_BLOCK, (float *)here);
    if (place.other >= 0) {
      CfLanes there[CF_BLOCK];
      cf_gather(signal, place.other, x + place.dx, y + place.dy, CF_BLOCK, CF_BLOCK,
                (float *)there);
      for (int row = 0; row < CF_BLOCK; row++)
        there[row] -= here[row];
      add_squares(there, in_time);
    }
    add_squares(here, in_space);
  }
  float difference[CF_NOISE_AXES + 1] = {0};
  sum_energies(in_space, cell.energies);
  sum_energies(in_time, difference);
  if (place.other >= 0)
    cf_noise_cell_weigh_time(&cell, difference);
  cf_noise_cell_describe(&cell, &probe->patches[channel], place);
  for (int i = 0; i < CF_NOISE_STEPS; i++)
    cell.blockiness += cf_blockiness(signal, place, i) / CF_NOISE_STEPS;
  return cell;
}

CF_VECTORISED static void measure_cells(const void *data, const CfCpuPart *part) {
  const Job *job = data;
  for (int cell = part->begin; cf_cpu_has(part, cell); cell++)
    job->probe->cells[job->channel * CF_NOISE_CELLS + cell] =
        measure_cell(job->probe, job->channel, cf_noise_cell_place(job->probe, job->channel, cell));
}

static void fit_channels(const void *probe, const CfCpuPart *part) {
  for (int channel = part->begin; cf_cpu_has(part, channel); channel++)
    cf_fit_noise(probe, channel, part->scratch);
}

void cf_cpu_model_noise(CfDevice *device, const CfNoiseProbe *probe) {
  if (probe->given < 0) {
    for (int channel = 0; channel < probe->count; channel++)
      cf_cpu_run(device, cf_noise_cells(&probe->channels[channel]), 0, measure_cells,
                 &(Job){probe, channel});
    cf_cpu_run(device, probe->count, sizeof(CfFitWork), fit_channels, probe);
  }
  if (cf_device_goes_on(device))
    cf_update_noise(probe);
}

CF_VECTORISED static void measure_patch_rows(const void *data, const CfCpuPart *part) {
  enum { RUN = 16, PITCH = RUN * CF_NOISE_PATCH };
  const CfPatchMeasurement *job = data;
  for (int row = part->begin; cf_cpu_has(part, row); row++) {
    for (int first = 0; first < job->patches.width; first += RUN) {
      const int count = cf_min(RUN, job->patches.width - first);
      float samples[CF_NOISE_PATCH * PITCH];
      for (int y = 0; y < CF_NOISE_PATCH; y++)
        cf_gather(&job->signal, cf_signal_current(&job->signal), first * CF_NOISE_PATCH,
                  row * CF_NOISE_PATCH + y, count * CF_NOISE_PATCH, 1, samples + y * PITCH);
      for (int i = 0; i < count; i++)
        ((CfNoisePatch *)cf_row(&job->patches, row))[first + i] =
            cf_noise_patch_of(samples + i * CF_NOISE_PATCH, PITCH);
    }
  }
}

void cf_cpu_measure_patches(CfDevice *device, const CfPatchMeasurement *jobs, int count) {
  for (const CfPatchMeasurement *job = jobs; job < jobs + count; job++)
    cf_cpu_run(device, job->patches.height, 0, measure_patch_rows, job);
}

CF_VECTORISED static void map_rows(const void *data, const CfCpuPart *part) {
  const CfNoiseMapping job = *(const CfNoiseMapping *)data;
  for (int y = part->begin; cf_cpu_has(part, y); y++)
    for (int x = 0; x < job.map.width; x++)
      cf_map_noise(&job, x, y);
}

void cf_cpu_map_noise(CfDevice *device, const CfNoiseMapping *jobs, int count) {
  for (const CfNoiseMapping *job = jobs; job < jobs + count; job++)
    cf_cpu_run(device, job->map.height, 0, map_rows, job);
}
