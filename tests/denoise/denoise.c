/* Both denoisers, blind, on generated shots with noise like a camera's. Each floor in dB lies a few
 * tenths below what they reach, so that a loss of quality shows. */
#include "tests/support/faults.h"
#include "tests/support/harness.h"

#include <glib/gstdio.h>

enum { WIDTH = 256, HEIGHT = 192, FRAMES = 7 };

static const char *const denoisers[] = {"cudanlm frames=5 lookahead=2", "cudadenoise lookahead=2",
                                        NULL};

/* A pan over shading, edges and a weave, with a dark square that crosses it fast. From 0 to 255. */
static double shot_at(int seed, int frame, int c, int x, int y) {
  const int u = x + 2 * frame;
  const int v = y + frame;
  if (abs(x - 40 - 21 * frame) < 14 && abs(y - 90) < 14)
    return 35;
  const int tile = (u / (37 + 9 * seed) + v / 29 + seed) % 3;
  const double weave = tile == 1 ? 9 * sin(0.9 * u + 0.2 * v) * sin(0.7 * v) : 0;
  return 95 + 35 * tile + 55 * sin(0.021 * u + 2.1 * seed + c) * cos(0.017 * v + seed) + weave;
}

static GPtrArray *shot(const char *format, int seed) {
  GPtrArray *clip = clip_new();
  for (int frame = 0; frame < FRAMES; frame++) {
    Picture *picture = picture_new(format, WIDTH, HEIGHT);
    FOR_EACH_SAMPLE (picture, c, x, y)
      *picture_at(picture, c, x, y) = (int)lround(
          shot_at(seed, frame, c, x * WIDTH / picture->width[c], y * HEIGHT / picture->height[c]) *
          picture->max_code / 255);
    g_ptr_array_add(clip, picture);
  }
  return clip;
}

static double deviation_at(double level) {
  return 13 - 10 * level / 255;
}

/* Grains wider than a pixel, strongest in the shadows. */
static Picture *with_grain(const Picture *clean, GRand *random) {
  static const double taps[] = {0.3, 0.9055, 0.3}; /* their squares sum to 1 */
  const double spread = 25;
  g_autoptr(Picture) gray = picture_flat(GST_VIDEO_INFO_NAME(&clean->info), WIDTH, HEIGHT, 0.5);
  g_autoptr(Picture) white = picture_with_noise(gray, spread, random);
  Picture *noisy = picture_like(clean);
  FOR_EACH_SAMPLE (clean, c, x, y) {
    double grain = 0;
    for (int i = 0; i < 9; i++)
      grain += taps[i % 3] * taps[i / 3] *
               (picture_near(white, c, x, y, i % 3 - 1, i / 3 - 1) - *gray->codes[c]);
    const int code = *picture_at(clean, c, x, y);
    const long sum = lround(code + grain / spread * deviation_at(255.0 * code / clean->max_code));
    *picture_at(noisy, c, x, y) = (int)CLAMP(sum, 0, clean->max_code);
  }
  return noisy;
}

/* `white` is a deviation, or 0 for grain. */
static GPtrArray *filmed(const GPtrArray *clean, double white) {
  g_autoptr(GRand) random = seeded_random(5);
  GPtrArray *clip = clip_new();
  for (guint i = 0; i < clean->len; i++)
    g_ptr_array_add(clip, white > 0 ? picture_with_noise(clean->pdata[i], white, random)
                                    : with_grain(clean->pdata[i], random));
  return clip;
}

static double mean_psnr(const GPtrArray *a, const GPtrArray *b, int c) {
  double sum = 0;
  for (guint i = 0; i < a->len; i++)
    sum += picture_psnr(a->pdata[i], b->pdata[i], c);
  return sum / a->len;
}

static double score(const char *description, const GPtrArray *noisy, const GPtrArray *clean,
                    int c) {
  g_autoptr(GPtrArray) out = filter_clip(description, noisy, NULL);
  return mean_psnr(out, clean, c);
}

static void quality_stays_above_its_floors(void) {
  static const struct {
    const char *description, *format;
    int component;
    double on_white, on_grain;
  } floors[] = {
      {"cudanlm", "GRAY8", 0, 32.6, 35.0},
      {"cudanlm frames=5 lookahead=2", "NV12", 0, 34.0, 36.9},
      {"cudadenoise frames=1", "GRAY8", 0, 34.4, 37.1},
      {"cudadenoise", "GRAY16_LE", 0, 36.1, 39.4},
      {"cudadenoise lookahead=2", "NV12", 0, 36.8, 40.0},
      {"cudadenoise lookahead=2", "P010_10LE", 2, 33.8, 37.2},
      {"cudadenoise lookahead=2", "BGRx", 1, 38.7, 43.0},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(floors); i++) {
    g_autoptr(GPtrArray) clean = shot(floors[i].format, 0);
    g_autoptr(GPtrArray) white = filmed(clean, 20);
    g_autoptr(GPtrArray) grainy = filmed(clean, 0);
    const double on_white = score(floors[i].description, white, clean, floors[i].component);
    const double on_grain = score(floors[i].description, grainy, clean, floors[i].component);
    expect(on_white > floors[i].on_white && on_grain > floors[i].on_grain, "%s, %s: %.2f, %.2f dB",
           floors[i].description, floors[i].format, on_white, on_grain);
  }
}

static double error_in(const Picture *a, const Picture *b, int left, int top, int side) {
  double sum = 0;
  for (int i = 0; i < side * side; i++) {
    const int x = left + i % side, y = top + i / side;
    sum += pow(*picture_at(a, 0, x, y) - *picture_at(b, 0, x, y), 2);
  }
  return sqrt(sum) / side;
}

static void every_brightness_loses_its_noise_beside_a_clean_banner(void) {
  g_autoptr(GRand) random = seeded_random(6);
  g_autoptr(Picture) clean = picture_new("GRAY8", WIDTH, HEIGHT);
  FOR_EACH_PIXEL (clean, 0, x, y)
    *picture_at(clean, 0, x, y) = 45 + x / 64 * 55;
  g_autoptr(Picture) noisy = with_grain(clean, random);
  FOR_EACH_PIXEL (noisy, 0, x, y)
    if (y >= 128)
      *picture_at(noisy, 0, x, y) = 16 + g_rand_int_range(random, 0, 2);
  for (const char *const *denoiser = denoisers; *denoiser; denoiser++) {
    g_autoptr(Picture) out = filter_once(*denoiser, noisy);
    for (int x = 8; x < WIDTH; x += 64)
      expect(error_in(out, clean, x, 40, 48) < error_in(noisy, clean, x, 40, 48) / 2,
             "%s leaves %g at x = %d", *denoiser, error_in(out, clean, x, 40, 48), x);
  }
}

static void texture_that_stays_is_not_noise(void) {
  g_autoptr(GRand) random = seeded_random(7);
  g_autoptr(Picture) gray = picture_flat("GRAY8", WIDTH, HEIGHT, 0.5);
  g_autoptr(Picture) sand = picture_with_noise(gray, 20, random);
  g_autoptr(GPtrArray) clip = clip_new();
  for (int i = 0; i < FRAMES; i++)
    g_ptr_array_add(clip, picture_with_noise(sand, 6, random));
  for (const char *const *denoiser = denoisers; *denoiser; denoiser++) {
    g_autoptr(GPtrArray) out = filter_clip(*denoiser, clip, NULL);
    const double error = error_in(out->pdata[3], sand, 0, 0, HEIGHT);
    expect(error < 4, "%s makes %g of an error of 6", *denoiser, error);
  }
}

static void a_moving_object_leaves_no_ghost(void) {
  g_autoptr(GPtrArray) clean = shot("GRAY8", 0);
  g_autoptr(GPtrArray) noisy = filmed(clean, 10);
  g_autoptr(GPtrArray) out = filter_clip("cudadenoise", noisy, NULL);
  for (int frame = 2; frame < FRAMES; frame++) {
    const double trail = error_in(out->pdata[frame], clean->pdata[frame], 21 * frame, 78, 24);
    expect(trail < 4, "an error of %g trails in frame %d", trail, frame);
  }
}

static void nothing_crosses_a_cut(void) {
  const char *description = "cudadenoise lookahead=2 noise=10";
  g_autoptr(GPtrArray) joined = clip_new();
  g_autoptr(GPtrArray) apart = clip_new();
  for (int seed = 0; seed < 2; seed++) {
    g_autoptr(GPtrArray) clean = shot("I420", seed);
    GPtrArray *noisy = filmed(clean, 10);
    g_ptr_array_extend_and_steal(apart, filter_clip(description, noisy, NULL));
    g_ptr_array_extend_and_steal(joined, noisy);
  }
  g_autoptr(GPtrArray) out = filter_clip(description, joined, NULL);
  for (guint i = 0; i < out->len; i++)
    expect_close(out->pdata[i], apart->pdata[i], 0, "across a cut");
}

static void fades_and_flashes_keep_their_brightness(void) {
  static const double gains[][FRAMES] = {{1, 0.98, 0.96, 0.94, 0.92, 0.9, 0.88},
                                         {1, 0.85, 0.7, 0.55, 0.4, 0.3, 0.2},
                                         {0.6, 0.6, 0.6, 1, 0.6, 0.6, 0.6}};
  for (size_t n = 0; n < G_N_ELEMENTS(gains); n++) {
    g_autoptr(GPtrArray) clean = shot("GRAY8", 0);
    for (int i = 0; i < FRAMES; i++)
      FOR_EACH_PIXEL ((Picture *)clean->pdata[i], 0, x, y)
        *picture_at(clean->pdata[i], 0, x, y) =
            (int)lround(gains[n][i] * *picture_at(clean->pdata[i], 0, x, y));
    g_autoptr(GPtrArray) noisy = filmed(clean, 6);
    g_autoptr(GPtrArray) out = filter_clip("cudadenoise", noisy, NULL);
    for (int i = 0; i < FRAMES; i++) {
      double bias = 0;
      FOR_EACH_PIXEL ((Picture *)out->pdata[i], 0, x, y)
        bias += *picture_at(out->pdata[i], 0, x, y) - *picture_at(clean->pdata[i], 0, x, y);
      bias /= WIDTH * HEIGHT;
      expect(fabs(bias) < 0.5, "change %zu, frame %d is off by %g", n, i, bias);
    }
  }
}

static void a_run_repeats_at_any_stride(void) {
  g_autoptr(GRand) strides = seeded_random(8);
  g_autoptr(GPtrArray) clean = shot("NV12", 1);
  g_autoptr(GPtrArray) noisy = filmed(clean, 0);
  g_autoptr(GPtrArray) first = filter_clip("cudadenoise", noisy, NULL);
  g_autoptr(GPtrArray) second = filter_clip("cudadenoise", noisy, strides);
  for (guint i = 0; i < first->len; i++)
    expect_close(second->pdata[i], first->pdata[i], 0, "a second run");
}

/* From 256 samples on, the rows of the working pictures are padded. */
static void a_frame_leaves_nothing_to_the_next(void) {
  static const char *const formats[] = {"GRAY8", "NV12", "RGBA64_LE"};
  g_autoptr(GRand) random = seeded_random(13);
  for (int width = 243; width < 600; width += 53) {
    g_autoptr(Picture) clean = picture_scene(formats[width % 3], width, 38, 0);
    g_autoptr(Picture) noisy = picture_with_noise(clean, 12, random);
    g_autoptr(Harness) harness = harness_new("cudadenoise frames=1 noise=12");
    g_autoptr(Picture) first = harness_filter(harness, noisy);
    g_autoptr(Picture) second = harness_filter(harness, noisy);
    expect_close(second, first, 0, "the same frame again");
  }
}

static void the_back_ends_score_alike(void) {
  static const char *const formats[] = {"GRAY8", "NV12", "I422_10LE", "RGBA64_LE", "GBR", NULL};
  for (const char *const *format = formats; *format; format++) {
    g_autoptr(GPtrArray) clean = shot(*format, 0);
    g_autoptr(GPtrArray) noisy = filmed(clean, 0);
    g_autoptr(GPtrArray) ours = filter_clip("cudadenoise lookahead=2", noisy, NULL);
    g_autoptr(GPtrArray) theirs = filter_clip("cudadenoise lookahead=2 backend=cpu", noisy, NULL);
    for (int c = 0; c < MIN(((Picture *)clean->pdata[0])->components, 3); c++) {
      const double gap = mean_psnr(ours, clean, c) - mean_psnr(theirs, clean, c);
      expect(fabs(gap) < 0.05, "%s: component %d differs by %g dB", *format, c, gap);
    }
  }
}

static void every_format_is_denoised_and_alpha_stays(void) {
  g_autoptr(GRand) random = seeded_random(9);
  for (const char *const *format = all_formats; *format; format++) {
    g_autoptr(Picture) clean = picture_scene(*format, 131, 99, 0);
    g_autoptr(GPtrArray) clip = clip_new();
    for (int i = 0; i < 2; i++)
      g_ptr_array_add(clip, picture_with_noise(clean, 12, random));
    for (int i = 0; i < 2 && (format - all_formats) % 3 == 0; i++)
      picture_interlace(clip->pdata[i]);
    g_autoptr(GPtrArray) out = filter_clip("cudadenoise", clip, random);
    for (int c = 0; c < MIN(clean->components, 3); c++) {
      const double gain =
          picture_psnr(out->pdata[1], clean, c) - picture_psnr(clip->pdata[1], clean, c);
      expect(gain > 8, "%s: component %d gains %g dB", *format, c, gain);
    }
    if (clean->components == 4)
      FOR_EACH_PIXEL (clean, 3, x, y)
        expect(*picture_at(out->pdata[1], 3, x, y) == *picture_at(clip->pdata[1], 3, x, y),
               "alpha");
  }
}

/* Chroma takes its groups from luma, which has none when it is left alone. */
static void chroma_alone_is_denoised_as_well(void) {
  g_autoptr(GRand) random = seeded_random(14);
  for (int i = 0; i < 2; i++) {
    g_autoptr(Picture) clean = picture_scene(i ? "Y444" : "I420", 128, 96, 0);
    g_autoptr(Picture) noisy = picture_with_noise(clean, 8, random);
    g_autoptr(Picture) both = filter_once("cudadenoise", noisy);
    g_autoptr(Picture) alone = filter_once("cudadenoise strength=0", noisy);
    FOR_EACH_PIXEL (noisy, 0, x, y)
      expect(*picture_at(alone, 0, x, y) == *picture_at(noisy, 0, x, y), "luma was touched");
    for (int c = 1; c < 3; c++) {
      const double score = picture_psnr(alone, clean, c);
      expect(score > picture_psnr(noisy, clean, c) + 6 && score > picture_psnr(both, clean, c) - 1,
             "%g dB alone, %g with luma", score, picture_psnr(both, clean, c));
    }
  }
}

static void what_is_removed_is_shown_around_gray(void) {
  g_autoptr(GRand) random = seeded_random(10);
  g_autoptr(Picture) clean = picture_scene("I420_10LE", 96, 64, 0);
  g_autoptr(Picture) noisy = picture_with_noise(clean, 8, random);
  g_autoptr(Picture) expected = filter_once("cudadenoise chroma-strength=0", noisy);
  g_autoptr(Picture) shown = filter_once("cudadenoise chroma-strength=0 show-removed=true", noisy);
  FOR_EACH_SAMPLE (noisy, c, x, y)
    *picture_at(expected, c, x, y) =
        512 + *picture_at(noisy, c, x, y) - *picture_at(expected, c, x, y);
  expect_close(shown, expected, 1, "the difference");
}

static void keep_puts_a_share_back(void) {
  static const char *const formats[] = {"I420_10LE", "BGRx"};
  g_autoptr(GRand) random = seeded_random(15);
  for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
    g_autoptr(Picture) clean = picture_scene(formats[i], 96, 64, 0);
    g_autoptr(Picture) noisy = picture_with_noise(clean, 8, random);
    g_autoptr(Picture) expected = filter_once("cudadenoise", noisy);
    g_autoptr(Picture) some = filter_once("cudadenoise keep=0.25", noisy);
    g_autoptr(Picture) all = filter_once("cudadenoise keep=1", noisy);
    FOR_EACH_SAMPLE (noisy, c, x, y)
      *picture_at(expected, c, x, y) =
          (3 * *picture_at(expected, c, x, y) + *picture_at(noisy, c, x, y) + 2) / 4;
    expect_close(some, expected, 1, "a quarter");
    expect_close(all, noisy, 0, "all of it");
  }
}

/* Three equal components make a brightness that is sqrt 3 times as strong, and no colour. */
static void colourless_rgb_is_denoised_as_gray_is(void) {
  static const char *const pairs[][2] = {{"GRAY8", "BGRx"}, {"GRAY16_LE", "RGBA64_LE"}};
  g_autoptr(GRand) random = seeded_random(12);
  for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
    g_autoptr(Picture) clean = picture_scene(pairs[i][0], 97, 66, 0);
    g_autoptr(Picture) gray = picture_with_noise(clean, 8, random);
    g_autoptr(Picture) rgb = picture_new(pairs[i][1], 97, 66);
    FOR_EACH_SAMPLE (rgb, c, x, y)
      *picture_at(rgb, c, x, y) = *picture_at(gray, 0, x, y);
    g_autoptr(Picture) expected = filter_once("cudadenoise noise=8", gray);
    g_autoptr(Picture) actual = filter_once("cudadenoise noise=13.8564", rgb);
    g_autoptr(Picture) removed = filter_once("cudadenoise noise=13.8564 show-removed=true", rgb);
    const int tolerance = gray->max_code / 255;
    FOR_EACH_SAMPLE (rgb, c, x, y) {
      const int result = *picture_at(expected, 0, x, y);
      const int shown = (gray->max_code + 1) / 2 + *picture_at(gray, 0, x, y) - result;
      expect(c == 3 || (abs(*picture_at(actual, c, x, y) - result) <= tolerance &&
                        abs(*picture_at(removed, c, x, y) - shown) <= tolerance),
             "%s: component %d at (%d, %d)", pairs[i][1], c, x, y);
    }
  }
}

/* tests/grain.py plays the table. This holds its measure on both back ends. */
static void the_grain_table_has_the_deviation_that_was_removed(void) {
  g_autoptr(GRand) random = seeded_random(16);
  g_autoptr(Picture) flat = picture_flat("P010_10LE", WIDTH, HEIGHT, 0.5);
  g_autoptr(Picture) noisy = picture_with_noise(flat, 6, random);
  g_autofree char *path = NULL;
  g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
  g_autoptr(Harness) harness = harness_new("cudadenoise");
  g_object_set(harness->element, "grain-table-location", path, NULL);
  g_autoptr(Picture) out = harness_filter(harness, noisy);
  g_autofree char *text = NULL;
  expect(g_file_get_contents(path, &text, NULL, NULL) && g_unlink(path) == 0, "there is no table");
  g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
  g_auto(GStrv) shifts = g_strsplit(lines[2], " ", 0);
  g_auto(GStrv) points = g_strsplit(lines[3], " ", 0);
  const double played = ldexp(32 * g_strtod(points[3], NULL), -(int)g_strtod(shifts[4], NULL));
  const double removed = error_in(out, noisy, 0, 0, HEIGHT) / 4;
  expect(fabs(played / removed - 1) < 0.1, "%g is played, of %g", played, removed);
}

static void count(int *notifications) {
  ++*notifications;
}

static void the_noise_is_reported(void) {
  g_autoptr(GRand) random = seeded_random(11);
  g_autoptr(Picture) clean = picture_scene("Y444", WIDTH, HEIGHT, 0);
  g_autoptr(Picture) in = picture_with_noise(clean, 4, random);
  g_autoptr(Picture) louder = picture_with_noise(clean, 12, random);
  memcpy(in->codes[0], louder->codes[0], sizeof(int) * WIDTH * HEIGHT);
  for (int i = 0; i < 2; i++) {
    g_autoptr(Harness) harness =
        harness_new(i ? "cudadenoise post-messages=1" : "cudanlm post-messages=1");
    g_autoptr(GstBus) bus = gst_bus_new();
    gst_element_set_bus(harness->element, bus);
    int notifications = 0;
    g_signal_connect_swapped(harness->element, "notify::estimated-noise", G_CALLBACK(count),
                             &notifications);
    harness_push(harness, in);
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ELEMENT);
    double luma = 0, chroma = 0;
    expect(message && gst_message_has_name(message, "cudafilters-noise"), "no message");
    gst_structure_get(gst_message_get_structure(message), "luma", G_TYPE_DOUBLE, &luma, "chroma",
                      G_TYPE_DOUBLE, &chroma, NULL);
    expect(fabs(luma - 12) < 1 && fabs(chroma - 4) < 0.5, "luma %g, chroma %g", luma, chroma);
    element_set(harness->element, "noise=3 post-messages=false");
    harness_push(harness, in);
    harness_push(harness, in);
    expect(notifications == 2, "%d notifications of two changes", notifications);
    expect(!gst_bus_pop_filtered(bus, GST_MESSAGE_ELEMENT), "an unwanted message");
  }
}

static void a_pixel_takes_at_most_64_bytes(void) {
  static const char *const formats[] = {"NV12", "P010_10LE", "v210", "Y444_16LE",
                                        "RGBA", "RGBA64_LE", NULL};
  for (const char *const *format = formats; *format; format++) {
    g_autoptr(Picture) in = picture_new(*format, 1280, 720);
    const size_t before = take_usage().live_bytes;
    picture_free(filter_once("cudadenoise", in));
    const double bytes = (double)(take_usage().peak_bytes - before) / (1280 * 720);
    expect(bytes <= 64, "%s takes %.1f", *format, bytes);
  }
}

static const Test tests[] = {
    TEST(quality_stays_above_its_floors, ON_BOTH | IS_SCORE),
    TEST(every_brightness_loses_its_noise_beside_a_clean_banner, ON_BOTH),
    TEST(texture_that_stays_is_not_noise, ON_BOTH | IS_SCORE),
    TEST(a_moving_object_leaves_no_ghost, ON_BOTH),
    TEST(nothing_crosses_a_cut, ON_BOTH),
    TEST(fades_and_flashes_keep_their_brightness, ON_BOTH | IS_SCORE),
    TEST(a_run_repeats_at_any_stride, ON_BOTH),
    TEST(a_frame_leaves_nothing_to_the_next, ON_BOTH),
    TEST(the_back_ends_score_alike, ON_GPU),
    TEST(every_format_is_denoised_and_alpha_stays, ON_BOTH),
    TEST(chroma_alone_is_denoised_as_well, ON_BOTH),
    TEST(what_is_removed_is_shown_around_gray, ON_BOTH),
    TEST(keep_puts_a_share_back, ON_BOTH),
    TEST(colourless_rgb_is_denoised_as_gray_is, ON_BOTH),
    TEST(the_grain_table_has_the_deviation_that_was_removed, ON_BOTH),
    TEST(the_noise_is_reported, ON_BOTH),
    TEST(a_pixel_takes_at_most_64_bytes, ON_BOTH),
    {0},
};
SUITE("denoise", tests)
