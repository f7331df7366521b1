/* A filter at work on a stream: frames are pushed in, and pulled out once their window in time is
 * complete. */
#pragma once

#include "core/params.h"
#include "core/ring.h"

CF_BEGIN_DECLS

/* clang-format off */
#define CF_SPAN_PARAMS(Settings, initial_frames)                                                   \
  {"frames", CF_PARAM_INT, offsetof(Settings, span.frames), 1, CF_MAX_FRAMES, initial_frames,      \
   "Length of the window in time, in frames, the current one included", NULL, true},               \
  {"lookahead", CF_PARAM_INT, offsetof(Settings, span.lookahead), 0, CF_MAX_FRAMES - 1, 0,         \
   "How many of the window's frames lie in the future, below 'frames'; adds as much latency",      \
   NULL, true}
/* clang-format on */

/* One frame's work, with everything on the device and unpacked. */
typedef struct {
  CfDevice *device;
  const void *settings;
  void *state;
  const CfVideo *video;
  CfStack window[CF_MAX_PLANES];
  CfFrame in;      /* the window's current frame */
  CfFrame partner; /* for a filter that takes a pair */
  CfFrame out;
  int64_t number; /* of the frame, from 0 at the start of a stream */
} CfTask;

/* The figures that a filter leaves in its device's readings, once a pulled frame is finished. */
typedef struct {
  const char *message; /* its name; NULL if there is only a warning */
  const char *fields[CF_READINGS];
  const char *property, *meaning;                 /* of the first, if it has one */
  const char *(*warning)(const float *readings);  /* optional; NULL while all is well */
  void (*measure)(CfDevice *device, void *state); /* optional: those that cost work of their own */
} CfReport;

typedef struct CfFilterClass {
  const char *name, *title, *summary;
  const CfParam *params; /* ends with a NULL name */
  size_t settings_size;
  size_t state_size; /* zeroed at first and after release() */
  void (*run)(const CfTask *task);

  /* The rest is optional. */
  bool takes_floats;
  /* A frame may be its own output. Such work is too light to be worth an upload. */
  bool works_in_place;
  bool takes_pair;   /* of frames of one video, with no window in time */
  bool is_recursive; /* it keeps its own memory of the past, so the ring holds one earlier frame */
  void (*release)(CfDevice *device, void *state);
  /* Filters many progressive frames of one plane in one launch, or returns false. */
  bool (*run_batch)(CfDevice *device, const void *settings, const CfPlane *src, const CfPlane *dst,
                    CfBatch batch);
  CfSpan (*span)(const void *settings);
  bool (*check)(const void *settings, GError **error);
  bool (*changes_nothing)(const void *settings);
  /* Whether these settings draw on earlier frames, though the window holds none. */
  bool (*remembers)(const void *settings);
  /* Whether these settings are quicker on frames that stay packed, both in and out. */
  bool (*reads_packed)(const CfDevice *device, const void *settings, const CfFormat *format);
  /* Called as each frame is pushed, for its detections and its index. */
  void (*note_detections)(void *state, const CfFrame *frame, int64_t number);
  /* With that: the detections that the frame after the latest would hold. */
  GArray *(*held_detections)(const void *state);
  /* Makes it read the files again that its parameters name, which end with "-location". */
  void (*forget_files)(void *state);
  const CfReport *report;
  /* For a filter whose output is unlike its input: its formats, ending with NULL (without settings,
   * all that it ever has), and the size that goes with out->format. */
  const char *const *(*output_formats)(const void *settings);
  bool (*output_size)(const void *settings, const CfVideo *in, CfVideo *out, GError **error);
  bool output_is_left_view;
  /* Changes `camera`, which starts as the input's. It may read files. */
  bool (*output_camera)(const void *settings, const CfVideo *in, CfCamera *camera, GError **error);
  bool moves_pixels; /* so that regions no longer apply, though the shape stays */
} CfFilterClass;

/* Settings at their defaults. */
void *cf_settings_new(const CfFilterClass *klass);
void cf_settings_free(const CfFilterClass *klass, void *settings);

/* Returns whether that changed `to`. */
bool cf_settings_copy(const CfFilterClass *klass, void *to, const void *from);
CfSpan cf_settings_span(const CfFilterClass *klass, const void *settings);

/* Sets a parameter by name: a number, or as text a choice or a path. */
bool cf_settings_set(const CfFilterClass *klass, void *settings, const char *name, double value,
                     GError **error);
bool cf_settings_set_text(const CfFilterClass *klass, void *settings, const char *name,
                          const char *text, GError **error);

/* Whether these settings make `out` of `in`. */
bool cf_settings_make(const CfFilterClass *klass, const void *settings, const CfVideo *in,
                      const CfVideo *out, GError **error);

typedef struct CfFilter CfFilter;

/* Takes the ring's memory at once. The device must outlive the filter. */
CfFilter *cf_filter_new(const CfFilterClass *klass, CfDevice *device, const CfVideo *video,
                        CfSpan span, GError **error);
void cf_filter_free(CfFilter *filter);

/* Push and pull only queue work: a frame must stay valid until cf_device_finish(), which also
 * reports what went wrong. With a window of one frame, it must stay until it has been pulled. */
void cf_filter_push(CfFilter *filter, const CfFrame *in);
void cf_filter_push_partner(CfFilter *filter, const CfFrame *in);
void cf_filter_pull(CfFilter *filter, const void *settings, const CfFrame *out);

/* Completes the readings of the latest frame. */
void cf_filter_measure(CfFilter *filter);
void cf_filter_forget_files(CfFilter *filter);

/* What a stream that goes on must hand to its next frame before the ring is emptied, or NULL. */
GArray *cf_filter_held_detections(const CfFilter *filter);

/* Empties the ring. */
void cf_filter_forget(CfFilter *filter);
bool cf_filter_has_history(const CfFilter *filter);

CF_END_DECLS
