/* Raw frames between GStreamer and FFmpeg processes, through pipes. They travel in NUT, which
 * carries their timestamps. Each element has a thread to itself, and none copies a frame whose rows
 * already lie as the other side wants them. */
#pragma once

#include <gst/video/video.h>
#include <libavformat/avformat.h>
#include <stdbool.h>

GType cf_nut_source_get_type(void);
GType cf_nut_sink_get_type(void);

#if LIBAVFORMAT_VERSION_MAJOR < 61
typedef uint8_t *CfWrittenBytes;
#else
typedef const uint8_t *CfWrittenBytes;
#endif

/* With one of the two functions. Frames go past its buffer. */
AVIOContext *cf_nut_pipe_new(void *element, int (*reader)(void *, uint8_t *, int),
                             int (*writer)(void *, CfWrittenBytes, int));
void cf_nut_pipe_free(AVIOContext *pipe);

/* The default of 64 KiB would wake the other process fifty times for each frame of HD. */
void cf_nut_widen_pipe(int fd);

/* The same video with no gap between rows, as FFmpeg packs it. */
GstVideoInfo cf_nut_packed(const GstVideoInfo *info);

/* Copies the leftmost `width` pixels between two frames of one format. */
void cf_nut_copy_columns(GstVideoFrame *to, const GstVideoFrame *from, int width);

void cf_nut_describe(GstElementClass *klass, const char *summary, GstPadDirection direction);
