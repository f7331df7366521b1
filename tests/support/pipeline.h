/* Whole pipelines that end in appsinks. */
#pragma once

#include "tests/support/harness.h"

#include <gst/app/app.h>

typedef GstElement Pipeline;

/* Our elements run on the back end under test, unless they name one. */
Pipeline *pipeline_new(const char *format, ...) G_GNUC_PRINTF(1, 2);
void pipeline_free(Pipeline *pipeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pipeline, pipeline_free)

/* Owned by the pipeline. */
GstElement *pipeline_child(Pipeline *pipeline, const char *name);

/* Plays to the end, and returns what the appsink of that name got. */
GPtrArray *pipeline_collect(Pipeline *pipeline, const char *sink);

void expect_no_error(Pipeline *pipeline);
void expect_same_clip(const GPtrArray *actual, const GPtrArray *expected, int tolerance,
                      const char *what);

/* Whether an element's pad has negotiated CUDAMemory. */
bool pad_is_cuda(Pipeline *pipeline, const char *element, const char *pad);
