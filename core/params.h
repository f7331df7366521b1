/* Parameters by name. One table for each filter gives both the elements' properties and the
 * library's parameters. */
#pragma once

#include <glib.h>
#include <stdbool.h>

G_BEGIN_DECLS

typedef enum {
  CF_PARAM_INT,
  CF_PARAM_COLOR, /* an int, 0xRRGGBB */
  CF_PARAM_BOOL,  /* an int */
  CF_PARAM_CHOICE,
  CF_PARAM_DOUBLE,
  CF_PARAM_PATH, /* an interned string or NULL, so that settings can be copied as plain bytes */
} CfParamType;

typedef struct {
  const char *name, *meaning;
} CfChoice;

typedef struct {
  const char *name;
  CfParamType type;
  size_t offset; /* in the filter's settings */
  double minimum, maximum, initial;
  const char *meaning;
  const CfChoice *choices; /* indexed by value; ends with a NULL name */
  bool fixed_while_running;
} CfParam;

double cf_param_get(const CfParam *param, const void *settings);
void cf_param_set(const CfParam *param, void *settings, double value);
const char *cf_param_get_path(const CfParam *param, const void *settings);
void cf_param_set_path(const CfParam *param, void *settings, const char *path);

G_END_DECLS
