/* cudamedian3d with motion=true, on pans whose motion is known. */
#include "tests/support/harness.h"

enum { W = 240, H = 150, FRAMES = 5, MIDDLE = FRAMES / 2 };

static const char DESPECKLE[] = "cudamedian3d lookahead=1 threshold=20 motion=true";

static GPtrArray *pan(const char *format, int seed, double dx, double dy) {
  GPtrArray *clip = clip_new();
  for (int i = 0; i < FRAMES; i++)
    g_ptr_array_add(clip, picture_waves(format, W, H, seed, i * dx, i * dy));
  return clip;
}

/* In the first component alone. */
static void draw_disc(Picture *picture, double cx, double cy, double radius, bool is_white) {
  FOR_EACH_PIXEL (picture, 0, x, y)
    if (hypot(x - cx, y - cy) <= radius)
      *picture_at(picture, 0, x, y) = is_white ? picture->max_code : 0;
}

static void expect_unchanged(const GPtrArray *clip, const char *what) {
  g_autoptr(GPtrArray) out = filter_clip(DESPECKLE, clip, NULL);
  for (int i = 1; i < FRAMES - 1; i++)
    expect_close(out->pdata[i], clip->pdata[i], 0, what);
}

/* One frame is brighter by a code and one is darker, so that the median and the maximum differ. */
static void the_window_follows_a_pan(void) {
  static const char *const formats[] = {"GRAY8", "NV12", "P010_10LE", "RGBA", "YUY2"};
  enum { EDGE = 24 };
  g_autoptr(GRand) random = seeded_random(30);
  for (size_t n = 0; n < G_N_ELEMENTS(formats); n++) {
    const int dx = 2 * g_rand_int_range(random, -4, 5), dy = 2 * g_rand_int_range(random, -4, 5);
    g_autoptr(GPtrArray) clip = pan(formats[n], (int)n, dx, dy);
    Picture *before = clip->pdata[MIDDLE - 1], *after = clip->pdata[MIDDLE + 1];
    FOR_EACH_SAMPLE (before, c, x, y) {
      *picture_at(before, c, x, y) += 1;
      *picture_at(after, c, x, y) += 2;
    }
    for (int rank = 1; rank <= 2; rank++) {
      g_autofree char *description =
          g_strdup_printf("cudamedian3d radius=0 lookahead=1 motion=true percentile=%d", 50 * rank);
      g_autoptr(GPtrArray) out = filter_clip(description, clip, random);
      const Picture *in = clip->pdata[MIDDLE];
      FOR_EACH_SAMPLE (in, c, x, y)
        expect(MIN(x, in->width[c] - x) < EDGE || MIN(y, in->height[c] - y) < EDGE ||
                   *picture_at(out->pdata[MIDDLE], c, x, y) == *picture_at(in, c, x, y) + rank,
               "%s by %d,%d: component %d at %d,%d", formats[n], dx, dy, c, x, y);
    }
  }
}

static void blotches_of_every_size_go(void) {
  static const char *const formats[] = {"GRAY8", "NV12", "I420_10LE", "RGBx", "GRAY16_LE"};
  g_autoptr(GRand) random = seeded_random(31);
  for (size_t n = 0; n < G_N_ELEMENTS(formats); n++) {
    const int dx = 2 * g_rand_int_range(random, -3, 4), dy = 2 * g_rand_int_range(random, -3, 4);
    g_autoptr(GPtrArray) clean = pan(formats[n], (int)n, dx, dy);
    g_autoptr(GPtrArray) dirty = pan(formats[n], (int)n, dx, dy);
    for (int width = 1; width <= 12; width++) {
      const int x = 40 + width % 4 * 50, y = 35 + (width - 1) / 4 * 40;
      draw_disc(dirty->pdata[MIDDLE], x + (width + 1) % 2 / 2.0, y, width / 2.0, width % 3);
    }
    g_autoptr(GPtrArray) out = filter_clip(DESPECKLE, dirty, random);
    for (int i = 1; i < FRAMES - 1; i++)
      expect_close(out->pdata[i], clean->pdata[i], 0, formats[n]);
  }
}

static void a_clean_pan_is_left_as_it_is(void) {
  g_autoptr(GPtrArray) clip = pan("NV12", 1, 3.4, -5.7);
  expect_unchanged(clip, "a pan");
}

static void a_frame_between_cuts_is_left_as_it_is(void) {
  g_autoptr(GPtrArray) clip = pan("GRAY8", 1, 2, 0);
  picture_free(clip->pdata[MIDDLE]);
  clip->pdata[MIDDLE] = picture_waves("GRAY8", W, H, 2, 0, 0);
  draw_disc(clip->pdata[MIDDLE], 100, 70, 3, true);
  expect_unchanged(clip, "dust");
  g_autoptr(GPtrArray) out =
      filter_clip("cudamedian3d radius=0 lookahead=1 motion=true", clip, NULL);
  expect_close(out->pdata[MIDDLE], clip->pdata[MIDDLE], 0, "the median");
}

/* Of the frames that have a neighbour on both sides. */
static int count_changes(const GPtrArray *clip) {
  g_autoptr(GPtrArray) out = filter_clip(DESPECKLE, clip, NULL);
  int count = 0;
  for (int i = 1; i < FRAMES - 1; i++)
    FOR_EACH_PIXEL ((Picture *)clip->pdata[i], 0, x, y)
      count += *picture_at(clip->pdata[i], 0, x, y) != *picture_at(out->pdata[i], 0, x, y);
  return count;
}

static void a_ball_in_flight_survives(void) {
  int harmed = 0;
  g_autoptr(GRand) random = seeded_random(32);
  for (int n = 0; n < 6; n++) {
    g_autoptr(GPtrArray) clip = pan("GRAY8", n, 2, -1);
    const double across = g_rand_double_range(random, 15, 50),
                 up = g_rand_double_range(random, 0, 20);
    for (int t = -MIDDLE; t <= MIDDLE; t++)
      draw_disc(clip->pdata[MIDDLE + t], W / 2.0 + across * t, H / 2.0 - up * t + 0.5 * t * t,
                2 + 0.7 * n, n % 2);
    harmed += count_changes(clip) > 0;
  }
  expect(harmed <= 1, "%d of the 6 balls are harmed", harmed);
}

/* Each finger is as narrow as a blotch, and is somewhere else in every frame. */
static void a_waving_hand_survives(void) {
  g_autoptr(GPtrArray) clip = pan("GRAY8", 3, 1, 0);
  for (int i = 0; i < FRAMES; i++) {
    const double swing = 0.6 * sin(1.3 * i), x = 120 + 50 * sin(swing), y = 140 - 50 * cos(swing);
    draw_disc(clip->pdata[i], x, y, 16, true);
    for (int finger = -2; finger <= 2; finger++)
      for (int along = 16; along < 42; along++)
        draw_disc(clip->pdata[i], x + along * sin(swing + 0.35 * finger),
                  y - along * cos(swing + 0.35 * finger), 3, true);
  }
  const int changes = count_changes(clip); /* it has 1,600 pixels in each of three frames */
  expect(changes < 3 * 1600 / 50, "%d pixels change", changes);
}

static const Test tests[] = {
    TEST(the_window_follows_a_pan, ON_BOTH),
    TEST(blotches_of_every_size_go, ON_BOTH),
    TEST(a_clean_pan_is_left_as_it_is, ON_BOTH),
    TEST(a_frame_between_cuts_is_left_as_it_is, ON_BOTH),
    TEST(a_ball_in_flight_survives, ON_BOTH),
    TEST(a_waving_hand_survives, ON_BOTH),
    {0},
};
SUITE("median-motion", tests)
