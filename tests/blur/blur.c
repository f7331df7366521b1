#include "tests/support/harness.h"

static const char *const borders[] = {"replicate", "replicate", "copy", "black"};

typedef struct {
  int reach;
  long double *weights; /* for offsets 0 to reach */
  long double total;
  int window; /* what `border` goes by */
} Kernel;

static Kernel kernel_new(int radius, double sigma) {
  Kernel kernel = {.reach = sigma < 0 ? radius : (int)ceil(6 * sigma),
                   .window = sigma < 0 ? radius : (int)ceil(3 * sigma)};
  kernel.weights = g_new(long double, kernel.reach + 1);
  for (int i = 0; i <= kernel.reach; i++) {
    kernel.weights[i] = sigma < 0 || i == 0 ? 1 : exp(-i * (double)i / (2 * sigma * sigma));
    kernel.total += (i == 0 ? 1 : 2) * kernel.weights[i];
  }
  return kernel;
}

/* Of a chroma sample: the mean of its pixels in the same field, rounded up. */
static int alpha_at(const Picture *in, int c, int x, int y) {
  if (in->info.finfo->w_sub[c] == 0)
    return *picture_at(in, 3, x, y);
  const int top = in->interlaced ? 2 * y - y % 2 : 2 * y;
  int sum = 3;
  for (int i = 0; i < 4; i++)
    sum += picture_near(in, 3, 2 * x, top, i % 2, i / 2);
  return sum / 4;
}

static Picture *alpha_of_each_sample(const Picture *in) {
  Picture *alpha = picture_like(in);
  FOR_EACH_SAMPLE (in, c, x, y)
    *picture_at(alpha, c, x, y) = in->components == 4 && c < 3 ? alpha_at(in, c, x, y) : 1;
  return alpha;
}

/* Weighted sums of a component, times any `factor`. Long doubles keep a box's exact. */
static long double *window_sums(const Picture *in, const Picture *factor, int c,
                                const Kernel *across, const Kernel *down) {
  const size_t width = in->width[c];
  g_autofree long double *rows = g_new0(long double, width * in->height[c]);
  long double *sums = g_new0(long double, width * in->height[c]);
  FOR_EACH_PIXEL (in, c, x, y)
    for (int dx = -across->reach; dx <= across->reach; dx++)
      rows[y * width + x] += across->weights[abs(dx)] * picture_near(in, c, x, y, dx, 0) *
                             (factor ? picture_near(factor, c, x, y, dx, 0) : 1);
  FOR_EACH_PIXEL (in, c, x, y)
    for (int dy = -down->reach; dy <= down->reach; dy++)
      sums[y * width + x] +=
          down->weights[abs(dy)] * rows[picture_near_row(in, c, y, dy) * width + x];
  return sums;
}

static Picture *blur_by_definition(const Picture *in, int radius, double sigma,
                                   const char *border) {
  Picture *out = picture_like(in);
  g_autoptr(Picture) alpha = alpha_of_each_sample(in);
  for (int c = 0; c < in->components; c++) {
    const GstVideoFormatInfo *format = in->info.finfo;
    Kernel across = kernel_new(picture_radius_x(in, c, radius), sigma / (1 << format->w_sub[c]));
    Kernel down = kernel_new(picture_radius_y(in, c, radius), sigma / (1 << format->h_sub[c]));
    g_autofree long double *sums = window_sums(in, alpha, c, &across, &down);
    g_autofree long double *weights =
        in->components == 4 && c < 3 ? window_sums(alpha, NULL, c, &across, &down) : NULL;
    FOR_EACH_PIXEL (in, c, x, y) {
      const int i = y * in->width[c] + x;
      const long double weight = weights ? weights[i] : across.total * down.total;
      out->codes[c][i] = weight > 0 ? (int)floorl(sums[i] / weight + 0.5L) : in->codes[c][i];
    }
    picture_apply_border(out, in, c, border, across.window, down.window);
    g_free(across.weights);
    g_free(down.weights);
  }
  return out;
}

static void premultiply(Picture *picture) {
  for (int c = 0; c < 3 && picture->components == 4; c++)
    FOR_EACH_PIXEL (picture, c, x, y)
      *picture_at(picture, c, x, y) = (int)lround((double)*picture_at(picture, c, x, y) *
                                                  alpha_at(picture, c, x, y) / picture->max_code);
}

static void check_blur_by(const char *algorithm, const Picture *in, int radius, double sigma,
                          const char *border, GRand *strides) {
  g_autofree char *description =
      g_strdup_printf("cudablur radius=%d sigma=%.17g border=%s", radius, sigma, border);
  g_autoptr(Harness) harness = harness_new(description);
  harness->strides = strides;
  g_autoptr(Picture) actual = harness_filter(harness, in);
  g_autoptr(Picture) expected = blur_by_definition(in, radius, sigma, border);
  int tolerance = 0;
  if (sigma >= 0) {
    premultiply(actual);
    premultiply(expected);
    tolerance = MAX(1, in->max_code / (sigma <= 8 ? 1000 : 200));
  }
  expect_close(actual, expected, tolerance, description);
  if (algorithm)
    expect_algorithm(harness, algorithm);
}

static void check_blur(const Picture *in, int radius, double sigma, const char *border,
                       GRand *strides) {
  check_blur_by(NULL, in, radius, sigma, border, strides);
}

static void check_random_case(GRand *random, const char *format, int radius, double sigma) {
  const int width = g_rand_int_range(random, 1, 150);
  g_autoptr(Picture) in = picture_random(format, width, g_rand_int_range(random, 1, 90), random);
  if (g_rand_int_range(random, 0, 4) == 0)
    picture_interlace(in);
  check_blur(in, radius, sigma, borders[g_rand_int_range(random, 0, 4)], random);
}

static void box_equals_definition(void) {
  g_autoptr(GRand) random = seeded_random(1);
  for (const char *const *format = all_formats; *format; format++)
    for (int largest = 3; largest < 250; largest *= 4)
      check_random_case(random, *format, g_rand_int_range(random, 0, largest + 1), -1);
}

static void gaussian_is_within_tolerance(void) {
  g_autoptr(GRand) random = seeded_random(2);
  for (const char *const *format = all_formats; *format; format++)
    for (int largest = 1; largest < 30; largest *= 3)
      check_random_case(random, *format, 0, g_rand_double_range(random, largest / 3.0, largest));
}

#define TAPS(radius) "separable taps to radius " #radius
#define TENSOR(radius) "tensor-core taps to radius " #radius
#define SUMS(bits) "running sums of " #bits " bits"
#define TABLE(bits) SUMS(bits) " from a table"
#define PYRAMID(depth) "Gaussian pyramid of depth " #depth

/* The CPU has one way to sum taps, and one to keep running sums. */
static const char *on_back_end(const char *on_cuda, bool by_taps_on_cpu) {
  if (on_gpu())
    return on_cuda;
  return by_taps_on_cpu ? "separable taps" : "running sums";
}

/* Taps or running sums, the table of tall windows, and the step from 32-bit sums to 64. */
static void box_on_both_sides_of_each_switch(void) {
  static const struct {
    const char *format;
    int radius;
    const char *at, *beyond;
  } switches[] = {
      {"NV12", 2, TAPS(2), TENSOR(4)},
      {"RGBx", 4, TENSOR(4), TENSOR(8)},
      {"Y42B", 7, TENSOR(8), SUMS(32)},
      {"RGB", 7, TENSOR(8), SUMS(32)},
      {"BGRx", 7, TENSOR(8), SUMS(32)},
      {"NV12", 14, TENSOR(8), SUMS(32)},
      {"RGBx", 47, SUMS(32), TABLE(32)},
      {"RGB", 47, SUMS(32), TABLE(32)},
      {"RGB", 63, TABLE(32), TABLE(32)}, /* the CPU's step from floats to doubles */
      {"NV12", 94, SUMS(32), TABLE(32)},
      {"GRAY16_LE", 90, TABLE(32), TABLE(64)},
      {"RGBA", 90, TABLE(32), TABLE(64)},
      {"UYVY", 4, "packed " TENSOR(4), "packed " TENSOR(8)},
      {"YUY2", 7, "packed " TENSOR(8), SUMS(32)},
  };
  g_autoptr(GRand) random = seeded_random(3);
  for (size_t i = 0; i < G_N_ELEMENTS(switches); i++) {
    g_autoptr(Picture) in = picture_random(switches[i].format, 53, 261, random);
    const int radius = switches[i].radius;
    check_blur_by(on_back_end(switches[i].at, radius <= 2), in, radius, -1, "replicate", random);
    check_blur_by(on_back_end(switches[i].beyond, false), in, radius + 1, -1, "replicate", random);
  }
}

/* Each bound on the taps, and each further level of the pyramid. */
static void gaussian_on_both_sides_of_each_switch(void) {
  static const struct {
    double sigma;
    const char *bytes[2], *deep[2]; /* on CUDA, below and above; the CPU has the deep pyramids */
  } switches[] = {
      {1 / 3.5, {TENSOR(4), TENSOR(4)}, {TAPS(1), TAPS(2)}},
      {2 / 3.5, {TENSOR(4), TENSOR(4)}, {TAPS(2), TAPS(4)}},
      {4 / 3.5, {TENSOR(4), TENSOR(8)}, {TAPS(4), TAPS(7)}},
      {7 / 3.5, {TENSOR(8), TENSOR(8)}, {TAPS(7), TAPS(11)}},
      {8 / 3.5, {TENSOR(8), TENSOR(16)}, {TAPS(11), TAPS(11)}},
      {24 / 3.5, {TENSOR(24), TENSOR(32)}, {PYRAMID(1), PYRAMID(1)}},
      {11 / 3.5, {TENSOR(16), TENSOR(16)}, {TAPS(11), TAPS(16)}},
      {16 / 3.5, {TENSOR(16), TENSOR(24)}, {TAPS(16), PYRAMID(1)}},
      {32 / 3.5, {TENSOR(32), PYRAMID(1)}, {PYRAMID(1), PYRAMID(1)}},
      {9.25, {PYRAMID(1), PYRAMID(2)}, {PYRAMID(1), PYRAMID(2)}},
  };
  static const char *const formats[] = {"GRAY16_LE", "Y42B", "RGBx"};
  g_autoptr(GRand) random = seeded_random(4);
  for (size_t i = 0; i < G_N_ELEMENTS(switches) * G_N_ELEMENTS(formats); i++) {
    g_autoptr(Picture) in = picture_random(formats[i % 3], 113, 75, random);
    for (int above = 0; above <= 1; above++) {
      const char *way = (on_gpu() && i % 3 ? switches[i / 3].bytes : switches[i / 3].deep)[above];
      check_blur_by(strstr(way, "pyramid") ? way : on_back_end(way, true), in, 0,
                    switches[i / 3].sigma + (above ? 0.01 : -0.01), "replicate", NULL);
    }
  }
}

static void gaussians_with_alpha_on_both_sides_of_each_switch(void) {
  static const struct {
    int taps;
    const char *at, *beyond;
  } switches[] = {
      {4, TENSOR(4), TENSOR(8)}, {8, TENSOR(8), TENSOR(16)}, {16, TENSOR(16), PYRAMID(1)}};
  g_autoptr(GRand) random = seeded_random(9);
  for (size_t i = 0; i < 2 * G_N_ELEMENTS(switches); i++) {
    g_autoptr(Picture) in = picture_random(i % 2 ? "ARGB" : "BGRA", 301, 45, random);
    FOR_EACH_PIXEL (in, 3, x, y) /* nearly transparent, where errors are divided by least */
      *picture_at(in, 3, x, y) = 1 + *picture_at(in, 3, x, y) % (x < 100 ? 3 : 255);
    const int taps = switches[i / 2].taps;
    for (int above = 0; above <= 1; above++) {
      g_autofree char *description =
          g_strdup_printf("cudablur sigma=%g", taps / 3.5 + (above ? 0.01 : -0.01));
      g_autoptr(Harness) harness = harness_new(description);
      g_autoptr(Picture) out = harness_filter(harness, in);
      expect_algorithm(harness, above ? switches[i / 2].beyond : switches[i / 2].at);
      expect_same_on_cpu(description, in, 1);
    }
  }
}

/* The GPU reads these as they are, in strips of 480 pixels. */
static void packed_boxes_at_every_edge(void) {
  static const int widths[] = {1, 2, 3, 14, 479, 480, 481, 483, 495, 496, 497, 975};
  g_autoptr(GRand) random = seeded_random(8);
  for (size_t i = 0; i < 2 * G_N_ELEMENTS(widths); i++) {
    g_autoptr(Picture) in = picture_random(i % 2 ? "UYVY" : "YUY2", widths[i / 2], 19, random);
    if (i % 5 == 0)
      picture_interlace(in);
    for (int radius = 1; radius <= 7; radius++)
      check_blur(in, radius, -1, "replicate", random);
  }
}

/* Black and white make the largest sums, and only the GPU has taps of 16 bits or so many. */
static void the_back_ends_agree_on_hard_edges(void) {
  static const char *const blurs[] = {"cudablur radius=7", "cudablur sigma=0.7",
                                      "cudablur sigma=4.5", "cudablur sigma=4.6",
                                      "cudablur sigma=9.1"};
  g_autoptr(GRand) random = seeded_random(7);
  g_autoptr(Picture) in = picture_random("RGB", 700, 90, random);
  FOR_EACH_PIXEL (in, 0, x, y) {
    *picture_at(in, 0, x, y) = (x / 37 + y / 21) % 2 * 255;
    *picture_at(in, 1, x, y) = g_rand_int_range(random, 0, 700) < x ? 255 : 0;
  }
  for (size_t i = 0; i < G_N_ELEMENTS(blurs); i++) {
    expect_same_on_cpu(blurs[i], in, i > 0);
  }
}

static void rows_wider_than_a_block(void) {
  static const char *const formats[] = {"GRAY8", "RGB", "RGBx", "P010_10LE", "RGBA64_LE"};
  g_autoptr(GRand) random = seeded_random(5);
  for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Picture) in = picture_random(formats[i], i < 2 ? 16384 : 4999, 3, random);
    check_blur(in, 5, -1, "replicate", NULL);
    check_blur(in, i == 4 ? 1024 : 150, -1, "replicate", NULL);
    check_blur(in, 0, 2.2, "replicate", NULL);
    check_blur(in, 0, 6, "replicate", NULL);
  }
}

static void windows_larger_than_the_picture(void) {
  static const char *const formats[] = {"GRAY16_LE", "I420", "RGBA64_LE"};
  g_autoptr(GRand) random = seeded_random(6);
  for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Picture) in = picture_random(formats[i], 36, 60, random);
    g_autoptr(Picture) dot = picture_random(formats[i], 1, 1, random);
    check_blur(in, 1024, -1, "replicate", NULL);
    check_blur(in, 0, i == 0 ? 1024 : 100, "replicate", NULL);
    check_blur(dot, 1024, -1, "black", NULL);
    check_blur(dot, 0, 1024, "replicate", NULL);
  }
}

static void flat_pictures_stay_flat(void) {
  static const char *const settings[] = {"radius=1",  "radius=64", "radius=1024", "sigma=0.001",
                                         "sigma=4.5", "sigma=21",  "sigma=1024"};
  g_autoptr(Harness) harness = harness_new("cudablur");
  for (const char *const *format = all_formats; *format; format++) {
    for (size_t i = 0; i < 3 * G_N_ELEMENTS(settings); i++) {
      g_autoptr(Picture) in = picture_flat(*format, 37, 21, (double)(i % 3) / 2);
      element_set(harness->element, "sigma=-1");
      element_set(harness->element, settings[i / 3]);
      g_autoptr(Picture) out = harness_filter(harness, in);
      expect_close(out, in, 0, settings[i / 3]);
    }
  }
}

/* White but for one black pixel, whose share of a window rounds to a known drop. */
static void full_range_4k_neither_overflows_nor_loses_depth(void) {
  g_autoptr(Picture) in = picture_flat("GRAY16_LE", 3840, 2160, 1);
  g_autoptr(Picture) expected = picture_flat("GRAY16_LE", 3840, 2160, 1);
  *picture_at(in, 0, 2000, 1100) = 0;
  g_autoptr(Picture) widest = filter_once("cudablur radius=1024", in);
  expect_close(widest, expected, 0, "radius 1024");
  FOR_EACH_PIXEL (expected, 0, x, y)
    if (abs(x - 2000) <= 100 && abs(y - 1100) <= 100)
      *picture_at(expected, 0, x, y) = (int)lround(65535 * (1 - 1.0 / (201 * 201)));
  g_autoptr(Picture) narrower = filter_once("cudablur radius=100", in);
  expect_close(narrower, expected, 0, "radius 100");
}

static void transparent_colour_does_not_bleed(void) {
  g_autoptr(Picture) in = picture_new("RGBA", 160, 8);
  FOR_EACH_PIXEL (in, 0, x, y) {
    *picture_at(in, x < 40 ? 0 : 1, x, y) = 255;
    *picture_at(in, 3, x, y) = x < 40 ? 255 : 0;
  }
  static const char *const blurs[] = {"cudablur radius=5", "cudablur sigma=3", "cudablur sigma=9"};
  for (size_t i = 0; i < G_N_ELEMENTS(blurs); i++) {
    g_autoptr(Picture) out = filter_once(blurs[i], in);
    expect(*picture_at(out, 0, 42, 4) == 255 && *picture_at(out, 1, 42, 4) == 0,
           "%s: the edge is not pure red", blurs[i]);
    expect(*picture_at(out, 1, 150, 4) == 255 && *picture_at(out, 3, 150, 4) == 0,
           "%s: transparent green was not kept", blurs[i]);
  }
}

static const Test tests[] = {
    TEST(box_equals_definition, ON_BOTH),
    TEST(gaussian_is_within_tolerance, ON_BOTH),
    TEST(box_on_both_sides_of_each_switch, ON_BOTH),
    TEST(gaussian_on_both_sides_of_each_switch, ON_BOTH),
    TEST(gaussians_with_alpha_on_both_sides_of_each_switch, ON_GPU),
    TEST(packed_boxes_at_every_edge, ON_BOTH),
    TEST(the_back_ends_agree_on_hard_edges, ON_GPU),
    TEST(rows_wider_than_a_block, ON_BOTH),
    TEST(windows_larger_than_the_picture, ON_BOTH),
    TEST(flat_pictures_stay_flat, ON_BOTH),
    TEST(full_range_4k_neither_overflows_nor_loses_depth, ON_BOTH),
    TEST(transparent_colour_does_not_bleed, ON_BOTH),
    {0},
};
SUITE("blur", tests)
