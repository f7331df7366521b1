/* The filters' parameters, and what they tell of their work. */
#include "core/names.h"
#include "filters/stereo/operations.h"
#include "lib/handle.h"

CudaFiltersStatus cudafilters_set(CudaFilters *handle, const char *name, double value) {
  if (!handle || !name)
    return cf_refuse("The handle or the name is NULL.");
  GError *error = NULL;
  cf_settings_set(handle->klass, handle->settings, name, value, &error);
  return cf_report(error);
}

CudaFiltersStatus cudafilters_set_text(CudaFilters *handle, const char *name, const char *text) {
  if (!handle || !name)
    return cf_refuse("The handle or the name is NULL.");
  GError *error = NULL;
  cf_settings_set_text(handle->klass, handle->settings, name, text, &error);
  return cf_report(error);
}

CudaFiltersStatus cudafilters_set_defaults(CudaFilters *handle) {
  if (!handle)
    return cf_refuse("The handle is NULL.");
  cf_settings_free(handle->klass, handle->settings);
  handle->settings = cf_settings_new(handle->klass);
  return CUDAFILTERS_OK;
}

const char *cudafilters_filter_name(int index) {
  for (const CfListedFilter *listed = cf_filters; listed->klass; listed++)
    if (!listed->klass->takes_pair && index-- == 0)
      return listed->klass->name;
  return NULL;
}

static const CfParam *param_at(const char *filter, int index) {
  const CfFilterClass *klass = cf_filter_find(filter);
  for (int i = 0; klass && klass->params[i].name; i++)
    if (i == index)
      return &klass->params[i];
  return NULL;
}

int cudafilters_parameter(const char *filter, int index, CudaFiltersParameter *parameter) {
  static const CudaFiltersKind kinds[] = {
      [CF_PARAM_INT] = CUDAFILTERS_KIND_INTEGER,   [CF_PARAM_COLOR] = CUDAFILTERS_KIND_INTEGER,
      [CF_PARAM_BOOL] = CUDAFILTERS_KIND_BOOLEAN,  [CF_PARAM_CHOICE] = CUDAFILTERS_KIND_CHOICE,
      [CF_PARAM_DOUBLE] = CUDAFILTERS_KIND_NUMBER, [CF_PARAM_OPTIONAL] = CUDAFILTERS_KIND_NUMBER,
      [CF_PARAM_TEXT] = CUDAFILTERS_KIND_TEXT};
  const CfParam *param = param_at(filter, index);
  if (!param || !parameter)
    return 0;
  const CudaFiltersParameter all = {parameter->size,
                                    param->name,
                                    param->meaning,
                                    kinds[param->type],
                                    param->minimum,
                                    param->maximum,
                                    param->type == CF_PARAM_OPTIONAL ? NAN : param->initial,
                                    param->choices ? param->choices[(int)param->initial].name
                                                   : NULL};
  memcpy(parameter, &all, MIN(all.size, sizeof all));
  return 1;
}

const char *cudafilters_choice(const char *filter, int parameter, int index) {
  const CfParam *param = param_at(filter, parameter);
  for (int i = 0; param && param->type == CF_PARAM_CHOICE && param->choices[i].name; i++)
    if (i == index)
      return param->choices[i].name;
  return NULL;
}

/* Its index, or -1. */
static int find_reading(const CfFilterClass *klass, const char *name, GError **error) {
  int count = 0;
  for (; klass->report && count < CF_READINGS && klass->report->fields[count]; count++)
    if (g_str_equal(klass->report->fields[count], name))
      return count;
  g_autofree char *names = NULL;
  for (int i = 0; i < count; i++)
    cf_names_add(&names, klass->report->fields[i]);
  g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS, "%s has no reading '%s'. It has %s.", klass->name,
              name, names ? names : "none");
  return -1;
}

CudaFiltersStatus cudafilters_reading(CudaFilters *handle, const char *name, double *value) {
  if (!handle || !name || !value)
    return cf_refuse("The handle, the name or the value is NULL.");
  GError *error = NULL;
  const int index = find_reading(handle->klass, name, &error);
  if (index < 0)
    return cf_report(error);
  const int entered = cf_handle_enter(handle, CUDAFILTERS_WAIT);
  if (handle->filter)
    cf_filter_measure(handle->filter);
  const CudaFiltersStatus status = cf_handle_leave(handle, entered, true);
  *value = handle->filter ? handle->device->readings[index] : NAN;
  return status;
}

const char *cudafilters_warning(CudaFilters *handle, int waits) {
  if (!handle || !handle->filter)
    return NULL;
  const CfReport *report = handle->klass->report;
  const bool can_warn = report && report->warning;
  if (waits && (can_warn || !handle->klass->takes_floats))
    cf_handle_leave(handle, cf_handle_enter(handle, CUDAFILTERS_WAIT), true);
  float *readings = handle->device->readings;
  if (readings[CF_READING_CLIPPED] == 0)
    return can_warn ? report->warning(readings) : NULL;
  readings[CF_READING_CLIPPED] = 0;
  return "The views have floats far outside 0 to 1, which are clipped. Scale them to that range.";
}

CudaFiltersStatus cudafilters_camera(CudaFilters *handle, int width, int height,
                                     CudaFiltersCamera *camera) {
  if (!handle || handle->klass != &cf_rectify || !camera)
    return cf_refuse("The handle must be one of \"rectify\", and the camera not NULL.");
  if (MIN(width, height) < 1 || MAX(width, height) > CF_MAX_SIZE)
    return cf_refuse("A view must be 1 to 16384 pixels a side.");
  GError *error = NULL;
  CfCamera found;
  double focal_y = 0;
  if (!cf_rectified_camera(handle->settings, &(CfVideo){.width = width, .height = height}, &found,
                           &focal_y, &error))
    return cf_report(error);
  const CudaFiltersCamera all = {camera->size,   found.focal_length, focal_y,
                                 found.center_x, found.center_y,     found.disparity_offset,
                                 found.baseline};
  memcpy(camera, &all, MIN(all.size, sizeof all));
  return CUDAFILTERS_OK;
}
