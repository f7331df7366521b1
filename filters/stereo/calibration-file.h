/* A calibration file, in YAML, XML or INI, as a flat table of its values. */
#pragma once

#include <glib.h>

enum { CF_MAX_CALIBRATION_MIB = 4, CF_MAX_ENTRY_NUMBERS = 16 };

/* A scalar, a list, a list of lists, or the `data` of a matrix. */
typedef struct {
  char *text; /* the first scalar that is no number, or NULL */
  int count;  /* of all scalars */
  double numbers[CF_MAX_ENTRY_NUMBERS];
} CfEntry;

/* Maps each "key" or "section/key", in lower case, to its CfEntry. An error does not name the file.
 */
GHashTable *cf_calibration_file_read(const char *path, GError **error);
