#include "tests/support/picture.h"

const char *const all_formats[] = {
    "GRAY8",     "GRAY16_LE", "I420",      "YV12",      "NV12",      "Y42B",      "Y444",
    "I420_10LE", "P010_10LE", "Y444_16LE", "RGB",       "BGR",       "RGBx",      "BGRx",
    "xRGB",      "xBGR",      "RGBA",      "BGRA",      "ARGB",      "ABGR",      "RGBA64_LE",
    "YUY2",      "UYVY",      "v210",      "NV21",      "NV16",      "I422_10LE", "Y444_10LE",
    "I420_12LE", "I422_12LE", "Y444_12LE", "P012_LE",   "P016_LE",   "A420",      "GBR",
    "GBR_10LE",  "GBR_12LE",  "RGBP",      "GRAY16_BE", "A444_10LE", NULL};

const char *random_format(GRand *random) {
  return all_formats[g_rand_int_range(random, 0, G_N_ELEMENTS(all_formats) - 1)];
}

Picture *picture_for(const GstVideoInfo *info) {
  Picture *picture = g_new0(Picture, 1);
  picture->info = *info;
  picture->components = (int)GST_VIDEO_INFO_N_COMPONENTS(info);
  picture->max_code = (1 << GST_VIDEO_INFO_COMP_DEPTH(info, 0)) - 1;
  picture->interlaced = info->interlace_mode == GST_VIDEO_INTERLACE_MODE_INTERLEAVED;
  for (int c = 0; c < picture->components; c++) {
    picture->width[c] = GST_VIDEO_INFO_COMP_WIDTH(info, c);
    picture->height[c] = GST_VIDEO_INFO_COMP_HEIGHT(info, c);
    picture->codes[c] = g_new0(int, (size_t)picture->width[c] * picture->height[c]);
  }
  return picture;
}

Picture *picture_new(const char *format, int width, int height) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, gst_video_format_from_string(format), width, height);
  info.fps_n = 25;
  return picture_for(&info);
}

Picture *picture_like(const Picture *model) {
  return picture_for(&model->info);
}

void picture_free(Picture *picture) {
  for (int c = 0; c < picture->components; c++)
    g_free(picture->codes[c]);
  g_free(picture);
}

Picture *picture_random(const char *format, int width, int height, GRand *random) {
  Picture *picture = picture_new(format, width, height);
  const int phase = g_rand_int_range(random, 0, 7);
  FOR_EACH_SAMPLE (picture, c, x, y) {
    const int patch = (x / 13 + 2 * (y / 11) + c + phase) % 7;
    *picture_at(picture, c, x, y) = patch == 0 ? 0
                                    : patch == 1
                                        ? picture->max_code
                                        : g_rand_int_range(random, 0, picture->max_code + 1);
  }
  return picture;
}

Picture *picture_scene(const char *format, int width, int height, int seed) {
  Picture *picture = picture_new(format, width, height);
  FOR_EACH_SAMPLE (picture, c, x, y) {
    const double waves = sin(0.045 * x + 2.1 * seed + c) * cos(0.037 * y + 1.3 * seed);
    const double tiles = (x / (37 + 9 * seed) + y / 29 + seed) % 3 - 1;
    *picture_at(picture, c, x, y) = (int)lround(picture->max_code * (0.5 + 0.15 * (waves + tiles)));
  }
  return picture;
}

Picture *picture_waves(const char *format, int width, int height, int seed, double dx, double dy) {
  enum { WAVES = 20 };
  Picture *picture = picture_new(format, width, height);
  g_autoptr(GRand) random = seeded_random(seed);
  double waves[WAVES][3];
  for (int i = 0; i < WAVES; i++) {
    const double frequency = 0.03 * pow(1.17, i), angle = g_rand_double(random) * 2 * G_PI;
    waves[i][0] = frequency * cos(angle), waves[i][1] = frequency * sin(angle);
    waves[i][2] = g_rand_double(random) * 2 * G_PI;
  }
  FOR_EACH_SAMPLE (picture, c, x, y) {
    const double u = x * (picture->width[c] < width ? 2 : 1) - dx;
    const double v = y * (picture->height[c] < height ? 2 : 1) - dy;
    double sum = 0;
    for (int i = 0; i < WAVES; i++)
      sum += sin(waves[i][0] * u + waves[i][1] * v + waves[i][2] + c);
    *picture_at(picture, c, x, y) = (int)((0.5 + 0.25 * tanh(sum / 6)) * picture->max_code);
  }
  return picture;
}

Picture *picture_flat(const char *format, int width, int height, double level) {
  Picture *picture = picture_new(format, width, height);
  FOR_EACH_SAMPLE (picture, c, x, y)
    *picture_at(picture, c, x, y) = (int)lround(level * picture->max_code);
  return picture;
}

double random_gaussian(GRand *random) {
  const double radius = sqrt(-2 * log(1 - g_rand_double(random)));
  return radius * cos(2 * G_PI * g_rand_double(random));
}

Picture *picture_with_noise(const Picture *clean, double sigma, GRand *random) {
  Picture *noisy = picture_like(clean);
  FOR_EACH_SAMPLE (clean, c, x, y) {
    const double noise = random_gaussian(random) * sigma;
    const long code = lround(*picture_at(clean, c, x, y) + noise * clean->max_code / 255);
    *picture_at(noisy, c, x, y) = (int)CLAMP(code, 0, clean->max_code);
  }
  return noisy;
}

void picture_interlace(Picture *picture) {
  GstVideoInfo *info = &picture->info;
  gst_video_info_set_interlaced_format(info, GST_VIDEO_INFO_FORMAT(info),
                                       GST_VIDEO_INTERLACE_MODE_INTERLEAVED, info->width,
                                       info->height);
  info->fps_n = 25;
  picture->interlaced = true;
}

void picture_set_colorimetry(Picture *picture, const char *colorimetry) {
  expect(gst_video_colorimetry_from_string(&picture->info.colorimetry, colorimetry), "bad %s",
         colorimetry);
}

int picture_near_row(const Picture *picture, int c, int y, int dy) {
  const int last = picture->height[c] - 1;
  if (!picture->interlaced)
    return CLAMP(y + dy, 0, last);
  return CLAMP(y + 2 * dy, y % 2, last - (last - y) % 2);
}

int picture_near(const Picture *picture, int c, int x, int y, int dx, int dy) {
  return *picture_at(picture, c, CLAMP(x + dx, 0, picture->width[c] - 1),
                     picture_near_row(picture, c, y, dy));
}

int picture_radius_x(const Picture *picture, int c, int radius) {
  return picture->info.finfo->w_sub[c] ? (radius + 1) / 2 : radius;
}

int picture_radius_y(const Picture *picture, int c, int radius) {
  return picture->info.finfo->h_sub[c] ? (radius + 1) / 2 : radius;
}

bool picture_window_leaves(const Picture *picture, int c, int x, int y, int radius_x,
                           int radius_y) {
  const int rows = picture->interlaced ? 2 * radius_y : radius_y;
  return x < radius_x || x + radius_x >= picture->width[c] || y < rows ||
         y + rows >= picture->height[c];
}

void picture_apply_border(Picture *expected, const Picture *in, int c, const char *border,
                          int radius_x, int radius_y) {
  if (g_str_equal(border, "replicate"))
    return;
  int offsets[4];
  int scales[4];
  gst_video_color_range_offsets(in->info.colorimetry.range, in->info.finfo, offsets, scales);
  const int black = c == 3 ? in->max_code : GST_VIDEO_INFO_IS_GRAY(&in->info) ? 0 : offsets[c];
  FOR_EACH_PIXEL (in, c, x, y)
    if (picture_window_leaves(in, c, x, y, radius_x, radius_y))
      *picture_at(expected, c, x, y) =
          g_str_equal(border, "copy") ? *picture_at(in, c, x, y) : black;
}

void expect_close(const Picture *actual, const Picture *expected, int tolerance, const char *what) {
  const GstVideoInfo *info = &expected->info;
  expect(actual->info.finfo == info->finfo && actual->info.width == info->width &&
             actual->info.height == info->height,
         "%s: got %s %dx%d, not %s %dx%d", what, GST_VIDEO_INFO_NAME(&actual->info),
         actual->info.width, actual->info.height, GST_VIDEO_INFO_NAME(info), info->width,
         info->height);
  FOR_EACH_SAMPLE (expected, c, x, y)
    expect(abs(*picture_at(actual, c, x, y) - *picture_at(expected, c, x, y)) <= tolerance,
           "%s, %s %dx%d%s: component %d at (%d, %d) is %d, not %d", what,
           GST_VIDEO_INFO_NAME(info), info->width, info->height,
           expected->interlaced ? " interlaced" : "", c, x, y, *picture_at(actual, c, x, y),
           *picture_at(expected, c, x, y));
}

double picture_psnr(const Picture *a, const Picture *b, int c) {
  double sum = 1e-9;
  FOR_EACH_PIXEL (a, c, x, y)
    sum += pow(*picture_at(a, c, x, y) - *picture_at(b, c, x, y), 2);
  return 10 * log10(pow(a->max_code, 2) * a->width[c] * a->height[c] / sum);
}

int picture_tolerance(const Picture *picture) {
  return MAX(1, picture->max_code / 2000);
}
