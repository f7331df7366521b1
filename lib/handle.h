/* What the parts of the public library share. */
#pragma once

#include "core/backend.h"
#include "filters/array/array.h"
#include "lib/cudafilters.h"
#include "lib/filters.h"

enum { CF_CURRENT_CARD = -1 };

/* No filter uses the last reading. It tells that floats were clipped on their way in. */
enum { CF_READING_CLIPPED = CF_READINGS - 1 };

/* A caller's frames, once they are checked. */
typedef struct CfFrames {
  CudaFiltersFrames given; /* at the size of this release's struct */
  const CfFormat *format;
  const struct CfFrames *right;
} CfFrames;

/* Where frames go that the filter cannot take as they lie. */
typedef struct {
  CfBuffer buffers[CUDAFILTERS_MEMORY_DEVICE + 1]; /* by memory */
} CfConversion;

typedef struct {
  guint64 inode;
  gint64 time;    /* of its last change */
  char *checksum; /* while that is recent */
} CfFileVersion;

struct CudaFilters {
  const CfFilterClass *klass;
  void *settings;
  int card;
  CfDevice *device;
  CfDevice *host; /* for conversions there; the same as `device` on the CPU */
  CfConversion input, output;
  CfArrayMemory arrays;

  CfFilter *filter; /* made for this video and span */
  CfVideo video;
  CfSpan span;
  int delayed;            /* frames that went in and have not come out */
  int64_t pushed;         /* since the clip began */
  CfFileVersion files[2]; /* that its parameters name */
};

/* handle.c */

/* Takes the error, which may be NULL. */
CudaFiltersStatus cf_report(GError *error);
CudaFiltersStatus cf_refuse(const char *message);

/* Sets an error about an argument, and is false. */
#define cf_fault(error, ...) (g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS, __VA_ARGS__), false)

/* Work happens between these two. The first returns what the second takes. */
int cf_handle_enter(CudaFilters *self, void *stream);
CudaFiltersStatus cf_handle_leave(CudaFilters *self, int entered, bool waits);

bool cf_handle_is_captured(const CudaFilters *self, void *stream);

/* Before work that is not captured: leaves the handle's memory to the graphs that use it, if there
 * are any, and starts afresh. */
CudaFiltersStatus cf_handle_leave_graphs(CudaFilters *self, void *stream);

/* files.c */

/* Makes the filter read its files again if one has changed since the last call. */
void cf_handle_check_files(CudaFilters *self);

/* frames.c */

/* Leaves the right views unread. */
bool cf_frames_read(const CudaFiltersFrames *given, CfFrames *frames, GError **error);
bool cf_frames_are_usable(const CudaFilters *self, const CfFrames *frames, GError **error);
bool cf_frames_overlap(const CfFrames *a, const CfFrames *b);

/* With no data yet. */
CfFrame cf_frames_describe(const CfFrames *frames);

/* color.c */
CfColorimetry cf_frames_color(const CfFrames *frames);

/* strides.c */

/* The video that the filter sees: both views side by side, and 16 bits if it takes no floats. */
CfVideo cf_frames_video(const CudaFilters *self, const CfFrames *in);
/* Gives the first frame's plane, if each has only one and the kernels can use all where they lie.
 */
bool cf_frames_lie_as_batch(const CudaFilters *self, const CfFrames *frames, CfPlane *first);
CfFrame cf_frames_import(CudaFilters *self, const CfFrames *in, int index);
CfFrame cf_frames_output(CudaFilters *self, const CfFrames *out, int index);
void cf_frames_export(CudaFilters *self, const CfFrame *written, const CfFrames *out, int index);
void cf_conversion_release(CudaFilters *self, CfConversion *conversion);
