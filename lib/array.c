/* Filtering a caller's array: checking the call, and bringing the array to the device. */
#include "lib/handle.h"

G_STATIC_ASSERT((int)CUDAFILTERS_TYPE_FLOAT64 == CF_FLOAT64 &&
                (int)CUDAFILTERS_MODE_WRAP == CF_WRAP &&
                (int)CUDAFILTERS_OPERATION_GAUSSIAN == CF_ARRAY_GAUSSIAN);

static size_t bytes_of(const CfArrayTask *task, CfSamples samples) {
  return (size_t)task->samples * cf_type_bytes(samples.type);
}

static bool read_array(const CudaFilters *self, const CudaFiltersArray *given, int64_t count,
                       CfSamples *samples, GError **error) {
  if ((unsigned)given->type > CUDAFILTERS_TYPE_FLOAT64 ||
      (unsigned)given->memory > CUDAFILTERS_MEMORY_DEVICE)
    return cf_fault(error, "An array has no such type or memory.");
  if (given->memory == CUDAFILTERS_MEMORY_DEVICE && self->device == self->host)
    return cf_fault(error, "The CPU back end cannot reach an array on the device.");
  *samples = (CfSamples){given->data, (CfArrayType)given->type};
  if (count > 0 && (!given->data || (uintptr_t)given->data % cf_type_bytes(samples->type)))
    return cf_fault(error, "An array's data is NULL, or is not aligned to its samples.");
  return true;
}

static bool read_arrays(const CudaFilters *self, const CudaFiltersArray *in,
                        const CudaFiltersArray *out, CfArrayTask *task, GError **error) {
  const double most_samples = 0x1p48;
  if (in->axis_count < 0 || in->axis_count > CF_MOST_ARRAY_AXES ||
      (in->axis_count > 0 && !(in->shape && out->shape)))
    return cf_fault(error, "An array must have a shape of up to %d axes.", CF_MOST_ARRAY_AXES);
  double samples = 1;
  for (int i = 0; i < in->axis_count && in->axis_count == out->axis_count; i++)
    samples *= in->shape[i] == out->shape[i] ? (double)in->shape[i] : NAN;
  if (in->axis_count != out->axis_count || !(samples <= most_samples))
    return cf_fault(error, "The input and the output must have one shape, of up to 2^48 samples.");
  task->samples = (int64_t)samples;
  if (!read_array(self, in, task->samples, &task->from, error) ||
      !read_array(self, out, task->samples, &task->to, error))
    return false;
  const uintptr_t from = (uintptr_t)in->data, to = (uintptr_t)out->data;
  if (from < to + bytes_of(task, task->to) && to < from + bytes_of(task, task->from) &&
      (from != to || in->type != out->type))
    return cf_fault(error, "The output must be the input itself, or must not overlap it.");
  return true;
}

/* A window of one sample changes nothing, and is left out. */
static bool add_axis(const CudaFiltersArray *in, const CudaFiltersAxis *given, CfArrayTask *task,
                     GError **error) {
  if (given->size < 1 || given->size > CF_LONGEST_WINDOW)
    return cf_fault(error, "A window must have 1 to %d samples along an axis, not %d.",
                    CF_LONGEST_WINDOW, given->size);
  if (given->origin < -(given->size / 2) || given->origin > (given->size - 1) / 2)
    return cf_fault(error, "An origin of %d lies outside a window of %d.", given->origin,
                    given->size);
  if ((unsigned)given->mode > CUDAFILTERS_MODE_WRAP)
    return cf_fault(error, "There is no such mode.");
  if (given->size == 1)
    return true;
  if (task->operation == CF_ARRAY_GAUSSIAN && !(given->sigma > 0 && given->size % 2))
    return cf_fault(error, "A Gaussian needs a sigma above 0 and an odd size.");
  CfAxis axis = {(int64_t)in->shape[given->axis], 1, given->size, given->size / 2 + given->origin,
                 (CfMode)given->mode};
  for (int i = given->axis + 1; i < in->axis_count && task->samples > 0; i++)
    axis.stride *= (int64_t)in->shape[i];
  task->sigmas[task->count] = given->sigma;
  task->axes[task->count++] = axis;
  task->window_samples = MIN(task->window_samples, INT64_MAX / CF_LONGEST_WINDOW) * axis.size;
  return true;
}

static bool read_window(const CudaFiltersArray *in, const CudaFiltersWindow *window,
                        CfArrayTask *task, GError **error) {
  if ((unsigned)window->operation > CUDAFILTERS_OPERATION_GAUSSIAN ||
      (window->axis_count > 0 && !window->axes))
    return cf_fault(error, "The window has no such operation, or its axes are NULL.");
  task->operation = (CfArrayOperation)window->operation;
  task->constant = window->constant;
  task->omits_nan = window->omits_nan && task->from.type >= CF_FLOAT16;
  task->window_samples = 1;
  task->rank = window->rank;
  bool is_taken[CF_MOST_ARRAY_AXES] = {0};
  for (const CudaFiltersAxis *axis = window->axes; axis - window->axes < window->axis_count;
       axis++) {
    if (axis->axis < 0 || axis->axis >= in->axis_count || is_taken[axis->axis])
      return cf_fault(error, "Axis %d is named twice, or is none of the array's %d.", axis->axis,
                      in->axis_count);
    is_taken[axis->axis] = true;
    if (!add_axis(in, axis, task, error))
      return false;
  }
  if (task->omits_nan && task->to.type < CF_FLOAT16)
    return cf_fault(error, "Leaving NaN out needs an output of floats.");
  return true;
}

static bool check_rank(const CfArrayTask *task, GError **error) {
  if (task->rank < 0 || task->rank >= task->window_samples)
    return cf_fault(error, "The rank must lie within the window's %" G_GINT64_FORMAT " samples.",
                    task->window_samples);
  if (task->omits_nan && task->rank != task->window_samples / 2)
    return cf_fault(error, "Of the ranks, only the median can leave NaN out.");
  if (!cf_array_is_separable(task) &&
      (task->count > CF_BRICK_AXES || task->window_samples > CF_LARGEST_RANK_WINDOW))
    return cf_fault(error, "A rank filter's window may have up to %d axes and %d samples.",
                    CF_BRICK_AXES, CF_LARGEST_RANK_WINDOW);
  return true;
}

static void run(CudaFilters *self, CfArrayTask task, bool uploads, bool downloads) {
  CfDevice *device = self->device;
  const CfSamples from = task.from, to = task.to;
  if (uploads)
    task.from.data = cf_buffer_reserve(device, &self->input.buffers[CUDAFILTERS_MEMORY_DEVICE],
                                       bytes_of(&task, from), "the input");
  if (downloads)
    task.to.data = uploads && from.type == to.type
                       ? task.from.data
                       : cf_buffer_reserve(device, &self->output.buffers[CUDAFILTERS_MEMORY_DEVICE],
                                           bytes_of(&task, to), "the output");
  if (device->error)
    return;
  if (uploads)
    cf_device_copy_bytes(device, task.from.data, from.data, bytes_of(&task, from));
  (cf_array_is_separable(&task) ? cf_array_filter_by_axis : cf_array_select)(device, &task,
                                                                             &self->arrays);
  if (downloads)
    cf_device_copy_bytes(device, to.data, task.to.data, bytes_of(&task, to));
}

CudaFiltersStatus cudafilters_filter_array(CudaFilters *handle, const CudaFiltersArray *in,
                                           const CudaFiltersArray *out,
                                           const CudaFiltersWindow *window, void *stream) {
  if (!handle || !in || !out || !window || MIN(in->size, out->size) < sizeof *in ||
      window->size < sizeof *window)
    return cf_refuse(
        "The handle, an array or the window is NULL, or its 'size' is not its sizeof.");
  GError *error = NULL;
  CfArrayTask task = {0};
  if (!read_arrays(handle, in, out, &task, &error) || !read_window(in, window, &task, &error) ||
      (task.operation == CF_ARRAY_RANK && !check_rank(&task, &error)) || task.samples == 0)
    return cf_report(error);
  const bool is_gpu = handle->device != handle->host;
  const bool uploads = is_gpu && in->memory == CUDAFILTERS_MEMORY_HOST;
  const bool downloads = is_gpu && out->memory == CUDAFILTERS_MEMORY_HOST;
  if ((uploads || downloads) && cf_handle_is_captured(handle, stream))
    return cf_refuse("A CUDA graph can only capture a call whose arrays are both on the device.");
  const CudaFiltersStatus status = cf_handle_leave_graphs(handle, stream);
  if (status != CUDAFILTERS_OK)
    return status;
  const int entered = cf_handle_enter(handle, stream);
  run(handle, task, uploads, downloads);
  return cf_handle_leave(handle, entered, stream == CUDAFILTERS_WAIT || uploads || downloads);
}
