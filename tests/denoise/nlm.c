/* cudanlm against its two definitions. */
#include "tests/support/harness.h"

typedef struct {
  const char *format;
  int width, height;
  int search, patch, frames, lookahead;
  double sigma_r; /* or, if negative, the default filter with */
  double noise;
  bool interlaced;
  const char *algorithm; /* on CUDA, if it matters */
} Case;

#define TENSOR(radius) "patch sums on tensor cores to radius " #radius
#define REGISTERS "patch sums in registers"

/* In 8-bit code values. */
static double patch_distance(const Picture *here, const Picture *there, int c, int x, int y, int dx,
                             int dy, int patch) {
  const int reach_x = picture_radius_x(here, c, patch);
  const int reach_y = picture_radius_y(here, c, patch);
  double sum = 0;
  for (int v = -reach_y; v <= reach_y; v++) {
    for (int u = -reach_x; u <= reach_x; u++) {
      const double difference =
          picture_near(here, c, x, y, u, v) - picture_near(there, c, x, y, dx + u, dy + v);
      sum += difference * difference;
    }
  }
  return sum * pow(255.0 / here->max_code, 2);
}

static double weight_of(const Case *test, const Picture *here, const Picture *there, int c, int x,
                        int y, int dx, int dy) {
  if (test->sigma_r >= 0)
    return exp(-patch_distance(here, there, c, x, y, dx, dy, test->patch) /
               (2 * test->sigma_r * test->sigma_r));

  const bool is_rgb = GST_VIDEO_INFO_IS_RGB(&here->info);
  double mean = 0;
  for (int other = is_rgb ? 0 : c; other <= (is_rgb ? 2 : c); other++)
    mean += patch_distance(here, there, other, x, y, dx, dy, test->patch) / (is_rgb ? 3 : 1);
  mean /= (2 * picture_radius_x(here, c, test->patch) + 1) *
          (2 * picture_radius_y(here, c, test->patch) + 1);
  const double reach = picture_radius_y(here, c, test->search);
  return exp(-fmax(mean / (test->noise * test->noise) - 2, 0) /
             (is_rgb || test->frames > 1 ? 0.55 : 0.8)) *
         exp2(-1.8 * (dx * dx + dy * dy) / (reach * reach));
}

static int denoised_sample(Window window, const Case *test, int c, int x, int y) {
  const int reach_x = picture_radius_x(window.current, c, test->search);
  const int reach_y = picture_radius_y(window.current, c, test->search);
  double sum = 0;
  double total = 0;
  for (int frame = 0; frame < window.count; frame++) {
    for (int dy = -reach_y; dy <= reach_y; dy++) {
      for (int dx = -reach_x; dx <= reach_x; dx++) {
        const double weight =
            weight_of(test, window.current, window.frames[frame], c, x, y, dx, dy);
        sum += weight * picture_near(window.frames[frame], c, x, y, dx, dy);
        total += weight;
      }
    }
  }
  return (int)lround(sum / total);
}

static void check_nlm(const Case *test, GRand *random) {
  g_autofree char *description = g_strdup_printf(
      "cudanlm search-radius=%d patch-radius=%d frames=%d lookahead=%d sigma-r=%g noise=%g",
      test->search, test->patch, test->frames, test->lookahead, test->sigma_r, test->noise);
  g_autoptr(Picture) scene = picture_scene(test->format, test->width, test->height, 0);
  if (test->interlaced)
    picture_interlace(scene);
  g_autoptr(GPtrArray) clip = clip_new();
  for (int i = 0; i < test->frames + (test->frames > 1); i++)
    g_ptr_array_add(clip, picture_with_noise(scene, 12, random));

  g_autoptr(Harness) harness = harness_new(description);
  harness->strides = random;
  g_autoptr(GPtrArray) outputs = harness_filter_clip(harness, clip);
  if (test->algorithm)
    expect_algorithm(harness, on_gpu() ? test->algorithm : "shared patch sums");
  for (int i = 0; i < (int)clip->len; i += MAX(test->frames - 1, 1)) {
    const Window window = window_of(clip, i, test->frames, test->lookahead);
    g_autoptr(Picture) expected = picture_like(scene);
    FOR_EACH_SAMPLE (expected, c, x, y)
      *picture_at(expected, c, x, y) =
          c == 3 ? *picture_at(window.current, c, x, y) : denoised_sample(window, test, c, x, y);
    expect_close(outputs->pdata[i], expected, 1, description);
  }
}

static Case random_case(const char *format, GRand *random) {
  Case test = {.format = format};
  test.width = g_rand_int_range(random, 1, 40);
  test.height = g_rand_int_range(random, 1, 30);
  test.search = g_rand_int_range(random, 1, 4);
  test.patch = g_rand_int_range(random, 0, 3);
  test.frames = g_rand_int_range(random, 1, 4);
  test.lookahead = g_rand_int_range(random, 0, test.frames);
  test.sigma_r = 14 * (2 * test.patch + 1);
  test.noise = 12;
  test.interlaced = g_rand_int_range(random, 0, 4) == 0;
  return test;
}

static void classic_equals_definition(void) {
  g_autoptr(GRand) random = seeded_random(21);
  for (const char *const *format = all_formats; *format; format++) {
    const Case test = random_case(*format, random);
    check_nlm(&test, random);
  }
}

static void default_filter_equals_definition(void) {
  g_autoptr(GRand) random = seeded_random(22);
  for (const char *const *format = all_formats; *format; format++) {
    Case test = random_case(*format, random);
    test.sigma_r = -1;
    test.width += 16; /* in a few pixels, noise alone looks like a cut */
    test.height += 16;
    check_nlm(&test, random);
  }
}

static void every_patch_radius_across_tiles(void) {
  g_autoptr(GRand) random = seeded_random(23);
  for (int patch = 0; patch <= 7; patch++) {
    check_nlm(&(Case){"GRAY16_LE", 131, 26, 1, patch, 1, 0, -1, 12, false, REGISTERS}, random);
    check_nlm(&(Case){"Y42B", 131, 67, 1, patch, 1, 0, 14 * (2 * patch + 1), 0, false,
                      patch <= 4 ? TENSOR(4) : TENSOR(8)},
              random);
    check_nlm(&(Case){"I422_10LE", 131, 9, 1, patch, 1, 0, -1, 12, false, REGISTERS}, random);
    check_nlm(&(Case){"RGB", 66, 26, 1, patch, 1, 0, -1, 12, false, REGISTERS}, random);
  }
}

/* These take several tiles of offsets, or several launches for one row. */
static void the_widest_searches(void) {
  g_autoptr(GRand) random = seeded_random(24);
  check_nlm(&(Case){"GRAY16_LE", 12, 9, 20, 7, 1, 0, 200, 0, false, REGISTERS}, random);
  check_nlm(&(Case){"RGBx", 5, 4, 20, 7, 1, 0, -1, 12, false, REGISTERS}, random);
  check_nlm(&(Case){"GRAY8", 67, 2, 20, 1, 4, 0, 42, 0, false, TENSOR(4)}, random);
  check_nlm(&(Case){"GRAY8", 67, 2, 20, 7, 1, 0, -1, 12, false, TENSOR(8)}, random);
  check_nlm(&(Case){"GRAY8", 130, 3, 20, 0, 10, 0, 14, 0, false, REGISTERS}, random);
}

/* With a tiny sigma-r only equal patches count, however large the differences beside them. */
static void large_differences_leave_no_rounding(void) {
  g_autoptr(GRand) random = seeded_random(25);
  g_autoptr(Picture) in = picture_random("GRAY16_LE", 113, 75, random);
  g_autoptr(Picture) out = filter_once("cudanlm sigma-r=1e-20 patch-radius=3", in);
  expect_close(out, in, 0, "a tiny sigma-r");
}

/* The hardest case for short floats: a dash whose many poor matches together weigh as much as its
 * own, so that the same rounding of all of them moves the result the most. */
static void the_back_ends_agree_on_lone_dashes(void) {
  enum { SPACING = 45, ACROSS = 16 };
  g_autoptr(GRand) random = seeded_random(26);
  g_autoptr(Picture) in = picture_new("GRAY8", SPACING * ACROSS, SPACING * 8);
  for (int i = 0; i < 8 * ACROSS; i++)
    for (int x = 0; x <= i % 3; x++)
      *picture_at(in, 0, i % ACROSS * SPACING + 20 + x, i / ACROSS * SPACING + 22) =
          g_rand_int_range(random, 180, 256);
  for (int i = 0; i < 24; i++) {
    g_autofree char *description =
        g_strdup_printf("cudanlm search-radius=20 %s=%g %s", i % 2 ? "noise" : "sigma-r",
                        (i % 2 ? 16 : 56) * (1 + 0.07 * (i % 12)) / (i >= 12 && i % 2 ? 2 : 1),
                        i < 12 ? "" : "patch-radius=7");
    expect_same_on_cpu(description, in, 1);
  }
}

static void black_and_white_stay(void) {
  static const char *const settings[] = {"cudanlm", "cudanlm noise=20", "cudanlm sigma-r=50"};
  for (size_t i = 0; i < 2 * G_N_ELEMENTS(settings); i++) {
    g_autoptr(Picture) in = picture_flat("Y444_16LE", 36, 60, (double)(i % 2));
    g_autoptr(Picture) out = filter_once(settings[i / 2], in);
    expect_close(out, in, 0, settings[i / 2]);
  }
}

static const Test tests[] = {
    TEST(classic_equals_definition, ON_BOTH),
    TEST(default_filter_equals_definition, ON_BOTH),
    TEST(every_patch_radius_across_tiles, ON_BOTH),
    TEST(the_widest_searches, ON_BOTH),
    TEST(large_differences_leave_no_rounding, ON_BOTH),
    TEST(the_back_ends_agree_on_lone_dashes, ON_GPU),
    TEST(black_and_white_stay, ON_BOTH),
    {0},
};
SUITE("nlm", tests)
