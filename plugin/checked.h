#pragma once

#include <gst/gst.h>

/* Ordinary system memory, but NULL where it does not fit. GStreamer's own allocator aborts. */
GstAllocator *cf_checked_allocator_new(void);
