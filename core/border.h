/* The `border` parameter: what a pixel gets whose window leaves the picture. */
#pragma once

#include "core/picture.h"

typedef enum { CF_BORDER_REPLICATE, CF_BORDER_COPY, CF_BORDER_BLACK } CfBorder;

extern const CfChoice cf_border_choices[];

/* clang-format off */
#define CF_BORDER_PARAM(Settings)                                                                  \
  {"border", CF_PARAM_CHOICE, offsetof(Settings, border), 0, 0, CF_BORDER_REPLICATE,               \
   "What a pixel gets whose window leaves the picture", cf_border_choices, false}
/* clang-format on */

/* The codes of opaque black in each channel of a plane. */
void cf_plane_black(const CfVideo *video, int plane, float codes[4]);

/* Repaints the rim of a picture that was filtered as if replicated. */
void cf_border_apply(const CfTask *task, const CfPicture *picture, CfBorder border,
                     CfRadius radius);
