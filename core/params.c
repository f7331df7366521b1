#include "core/params.h"

double cf_param_get(const CfParam *param, const void *settings) {
  if (param->type == CF_PARAM_DOUBLE)
    return G_STRUCT_MEMBER(double, settings, param->offset);
  return G_STRUCT_MEMBER(int, settings, param->offset);
}

void cf_param_set(const CfParam *param, void *settings, double value) {
  if (param->type == CF_PARAM_DOUBLE)
    G_STRUCT_MEMBER(double, settings, param->offset) = value;
  else
    G_STRUCT_MEMBER(int, settings, param->offset) = (int)value;
}

const char *cf_param_get_path(const CfParam *param, const void *settings) {
  return G_STRUCT_MEMBER(const char *, settings, param->offset);
}

void cf_param_set_path(const CfParam *param, void *settings, const char *path) {
  G_STRUCT_MEMBER(const char *, settings, param->offset) =
      path && *path ? g_intern_string(path) : NULL;
}
