/* A user's point-spread function, from a PNG. */
#pragma once

#include "filters/flare/codec.h"

enum { CF_MAX_PSF_SIZE = 8192 };

typedef struct {
  CfLight light; /* on the host; free its data with g_free() */
  CfRadius centre;
} CfPsf;

/* Normalised as a whole, then cut down to what lies within `reach` of the centre. */
bool cf_psf_load(const char *path, CfRadius reach, CfPsf *psf, GError **error);
