/* Runs one filter for an element, and holds everything that is not about pixels or pads: the
 * properties, the back end and its CUDA context, the pools and the errors.
 *
 * It is a plain struct, so that an element of any base class can embed it. */
#pragma once

#include "lib/filters.h"
#include "plugin/in-flight.h"
#include "plugin/video.h"

typedef enum { CF_BACKEND_AUTO, CF_BACKEND_CUDA, CF_BACKEND_CPU } CfBackendChoice;

/* What the allocation query said. */
typedef struct {
  bool reads_video_meta;
  guint holds;             /* buffers at a time */
  GstAllocator *allocator; /* if it wants its own */
} CfDownstream;

typedef struct {
  GstElement *owner;
  const CfFilterClass *klass;

  int is_interrupted; /* atomic */

  /* Under the owner's object lock. The streaming thread, which alone writes the second group, reads
   * it without. */
  CfBackendChoice backend;
  int device_id;
  bool posts_messages;
  void *requested; /* the settings as the properties left them */

  void *active; /* the settings of the frame at hand */
  bool has_new_settings;
  bool is_posting;
  bool is_streaming; /* caps follow `active`, not `requested` */
  bool is_on_cpu;
  CfGpu *gpu;
  CfSpan span;
  double reading;

  /* The streaming thread's. */
  CfDevice *device;
  CfDevice
      *host; /* beside a GPU: for a filter that leaves frames in system memory where they are */
  CfFilter *filter;
  CfStream *pools_stream;      /* one for both sides, so that a chain of elements shares one */
  CfFramesInFlight *in_flight; /* while the device works on a stream that is not its own */
  GstCaps *in_caps, *out_caps; /* NULL until it is configured */
  CfPort in, out;
  CfDownstream downstream;
  GSList *warnings; /* the texts that the readings have given since the input caps changed */
  int64_t index;    /* of the next input among its source's frames */
  GArray *held;     /* detections for the next input, with the frame as their unit; or NULL */
  char logged_algorithms[CF_ALGORITHMS_SIZE];
  const char *logged_routes[2]; /* of the input and the output */
} CfEngine;

/* engine.c */
void cf_engine_init(CfEngine *self, GstElement *owner, const CfFilterClass *klass);
void cf_engine_clear(CfEngine *self);

/* Between READY and PAUSED. A failure is posted. */
bool cf_engine_start(CfEngine *self);
void cf_engine_stop(CfEngine *self);

/* Takes fixed caps, and the memory for their window in time. Other input caps empty the ring. */
bool cf_engine_configure(CfEngine *self, GstCaps *in, GstCaps *out, GError **error);
void cf_engine_close_filter(CfEngine *self);

/* Whether the active settings no longer make the output that was negotiated. */
bool cf_engine_needs_other_output(CfEngine *self);

/* Pushes `in` into the filter and pulls `out` from it; either may be NULL, and for a filter that
 * works in place they may be the same. When this returns, the download of `out` may still be
 * running, and so may all the work if it is queued on the stream of `out`. A failure is posted. */
GstFlowReturn cf_engine_process(CfEngine *self, GstBuffer *in, GstBuffer *out);
GstFlowReturn cf_engine_process_pair(CfEngine *self, GstBuffer *in, GstBuffer *partner,
                                     GstBuffer *out);

/* Waits for the work that is still queued, so that a failure comes before the end of the stream. */
bool cf_engine_wait(CfEngine *self);

/* From any thread. While this is set, work on the CPU stops and gives GST_FLOW_FLUSHING. */
void cf_engine_interrupt(CfEngine *self, bool interrupts);

/* Empties the ring. */
void cf_engine_forget(CfEngine *self);

/* The same for a stream that goes on, whose next frame gets the detections that are held. */
void cf_engine_restart(CfEngine *self);

/* Posts the error on the bus, unless it is an interruption, and frees it. */
GstFlowReturn cf_engine_fail(CfEngine *self, GError *error);

/* backend.c */
bool cf_engine_open_backend(CfEngine *self, GError **error);
void cf_engine_close_backend(CfEngine *self);
bool cf_engine_answer_context_query(CfEngine *self, GstQuery *query);

/* Moves to the CUDA context that `buffer` lives in, if that is allowed and loses no history. The
 * output pool must then be decided again. */
bool cf_engine_follow_context(CfEngine *self, GstBuffer *buffer, GError **error);

/* An owner's own properties count from here. */
enum { CF_FIRST_OWN_PROPERTY = 1000 };

/* properties.c: the owner's set_property() and get_property() hand all of these on. */
void cf_engine_install_shared_properties(GObjectClass *klass);
/* Gives an element's class its metadata and the filter's properties. */
void cf_engine_describe(GstElementClass *element, const CfFilterClass *filter);
void cf_engine_set_property(CfEngine *self, guint id, const GValue *value);
void cf_engine_get_property(CfEngine *self, guint id, GValue *value);

/* Makes the requested settings the active ones, all but those fixed while running. */
void cf_engine_take_settings(CfEngine *self);

/* routes.c */
void cf_engine_log_route(CfEngine *self, GstBuffer *buffer, GstPadDirection side);

/* caps.c */
bool cf_cuda_memory_has(const CfFormat *format);
void cf_engine_add_pad_template(GstElementClass *klass, const CfFilterClass *filter,
                                const char *name, GstPadDirection direction, GType pad_type);

/* What the other side may have, where the side of `direction` has `caps`. */
GstCaps *cf_engine_caps_across(CfEngine *self, GstPadDirection direction, const GstCaps *caps);

/* Takes the candidates, and returns the one that the pad's peer ranks highest. */
GstCaps *cf_fixate_output_caps(GstPad *source, GstCaps *candidates);

/* Takes fixed output caps, and returns them with what the filter knows of the camera. */
GstCaps *cf_engine_add_camera(CfEngine *self, const GstCaps *in, GstCaps *out);

/* Reorders the answer to a caps query, so that upstream keeps its frames on the device. */
void cf_rank_cuda_first(GstQuery *query);

/* allocation.c */
bool cf_engine_propose_allocation(CfEngine *self, GstQuery *query, bool may_pass_through);
bool cf_engine_decide_allocation(CfEngine *self, GstQuery *query);

/* Whether an input buffer could go downstream as it is. */
bool cf_engine_downstream_takes(const CfEngine *self, GstBuffer *buffer);
GError *cf_engine_output_memory_error(const CfEngine *self);
