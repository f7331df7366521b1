/* The frames that went downstream while their work was still queued on a stream.
 *
 * A thread of its own sleeps until they are done, and then lets go of their inputs. The next frame
 * could not do that: upstream may be waiting for those very buffers. It takes all that have come
 * meanwhile at once, because each mark in a stream idles the GPU for some microseconds. */
#pragma once

#include "plugin/gpu.h"

typedef struct CfBacklog CfBacklog;

/* Called on that thread whenever frames are done, up to the first error, which it takes. */
typedef void (*CfDoneFunc)(void *data, GError *error);

CfBacklog *cf_backlog_new(CfGpu *gpu, CfStream *stream, CfDoneFunc done, void *data,
                          GError **error);

/* Waits for its frames. The context must be current. */
void cf_backlog_free(CfBacklog *self);
CfStream *cf_backlog_stream(const CfBacklog *self);

/* Holds the buffers, which may be NULL, until what is on the stream now is done. Waits while the
 * backlog is full. */
void cf_backlog_add(CfBacklog *self, GstBuffer *in, GstBuffer *partner);

/* Waits until it is empty. False if a frame has ever failed. */
bool cf_backlog_settle(CfBacklog *self);
bool cf_backlog_has_failed(CfBacklog *self);
