/* The GstVideoFilter around an engine: one input, one output, and the delay of a lookahead. */
#pragma once

#include "plugin/delay.h"
#include "plugin/engine.h"
#include "plugin/frame-counter.h"

#include <gst/video/gstvideofilter.h>

typedef struct {
  GstVideoFilter parent;
  CfEngine engine;
  GstClockTime frame_duration; /* under the object lock */

  /* The streaming thread's. */
  bool caps_are_equal;
  GstCaps *refused_caps;
  CfDelay delayed;
  bool follows_drop;
  CfFrameCounter counter;
} CfElement;

GType cf_element_get_type(void);

#define CF_ELEMENT(object) G_TYPE_CHECK_INSTANCE_CAST(object, cf_element_get_type(), CfElement)

GType cf_element_type_new(const char *name, const CfFilterClass *filter);

/* A failure is posted. */
bool cf_element_configure(CfElement *self, GstCaps *in, GstCaps *out);
void cf_element_send_due_events(CfElement *self);

/* stream.c */
GstFlowReturn cf_element_before_frame(CfElement *self, GstBuffer *in);
GstFlowReturn cf_element_generate_output(GstBaseTransform *transform, GstBuffer **out);

/* Whether some settings would send the input buffers on. */
bool cf_element_may_pass_through(const CfElement *self);

/* Pushes the delayed frames and events out. The cause is for the log. */
void cf_element_drain(CfElement *self, const char *cause);

/* Drops them, and empties the ring. */
void cf_element_forget(CfElement *self);
