#pragma once

#include "core/frame.h"

G_BEGIN_DECLS

/* Copies a host frame into one that cf_frame_lay_out() has placed, which only the GPU will read. */
void cf_stage_frame(const CfFrame *src, const CfFrame *staged);

G_END_DECLS
