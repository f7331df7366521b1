/* Reading the `zones` parameter. */
#pragma once

#include <glib.h>

enum { CF_MAX_REGIONS = 4096, CF_MAX_CORNERS = 1024 };

/* A GArray of doubles for each shape, in pixels: x, y, width and height, or a polygon's corners. */
GPtrArray *cf_zones_parse(const char *text, int width, int height, GError **error);
