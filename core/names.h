/* What is allowed, for the message that refuses something else. */
#pragma once

#include <glib.h>

/* Starts as NULL, and grows to "a, b, c". */
static inline void cf_names_add(char **names, const char *name) {
  g_autofree char *before = *names;
  *names = before ? g_strjoin(", ", before, name, NULL) : g_strdup(name);
}
