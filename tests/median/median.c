#include "tests/support/harness.h"

#define NETWORK "sorting network"
#define REGISTERS "bit planes in registers"
#define WORDS(count) "bit planes of " #count " words"
#define LANES(count, lanes) WORDS(count) " in " #lanes " lanes"
#define COLUMNS(blocks) "column histograms, " #blocks " to a multiprocessor"
#define GROUPS(blocks) "column histograms in groups, " #blocks " to a multiprocessor"
#define IN_TIME(count) "bit planes in time of " #count " words"
#define SORTED "sorted tiles"

typedef struct {
  const char *format;
  int width, height;
  int radius, frames, lookahead, percentile;
  const char *border;
  bool interlaced;
  const char *algorithm; /* of the full window, if it matters */
} Case;

/* The least code that more than `index` samples do not exceed. */
static int sample_at_index(const int *samples, int count, int index, int max_code) {
  int low = 0;
  for (int high = max_code; low < high;) {
    const int middle = (low + high) / 2;
    int at_most = 0;
    for (int i = 0; i < count; i++)
      at_most += samples[i] <= middle;
    if (at_most > index)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

static Picture *median_by_definition(Window window, const Case *test) {
  const Picture *in = window.current;
  Picture *out = picture_like(in);
  const size_t side = 2 * test->radius + 1;
  g_autofree int *samples = g_new(int, side *side *window.count);
  for (int c = 0; c < in->components; c++) {
    const int radius_x = picture_radius_x(in, c, test->radius);
    const int radius_y = picture_radius_y(in, c, test->radius);
    FOR_EACH_PIXEL (in, c, x, y) {
      int count = 0;
      for (int frame = 0; frame < window.count; frame++)
        for (int dy = -radius_y; dy <= radius_y; dy++)
          for (int dx = -radius_x; dx <= radius_x; dx++)
            samples[count++] = picture_near(window.frames[frame], c, x, y, dx, dy);
      *picture_at(out, c, x, y) =
          sample_at_index(samples, count, test->percentile * (count - 1) / 100, in->max_code);
    }
    picture_apply_border(out, in, c, test->border, radius_x, radius_y);
  }
  return out;
}

static bool has_hoppers_shared_memory(const Harness *harness) {
  return harness_device(harness)->shared_limit == 227 * 1024;
}

/* The window is full until the stream ends. */
static void check_algorithm(const char *description, const GPtrArray *clip, const Case *test) {
  g_autoptr(Harness) harness = harness_new(description);
  for (int i = 0; i < test->frames; i++)
    harness_push(harness, clip->pdata[i]);
  const char *on_cpu = g_str_equal(test->algorithm, NETWORK)          ? NETWORK
                       : test->radius == 0                            ? "bitwise search"
                       : ((Picture *)clip->pdata[0])->max_code == 255 ? "column histograms"
                                                                      : "sliding histogram";
  /* With less shared memory than Hopper's, the switches among the large windows lie elsewhere. */
  const bool is_large = strstr(test->algorithm, "column") || strstr(test->algorithm, "lanes") ||
                        (g_str_equal(test->algorithm, SORTED) && test->frames > 1);
  if (on_gpu() && is_large && !has_hoppers_shared_memory(harness))
    return;
  expect_algorithm(harness, on_gpu() ? test->algorithm : on_cpu);
}

/* Checks every frame of a short window, and of a long one the first, the middle and the last. */
static void check_median(const Case *test, GRand *random) {
  g_autofree char *description =
      g_strdup_printf("cudamedian3d radius=%d frames=%d lookahead=%d percentile=%d border=%s",
                      test->radius, test->frames, test->lookahead, test->percentile, test->border);
  const int length = test->frames > 1 ? test->frames + 2 : 1;
  g_autoptr(GPtrArray) clip = clip_random(test->format, test->width, test->height, length, random);
  for (int i = 0; i < length && test->interlaced; i++)
    picture_interlace(clip->pdata[i]);
  g_autoptr(GPtrArray) outputs = filter_clip(description, clip, random);
  if (test->algorithm)
    check_algorithm(description, clip, test);
  for (int i = 0; i < length; i++) {
    if (test->frames > 4 && i != 0 && i != length / 2 && i != length - 1)
      continue;
    g_autoptr(Picture) expected =
        median_by_definition(window_of(clip, i, test->frames, test->lookahead), test);
    expect_close(outputs->pdata[i], expected, 0, description);
  }
}

static void median_equals_definition(void) {
  static const char *const borders[] = {"replicate", "replicate", "copy", "black"};
  g_autoptr(GRand) random = seeded_random(11);
  for (const char *const *format = all_formats; *format; format++) {
    for (int largest = 1; largest < 10; largest *= 3) {
      Case test = {.format = *format};
      test.width = g_rand_int_range(random, 1, 200 / largest + 20);
      test.height = g_rand_int_range(random, 1, 30);
      test.radius = g_rand_int_range(random, largest / 3, largest + 1);
      test.frames = g_rand_int_range(random, 1, 5);
      test.lookahead = g_rand_int_range(random, 0, test.frames);
      test.percentile = g_rand_boolean(random) ? 50 : g_rand_int_range(random, 0, 101);
      test.border = borders[g_rand_int_range(random, 0, 4)];
      test.interlaced = g_rand_int_range(random, 0, 4) == 0;
      check_median(&test, random);
    }
  }
}

static void small_squares_in_every_format(void) {
  g_autoptr(GRand) random = seeded_random(12);
  for (const char *const *format = all_formats; *format; format++) {
    for (int radius = 1; radius <= 2; radius++) {
      check_median(&(Case){*format, 113, 75, radius, 1, 0, 50, "replicate", false, NULL}, random);
      check_median(&(Case){*format, 45, 9, 1, radius + 1, 1, 30, "replicate", false, NULL}, random);
      check_median(&(Case){*format, 170 / radius - 3, 23 * radius, 1, 3, radius - 1, 50,
                           "replicate", radius > 1, NETWORK},
                   random);
      check_median(&(Case){*format, radius, 3, radius, 1, 0, 50, "replicate", false, NULL}, random);
    }
  }
}

static void median_on_both_sides_of_each_switch(void) {
  static const struct {
    const char *format;
    int width, height, radius, frames, percentile;
    const char *algorithm;
  } cases[] = {
      /* Sorting network or bit planes. */
      {"GRAY8", 36, 60, 2, 1, 50, NETWORK},
      {"GRAY8", 36, 60, 2, 1, 45, WORDS(2)},
      {"GRAY8", 36, 60, 3, 1, 50, WORDS(3)},
      /* In registers or not, and each count of words, by time alone. */
      {"GRAY8", 41, 5, 0, 32, 50, REGISTERS},
      {"RGBA64_LE", 9, 5, 0, 32, 50, REGISTERS},
      {"GRAY16_LE", 40, 5, 0, 33, 0, IN_TIME(2)},
      {"GRAY8", 140, 5, 0, 64, 50, IN_TIME(2)},
      {"GRAY8", 40, 5, 0, 65, 100, IN_TIME(3)},
      {"NV12", 40, 5, 0, 97, 50, IN_TIME(4)},
      {"RGB", 45, 2, 0, 151, 50, IN_TIME(5)},
      {"GRAY16_LE", 40, 5, 0, 161, 50, IN_TIME(6)},
      {"GRAY16_LE", 70, 2, 0, 224, 10, IN_TIME(7)},
      {"P010_10LE", 40, 5, 0, 255, 50, IN_TIME(8)},
      {"RGB", 150, 9, 1, 3, 50, NETWORK},
      {"RGB", 150, 9, 1, 3, 45, REGISTERS},
      {"RGB", 150, 9, 1, 4, 50, WORDS(2)},
      /* Bit planes or column histograms. */
      {"GRAY8", 300, 40, 8, 1, 50, WORDS(14)},
      {"GRAY8", 300, 40, 9, 1, 50, COLUMNS(3)},
      {"RGB", 130, 9, 3, 3, 50, WORDS(6)},
      {"RGB", 130, 9, 4, 3, 50, COLUMNS(3)},
      /* Column histograms: without and with groups, and each count of resident blocks. */
      {"GRAY8", 280, 14, 11, 2, 0, COLUMNS(3)},
      {"GRAY8", 280, 14, 12, 1, 100, GROUPS(3)},
      {"GRAY8", 400, 6, 16, 1, 50, GROUPS(3)},
      {"Y42B", 400, 4, 17, 1, 50, GROUPS(2)},
      {"GRAY8", 600, 3, 26, 1, 50, GROUPS(2)},
      {"GRAY8", 600, 3, 27, 1, 50, GROUPS(1)},
      {"GRAY8", 500, 2, 63, 1, 50, GROUPS(1)},
      /* Sums past 65535 samples, and groups that would pass it too. */
      {"GRAY8", 9, 7, 63, 4, 50, GROUPS(1)},
      {"GRAY8", 9, 7, 63, 5, 50, "huge " GROUPS(1)},
      {"GRAY8", 3, 2, 63, 63, 100, "huge " GROUPS(1)},
      {"GRAY8", 3, 2, 63, 64, 70, "huge " COLUMNS(1)},
      /* Each count of words and of lanes. */
      {"GRAY16_LE", 140, 9, 4, 1, 100, WORDS(5)},
      {"GRAY16_LE", 140, 9, 5, 1, 0, WORDS(6)},
      {"GRAY16_LE", 140, 9, 7, 1, 50, WORDS(8)},
      {"GRAY16_LE", 140, 9, 4, 3, 50, WORDS(10)},
      {"GRAY8", 140, 2, 1, 33, 50, WORDS(12)},
      {"GRAY16_LE", 140, 3, 1, 41, 50, WORDS(16)},
      {"GRAY16_LE", 140, 3, 2, 20, 100, WORDS(19)},
      {"GRAY16_LE", 140, 3, 3, 10, 50, WORDS(22)},
      {"GRAY16_LE", 140, 3, 2, 23, 50, WORDS(26)},
      {"GRAY16_LE", 140, 2, 1, 89, 50, WORDS(32)},
      {"RGBA64_LE", 70, 2, 1, 138, 50, WORDS(40)},
      {"GRAY8", 70, 2, 1, 139, 100, LANES(22, 2)},
      {"GRAY16_LE", 140, 3, 3, 34, 50, LANES(40, 2)},
      {"GRAY16_LE", 140, 1, 2, 97, 30, LANES(26, 4)},
      {"GRAY16_LE", 70, 1, 2, 225, 50, LANES(26, 8)},
      {"GRAY16_LE", 40, 1, 7, 46, 50, LANES(22, 16)},
      {"GRAY16_LE", 20, 1, 7, 177, 50, LANES(40, 32)},
      /* Sorted tiles, where they cost less or nothing else fits. */
      {"GRAY16_LE", 20, 1, 7, 178, 50, SORTED},
      {"GRAY16_LE", 40, 70, 8, 1, 50, SORTED},
      {"GRAY16_LE", 70, 35, 7, 10, 50, SORTED},
      {"RGBA64_LE", 33, 5, 4, 10, 0, SORTED},
      {"I420_10LE", 7, 140, 17, 1, 70, SORTED},
  };
  g_autoptr(GRand) random = seeded_random(13);
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
    check_median(&(Case){cases[i].format, cases[i].width, cases[i].height, cases[i].radius,
                         cases[i].frames, cases[i].frames / 2, cases[i].percentile, "replicate",
                         false, cases[i].algorithm},
                 random);
}

/* Small enough for racecheck. */
static void each_use_of_shared_memory(void) {
  static const Case cases[] = {
      {"GRAY8", 40, 3, 3, 1, 0, 50, "replicate", false, WORDS(3)},
      {"GRAY16_LE", 20, 1, 3, 23, 0, 50, "replicate", false, LANES(22, 2)},
      {"GRAY8", 40, 2, 0, 33, 0, 50, "replicate", false, IN_TIME(2)},
      {"GRAY8", 40, 3, 9, 1, 0, 50, "replicate", false, COLUMNS(3)},
      {"GRAY8", 40, 3, 12, 1, 0, 50, "replicate", false, GROUPS(3)},
      {"GRAY16_LE", 40, 9, 12, 1, 0, 50, "replicate", false, SORTED},
      {"GRAY16_LE", 40, 2, 63, 1, 0, 50, "replicate", false, SORTED},
  };
  g_autoptr(GRand) random = seeded_random(17);
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
    check_median(&cases[i], random);
}

static int uneven_code(int kind, int code, int x, int y) {
  const int codes[] = {4090 + code % 12,                            /* a narrow range */
                       x > y ? 65535 - code % 3 : code % 2 * 20000, /* its ends */
                       code % 90 * 257,                             /* few levels */
                       code % 90 * 514 + code / 90 % 2};            /* in close pairs */
  return codes[kind];
}

/* Sorted tiles fit their bins to the histogram, so ties, gaps and narrow ranges matter. */
static void large_deep_windows_on_uneven_histograms(void) {
  static const int radii[] = {9, 33, 63};
  g_autoptr(GRand) random = seeded_random(15);
  for (int i = 0; i < 12; i++) {
    g_autoptr(GPtrArray) clip = clip_random("GRAY16_LE", 69 - 12 * (i / 4), 35, 1, random);
    Picture *in = clip->pdata[0];
    FOR_EACH_PIXEL (in, 0, x, y)
      *picture_at(in, 0, x, y) = uneven_code(i % 4, *picture_at(in, 0, x, y), x, y);
    const Case test = {
        .radius = radii[i / 4], .percentile = i % 5 ? 50 : 100 * (i % 2), .border = "replicate"};
    g_autofree char *description = g_strdup_printf("cudamedian3d frames=1 radius=%d percentile=%d",
                                                   test.radius, test.percentile);
    g_autoptr(Picture) actual = filter_once(description, in);
    g_autoptr(Picture) expected = median_by_definition(window_of(clip, 0, 1, 0), &test);
    expect_close(actual, expected, 0, description);
  }
}

static bool is_alone_in_time(Window window, int c, int x, int y, int side, double threshold) {
  int alike = 0;
  for (int frame = 0; frame < window.count; frame++)
    for (int i = 0; i < 9 && window.frames[frame] != window.current; i++)
      alike += side * (*picture_at(window.current, c, x, y) -
                       picture_near(window.frames[frame], c, x, y, i % 3 - 1, i / 3 - 1)) <
               threshold;
  return alike < window.count;
}

static Picture *despeckled_by_definition(Window window, const Case *test, double threshold) {
  Picture *own = (Picture *)window.current;
  Picture *out = median_by_definition(test->radius > 0 ? (Window){&own, 1, own} : window, test);
  threshold *= own->max_code / 255.0;
  FOR_EACH_SAMPLE (own, c, x, y) {
    const int lead = *picture_at(own, c, x, y) - *picture_at(out, c, x, y);
    if (abs(lead) < threshold ||
        (test->radius > 0 && !is_alone_in_time(window, c, x, y, lead < 0 ? -1 : 1, threshold)))
      *picture_at(out, c, x, y) = *picture_at(own, c, x, y);
  }
  return out;
}

static void threshold_equals_definition(void) {
  g_autoptr(GRand) random = seeded_random(16);
  for (int n = 0; all_formats[n / 3]; n++) {
    const int threshold = g_rand_int_range(random, 1, 50);
    Case test = {.radius = n % 3 == 0   ? n / 3 % 4
                           : n % 3 == 1 ? 1
                                        : 1 + n % 2,
                 .frames = n % 3 == 0   ? 1 + n % 5
                           : n % 3 == 1 ? 3
                                        : 1,
                 .percentile = 50,
                 .border = "replicate"};
    test.lookahead = g_rand_int_range(random, 0, test.frames);
    test.width = g_rand_int_range(random, 1, 50);
    g_autoptr(GPtrArray) clip =
        clip_random(all_formats[n / 3], test.width, g_rand_int_range(random, 1, 20), 5, random);
    for (guint i = 0; i < clip->len && n % 7 == 0; i++)
      picture_interlace(clip->pdata[i]);
    g_autofree char *description =
        g_strdup_printf("cudamedian3d radius=%d frames=%d lookahead=%d threshold=%d", test.radius,
                        test.frames, test.lookahead, threshold);
    g_autoptr(GPtrArray) outputs = filter_clip(description, clip, random);
    for (guint i = 0; i < clip->len; i++) {
      g_autoptr(Picture) expected = despeckled_by_definition(
          window_of(clip, (int)i, test.frames, test.lookahead), &test, threshold);
      expect_close(outputs->pdata[i], expected, 0, description);
    }
  }
}

/* A runner who is never twice in one place, and a wire that is thinner than the window. */
static void specks_go_and_things_stay(void) {
  g_autoptr(GPtrArray) clip = clip_new();
  g_autoptr(GPtrArray) clean = clip_new();
  for (int i = 0; i < 2 * 5; i++) {
    Picture *frame = picture_new("GRAY8", 90, 30);
    FOR_EACH_PIXEL (frame, 0, x, y)
      *picture_at(frame, 0, x, y) = x / 12 == i / 2 ? 200 : y == 20 + i / 2 && x >= 70 ? 10 : 90;
    *picture_at(frame, 0, 70 + 4 * (i / 2), 4) += i % 2 * 55;
    g_ptr_array_add(i % 2 ? clip : clean, frame);
  }
  g_autoptr(GPtrArray) outputs = filter_clip("cudamedian3d lookahead=1 threshold=20", clip, NULL);
  for (guint i = 0; i < clip->len; i++)
    expect_close(outputs->pdata[i], clean->pdata[i], 0, "a runner and a wire");
}

static void the_largest_window_of_all(void) {
  g_autoptr(GRand) random = seeded_random(14);
  check_median(&(Case){"GRAY16_LE", 2, 2, 63, 255, 127, 50, "replicate", false, NULL}, random);
}

static void black_and_white_stay_at_every_radius(void) {
  static const char *const formats[] = {"GRAY8", "GRAY16_LE", "P010_10LE"};
  g_autoptr(Harness) harness = harness_new("cudamedian3d frames=1");
  for (size_t i = 0; i < 2 * G_N_ELEMENTS(formats); i++) {
    g_autoptr(Picture) in = picture_flat(formats[i / 2], 19, 11, (double)(i % 2));
    for (int radius = 0; radius <= 63; radius++) {
      g_object_set(harness->element, "radius", radius, NULL);
      g_autoptr(Picture) out = harness_filter(harness, in);
      expect_close(out, in, 0, "a flat picture");
    }
  }
}

/* The median of a ramp is the ramp itself, edges included, and needs all 16 bits. */
static void full_range_4k_keeps_its_depth(void) {
  g_autoptr(Picture) in = picture_new("GRAY16_LE", 3840, on_gpu() ? 2160 : 130);
  FOR_EACH_PIXEL (in, 0, x, y)
    *picture_at(in, 0, x, y) = 65535 - 17 * x;
  g_autoptr(Picture) out = filter_once("cudamedian3d frames=1 radius=63", in);
  expect_close(out, in, 0, "a ramp");
}

static const Test tests[] = {
    TEST(median_equals_definition, ON_BOTH),
    TEST(small_squares_in_every_format, ON_BOTH),
    TEST(median_on_both_sides_of_each_switch, ON_BOTH),
    TEST(each_use_of_shared_memory, ON_GPU),
    TEST(large_deep_windows_on_uneven_histograms, ON_GPU),
    TEST(threshold_equals_definition, ON_BOTH),
    TEST(specks_go_and_things_stay, ON_BOTH),
    TEST(the_largest_window_of_all, ON_BOTH),
    TEST(black_and_white_stay_at_every_radius, ON_BOTH),
    TEST(full_range_4k_keeps_its_depth, ON_BOTH),
    {0},
};
SUITE("median", tests)
