/* The base class of all elements. It runs one CfFilterClass, and owns everything that is not about
 * pixels: properties, caps, memory, the CUDA context, delay and errors. */
#pragma once

#include "lib/filters.h"
#include "plugin/delay.h"
#include "plugin/gpu.h"

#include <gst/video/gstvideofilter.h>

GST_DEBUG_CATEGORY_EXTERN(cf_debug);
#define GST_CAT_DEFAULT cf_debug

typedef enum { CF_BACKEND_AUTO, CF_BACKEND_CUDA, CF_BACKEND_CPU } CfBackendChoice;

typedef struct {
  GstVideoFilter parent;

  /* Under the object lock. The streaming thread, which alone writes the second group, reads it
   * without. */
  CfBackendChoice backend;
  int device_id;
  void *requested; /* the settings as the properties left them */

  void *active;      /* the settings of the frame at hand */
  bool is_streaming; /* caps follow `active`, not `requested` */
  bool is_on_cpu;
  CfGpu *gpu;
  CfSpan span;
  GstClockTime frame_duration;
  double reading;

  /* The streaming thread's. */
  CfDevice *device;
  CfFilter *filter;
  CfVideo in, out;
  bool output_is_cuda, caps_are_equal, downstream_reads_video_meta;
  GstCaps *refused_caps;
  CfDelay delayed;
  bool follows_drop;
  const char *algorithm;
} CfElement;

typedef struct {
  GstVideoFilterClass parent;
  const CfFilterClass *filter;
} CfElementClass;

GType cf_element_get_type(void);

#define CF_ELEMENT(object) G_TYPE_CHECK_INSTANCE_CAST(object, cf_element_get_type(), CfElement)

static inline const CfFilterClass *cf_element_filter_class(const CfElement *self) {
  return G_TYPE_INSTANCE_GET_CLASS(self, cf_element_get_type(), CfElementClass)->filter;
}

gboolean cf_element_register(GstPlugin *plugin, const CfListedFilter *listed);

/* Posts the error on the bus and frees it. */
GstFlowReturn cf_element_fail(CfElement *self, GError *error);

/* properties.c */
void cf_element_install_shared_properties(GObjectClass *klass);
void cf_element_install_filter_properties(GObjectClass *klass, const CfFilterClass *filter);
/* Makes the requested settings the active ones, all but those fixed while running. */
void cf_element_take_settings(CfElement *self);

/* caps.c */
void cf_element_add_pad_templates(GstElementClass *klass, const CfFilterClass *filter);
GstCaps *cf_element_transform_caps(GstBaseTransform *transform, GstPadDirection direction,
                                   GstCaps *caps, GstCaps *filter);
GstCaps *cf_element_fixate_caps(GstBaseTransform *transform, GstPadDirection direction,
                                GstCaps *caps, GstCaps *candidates);
void cf_rank_cuda_first(GstQuery *query);
bool cf_caps_are_cuda(const GstCaps *caps);

/* allocation.c */
gboolean cf_element_propose_allocation(GstBaseTransform *transform, GstQuery *decided,
                                       GstQuery *query);
gboolean cf_element_decide_allocation(GstBaseTransform *transform, GstQuery *query);
GError *cf_output_memory_error(const CfElement *self);

/* stream.c */
bool cf_element_open_filter(CfElement *self, GError **error);
void cf_element_close_filter(CfElement *self);
GstFlowReturn cf_element_before_frame(CfElement *self, GstBuffer *in);
GstFlowReturn cf_element_generate_output(GstBaseTransform *transform, GstBuffer **out);
/* Pushes the delayed frames out. */
void cf_element_drain(CfElement *self);
/* Drops them, and empties the ring. */
void cf_element_forget(CfElement *self);

/* backend.c */
bool cf_element_open_backend(CfElement *self, GError **error);
void cf_element_close_backend(CfElement *self);
/* Moves to the CUDA context that `buffer` lives in, if that is allowed and loses no history. */
bool cf_element_follow_context(CfElement *self, GstBuffer *buffer, GError **error);
