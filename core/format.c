#include "core/format.h"

#include <string.h>

/* clang-format off */
#define MAIN(channels) {CF_ROLE_MAIN, channels}
#define CHROMA(channels) {CF_ROLE_CHROMA, channels}
#define OPAQUE {0, CF_NO_ALPHA}
#define AS_IS CF_UNPACKED, NULL
#define S420 1, 1, AS_IS
#define S422 1, 0, AS_IS
#define S444 0, 0, AS_IS
#define PLANAR(u, v) {MAIN(1), CHROMA(1), CHROMA(1)}, {{0, 0}, {u, 0}, {v, 0}}, OPAQUE
#define PLANAR_WITH_ALPHA                                                                          \
  {MAIN(1), CHROMA(1), CHROMA(1), {CF_ROLE_ALPHA, 1}}, {{0, 0}, {1, 0}, {2, 0}}, {3, 0}
#define SEMI_PLANAR(u, v) {MAIN(1), CHROMA(2)}, {{0, 0}, {1, u}, {1, v}}, OPAQUE
#define PLANAR_RGB(r, g, b) {MAIN(1), MAIN(1), MAIN(1)}, {{r, 0}, {g, 0}, {b, 0}}, OPAQUE, S444
#define ONE_PLANE(channels, r, g, b, alpha)                                                        \
  {MAIN(channels)}, {{0, r}, {0, g}, {0, b}}, {0, alpha}, S444
#define PACKED_422(y, u, v, storage, planar_name)                                                         \
  {MAIN(4)}, {{0, y}, {0, u}, {0, v}}, OPAQUE, 1, 0, storage, planar_name
#define SWAPPED(planar_name) {MAIN(1)}, {{0, 0}, {0, 0}, {0, 0}}, OPAQUE, 0, 0, CF_BIG_ENDIAN, planar_name

const CfFormat cf_formats[] = {
    {"NV12",      CF_YUV,  CF_U8,   8, 0, SEMI_PLANAR(0, 1), S420},
    {"I420",      CF_YUV,  CF_U8,   8, 0, PLANAR(1, 2),      S420},
    {"YV12",      CF_YUV,  CF_U8,   8, 0, PLANAR(2, 1),      S420},
    {"Y42B",      CF_YUV,  CF_U8,   8, 0, PLANAR(1, 2),      S422},
    {"Y444",      CF_YUV,  CF_U8,   8, 0, PLANAR(1, 2),      S444},
    {"P010_10LE", CF_YUV,  CF_U16, 10, 6, SEMI_PLANAR(0, 1), S420},
    {"I420_10LE", CF_YUV,  CF_U16, 10, 0, PLANAR(1, 2),      S420},
    {"Y444_16LE", CF_YUV,  CF_U16, 16, 0, PLANAR(1, 2),      S444},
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
    {"YUY2",      CF_YUV,  CF_U8,   8, 0, PACKED_422(0, 1, 3, CF_PACKED_BYTES, "Y42B")},
    {"UYVY",      CF_YUV,  CF_U8,   8, 0, PACKED_422(1, 0, 2, CF_PACKED_BYTES, "Y42B")},
    {"v210",      CF_YUV,  CF_U8,  10, 0, PACKED_422(1, 0, 2, CF_PACKED_V210, "I422_10LE")},
    {"NV21",      CF_YUV,  CF_U8,   8, 0, SEMI_PLANAR(1, 0), S420},
    {"NV16",      CF_YUV,  CF_U8,   8, 0, SEMI_PLANAR(0, 1), S422},
    {"I422_10LE", CF_YUV,  CF_U16, 10, 0, PLANAR(1, 2),      S422},
    {"Y444_10LE", CF_YUV,  CF_U16, 10, 0, PLANAR(1, 2),      S444},
    {"I420_12LE", CF_YUV,  CF_U16, 12, 0, PLANAR(1, 2),      S420},
    {"I422_12LE", CF_YUV,  CF_U16, 12, 0, PLANAR(1, 2),      S422},
    {"Y444_12LE", CF_YUV,  CF_U16, 12, 0, PLANAR(1, 2),      S444},
    {"P012_LE",   CF_YUV,  CF_U16, 12, 4, SEMI_PLANAR(0, 1), S420},
    {"P016_LE",   CF_YUV,  CF_U16, 16, 0, SEMI_PLANAR(0, 1), S420},
    {"A420",      CF_YUV,  CF_U8,   8, 0, PLANAR_WITH_ALPHA, S420},
    {"GBR",       CF_RGB,  CF_U8,   8, 0, PLANAR_RGB(2, 0, 1)},
    {"GBR_10LE",  CF_RGB,  CF_U16, 10, 0, PLANAR_RGB(2, 0, 1)},
    {"GBR_12LE",  CF_RGB,  CF_U16, 12, 0, PLANAR_RGB(2, 0, 1)},
    {"RGBP",      CF_RGB,  CF_U8,   8, 0, PLANAR_RGB(0, 1, 2)},
    {"GRAY16_BE", CF_GRAY, CF_U16, 16, 0, SWAPPED("GRAY16_LE")},
    {"A444_10LE", CF_YUV,  CF_U16, 10, 0, PLANAR_WITH_ALPHA, S444},
    /* The library's own come last. */
    {"RGBP_16",   CF_RGB,  CF_U16, 16, 0, PLANAR_RGB(0, 1, 2)},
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

bool cf_format_is_for_video(const CfFormat *format) {
  return format < cf_format_find("RGBP_16");
}

const CfFormat *cf_format_unpacked(const CfFormat *format) {
  return format->planar_name ? cf_format_find(format->planar_name) : format;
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
