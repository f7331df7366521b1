/* Parameters by name. One table for each filter gives both the elements' properties and the
 * library's parameters. */
#pragma once

#include "core/base.h"

#include <stdbool.h>

CF_BEGIN_DECLS

typedef enum {
  CF_PARAM_INT,
  CF_PARAM_COLOR, /* an int, 0xRRGGBB */
  CF_PARAM_BOOL,  /* an int */
  CF_PARAM_CHOICE,
  CF_PARAM_DOUBLE,
  CF_PARAM_OPTIONAL, /* a double that is NAN until it is set, and till then shows as its default */
  CF_PARAM_TEXT,     /* see cf_text_replace() */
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
  const CfChoice *choices; /* indexed by value; ends with a NULL name. Of text, its default. */
  bool fixed_while_running;
} CfParam;

double cf_param_get(const CfParam *param, const void *settings);
void cf_param_set(const CfParam *param, void *settings, double value);
const char *cf_param_get_text(const CfParam *param, const void *settings);
void cf_param_set_text(const CfParam *param, void *settings, const char *text);

/* Returns whether that changed `to`. */
bool cf_param_copy(const CfParam *param, void *to, const void *from);

/* Stores a copy of `text` in `slot`, and returns whether that changed it. An empty text becomes
 * NULL, and NULL frees the slot. */
bool cf_text_replace(const char **slot, const char *text);

CF_END_DECLS
