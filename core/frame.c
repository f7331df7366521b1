#include "core/frame.h"

#include <string.h>

/* clang-format off */
#define PLANAR {1, 1, 1}, {{0, 0}, {1, 0}, {2, 0}}, CF_NO_ALPHA
#define PLANAR_VU {1, 1, 1}, {{0, 0}, {2, 0}, {1, 0}}, CF_NO_ALPHA
#define SEMI_PLANAR {1, 2}, {{0, 0}, {1, 0}, {1, 1}}, CF_NO_ALPHA
#define PACKED(channels, r, g, b, alpha) {channels}, {{0, r}, {0, g}, {0, b}}, alpha, 0, 0

const CfFormat cf_formats[] = {
    {"NV12",      CF_YUV,  CF_U8,   8, 0, SEMI_PLANAR, 1, 1},
    {"I420",      CF_YUV,  CF_U8,   8, 0, PLANAR,      1, 1},
    {"YV12",      CF_YUV,  CF_U8,   8, 0, PLANAR_VU,   1, 1},
    {"Y42B",      CF_YUV,  CF_U8,   8, 0, PLANAR,      1, 0},
    {"Y444",      CF_YUV,  CF_U8,   8, 0, PLANAR,      0, 0},
    {"P010_10LE", CF_YUV,  CF_U16, 10, 6, SEMI_PLANAR, 1, 1},
    {"I420_10LE", CF_YUV,  CF_U16, 10, 0, PLANAR,      1, 1},
    {"Y444_16LE", CF_YUV,  CF_U16, 16, 0, PLANAR,      0, 0},
    {"RGBA",      CF_RGB,  CF_U8,   8, 0, PACKED(4, 0, 1, 2, 3)},
    {"BGRA",      CF_RGB,  CF_U8,   8, 0, PACKED(4, 2, 1, 0, 3)},
    {"ARGB",      CF_RGB,  CF_U8,   8, 0, PACKED(4, 1, 2, 3, 0)},
    {"ABGR",      CF_RGB,  CF_U8,   8, 0, PACKED(4, 3, 2, 1, 0)},
    {"RGBx",      CF_RGB,  CF_U8,   8, 0, PACKED(4, 0, 1, 2, CF_NO_ALPHA)},
    {"BGRx",      CF_RGB,  CF_U8,   8, 0, PACKED(4, 2, 1, 0, CF_NO_ALPHA)},
    {"xRGB",      CF_RGB,  CF_U8,   8, 0, PACKED(4, 1, 2, 3, CF_NO_ALPHA)},
    {"xBGR",      CF_RGB,  CF_U8,   8, 0, PACKED(4, 3, 2, 1, CF_NO_ALPHA)},
    {"RGB",       CF_RGB,  CF_U8,   8, 0, PACKED(3, 0, 1, 2, CF_NO_ALPHA)},
    {"BGR",       CF_RGB,  CF_U8,   8, 0, PACKED(3, 2, 1, 0, CF_NO_ALPHA)},
    {"RGBA64_LE", CF_RGB,  CF_U16, 16, 0, PACKED(4, 0, 1, 2, 3)},
    {"GRAY8",     CF_GRAY, CF_U8,   8, 0, PACKED(1, 0, 0, 0, CF_NO_ALPHA)},
    {"GRAY16_LE", CF_GRAY, CF_U16, 16, 0, PACKED(1, 0, 0, 0, CF_NO_ALPHA)},
    {"GRAY_F32",  CF_GRAY, CF_F32,  0, 0, PACKED(1, 0, 0, 0, CF_NO_ALPHA)},
    {"RGB_F32",   CF_RGB,  CF_F32,  0, 0, PACKED(3, 0, 1, 2, CF_NO_ALPHA)},
    /* Float alpha is premultiplied, as in OpenEXR, so it needs no weighting. */
    {"RGBA_F32",  CF_RGB,  CF_F32,  0, 0, PACKED(4, 0, 1, 2, CF_NO_ALPHA)},
    {0},
};
/* clang-format on */

enum { CACHE_LINE = 128, PLANE_ALIGNMENT = 256 };

const CfFormat *cf_format_find(const char *name) {
  for (const CfFormat *format = cf_formats; format->name; format++)
    if (strcmp(format->name, name) == 0)
      return format;
  return NULL;
}

int cf_format_planes(const CfFormat *format) {
  int count = 0;
  while (count < CF_MAX_PLANES && format->channels[count] > 0)
    count++;
  return count;
}

static ptrdiff_t aligned_stride(const CfPlane *plane) {
  const int bytes = cf_row_bytes(plane);
  return cf_round_up(bytes, bytes >= 8 * CACHE_LINE ? CACHE_LINE : CF_ROW_ALIGNMENT);
}

CfPlane cf_plane_describe(int width, int height, int channels, CfSampleType type) {
  CfPlane plane = {.width = width,
                   .height = height,
                   .channels = channels,
                   .type = type,
                   .depth = type == CF_F32 ? 0 : 8 * cf_sample_bytes(type),
                   .alpha = CF_NO_ALPHA};
  plane.stride = aligned_stride(&plane);
  return plane;
}

size_t cf_plane_bytes(const CfPlane *plane) {
  const size_t bytes = (size_t)plane->stride * plane->height;
  return (bytes + PLANE_ALIGNMENT - 1) / PLANE_ALIGNMENT * PLANE_ALIGNMENT;
}

CfFrame cf_frame_describe(const CfVideo *video) {
  const CfFormat *format = video->format;
  CfFrame frame = {.n_planes = cf_format_planes(format)};
  for (int i = 0; i < frame.n_planes; i++) {
    frame.planes[i] = (CfPlane){
        .width = cf_ceil_div(video->width, i > 0 ? 1 << format->chroma_shift_x : 1),
        .height = cf_ceil_div(video->height, i > 0 ? 1 << format->chroma_shift_y : 1),
        .channels = format->channels[i],
        .type = format->type,
        .depth = format->depth,
        .shift = format->shift,
        .alpha = format->alpha,
    };
  }
  return frame;
}

size_t cf_frame_lay_out(CfFrame *frame, uint8_t *data) {
  size_t offset = 0;
  for (int i = 0; i < frame->n_planes; i++) {
    CfPlane *plane = &frame->planes[i];
    plane->data = data ? data + offset : NULL;
    plane->stride = aligned_stride(plane);
    offset += cf_plane_bytes(plane);
  }
  return offset;
}

static bool is_chroma(const CfVideo *video, int component) {
  return video->format->model == CF_YUV && component > 0;
}

/* Limited range is that of ITU-R BT.601: luma from 16 to 235, and chroma from 16 to 240. */
float cf_video_code_offset(const CfVideo *video, int component) {
  const int depth = video->format->depth;
  if (is_chroma(video, component))
    return (float)(1 << (depth - 1));
  return video->color.limited_range ? (float)(16 << (depth - 8)) : 0.0F;
}

float cf_video_code_span(const CfVideo *video, int component) {
  const int depth = video->format->depth;
  if (video->format->type == CF_F32)
    return 1.0F;
  if (video->color.limited_range)
    return (float)((is_chroma(video, component) ? 224 : 219) << (depth - 8));
  return (float)((1 << depth) - 1);
}
