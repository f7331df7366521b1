#include "tests/stereo/views.h"

typedef struct {
  const char *cost;
  int window, disparities, min_disparity;
  bool top_bottom, packed;
} Case;

static int cost_by_definition(const Views *views, const Case *test, int x, int y, int index) {
  const int d = test->min_disparity + index;
  if (index >= test->disparities || x - d < 0 || x - d >= views->width)
    return 255;
  if (g_str_equal(test->cost, "ad"))
    return abs(top_byte_at(views, 0, x, y) - top_byte_at(views, 1, x - d, y));
  if (g_str_equal(test->cost, "census"))
    return census_distance(views, x, y, d, test->window);
  int difference = 0;
  for (int dy = -test->window / 2; dy <= test->window / 2; dy++)
    for (int dx = -test->window / 2; dx <= test->window / 2; dx++)
      difference += is_darker(views, 0, x, y, dx, dy) - is_darker(views, 1, x - d, y, dx, dy);
  return abs(difference);
}

static Picture *volume_by_definition(const Picture *in, const Case *test) {
  const Views views = views_of(in, test->top_bottom);
  const int per_pixel = test->packed ? 4 : 1;
  Picture *volume = picture_new(test->packed ? "RGBA" : "GRAY8", views.width,
                                views.height * ((test->disparities + per_pixel - 1) / per_pixel));
  FOR_EACH_SAMPLE (volume, c, x, y)
    *picture_at(volume, c, x, y) =
        cost_by_definition(&views, test, x, y % views.height, y / views.height * per_pixel + c);
  return volume;
}

static void check_cost(const char *format, int width, int height, const Case *test, GRand *random) {
  g_autoptr(Picture) in = picture_random(format, test->top_bottom ? width : 2 * width,
                                         test->top_bottom ? 2 * height : height, random);
  g_autofree char *description =
      g_strdup_printf("cudastereocost cost=%s window=%d disparities=%d min-disparity=%d layout=%s",
                      test->cost, test->window, test->disparities, test->min_disparity,
                      test->top_bottom ? "top-bottom" : "side-by-side");
  g_autoptr(Harness) harness = harness_new(description);
  harness->strides = random;
  if (test->packed)
    gst_harness_set_sink_caps_str(harness->gst, "video/x-raw, format=RGBA");
  g_autoptr(Picture) actual = harness_filter(harness, in);
  g_autoptr(Picture) expected = volume_by_definition(in, test);
  expect_close(actual, expected, 0, description);
}

static void cost_equals_definition(void) {
  static const Case costs[] = {{"ad", .window = 4},     {"census", .window = 3},
                               {"census", .window = 5}, {"census", .window = 7},
                               {"rank", .window = 3},   {"rank", .window = 5},
                               {"rank", .window = 7},   {"rank", .window = 9}};
  g_autoptr(GRand) random = seeded_random(61);
  for (int i = 0; all_formats[i / 3]; i++) {
    Case test = costs[i % 3 == 0 ? 0 : i % 8];
    test.disparities = g_rand_int_range(random, 1, 24);
    test.min_disparity = g_rand_int_range(random, -12, 8);
    test.top_bottom = g_rand_boolean(random);
    test.packed = g_rand_boolean(random);
    const int width = g_rand_int_range(random, 1, 70);
    check_cost(all_formats[i / 3], width, g_rand_int_range(random, 1, 20), &test, random);
  }
}

static void wide_views_and_the_most_disparities(void) {
  g_autoptr(GRand) random = seeded_random(62);
  check_cost("RGBx", 1283, 2, &(Case){"ad", 5, 512, -100, false, false}, random);
  check_cost("GRAY16_LE", 601, 2, &(Case){"census", 3, 511, 3, false, true}, random);
  check_cost("GRAY8", 5, 3, &(Case){"ad", 5, 9, 16384, true, true}, random);
}

static void auto_layout_follows_the_caps(void) {
  g_autoptr(GRand) random = seeded_random(63);
  g_autoptr(Picture) plain = picture_random("GRAY8", 30, 20, random);
  g_autoptr(Picture) packed = picture_like(plain);
  FOR_EACH_PIXEL (plain, 0, x, y)
    *picture_at(packed, 0, y < 10 ? 29 - x : x, y < 10 ? y + 10 : 19 - y) =
        *picture_at(plain, 0, x, y);
  GST_VIDEO_INFO_MULTIVIEW_MODE(&packed->info) = GST_VIDEO_MULTIVIEW_MODE_TOP_BOTTOM;
  GST_VIDEO_INFO_MULTIVIEW_FLAGS(&packed->info) = GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_VIEW_FIRST |
                                                  GST_VIDEO_MULTIVIEW_FLAGS_LEFT_FLOPPED |
                                                  GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_FLIPPED;
  g_autoptr(Picture) actual = filter_once("cudastereocost cost=rank disparities=7", packed);
  g_autoptr(Picture) expected = volume_by_definition(plain, &(Case){"rank", 5, 7, 0, true, false});
  expect_close(actual, expected, 0, "right view first, both mirrored");
}

static void changing_the_disparities_renegotiates(void) {
  g_autoptr(GRand) random = seeded_random(64);
  g_autoptr(Picture) in = picture_random("NV12", 40, 12, random);
  g_autoptr(Harness) harness = harness_new("cudastereocost");
  for (int disparities = 9; disparities > 0; disparities -= 4) {
    g_object_set(harness->element, "disparities", disparities, NULL);
    g_autoptr(Picture) actual = harness_filter(harness, in);
    g_autoptr(Picture) expected =
        volume_by_definition(in, &(Case){"ad", 5, disparities, 0, false, false});
    expect_close(actual, expected, 0, "after a change");
  }
}

static void a_volume_of_4_gib_is_refused(void) {
  g_autoptr(Harness) harness = harness_new("cudastereocost disparities=512");
  gst_harness_set_src_caps_str(harness->gst,
                               "video/x-raw, format=GRAY8, width=8192, height=2048, framerate=1/1");
  expect_error(harness->bus, "disparities=512", "4.0", "GiB", NULL);
}

static const Test tests[] = {
    TEST(cost_equals_definition, ON_BOTH),
    TEST(wide_views_and_the_most_disparities, ON_BOTH),
    TEST(auto_layout_follows_the_caps, ON_BOTH),
    TEST(changing_the_disparities_renegotiates, ON_BOTH),
    TEST(a_volume_of_4_gib_is_refused, ON_BOTH),
    {0},
};
SUITE("stereocost", tests)
