#include "core/filter.h"
#include "core/names.h"

#include <string.h>

void *cf_settings_new(const CfFilterClass *klass) {
  void *settings = g_malloc0(klass->settings_size);
  for (const CfParam *param = klass->params; param->name; param++)
    if (param->type == CF_PARAM_TEXT)
      cf_param_set_text(param, settings, param->choices ? param->choices->name : NULL);
    else
      cf_param_set(param, settings, param->type == CF_PARAM_OPTIONAL ? NAN : param->initial);
  return settings;
}

void cf_settings_free(const CfFilterClass *klass, void *settings) {
  for (const CfParam *param = klass->params; param->name && settings; param++)
    if (param->type == CF_PARAM_TEXT)
      cf_param_set_text(param, settings, NULL);
  g_free(settings);
}

bool cf_settings_copy(const CfFilterClass *klass, void *to, const void *from) {
  bool has_changed = false;
  for (const CfParam *param = klass->params; param->name; param++)
    has_changed |= cf_param_copy(param, to, from);
  return has_changed;
}

CfSpan cf_settings_span(const CfFilterClass *klass, const void *settings) {
  return klass->span ? klass->span(settings) : (CfSpan){.frames = 1};
}

static const CfParam *find_param(const CfFilterClass *klass, const char *name, GError **error) {
  for (const CfParam *param = klass->params; param->name; param++)
    if (strcmp(param->name, name) == 0)
      return param;
  g_autofree char *names = NULL;
  for (const CfParam *param = klass->params; param->name; param++)
    cf_names_add(&names, param->name);
  g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS, "%s has no parameter '%s'. It has %s.",
              klass->name, name, names);
  return NULL;
}

static const CfChoice *find_choice(const CfParam *param, const char *name, GError **error) {
  for (const CfChoice *choice = param->choices; choice->name; choice++)
    if (strcmp(choice->name, name) == 0)
      return choice;
  g_autofree char *names = NULL;
  for (const CfChoice *choice = param->choices; choice->name; choice++)
    cf_names_add(&names, choice->name);
  g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS, "'%s' is one of %s, not '%s'.", param->name,
              names, name);
  return NULL;
}

static bool takes_text(const CfParam *param) {
  return param->type == CF_PARAM_TEXT || param->type == CF_PARAM_CHOICE;
}

bool cf_settings_set(const CfFilterClass *klass, void *settings, const char *name, double value,
                     GError **error) {
  const CfParam *param = find_param(klass, name, error);
  if (!param)
    return false;
  if (takes_text(param)) {
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS, "'%s' takes text, not a number.", name);
    return false;
  }
  const bool whole = param->type != CF_PARAM_DOUBLE && param->type != CF_PARAM_OPTIONAL;
  if (!(value >= param->minimum && value <= param->maximum) || (whole && value != floor(value))) {
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "'%s' takes a %snumber from %.10g to %.10g, not %.10g.", name,
                whole ? "whole " : "", param->minimum, param->maximum, value);
    return false;
  }
  cf_param_set(param, settings, value);
  return true;
}

bool cf_settings_set_text(const CfFilterClass *klass, void *settings, const char *name,
                          const char *text, GError **error) {
  const CfParam *param = find_param(klass, name, error);
  if (!param)
    return false;
  if (!takes_text(param)) {
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS, "'%s' takes a number, not text.", name);
    return false;
  }
  if (param->type == CF_PARAM_TEXT) {
    cf_param_set_text(param, settings, text);
    return true;
  }
  const CfChoice *choice = find_choice(param, text ? text : "", error);
  if (choice)
    cf_param_set(param, settings, (double)(choice - param->choices));
  return choice;
}

bool cf_settings_make(const CfFilterClass *klass, const void *settings, const CfVideo *in,
                      const CfVideo *out, GError **error) {
  CfVideo made = *in;
  if (klass->output_formats) {
    const char *const *formats = klass->output_formats(settings);
    made.format =
        g_strv_contains(formats, out->format->name) ? out->format : cf_format_find(formats[0]);
  }
  if (klass->output_size && !klass->output_size(settings, in, &made, error))
    return false;
  if (made.format == out->format && made.width == out->width && made.height == out->height)
    return true;
  g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
              "With these settings, %s makes frames of %dx%d %s, but its output is %dx%d %s.",
              klass->name, made.width, made.height, made.format->name, out->width, out->height,
              out->format->name);
  return false;
}
