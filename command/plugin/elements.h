/* The two ends of the command's pipeline. The source decodes with FFmpeg's libraries, and the sink
 * hands raw frames to an FFmpeg process that encodes them. */
#pragma once

#include <gst/video/video.h>
#include <stdbool.h>

GType cf_command_source_get_type(void);
GType cf_command_sink_get_type(void);

void cf_command_describe(GstElementClass *klass, const char *summary, GstPadDirection direction);
