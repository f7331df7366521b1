/* cudaflare with `adapt`, and on pixels that are transparent or not square. */
#include "tests/flare/light.h"

enum { WIDTH = 240, HEIGHT = 160 };

static const char *const kernels[] = {"glow", "star", "streak", "tent"};

/* Gently uneven, round `level` of white, with a square lamp whose corner may lie within a pixel. */
static Picture *scene_with_lamp(double level, double lamp, double left, double side) {
  Picture *picture = dark_picture(WIDTH, HEIGHT);
  for (int c = 0; c < 3; c++) {
    FOR_EACH_PIXEL (picture, c, x, y) {
      const double covered = CLAMP(MIN(x + 1 - left, left + side - x), 0, 1) *
                             CLAMP(MIN(y + 1 - left / 2, left / 2 + side - y), 0, 1);
      const double ground = level * (1 + 0.4 * sin(x / 17.0) * cos(y / 13.0));
      *picture_at(picture, c, x, y) = (int)lround(65535 * (ground + covered * (lamp - ground)));
    }
  }
  return picture;
}

/* In pixels of white. */
static double added_light(const Picture *in, const Picture *out) {
  double sum = 0;
  FOR_EACH_PIXEL (in, 1, x, y)
    sum += *picture_at(out, 1, x, y) - *picture_at(in, 1, x, y);
  return sum / 65535;
}

static int compare_codes(const void *a, const void *b) {
  return *(const int *)a - *(const int *)b;
}

static int median_code(Picture *picture) {
  qsort(picture->codes[1], (size_t)WIDTH * HEIGHT, sizeof(int), compare_codes);
  return picture->codes[1][WIDTH * HEIGHT / 2];
}

static void lamps_flare_at_night_and_daylight_is_not_fogged(void) {
  for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
    g_autofree char *plain = g_strconcat("cudaflare kernel=", kernels[i], NULL);
    g_autofree char *adapted = g_strconcat(plain, " adapt=1", NULL);
    g_autoptr(Picture) night = scene_with_lamp(0.01, 1, 100, 3);
    g_autoptr(Picture) faint = filter_once(plain, night);
    g_autoptr(Picture) clear = filter_once(adapted, night);
    expect(added_light(night, clear) > 50 * added_light(night, faint), "%s adds %g, and adapted %g",
           kernels[i], added_light(night, faint), added_light(night, clear));

    for (int side = 6; side < 100; side *= 4) {
      g_autoptr(Picture) day = scene_with_lamp(0.25, 1, 100, side);
      g_autoptr(Picture) out = filter_once(adapted, day);
      expect(added_light(day, out) > 1, "%s leaves the sun alone", kernels[i]);
      const double rise = (double)median_code(out) / median_code(day);
      expect(rise < 1.03, "%s with a sun of %d fogs by %g", kernels[i], side, rise);
    }
  }
}

static void expect_steady(double lamp, double flicker, double side, double speed) {
  g_autoptr(Harness) harness = harness_new("cudaflare adapt=1 flare-only=true");
  g_autoptr(Picture) black = dark_picture(WIDTH, HEIGHT);
  double before = 0;
  for (int frame = 0; frame < 20; frame++) {
    g_autoptr(Picture) in =
        scene_with_lamp(0.01, lamp * (frame % 2 ? 1 - flicker : 1), 102 + speed * frame, side);
    g_autoptr(Picture) out = harness_filter(harness, in);
    const double now = added_light(black, out);
    expect(now > 0.1 && (frame == 0 || fabs(now / before - 1) < 0.2),
           "a lamp of %g and %g pixels goes from %g to %g", lamp, side, before, now);
    before = now;
  }
}

static void a_small_light_does_not_blink(void) {
  for (int side = 1; side <= 3; side++)
    expect_steady(1, 0, side, 0.25);
  for (int tenths = 3; tenths <= 10; tenths++)
    expect_steady(tenths / 10.0, 0.08, 2, 0);
}

static void after_a_cut_it_settles_at_once(void) {
  g_autoptr(Picture) night = scene_with_lamp(0.01, 1, 60, 4);
  g_autoptr(Picture) day = scene_with_lamp(0.3, 1, 120, 30);
  g_autoptr(Harness) harness = harness_new("cudaflare adapt=1");
  for (int frame = 0; frame < 9; frame++) {
    const Picture *in = frame / 3 % 2 ? day : night;
    g_autoptr(Picture) actual = harness_filter(harness, in);
    g_autoptr(Picture) afresh = filter_once("cudaflare adapt=1", in);
    expect_close(actual, afresh, 1, "a cut");
  }
}

static void a_slow_change_of_the_scene_is_followed_smoothly(void) {
  g_autoptr(Harness) harness = harness_new("cudaflare adapt=1 flare-only=true");
  g_autoptr(Picture) black = dark_picture(WIDTH, HEIGHT);
  double totals[2];
  for (int frame = 0; frame < 2; frame++) {
    g_autoptr(Picture) in = scene_with_lamp(frame ? 0.3 : 0.25, 1, 100, 30);
    g_autoptr(Picture) out = harness_filter(harness, in);
    totals[frame] = added_light(black, out);
  }
  expect(fabs(totals[1] / totals[0] - 1) < 0.05, "a fifth more light took the flare from %g to %g",
         totals[0], totals[1]);
}

/* The flare 0.4 s after the scene has become a fifth brighter. */
static double flare_after_a_change(int frames) {
  g_autoptr(Harness) harness = harness_new("cudaflare adapt=1 flare-only=true");
  g_autoptr(Picture) black = dark_picture(WIDTH, HEIGHT);
  double total = 0;
  for (int frame = 0; frame <= frames; frame++) {
    g_autoptr(Picture) in = scene_with_lamp(frame ? 0.3 : 0.25, 1, 100, 30);
    harness_set_caps(harness, in);
    GstBuffer *buffer = harness_buffer(harness, in);
    GST_BUFFER_PTS(buffer) = 400 * GST_MSECOND * frame / frames;
    harness_push_buffer(harness, buffer);
    g_autoptr(Picture) out = harness_pull(harness);
    total = added_light(black, out);
  }
  return total;
}

static void it_adapts_as_quickly_at_any_frame_rate(void) {
  const double slow = flare_after_a_change(4), fast = flare_after_a_change(48);
  expect(fabs(slow / fast - 1) < 0.015, "%g at 10 frames a second, and %g at 120", slow, fast);
}

static void night_can_be_told(void) {
  static const char *const descriptions[] = {"cudaflare adapt=1 night=false",
                                             "cudaflare adapt=1 night=true", "cudaflare adapt=1"};
  for (int is_dark = 0; is_dark <= 1; is_dark++) {
    g_autoptr(Picture) in = scene_with_lamp(is_dark ? 0.01 : 0.2, 1, 100, 12);
    double added[3];
    for (int i = 0; i < 3; i++) {
      g_autoptr(Picture) out = filter_once(descriptions[i], in);
      added[i] = added_light(in, out);
    }
    expect(added[1] > 2 * added[0] && added[2] == added[is_dark],
           "by day %g, at night %g, and left alone %g", added[0], added[1], added[2]);
  }
}

static void the_back_ends_adapt_alike(void) {
  g_autoptr(GRand) random = seeded_random(191);
  for (int i = 0; all_formats[i]; i++) {
    g_autoptr(Picture) in = picture_random(all_formats[i], 30 + 7 * i, 43, random);
    expect_same_on_cpu(i % 2 ? "cudaflare adapt=1 intensity=9" : "cudaflare adapt=0.5 kernel=tent",
                       in, picture_tolerance(in));
  }
}

static void light_counts_by_its_alpha(void) {
  g_autoptr(Picture) black = dark_picture(WIDTH, HEIGHT);
  for (int adapts = 0; adapts <= 1; adapts++) {
    double totals[3];
    for (int halves = 0; halves <= 2; halves++) {
      g_autoptr(Picture) in = scene_with_lamp(0, 1, 100, 4);
      FOR_EACH_PIXEL (in, 3, x, y)
        *picture_at(in, 3, x, y) = 65535 * halves / 2;
      g_autoptr(Picture) out = filter_once(adapts ? "cudaflare flare-only=true adapt=1"
                                                  : "cudaflare flare-only=true intensity=10",
                                           in);
      totals[halves] = added_light(black, out);
    }
    expect(totals[0] == 0 && totals[1] > 0 && totals[1] < 0.51 * totals[2],
           "alphas of 0, 0.5 and 1 give %g, %g and %g", totals[0], totals[1], totals[2]);
  }
}

/* A squeezed picture gets every second column of the square one's flare, with twice the light. */
static void kernels_follow_the_pixel_aspect_ratio(void) {
  static const char *const settings[] = {"kernel=glow size=0.5", "kernel=glow size=1.4",
                                         "kernel=glow size=4", "kernel=star size=1.5",
                                         "kernel=streak"};
  for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
    g_autoptr(GPtrArray) flares = clip_new();
    for (int aspect = 1; aspect <= 2; aspect++) {
      g_autoptr(Picture) in = dark_picture(WIDTH / aspect, HEIGHT);
      in->info.par_n = aspect;
      *picture_at(in, 1, 100 / aspect, 80) = 65535;
      g_autofree char *description =
          g_strdup_printf("cudaflare flare-only=true threshold=0 intensity=%d %s",
                          (i == 4 ? 20 : 200) / aspect, settings[i]);
      g_ptr_array_add(flares, filter_once(description, in));
    }
    FOR_EACH_PIXEL ((const Picture *)flares->pdata[1], 1, x, y) {
      const int square = *picture_at(flares->pdata[0], 1, 2 * x, y);
      const int squeezed = *picture_at(flares->pdata[1], 1, x, y);
      expect(abs(squeezed - square) <= 2 + 0.03 * square, "%s has %d at (%d, %d), not %d",
             settings[i], squeezed, x, y, square);
    }
  }
}

static const Test tests[] = {
    TEST(lamps_flare_at_night_and_daylight_is_not_fogged, ON_BOTH),
    TEST(a_small_light_does_not_blink, ON_BOTH),
    TEST(after_a_cut_it_settles_at_once, ON_BOTH),
    TEST(a_slow_change_of_the_scene_is_followed_smoothly, ON_BOTH),
    TEST(it_adapts_as_quickly_at_any_frame_rate, ON_BOTH),
    TEST(night_can_be_told, ON_BOTH),
    TEST(the_back_ends_adapt_alike, ON_GPU),
    TEST(light_counts_by_its_alpha, ON_BOTH),
    TEST(kernels_follow_the_pixel_aspect_ratio, ON_BOTH),
    {0},
};
SUITE("flare-adapt", tests)
