/* The frames that went downstream while their work was still queued on a stream.
 *
 * A thread of its own sleeps until they are done, and then lets go of their inputs. The next frame
 * could not do that: upstream may be waiting for those very buffers. It takes all that have come
 * meanwhile at once, because each mark in a stream idles the GPU for some microseconds. */
#pragma once

#include "plugin/gpu.h"

typedef struct CfFramesInFlight CfFramesInFlight;

/* Called on that thread whenever frames are done, up to the first error, which it takes. */
typedef void (*CfDoneFunc)(void *data, GError *error);

CfFramesInFlight *cf_in_flight_new(CfGpu *gpu, CfStream *stream, CfDoneFunc done, void *data,
                                   GError **error);

/* Waits for its frames. The context must be current. */
void cf_in_flight_free(CfFramesInFlight *self);
CfStream *cf_in_flight_stream(const CfFramesInFlight *self);

/* Holds the buffers, which may be NULL, until what is on the stream now is done. Waits while too
 * many frames are in flight. */
void cf_in_flight_add(CfFramesInFlight *self, GstBuffer *in, GstBuffer *partner);

/* Waits until it is empty. False if a frame has ever failed. */
bool cf_in_flight_wait(CfFramesInFlight *self);
bool cf_in_flight_has_failed(CfFramesInFlight *self);
