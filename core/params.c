#include "core/params.h"

#include <math.h>

static bool is_double(const CfParam *param) {
  return param->type == CF_PARAM_DOUBLE || param->type == CF_PARAM_OPTIONAL;
}

double cf_param_get(const CfParam *param, const void *settings) {
  if (is_double(param))
    return G_STRUCT_MEMBER(double, settings, param->offset);
  return G_STRUCT_MEMBER(int, settings, param->offset);
}

void cf_param_set(const CfParam *param, void *settings, double value) {
  if (is_double(param))
    G_STRUCT_MEMBER(double, settings, param->offset) = value;
  else
    G_STRUCT_MEMBER(int, settings, param->offset) = (int)value;
}

const char *cf_param_get_text(const CfParam *param, const void *settings) {
  return G_STRUCT_MEMBER(const char *, settings, param->offset);
}

void cf_param_set_text(const CfParam *param, void *settings, const char *text) {
  cf_text_replace(G_STRUCT_MEMBER_P(settings, param->offset), text);
}

bool cf_param_copy(const CfParam *param, void *to, const void *from) {
  if (param->type == CF_PARAM_TEXT)
    return cf_text_replace(G_STRUCT_MEMBER_P(to, param->offset), cf_param_get_text(param, from));
  const double before = cf_param_get(param, to);
  const double after = cf_param_get(param, from);
  cf_param_set(param, to, after);
  return before != after && !(isnan(before) && isnan(after));
}

/* A copy, since older GLibs free an interned GRefString while another thread takes it up. */
bool cf_text_replace(const char **slot, const char *text) {
  const char *after = text && *text ? text : NULL;
  if (g_strcmp0(*slot, after) == 0)
    return false;
  char *before = (char *)*slot;
  *slot = g_strdup(after);
  g_free(before);
  return true;
}
