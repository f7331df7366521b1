/* The one stream that carries the uploads of all devices in a context.
 *
 * CUDA maps streams onto a few hardware queues, where a copy can be stuck behind another stream's
 * wait for a kernel. On a stream that never waits, uploads keep the bus busy however many
 * pipelines there are. */
#pragma once

#include "core/base.h"

#include <cuda_runtime_api.h>

CF_BEGIN_DECLS

/* Takes a reference to the current context's. A failure leaves `stream` as it was. */
cudaError_t cf_upload_stream_ref(cudaStream_t *stream);
void cf_upload_stream_unref(cudaStream_t stream);

CF_END_DECLS
