/* Pictures as plain arrays of codes. They follow GStreamer's format descriptions and share nothing
 * with the code under test. */
#pragma once

#include "tests/suites.h"

#include <gst/video/video.h>
#include <math.h>

typedef struct {
  GstVideoInfo info;
  int components; /* R, G, B, A or Y, U, V */
  int max_code;
  bool interlaced;
  int width[4], height[4];
  int *codes[4];
} Picture;

/* Every format that the elements take; ends with NULL. */
extern const char *const all_formats[];

const char *random_format(GRand *random);

/* All codes 0. */
Picture *picture_new(const char *format, int width, int height);
Picture *picture_for(const GstVideoInfo *info);
Picture *picture_like(const Picture *model);
void picture_free(Picture *picture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Picture, picture_free)

/* Noise over the whole range, with flat patches of the extremes and of transparency. */
Picture *picture_random(const char *format, int width, int height, GRand *random);

/* Smooth shapes and edges, different for each `seed`. */
Picture *picture_scene(const char *format, int width, int height, int seed);
/* Waves of many lengths and directions, within the middle half of the range, moved by (dx, dy). */
Picture *picture_waves(const char *format, int width, int height, int seed, double dx, double dy);
Picture *picture_flat(const char *format, int width, int height, double level);
Picture *picture_with_noise(const Picture *clean, double sigma, GRand *random);
/* Of deviation 1. */
double random_gaussian(GRand *random);

void picture_interlace(Picture *picture);
void picture_set_colorimetry(Picture *picture, const char *colorimetry);

static inline int *picture_at(const Picture *picture, int c, int x, int y) {
  return &picture->codes[c][(size_t)y * picture->width[c] + x];
}

/* The sample (dx, dy) away in the same field, the picture continuing with its edge pixels. */
int picture_near(const Picture *picture, int c, int x, int y, int dx, int dy);
int picture_near_row(const Picture *picture, int c, int y, int dy);

/* A size in luma pixels along a component's axes. */
int picture_radius_x(const Picture *picture, int c, int radius);
int picture_radius_y(const Picture *picture, int c, int radius);

bool picture_window_leaves(const Picture *picture, int c, int x, int y, int radius_x, int radius_y);

/* Applies the `border` property to component c of `expected`. */
void picture_apply_border(Picture *expected, const Picture *in, int c, const char *border,
                          int radius_x, int radius_y);

/* With `random`, the planes get random offsets and strides, declared in a video meta. */
GstBuffer *picture_to_buffer(const Picture *picture, GRand *random);
Picture *picture_from_buffer(GstBuffer *buffer, const GstCaps *caps);

void expect_close(const Picture *actual, const Picture *expected, int tolerance, const char *what);
double picture_psnr(const Picture *a, const Picture *b, int c);

/* What the back ends may differ by: one code, or 0.05% of the range. */
int picture_tolerance(const Picture *picture);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments name variables. */
#define FOR_EACH_PIXEL(picture, c, x, y)                                                           \
  for (int y = 0; y < (picture)->height[c]; y++)                                                   \
    for (int x = 0; x < (picture)->width[c]; x++)

#define FOR_EACH_SAMPLE(picture, c, x, y)                                                          \
  for (int c = 0; c < (picture)->components; c++)                                                  \
    FOR_EACH_PIXEL (picture, c, x, y)
/* NOLINTEND(bugprone-macro-parentheses) */
