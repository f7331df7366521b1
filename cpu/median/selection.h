/* What the ways to select from a window share. */
#pragma once

#include "cpu/cpu.h"
#include "filters/median/operations.h"

/* Where cf_has_network(). */
void cf_cpu_select_by_network(CfDevice *device, const CfSelection *job);

/* Floats, in any window. */
void cf_cpu_select_floats(CfDevice *device, const CfSelection *job);

/* Once `dst` holds the medians. */
void cf_cpu_keep_all_but_specks(CfDevice *device, const CfSpecks *job);

void cf_cpu_remove_dust(CfDevice *device, const struct CfDust *job);
