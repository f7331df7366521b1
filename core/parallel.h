/* Spreads a loop over the processor's cores. */
#pragma once

#include "core/base.h"

CF_BEGIN_DECLS

/* Does items `begin` to `end` - 1 of a job. `part` is below the `parts` that was asked for. */
typedef void (*CfRangeFunc)(const void *job, int begin, int end, int part);

/* How many parts are worth making of `count` items. */
int cf_parallel_parts(int count);

/* Cuts `count` items into even parts, and returns when all are done. */
void cf_parallel_for(int count, int parts, CfRangeFunc function, const void *job);

CF_END_DECLS
