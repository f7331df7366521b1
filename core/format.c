#include "core/format.h"

#include <string.h>

/* clang-format off */
#define MAIN(channels) {CF_ROLE_MAIN, channels}
#define CHROMA(channels) {CF_ROLE_CHROMA, channels}
#define OPAQUE {0, CF_NO_ALPHA}
#define PLANAR(u, v) {MAIN(1), CHROMA(1), CHROMA(1)}, {{0, 0}, {u, 0}, {v, 0}}, OPAQUE
#define SEMI_PLANAR(u, v) {MAIN(1), CHROMA(2)}, {{0, 0}, {1, u}, {1, v}}, OPAQUE
#define ONE_PLANE(channels, r, g, b, alpha) {MAIN(channels)}, {{0, r}, {0, g}, {0, b}}, {0, alpha}, 0, 0

const CfFormat cf_formats[] = {
    {"NV12",      CF_YUV,  CF_U8,   8, 0, SEMI_PLANAR(0, 1), 1, 1},
    {"I420",      CF_YUV,  CF_U8,   8, 0, PLANAR(1, 2),      1, 1},
    {"YV12",      CF_YUV,  CF_U8,   8, 0, PLANAR(2, 1),      1, 1},
    {"Y42B",      CF_YUV,  CF_U8,   8, 0, PLANAR(1, 2),      1, 0},
    {"Y444",      CF_YUV,  CF_U8,   8, 0, PLANAR(1, 2),      0, 0},
    {"P010_10LE", CF_YUV,  CF_U16, 10, 6, SEMI_PLANAR(0, 1), 1, 1},
    {"I420_10LE", CF_YUV,  CF_U16, 10, 0, PLANAR(1, 2),      1, 1},
    {"Y444_16LE", CF_YUV,  CF_U16, 16, 0, PLANAR(1, 2),      0, 0},
    {"RGBA",      CF_RGB,  CF_U8,   8, 0, ONE_PLANE(4, 0, 1, 2, 3)},
    {"BGRA",      CF_RGB,  CF_U8,   8, 0, ONE_PLANE(4, 2, 1, 0, 3)},
    {"ARGB",      CF_RGB,  CF_U8,   8, 0, ONE_PLANE(4, 1, 2, 3, 0)},
    {"ABGR",      CF_RGB,  CF_U8,   8, 0, ONE_PLANE(4, 3, 2, 1, 0)},
    {"RGBx",      CF_RGB,  CF_U8,   8, 0, ONE_PLANE(4, 0, 1, 2, CF_NO_ALPHA)},
    {"BGRx",      CF_RGB,  CF_U8,   8, 0, ONE_PLANE(4, 2, 1, 0, CF_NO_ALPHA)},
    {"xRGB",      CF_RGB,  CF_U8,   8, 0, ONE_PLANE(4, 1, 2, 3, CF_NO_ALPHA)},
    {"xBGR",      CF_RGB,  CF_U8,   8, 0, ONE_PLANE(4, 3, 2, 1, CF_NO_ALPHA)},
    {"RGB",       CF_RGB,  CF_U8,   8, 0, ONE_PLANE(3, 0, 1, 2, CF_NO_ALPHA)},
    {"BGR",       CF_RGB,  CF_U8,   8, 0, ONE_PLANE(3, 2, 1, 0, CF_NO_ALPHA)},
    {"RGBA64_LE", CF_RGB,  CF_U16, 16, 0, ONE_PLANE(4, 0, 1, 2, 3)},
    {"GRAY8",     CF_GRAY, CF_U8,   8, 0, ONE_PLANE(1, 0, 0, 0, CF_NO_ALPHA)},
    {"GRAY16_LE", CF_GRAY, CF_U16, 16, 0, ONE_PLANE(1, 0, 0, 0, CF_NO_ALPHA)},
    {"GRAY_F32",  CF_GRAY, CF_F32,  0, 0, ONE_PLANE(1, 0, 0, 0, CF_NO_ALPHA)},
    {"RGB_F32",   CF_RGB,  CF_F32,  0, 0, ONE_PLANE(3, 0, 1, 2, CF_NO_ALPHA)},
    /* Float alpha is premultiplied, as in OpenEXR, so it needs no weighting. */
    {"RGBA_F32",  CF_RGB,  CF_F32,  0, 0, ONE_PLANE(4, 0, 1, 2, CF_NO_ALPHA)},
    {0},
};
/* clang-format on */

const CfFormat *cf_format_find(const char *name) {
  for (const CfFormat *format = cf_formats; format->name; format++)
    if (strcmp(format->name, name) == 0)
      return format;
  return NULL;
}

int cf_format_planes(const CfFormat *format) {
  int count = 0;
  while (count < CF_MAX_PLANES && format->planes[count].channels > 0)
    count++;
  return count;
}

CfShift cf_format_subsampling(const CfFormat *format, int plane) {
  if (format->planes[plane].role != CF_ROLE_CHROMA)
    return (CfShift){0, 0};
  return (CfShift){format->chroma_shift_x, format->chroma_shift_y};
}
