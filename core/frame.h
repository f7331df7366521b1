/* Frames made of planes, and what the frames of a stream have in common. */
#pragma once

#include "core/format.h"

CF_BEGIN_DECLS

/* CUDA kernels move whole vectors, so they read and write a row up to a multiple of this. */
enum { CF_ROW_ALIGNMENT = 16 };

/* Reference white, as in ITU-R BT.2408. */
#define CF_PQ_WHITE (203.0 / 10000.0)
#define CF_HLG_WHITE_SIGNAL 0.75

/* How codes stand for light. */
typedef struct {
  bool limited_range;
  double kr, kb; /* the weights of red and blue in luma */
  /* Between a signal and light, both 0 to 1. NULL where the signal is light. */
  double (*decode)(int transfer, double signal);
  double (*encode)(int transfer, double light);
  int transfer;
  double white; /* reference white, on the scale of decode() */
} CfColorimetry;

/* How two views share a frame. Index 0 is the left view. */
typedef struct {
  bool top_bottom, right_first;
  bool flipped[2], flopped[2];
  bool half_aspect;         /* each view is squeezed into its half */
  const char *unsplittable; /* the name of a way that has no halves, or NULL */
} CfPacking;

/* The left of two rectified views. Lengths are in pixels, and 0 is unknown. */
typedef struct {
  double focal_length, center_x, center_y;
  double disparity_offset; /* the right view's center_x less this one's */
  double baseline;         /* millimetres */
  int width, height;       /* of the view that these hold for */
} CfCamera;

/* What all frames of a stream have in common. */
typedef struct {
  const CfFormat *format;
  int width, height;
  CfColorimetry color;
  CfPacking packing;
  CfCamera camera;
  int pixel_width, pixel_height; /* their ratio; both 0 for a square */
} CfVideo;

typedef enum {
  CF_MEMORY_HOST,
  CF_MEMORY_DEVICE,
  CF_MEMORY_DEVICE_PADDED, /* the bytes between rows may be overwritten */
} CfMemory;

enum { CF_UNKNOWN_INDEX = -1 };

typedef struct {
  const CfFormat *format;
  int width; /* in pixels, which a packed plane does not tell */
  int n_planes;
  CfPlane planes[CF_MAX_PLANES];
  CfMemory memory;
  bool interlaced;
  double time;   /* in seconds, or NAN */
  int64_t index; /* among its source's frames, from 0, whatever was skipped; or CF_UNKNOWN_INDEX */
  GArray *detections; /* of CfDetection, or NULL; see core/detection.h */
  /* For output in pinned host memory: lets the download outlast the call. See cuda/device.h. */
  struct CfFence *fence;
} CfFrame;

/* A host frame of this video with neither data nor strides yet. */
CfFrame cf_frame_describe(const CfVideo *video);

/* Gives a frame aligned strides, places its planes from `data` on, and returns its size. With
 * NULL it only measures. */
size_t cf_frame_lay_out(CfFrame *frame, uint8_t *data);

/* One component, as a plane whose data points at its channel. */
CfPlane cf_frame_component(const CfFrame *frame, int component);

/* A plane with aligned rows and no data yet, for intermediate results. */
CfPlane cf_plane_describe(int width, int height, int channels, CfSampleType type);

/* The plane's size, rounded up so that another can follow it. */
size_t cf_plane_bytes(const CfPlane *plane);

/* By the curve of IEC 61966-2-1. */
double cf_srgb_light(double signal);

/* The code of black in a component, and the codes from there to white. For chroma, the code of no
 * colour and the codes across all of it. */
float cf_video_code_offset(const CfVideo *video, int component);
float cf_video_code_span(const CfVideo *video, int component);

CF_END_DECLS
