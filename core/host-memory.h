/* Linux grants more memory than it can give, and kills the process that touches it. So a failed
 * allocation is no test, and what is left must be asked for first. */
#pragma once

#include "core/base.h"

#include <stddef.h>

CF_BEGIN_DECLS

/* What the limits of the machine, the process and its control groups leave. /proc and /sys lie
 * under `root`, which is "" but in tests. */
size_t cf_host_memory_left(const char *root);

/* Makes fresh memory count as used at once, so that the next request sees what is really left. */
void cf_host_memory_claim(void *data, size_t size);

CF_END_DECLS
