/* Pixel formats: which planes a frame has, and where each component lies in them. */
#pragma once

#include "core/base.h"
#include "core/plane.h"

CF_BEGIN_DECLS

enum { CF_MAX_PLANES = 4 };

typedef enum { CF_GRAY, CF_RGB, CF_YUV } CfColorModel;

typedef enum {
  CF_ROLE_MAIN, /* luma, gray, or any of red, green and blue, perhaps with alpha between */
  CF_ROLE_CHROMA,
  CF_ROLE_ALPHA,
} CfPlaneRole;

typedef struct {
  CfPlaneRole role;
  int channels; /* 0 past the last plane */
} CfPlaneFormat;

typedef struct {
  int plane, channel;
} CfComponent;

/* How samples are stored, if not as the planes that filters work on. See core/packing.h. */
typedef enum { CF_UNPACKED, CF_PACKED_BYTES, CF_PACKED_V210, CF_BIG_ENDIAN } CfStorage;

typedef struct {
  const char *name; /* GStreamer's, where it has the format */
  CfColorModel model;
  CfSampleType type;
  int depth, shift;
  CfPlaneFormat planes[CF_MAX_PLANES];
  CfComponent components[3]; /* R, G, B or Y, U, V; a gray stands in all three */
  CfComponent alpha;         /* straight; its channel is CF_NO_ALPHA where there is none */
  int chroma_shift_x, chroma_shift_y;
  CfStorage storage;
  const char *planar_name; /* the unpacked format of the same samples; NULL if this is one */
} CfFormat;

/* In the order of preference. Ends with a NULL name. */
extern const CfFormat cf_formats[];

const CfFormat *cf_format_find(const char *name);
bool cf_format_is_for_video(const CfFormat *format);
const CfFormat *cf_format_unpacked(const CfFormat *format);
int cf_format_planes(const CfFormat *format);

/* The component that stands for brightness: green or luma. */
static inline int cf_format_intensity(const CfFormat *format) {
  return format->model == CF_RGB ? 1 : 0;
}

CfShift cf_format_subsampling(const CfFormat *format, int plane);

CF_END_DECLS
