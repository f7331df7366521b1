/* Means, Gaussians, minima and maxima, an axis at a time. As in SciPy, each pass leaves its result
 * in the output's type. */
#include "core/backend.h"
#include "filters/array/array.h"
#include "filters/median/operations.h"

/* Doubles would round integers of 64 bits, so their extremes are selected like any other rank. */
bool cf_array_is_separable(const CfArrayTask *task) {
  const bool is_extreme = task->rank == 0 || task->rank == task->window_samples - 1;
  const bool is_rounded = task->from.type == CF_INT64 || task->from.type == CF_UINT64;
  return task->operation != CF_ARRAY_RANK || (is_extreme && !is_rounded && !task->omits_nan);
}

static const void *send_gaussian(CfDevice *device, const CfLinePass *pass, double sigma,
                                 CfBuffer *buffer) {
  const int size = pass->axis.size, radius = size / 2;
  g_autofree double *values = g_new(double, size), *table = g_new(double, size);
  double sum = 0;
  for (int i = 0; i < size; i++)
    sum += values[i] = exp(-0.5 * pow((i - radius) / sigma, 2));
  const CfSamples weights = {table, cf_takes_doubles(pass) ? CF_FLOAT64 : CF_FLOAT32};
  for (int i = 0; i < size; i++)
    cf_store_double(weights, i, values[i] / sum);
  void *sent = cf_buffer_reserve(device, buffer, CF_LONGEST_WINDOW * sizeof(double), "the weights");
  if (sent)
    device->backend->send_table(device, sent, table, size * cf_type_bytes(weights.type));
  return sent;
}

static CfCombination combination_of(const CfArrayTask *task) {
  if (task->operation == CF_ARRAY_RANK)
    return task->rank == 0 ? CF_LEAST : CF_MOST;
  return task->operation == CF_ARRAY_MEAN ? CF_MEAN : CF_WEIGHTED;
}

/* The passes take turns between `to` and a spare array. One that only copies is added where there
 * is no other, or where the first would write what it reads. */
static void run_passes(CfDevice *device, const CfArrayTask *task, CfReading reading, void *to,
                       void *divisors, CfArrayMemory *memory) {
  const int count = task->count + (task->from.data == to ? task->count % 2 : task->count == 0);
  void *spare =
      count < 2 ? NULL
                : cf_buffer_reserve(device, &memory->spare,
                                    task->samples * cf_type_bytes(task->to.type), "a second array");
  CfLinePass pass = {.to = task->from, .constant = CF_AS_READ(reading, task->constant)};
  for (int i = 0; i < count && !device->error; i++) {
    const bool copies = i >= task->count;
    pass.from = pass.to;
    pass.to = (CfSamples){(count - i) % 2 ? to : spare, task->to.type};
    pass.axis = copies ? (CfAxis){task->samples, 1, .size = 1} : task->axes[i];
    pass.blocks = task->samples / pass.axis.length / pass.axis.stride;
    pass.combination = copies ? CF_MEAN : combination_of(task);
    pass.reading = i == 0 ? reading : CF_READ_ALL;
    pass.divisors = i == count - 1 ? divisors : NULL;
    if (pass.combination == CF_WEIGHTED)
      pass.weights = send_gaussian(device, &pass, task->sigmas[i], &memory->weights);
    cf_median_operations(device)->array->pass_along(device, &pass);
  }
}

void cf_array_filter_by_axis(CfDevice *device, const CfArrayTask *task, CfArrayMemory *memory) {
  if (!task->omits_nan) {
    run_passes(device, task, CF_READ_ALL, task->to.data, NULL, memory);
    return;
  }
  void *presence = cf_buffer_reserve(
      device, &memory->presence, task->samples * cf_type_bytes(task->to.type), "the places of NaN");
  run_passes(device, task, CF_READ_PRESENCE, presence, NULL, memory);
  run_passes(device, task, CF_READ_NUMBERS, task->to.data, presence, memory);
}
