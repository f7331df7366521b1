#pragma once

#include "core/frame.h"

CF_BEGIN_DECLS

/* Copies a host frame into one that cf_frame_lay_out() has placed, which only the GPU will read. */
void cf_copy_to_pinned(const CfFrame *src, const CfFrame *staged);

CF_END_DECLS
