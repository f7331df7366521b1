/* A mask from a PNG. */
#pragma once

#include "core/detection.h"

#include <stdbool.h>

/* `is_colored` tells of bright colours that are too dark as gray to cover, such as red. */
bool cf_mask_load(const char *path, CfDetection *mask, bool *is_colored, GError **error);
