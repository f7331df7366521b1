/* cudastereo on what real cameras give: drift, sky, fences, wrong wiring and a calibration. */
#include "tests/stereo/views.h"

enum { WIDTH = 320, HEIGHT = 200 };

typedef double (*Scene)(int view, int x, int y);

static Picture *film(Scene scene, double noise) {
  g_autoptr(GRand) random = seeded_random(84);
  g_autoptr(Picture) frame = picture_new("GRAY8", 2 * WIDTH, HEIGHT);
  FOR_EACH_PIXEL (frame, 0, x, y)
    *picture_at(frame, 0, x, y) = (int)lround(scene(x / WIDTH, x % WIDTH, y));
  return picture_with_noise(frame, noise, random);
}

static const int MIDDLE[] = {70, 10, WIDTH - 80, HEIGHT - 20};

static double wall(int view, int x, int y) {
  return gravel(x + 20 * view, y, 0);
}

static double rolled_wall(int view, int x, int y) {
  return gravel(x + 20 * view, y - view * (0.6 + 1.4 * x / WIDTH), 0);
}

static void drift_is_measured_and_removed(void) {
  g_autoptr(Picture) in = film(rolled_wall, 1);
  g_autoptr(Harness) harness =
      harness_new("cudastereo disparities=48 fill-holes=false post-messages=true");
  g_autoptr(GstBus) bus = gst_bus_new();
  gst_element_set_bus(harness->element, bus);
  for (int aligns = 1; aligns >= 0; aligns--) {
    g_object_set(harness->element, "align-rows", aligns, NULL);
    g_autoptr(Picture) out = harness_filter(harness, in);
    const double right = share_within(out, MIDDLE, 19.7, 20.3);
    expect(aligns ? right > 0.99 : right < 0.7, "align-rows=%d gets %g right", aligns, right);
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ELEMENT);
    double matched = 0, error = 0;
    expect(message && gst_message_has_name(message, "cudafilters-stereo"), "no message");
    gst_structure_get(gst_message_get_structure(message), "matched", G_TYPE_DOUBLE, &matched,
                      "row-error", G_TYPE_DOUBLE, &error, NULL);
    expect(fabs(error - 1.3) < 0.2 && (!aligns || fabs(matched - 0.93) < 0.02),
           "row-error %g, matched %g", error, matched);
  }
  gst_bus_set_flushing(bus, TRUE); /* a waiting message would keep the element alive */
  if (on_gpu())
    expect_same_on_cpu("cudastereo output=all focal-length=500 baseline=70", in, 0);
}

static double swapped_wall(int view, int x, int y) {
  return wall(!view, x, y);
}

static double raw_wall(int view, int x, int y) {
  return wall(view, x, y + 7 * view);
}

static double blank_wall(int view, int x, int y) {
  return 120 + view + (x + y) / 50.0;
}

static void wrong_wiring_gets_one_warning(void) {
  static const struct {
    Scene scene;
    const char *word;
  } cases[] = {
      {swapped_wall, "swapped"}, {raw_wall, "not rectified"}, {wall, NULL}, {blank_wall, NULL}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Picture) in = film(cases[i].scene, 2);
    g_autoptr(Harness) harness = harness_new("cudastereo disparities=32");
    harness_push(harness, in);
    harness_push(harness, in);
    g_autofree char *warning = pop_message(harness->bus, GST_MESSAGE_WARNING);
    expect(cases[i].word ? warning && strstr(warning, cases[i].word) : !warning, "case %zu: %s", i,
           warning);
    expect(!pop_message(harness->bus, GST_MESSAGE_WARNING), "a second warning");
  }
}

static double poles_under_sky(int view, int x, int y) {
  const int on_pole = (x + 30 * view - 110) % 140;
  if (y >= 20 && y < 190 && on_pole >= 0 && on_pole < 16)
    return gravel(on_pole, y, 1) / 2;
  return y < 100 ? 200 : gravel(x + view * (2 + (y - 100) * 0.3), y, 0);
}

static void sky_is_no_obstacle(void) {
  static const int between[] = {132, 0, 112, 94}, pole[] = {113, 30, 10, 150};
  for (int noise = 0; noise <= 3; noise++) {
    g_autoptr(Picture) in = film(poles_under_sky, noise);
    g_autoptr(Picture) out = filter_once("cudastereo disparities=64", in);
    expect(share_within(out, between, 0, 0.1) > 0.95 && share_within(out, pole, 29, 31) > 0.95,
           "with noise of %d, %g of the sky is far", noise, share_within(out, between, 0, 0.1));
    g_autoptr(Picture) depth = filter_once(
        "cudastereo disparities=40 min-disparity=9 output=depth focal-length=9 baseline=99", in);
    expect(share_within(depth, between, 0, 256) < 0.05, "the sky has a depth");
  }
}

static void sky_can_be_ruled_out(void) {
  static const int between[] = {132, 0, 112, 94};
  g_autoptr(Picture) in = film(poles_under_sky, 2);
  g_autoptr(Picture) out = filter_once("cudastereo disparities=64 sky=false", in);
  expect(share_within(out, between, 0, 0.1) < 0.05, "there is sky");
}

/* A plain panel at a disparity of 30 before a wall. */
static struct { int left, right, top, level, wall; } panel;

static double panel_before_wall(int view, int x, int y) {
  const int u = x + 30 * view;
  return u >= panel.left && u < panel.right && y >= panel.top && y < 150
             ? panel.level
             : gravel(x + panel.wall * view, y, 3);
}

/* Also where the wall is so far that there could be sky, and where the panel leaves the picture. */
static void a_blank_surface_is_never_free_space(void) {
  for (int i = 0; i < 16; i++) {
    panel.left = 100;
    panel.right = i & 1 ? 2 * WIDTH : 260;
    panel.top = i & 2 ? 30 : 0;
    panel.level = i & 4 ? 20 : 225;
    panel.wall = i & 8 ? 1 : 10;
    g_autoptr(Picture) in = film(panel_before_wall, 2);
    g_autoptr(Picture) out = filter_once("cudastereo disparities=64", in);
    const int box[] = {100, panel.top, MIN(panel.right, WIDTH) - 100, 150 - panel.top};
    expect(share_within(out, box, 0, 28) < 0.1, "case %d: %g is too far", i,
           share_within(out, box, 0, 28));
  }
}

static void a_plain_pole_keeps_half_confidence(void) {
  for (int width = 8; width <= 16; width += 4) {
    panel.left = 150;
    panel.right = 150 + width;
    panel.top = 20;
    panel.level = 30;
    panel.wall = 10;
    g_autoptr(Picture) in = film(panel_before_wall, 2);
    g_autoptr(Picture) out = filter_once("cudastereo disparities=64 min-confidence=0.5", in);
    const double found = share_within(out, (int[]){150, 20, width, 130}, 28, 32);
    expect(found > 0.8, "%g of a pole %d wide is found", found, width);
  }
}

static double nothing(int view G_GNUC_UNUSED, int x G_GNUC_UNUSED, int y G_GNUC_UNUSED) {
  return 120;
}

static void a_blank_picture_has_no_depth(void) {
  for (int noise = 0; noise <= 4; noise += 2) {
    g_autoptr(Picture) in = film(nothing, noise);
    g_autoptr(Picture) out = filter_once("cudastereo disparities=64", in);
    expect(share_within(out, MIDDLE, 0, 64) < 0.01, "with noise of %d, %g is valid", noise,
           share_within(out, MIDDLE, 0, 64));
  }
}

static double shaded_wall(int view, int x, int y) {
  return wall(view, x, y) * (view ? 0.4 + 0.6 * x / WIDTH : 1);
}

static double mean_confidence(const char *more, const Picture *in) {
  g_autofree char *description =
      g_strconcat("cudastereo disparities=48 output=confidence ", more, NULL);
  g_autoptr(Picture) out = filter_once(description, in);
  double sum = 0;
  FOR_EACH_PIXEL (out, 0, x, y)
    sum += *picture_at(out, 0, x, y) / 65535.0;
  return sum / (WIDTH * HEIGHT);
}

static void shading_and_spare_bits_do_no_harm(void) {
  g_autoptr(Picture) even = film(wall, 1);
  g_autoptr(Picture) shaded = film(shaded_wall, 1);
  const double usual = mean_confidence("", even), matched = mean_confidence("", shaded),
               unmatched = mean_confidence("match-brightness=false", shaded);
  expect(matched > usual - 0.05 && unmatched < usual - 0.2, "%g, shaded %g and %g", usual, matched,
         unmatched);
  if (on_gpu())
    expect_same_on_cpu("cudastereo disparities=48", shaded, 0);
  g_autoptr(Picture) low = picture_new("GRAY16_LE", 2 * WIDTH, HEIGHT);
  g_autoptr(Picture) high = picture_like(low);
  FOR_EACH_PIXEL (low, 0, x, y) {
    *picture_at(low, 0, x, y) = 16 * *picture_at(even, 0, x, y);
    *picture_at(high, 0, x, y) = 256 * *picture_at(even, 0, x, y);
  }
  g_autoptr(Picture) from_low = filter_once("cudastereo disparities=48", low);
  g_autoptr(Picture) from_high = filter_once("cudastereo disparities=48", high);
  expect_close(from_low, from_high, 64, "twelve bits in sixteen");
}

static int period, fence_disparity;

static double fence(int view, int x, int y) {
  const int u = x + view * fence_disparity;
  const bool is_fence = y >= 30 && y < 170 && u >= 100 && u < 290;
  return is_fence ? 128 + 60 * tanh(3 * sin(2 * G_PI * u / period)) : gravel(x + 5 * view, y, 0);
}

static void a_fence_is_right_or_invalid_at_half_confidence(void) {
  static const int inside[] = {105, 35, 180, 130}, behind[] = {20, 2, 280, 20};
  static const double noises[] = {0, 0.5, 1, 2};
  for (int i = 0; i < 12; i++) {
    period = (int[]){7, 10, 16}[i / 4];
    fence_disparity = 5 + 3 * period;
    g_autoptr(Picture) in = film(fence, noises[i % 4]);
    g_autoptr(Picture) out = filter_once("cudastereo disparities=64 min-confidence=0.5", in);
    const double wrong = share_within(out, inside, 0, 64) -
                         share_within(out, inside, fence_disparity - 1, fence_disparity + 1);
    expect(wrong < 0.02 && share_within(out, behind, 4, 6) > 0.95,
           "a period of %d with noise of %g: %g is wrong", period, noises[i % 4], wrong);
  }
}

static double box_too_near(int view, int x, int y) {
  const int u = x + 80 * view;
  return y >= 40 && y < 160 && u >= 160 && u < 260 ? gravel(u, y, 2) : wall(view, x, y);
}

static void what_is_too_near_is_invalid(void) {
  g_autoptr(Picture) in = film(box_too_near, 1);
  g_autoptr(Picture) out = filter_once("cudastereo disparities=64 min-confidence=0.5", in);
  expect(share_within(out, (int[]){165, 45, 90, 110}, 0, 64) < 0.05, "the box is valid");
}

static void send_caps(Harness *harness, const char *more) {
  g_autofree char *caps =
      g_strconcat("video/x-raw, format=GRAY8, width=640, height=200, framerate=25/1, ", more, NULL);
  gst_harness_set_src_caps_str(harness->gst, caps);
}

static Picture *filter_as_is(Harness *harness, const Picture *in) {
  expect(gst_harness_push(harness->gst, harness_buffer(harness, in)) == GST_FLOW_OK, "%s",
         pop_message(harness->bus, GST_MESSAGE_ERROR));
  return harness_pull(harness);
}

static void depth_follows_the_caps_unless_told_otherwise(void) {
  static const struct {
    const char *change;
    double depth, focal_length;
  } steps[] = {{"output=all", 600 * 90 / 25.0, 600},
               {"disparity-offset=0", 600 * 90 / 20.0, 600},
               {"focal-length=300 depth-unit=10", 300 * 9 / 20.0, 300}};
  g_autoptr(Picture) in = film(wall, 0);
  g_autoptr(Harness) harness = harness_new("cudastereo disparities=32");
  /* As after a scaler that halved the views. */
  send_caps(harness, "focal-length=1200.0, center-x=320.5, center-y=200.5, disparity-offset=10.0, "
                     "baseline=90.0, calibrated-width=640, calibrated-height=400");
  for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
    element_set(harness->element, steps[i].change);
    g_autoptr(Picture) out = filter_as_is(harness, in);
    expect(*picture_at(out, 0, 99, 50) == 20 * 256 &&
               *picture_at(out, 1, 99, 50) == steps[i].depth &&
               *picture_at(out, 2, 99, 50) > 50000 &&
               *picture_at(out, 3, 99, 50) == 257 * *picture_at(in, 0, 99, 50),
           "%s: a depth of %d", steps[i].change, *picture_at(out, 1, 99, 50));
    expect(harness_output_field(harness, "focal-length") == steps[i].focal_length &&
               harness_output_field(harness, "center-x") == 160 &&
               harness_output_field(harness, "baseline") == 90,
           "%s: the caps say %g", steps[i].change, harness_output_field(harness, "focal-length"));
  }
}

static void squeezed_views_get_wide_pixels_and_woven_ones_an_error(void) {
  g_autoptr(Picture) in = film(wall, 0);
  g_autoptr(Harness) harness = harness_new("cudastereo disparities=4");
  send_caps(harness, "pixel-aspect-ratio=1/1, multiview-mode=side-by-side, "
                     "multiview-flags=(GstFlagSet)4000:ffffffff");
  g_autoptr(Picture) out = filter_as_is(harness, in);
  expect(out->info.par_n == 2 && out->info.par_d == 1, "%d/%d", out->info.par_n, out->info.par_d);
  g_autoptr(Harness) woven = harness_new("cudastereo");
  send_caps(woven, "multiview-mode=row-interleaved");
  expect(gst_harness_push(woven->gst, harness_buffer(woven, in)) != GST_FLOW_OK, "it was split");
  expect_error(woven->bus, "row-interleaved", NULL);
}

static const Test tests[] = {
    TEST(drift_is_measured_and_removed, ON_BOTH),
    TEST(wrong_wiring_gets_one_warning, ON_BOTH),
    TEST(sky_is_no_obstacle, ON_BOTH),
    TEST(sky_can_be_ruled_out, ON_BOTH),
    TEST(a_blank_surface_is_never_free_space, ON_BOTH),
    TEST(a_plain_pole_keeps_half_confidence, ON_BOTH),
    TEST(a_blank_picture_has_no_depth, ON_BOTH),
    TEST(shading_and_spare_bits_do_no_harm, ON_BOTH),
    TEST(a_fence_is_right_or_invalid_at_half_confidence, ON_BOTH),
    TEST(what_is_too_near_is_invalid, ON_BOTH),
    TEST(depth_follows_the_caps_unless_told_otherwise, ON_BOTH),
    TEST(squeezed_views_get_wide_pixels_and_woven_ones_an_error, ON_BOTH),
    {0},
};
SUITE("stereo-scenes", tests)
