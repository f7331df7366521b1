/* Rows of any sample type as floats, so that the loops in between need only one type. */
#pragma once

#include "cpu/cpu.h"

/* Row y of the continued picture as floats, colour multiplied by alpha. */
void cf_cpu_read_weighted(const CfPlane *src, int y, float *row);

/* The reverse. Transparent pixels take their colour from `original`. `row` is overwritten. */
void cf_cpu_write_weighted(const CfPlane *original, const CfPlane *dst, int y, float *row);
