/* cudastereo, on scenes whose disparity is known and against a plain implementation. */
#include "tests/stereo/matcher.h"

enum { WIDTH = 200, HEIGHT = 60 };

/* A texture that can be sampled between pixels. */
static double texture(double x, int y, int seed) {
  double sum = 0;
  for (int i = 1; i <= 12; i++)
    sum +=
        sin(x * (0.11 + 0.083 * i) + 1.7 * i * i + y * 0.37 * ((i * 5 + seed) % 7 - 3) + seed * i);
  return 0.5 + sum / 26;
}

/* A wall at one disparity, and from x = 100 to 149 of the left view a post at another. */
static Picture *scene_new(const char *format, double wall, double post) {
  Picture *frame = picture_new(format, 2 * WIDTH, HEIGHT);
  const Views views = views_of(frame, false);
  for (int i = 0; i < 2 * WIDTH * HEIGHT; i++) {
    const int view = i % 2;
    const int x = i / 2 % WIDTH;
    const int y = i / 2 / WIDTH;
    const bool on_post = x + view * post >= 100 && x + view * post < 150;
    const double level = texture(x + view * (on_post ? post : wall), y, on_post);
    *intensity_at(&views, view, x, y) = (int)lround(level * frame->max_code);
  }
  return frame;
}

static void expect_columns(const Picture *map, int first, int last, double value,
                           double tolerance) {
  for (int y = 0; y < HEIGHT; y++)
    for (int x = first; x <= last; x++)
      expect(fabs(*picture_at(map, 0, x, y) - value) <= tolerance, "(%d, %d) is %d, not %g", x, y,
             *picture_at(map, 0, x, y), value);
}

static void half_a_pixel_is_found_and_an_occlusion_reads_zero(void) {
  static const char *const formats[] = {"GRAY8", "GRAY16_LE", "BGRx"};
  for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Picture) in = scene_new(formats[i], 12.5, 32);
    g_autoptr(Picture) holes = filter_once("cudastereo disparities=48 fill-holes=false", in);
    expect_columns(holes, 20, 74, 12.5 * 256, 0.25 * 256);
    expect_columns(holes, 86, 94, 0, 0);
    expect_columns(holes, 105, 145, 32 * 256, 0.25 * 256);
    expect_columns(holes, 156, 195, 12.5 * 256, 0.25 * 256);
    g_autoptr(Picture) filled = filter_once("cudastereo disparities=48", in);
    expect_columns(filled, 86, 94, 12.5 * 256, 1.5 * 256);
  }
}

/* Inpainting reaches 8 rows, over which this floor rises by 2.7. */
static void a_floor_goes_on_where_the_right_camera_cannot_see(void) {
  g_autoptr(Picture) in = picture_new("GRAY8", 2 * WIDTH, HEIGHT);
  const Views views = views_of(in, false);
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < 2 * WIDTH; x++)
      *intensity_at(&views, x % 2, x / 2, y) =
          (int)lround(255 * texture((x >> 1) + x % 2 * (10 + y / 3.0), y, 0));
  g_autoptr(Picture) map = filter_once("cudastereo disparities=48", in);
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < 40; x++)
      expect(fabs(*picture_at(map, 0, x, y) / 256.0 - (10 + y / 3.0)) <= 3.5, "(%d, %d) is %d", x,
             y, *picture_at(map, 0, x, y));
}

static void a_known_shift_gives_the_known_depth(void) {
  g_autoptr(Picture) in = scene_new("GRAY8", 20, 20);
  g_autoptr(Harness) harness = harness_new("cudastereo disparities=40 output=depth");
  element_set(harness->element, "focal-length=700 baseline=60 min-disparity=-5");
  g_autoptr(Picture) near = harness_filter(harness, in);
  expect_columns(near, 30, 90, 700 * 60 / 20.0, 25);
  element_set(harness->element, "baseline=6000");
  g_autoptr(Picture) too_far = harness_filter(harness, in);
  expect_columns(too_far, 30, 90, 0, 0);
}

static void negative_and_zero_disparities(void) {
  g_autoptr(Picture) in = scene_new("GRAY8", -7, 0);
  g_autoptr(Harness) harness = harness_new("cudastereo disparities=300 min-disparity=-10");
  g_autoptr(Picture) shifted = harness_filter(harness, in);
  expect_columns(shifted, 10, 80, 3 * 128, 32);
  element_set(harness->element, "disparities=8 min-disparity=0");
  g_autoptr(Picture) from_zero = harness_filter(harness, in);
  expect_columns(from_zero, 110, 140, 1, 0);
  element_set(harness->element, "min-disparity=-10 output=depth focal-length=1 baseline=1");
  g_autoptr(Picture) behind = harness_filter(harness, in);
  expect_columns(behind, 10, 80, 0, 0);
}

static void colour_rises_with_disparity_and_is_black_where_invalid(void) {
  g_autoptr(Picture) in = scene_new("GRAY8", 10, 40);
  g_autoptr(Harness) harness = harness_new("cudastereo disparities=41 fill-holes=false");
  gst_harness_set_sink_caps_str(harness->gst, "video/x-raw, format={GRAY16_LE, BGRA}");
  picture_free(harness_filter(harness, in));
  element_set(harness->element, "output=color");
  g_autoptr(Picture) out = harness_filter(harness, in);
  static const int expected[3][5] = {
      {40, 0x3b, 0x52, 0x8b, 255}, {85, 0, 0, 0, 255}, {125, 0xfd, 0xe7, 0x25, 255}};
  for (int i = 0; i < 3; i++)
    for (int c = 0; c < 4; c++)
      expect(abs(*picture_at(out, c, expected[i][0], 30) - expected[i][1 + c]) <= 2,
             "component %d at x = %d is %d", c, expected[i][0],
             *picture_at(out, c, expected[i][0], 30));
}

/* Patches of noise at several disparities, of which a quarter of the right pixels do not match. */
static Picture *patchwork(const char *format, int width, int height, const Matcher *matcher,
                          GRand *random) {
  Picture *in = picture_random(format, 2 * width, height, random);
  const Views views = views_of(in, false);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      if (g_rand_int_range(random, 0, 4) > 0)
        *intensity_at(&views, 1, x, y) = *intensity_at(
            &views, 0, x + matcher->min_disparity + (x / 9 + y / 7) * 5 % matcher->disparities, y);
  return in;
}

static void check_picture(const Picture *in, const Matcher *matcher, GRand *random) {
  const Views views = views_of(in, false);
  g_autofree char *description = g_strdup_printf(
      "cudastereo align-rows=false match-brightness=false disparity-scale=128 disparities=%d "
      "min-disparity=%d paths=%d p1=%d p2=%d uniqueness=%d speckle-size=%d fill-holes=%d",
      matcher->disparities, matcher->min_disparity, matcher->paths, matcher->p1, matcher->p2,
      matcher->uniqueness, matcher->speckle_size, matcher->fills_holes);
  g_autoptr(Harness) harness = harness_new(description);
  harness->strides = random;
  g_autoptr(Picture) actual = harness_filter(harness, in);
  g_autoptr(Picture) confidence = NULL;
  g_autoptr(Picture) expected = match_by_definition(&views, matcher, &confidence);
  expect_close(actual, expected, 0, description);
  element_set(harness->element, "output=confidence");
  g_autoptr(Picture) actual_confidence = harness_filter(harness, in);
  expect_close(actual_confidence, confidence, 8, description);
  if (on_gpu())
    expect_algorithm(harness, matcher->disparities <= 32   ? "8 lanes a path"
                              : matcher->disparities <= 64 ? "16 lanes a path"
                                                           : "32 lanes a path");
  if (on_gpu())
    expect_algorithm(harness, matcher->disparities <= 128   ? "4 disparities a lane"
                              : matcher->disparities <= 256 ? "8 disparities a lane"
                                                            : "16 disparities a lane");
}

static void check_against_definition(const char *format, int width, int height,
                                     const Matcher *matcher, GRand *random) {
  g_autoptr(Picture) in = patchwork(format, width, height, matcher, random);
  check_picture(in, matcher, random);
}

/* Plain panels before a wall, under a blank sky. In the deep frames the top bits are unused. */
static void plain_surfaces_equal_the_definition(void) {
  g_autoptr(GRand) random = seeded_random(85);
  for (int round = 0; round < 8; round++) {
    g_autoptr(Picture) in = picture_new(round % 2 ? "GRAY16_LE" : "GRAY8", 2 * WIDTH, HEIGHT);
    const Views views = views_of(in, false);
    const int white = round % 2 ? 255 << round : 255, wall = round / 2 * 2;
    for (int i = 0; i < 2 * WIDTH * HEIGHT; i++) {
      const int view = i % 2, x = i / 2 % WIDTH, y = i / 2 / WIDTH;
      const int u = x + view * (15 + x / 60 * (y / 30));
      const bool on_panel = y > 4 * round && ((u > 30 && u < 42) || (u > 70 && u < 170 + y));
      const double noise = 0.004 * random_gaussian(random);
      const double level = on_panel ? 0.1 : y < 20 ? 0.9 : texture(x + view * wall, y, round);
      *intensity_at(&views, view, x, y) = (int)lround(white * CLAMP(level + noise, 0, 1));
    }
    check_picture(in, &(Matcher){24, 0, 4, 28, 85, 5, 25, round < 6}, random);
  }
}

static void the_matcher_equals_its_definition(void) {
  g_autoptr(GRand) random = seeded_random(81);
  for (int i = 0; all_formats[i]; i++) {
    Matcher matcher = {.paths = i % 2 ? 4 : 8, .fills_holes = i % 3 == 0};
    matcher.disparities = g_rand_int_range(random, 1, i % 4 ? 40 : 5);
    matcher.min_disparity = g_rand_int_range(random, -9, 4);
    matcher.p2 = i % 5 ? g_rand_int_range(random, 0, 86) : 85;
    matcher.p1 = g_rand_int_range(random, 0, matcher.p2 + 1);
    matcher.uniqueness = g_rand_int_range(random, 0, 20);
    matcher.speckle_size = g_rand_int_range(random, 0, 30);
    const int width = g_rand_int_range(random, 1, 114);
    check_against_definition(all_formats[i], width, g_rand_int_range(random, 1, 76), &matcher,
                             random);
  }
}

static void every_count_of_disparities_a_lane(void) {
  static const int counts[] = {127, 128, 129, 256, 257, 512, 32, 33, 64, 65};
  g_autoptr(GRand) random = seeded_random(82);
  for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
    check_against_definition(
        "GRAY8", i == 0 ? 801 : 150, i == 0 ? 4 : 9,
        &(Matcher){counts[i], -counts[i] / 2, i % 2 ? 8 : 4, 10, 85, 5, 6, i % 2}, random);
  check_against_definition("GRAY8", 1, 1, &(Matcher){1, 0, 8, 0, 0, 0, 0, true}, random);
  check_against_definition("GRAY8", 3, 70, &(Matcher){2, 0, 8, 5, 9, 0, 0, true}, random);
}

static void the_back_ends_agree_on_a_large_pair(void) {
  g_autoptr(GRand) random = seeded_random(83);
  g_autoptr(Picture) clean = picture_scene("GRAY8", 1282, 481, 0);
  g_autoptr(Picture) in = picture_with_noise(clean, 3, random);
  expect_same_on_cpu("cudastereo paths=8 speckle-size=400", in, 0);
}

static const Test tests[] = {
    TEST(half_a_pixel_is_found_and_an_occlusion_reads_zero, ON_BOTH),
    TEST(a_floor_goes_on_where_the_right_camera_cannot_see, ON_BOTH),
    TEST(a_known_shift_gives_the_known_depth, ON_BOTH),
    TEST(negative_and_zero_disparities, ON_BOTH),
    TEST(colour_rises_with_disparity_and_is_black_where_invalid, ON_BOTH),
    TEST(the_matcher_equals_its_definition, ON_BOTH),
    TEST(plain_surfaces_equal_the_definition, ON_BOTH),
    TEST(every_count_of_disparities_a_lane, ON_BOTH),
    TEST(the_back_ends_agree_on_a_large_pair, ON_GPU),
    {0},
};
SUITE("stereo", tests)
