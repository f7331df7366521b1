/* The filters' parameters and readings, by name. */
#include "core/names.h"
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
  const CudaFiltersStatus status =
      cf_handle_leave(handle, cf_handle_enter(handle, CUDAFILTERS_WAIT), true);
  *value = handle->filter ? handle->device->readings[index] : NAN;
  return status;
}
