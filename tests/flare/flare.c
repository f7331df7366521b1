/* cudaflare with its built-in kernels. */
#include "tests/flare/light.h"

static const char *const kernels[] = {"glow", "star", "streak"};

static void light_up(Picture *picture, int x, int y, int code) {
  for (int c = 0; c < 3; c++)
    *picture_at(picture, c, x, y) = code;
}

static double total_of(const Picture *picture, int c) {
  double sum = 0;
  FOR_EACH_PIXEL (picture, c, x, y)
    sum += *picture_at(picture, c, x, y);
  return sum;
}

static void tent_equals_definition(void) {
  static const char *const yuv[] = {"bt601", "bt709", "bt2100-pq", "bt2100-hlg", "1:4:7:1"};
  static const char *const rgb[] = {"sRGB", LINEAR_RGB, "1:1:14:7", "1:1:4:1", "2:1:5:1"};
  g_autoptr(GRand) random = seeded_random(41);
  for (int i = 0; all_formats[i / 3]; i++) {
    const int width = g_rand_int_range(random, 1, 45);
    g_autoptr(Picture) in =
        picture_random(all_formats[i / 3], width, g_rand_int_range(random, 1, 40), random);
    if (in->components > 1)
      picture_set_colorimetry(in, (GST_VIDEO_INFO_IS_YUV(&in->info) ? yuv : rgb)[i % 5]);
    const Flare flare = {i % 4 * 0.25, i % 3 * 0.4, 0.75, i % 7 == 0, NULL, NULL};
    g_autofree char *description =
        g_strdup_printf("cudaflare kernel=tent threshold=%g knee=%g intensity=%g flare-only=%d",
                        flare.threshold, flare.knee, flare.intensity, flare.flare_only);
    g_autoptr(Harness) harness = harness_new(description);
    harness->strides = random;
    g_autoptr(Picture) actual = harness_filter(harness, in);
    g_autoptr(Picture) expected = flare_by_definition(in, &flare);
    expect_close(actual, expected, picture_tolerance(in), description);
  }
}

/* The far corner gets a millionth of the light, which sums that cancel would lose. */
static void tent_keeps_faint_light_far_from_a_highlight(void) {
  const double width = 1921;
  const double height = 541;
  g_autoptr(Picture) in = dark_picture((int)width, (int)height);
  picture_set_colorimetry(in, "1:1:14:7");
  light_up(in, 0, 0, 65535);
  g_autoptr(Picture) out =
      filter_once("cudaflare kernel=tent threshold=0 intensity=10000 flare-only=true", in);
  FOR_EACH_PIXEL (out, 1, x, y) {
    const double across = width - (x * (x + 1) + (width - 1 - x) * (width - x)) / (2 * width);
    const double down = height - (y * (y + 1) + (height - 1 - y) * (height - y)) / (2 * height);
    const double exact = 10000 * (1 - x / width) * (1 - y / height) / (across * down);
    const double got = gst_video_transfer_function_decode(GST_VIDEO_TRANSFER_SMPTE2084,
                                                          *picture_at(out, 1, x, y) / 65535.0);
    expect(fabs(got / exact - 1) < 0.02, "(%d, %d) has %g, not %g", x, y, got, exact);
  }
}

/* On a flat picture the tent changes nothing, so the flare is what passes the threshold. Each
 * signal must therefore start to flare just where the standards put its light. */
static void decoding_agrees_with_published_values(void) {
  static const struct {
    const char *colorimetry;
    double signal, light;
  } values[] = {
      {"sRGB", 0.5, 0.21404},
      {"1:1:5:1", 0.5, 0.25959},         /* BT.709 */
      {"1:1:14:7", 0.58069, 1},          /* PQ, 203 cd/m2 */
      {"1:1:14:7", 0.50808, 100 / 203.}, /* PQ, 100 cd/m2 */
      {"1:1:14:7", 0.75183, 1000 / 203.},
      {"1:1:15:7", 0.75, 1}, /* HLG */
      {"1:1:15:7", 0.5, 1 / 12. / 0.26496},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
    g_autoptr(Picture) in = picture_flat("RGBA64_LE", 4, 4, values[i].signal);
    picture_set_colorimetry(in, values[i].colorimetry);
    g_autoptr(Harness) harness = harness_new("cudaflare kernel=tent knee=0 intensity=100");
    g_object_set(harness->element, "threshold", values[i].light * 1.002, NULL);
    g_autoptr(Picture) above = harness_filter(harness, in);
    expect_close(above, in, 0, values[i].colorimetry);
    g_object_set(harness->element, "threshold", values[i].light * 0.998, NULL);
    g_autoptr(Picture) below = harness_filter(harness, in);
    expect(below->codes[0][0] > in->codes[0][0], "%s %g does not flare", values[i].colorimetry,
           values[i].signal);
  }
}

static void nothing_bright_changes_nothing(void) {
  g_autoptr(GRand) random = seeded_random(42);
  for (int i = 0; all_formats[i]; i++) {
    g_autoptr(Picture) in = picture_random(all_formats[i], 37, 22, random);
    g_autofree char *description = g_strdup_printf("cudaflare threshold=1.3 ghosts=2 kernel=%s",
                                                   i % 4 ? kernels[i % 4 - 1] : "tent");
    g_autoptr(Picture) out = filter_once(description, in);
    expect_close(out, in, 0, description);
  }
}

/* Four lights in the corners show between them the whole kernel: it is the same wherever the light
 * lies, symmetric, and sums to 1. */
static void built_in_kernels_do_not_wrap_and_sum_to_one(void) {
  enum { WIDTH = 61, HEIGHT = 43 };
  for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
    g_autoptr(Harness) harness =
        harness_new("cudaflare threshold=0 intensity=1 flare-only=true size=0.4");
    gst_util_set_object_arg(G_OBJECT(harness->element), "kernel", kernels[i]);
    g_autoptr(GPtrArray) responses = clip_new();
    for (int place = 0; place < 5; place++) {
      g_autoptr(Picture) in = dark_picture(WIDTH, HEIGHT);
      light_up(in, place < 4 ? place % 2 * (WIDTH - 1) : 20,
               place < 4 ? place / 2 * (HEIGHT - 1) : 30, 65535);
      g_ptr_array_add(responses, harness_filter(harness, in));
    }
    double sum = 0;
    for (int n = 0; n < 3 * (2 * WIDTH - 1) * (2 * HEIGHT - 1); n++) {
      const int c = n % 3;
      const int dx = n / 3 % (2 * WIDTH - 1) - (WIDTH - 1);
      const int dy = n / 3 / (2 * WIDTH - 1) - (HEIGHT - 1);
      const int code = *picture_at(responses->pdata[(dx < 0) + 2 * (dy < 0)], c,
                                   dx < 0 ? WIDTH - 1 + dx : dx, dy < 0 ? HEIGHT - 1 + dy : dy);
      sum += code / (3 * 65535.0);
      if (dx >= -20 && dx < WIDTH - 20 && dy >= -30 && dy < HEIGHT - 30)
        expect(abs(*picture_at(responses->pdata[4], c, 20 + dx, 30 + dy) - code) <= 1,
               "%s differs at offset (%d, %d)", kernels[i], dx, dy);
    }
    expect(fabs(sum - 1) < 0.02, "%s sums to %g", kernels[i], sum);
  }
}

static int count_spikes(const Picture *picture, int centre, int radius) {
  enum { STEPS = 360 };
  int ring[STEPS];
  int peak = 0;
  for (int i = 0; i < STEPS; i++) {
    ring[i] = *picture_at(picture, 1, centre + (int)lround(radius * cos(i * G_PI / 180)),
                          centre - (int)lround(radius * sin(i * G_PI / 180)));
    peak = MAX(peak, ring[i]);
  }
  int spikes = 0;
  for (int i = 0; i < STEPS; i++)
    spikes += ring[i] > peak / 4 && ring[(i + 1) % STEPS] <= peak / 4;
  return spikes;
}

static void the_star_follows_blades_and_angle(void) {
  g_autoptr(Picture) in = dark_picture(161, 161);
  light_up(in, 80, 80, 65535);
  g_autoptr(Harness) harness =
      harness_new("cudaflare kernel=star threshold=0 intensity=100 size=1 angle=30");
  for (int blades = 4; blades <= 6; blades++) {
    g_object_set(harness->element, "blades", blades, NULL);
    g_autoptr(Picture) out = harness_filter(harness, in);
    expect(count_spikes(out, 80, 60) == (blades == 5 ? 10 : blades), "%d blades give %d spikes",
           blades, count_spikes(out, 80, 60));
    expect(*picture_at(out, 1, 80 + 52, 80 - 30) > 4 * *picture_at(out, 1, 80 + 59, 80 - 12),
           "no spike at 30 degrees");
  }
}

static void size_is_a_share_of_the_height(void) {
  for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
    double near_share[2];
    for (int scale = 1; scale <= 2; scale++) {
      g_autoptr(Picture) in = dark_picture(200 * scale, 150 * scale);
      light_up(in, 100 * scale, 75 * scale, 65535);
      g_autofree char *description = g_strdup_printf(
          "cudaflare threshold=0 flare-only=true intensity=20 size=0.5 kernel=%s", kernels[i]);
      g_autoptr(Picture) out = filter_once(description, in);
      double near = 0;
      FOR_EACH_PIXEL (out, 1, x, y)
        near +=
            hypot(x - 100 * scale, y - 75 * scale) < 20.5 * scale ? *picture_at(out, 1, x, y) : 0;
      near_share[scale - 1] = near / total_of(out, 1);
    }
    expect(fabs(near_share[0] - near_share[1]) < 0.03, "%s keeps %g near at one size, %g at twice",
           kernels[i], near_share[0], near_share[1]);
  }
}

static double glow_by_definition(double size, int c, int dx, int dy) {
  const double squared_core = pow(0.1 * size * (1 + 0.12 * (1 - c)), 2) + 0.3;
  return pow(1 + (dx * dx + dy * dy) / squared_core, -1.35) / squared_core;
}

static void check_glow(Harness *harness, double size, int light_x, int light_y,
                       const char *algorithm) {
  enum { WIDTH = 151, HEIGHT = 110 };
  double sum = 0;
  for (int n = 0; n < 3 * (2 * WIDTH - 1) * (2 * HEIGHT - 1); n++)
    sum += glow_by_definition(size, n % 3, n / 3 % (2 * WIDTH - 1) - (WIDTH - 1),
                              n / 3 / (2 * WIDTH - 1) - (HEIGHT - 1)) /
           3;
  const double intensity = MIN(0.9 * sum / glow_by_definition(size, 2, 0, 0), 1e4);
  g_object_set(harness->element, "size", size / HEIGHT, "intensity", intensity, NULL);
  g_autoptr(Picture) in = dark_picture(WIDTH, HEIGHT);
  light_up(in, light_x, light_y, 65535);
  g_autoptr(Picture) out = harness_filter(harness, in);
  expect_algorithm(harness, algorithm);
  for (int c = 0; c < 3; c++) {
    FOR_EACH_PIXEL (out, c, x, y) {
      const double exact =
          65535 * intensity * glow_by_definition(size, c, x - light_x, y - light_y) / sum;
      expect(fabs(*picture_at(out, c, x, y) - exact) <= 0.015 * exact + 1,
             "size %g has %d at (%d, %d), not %g", size, *picture_at(out, c, x, y), x, y, exact);
    }
  }
}

static void the_glow_equals_its_definition_at_each_depth(void) {
  static const int places[][2] = {{0, 0}, {150, 109}, {75, 0}, {76, 53}, {77, 54}, {78, 55}};
  g_autoptr(Harness) harness = harness_new("cudaflare threshold=0 flare-only=true");
  for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
    check_glow(harness, 102, places[i][0], places[i][1], "convolution by FFT");
    check_glow(harness, 103, places[i][0], places[i][1], "convolution by FFT at depth 1");
    check_glow(harness, 204, places[i][0], places[i][1], "convolution by FFT at depth 1");
    check_glow(harness, 205, places[i][0], places[i][1], "convolution by FFT at depth 2");
    check_glow(harness, 440, places[i][0], places[i][1], "convolution by FFT at depth 2");
  }
}

static void a_light_moving_by_fractions_keeps_its_flare(void) {
  for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
    g_autoptr(Harness) harness =
        harness_new("cudaflare threshold=0 intensity=4 flare-only=true ghosts=3");
    gst_util_set_object_arg(G_OBJECT(harness->element), "kernel", kernels[i]);
    double first = 0;
    for (int eighths = 0; eighths <= 8; eighths++) {
      g_autoptr(Picture) in = dark_picture(160, 120);
      light_up(in, 70, 50, (8 - eighths) * 8000);
      light_up(in, 71, 50, eighths * 8000);
      g_autoptr(Picture) out = harness_filter(harness, in);
      first = eighths == 0 ? total_of(out, 1) : first;
      expect(fabs(total_of(out, 1) / first - 1) < 0.01, "%s: the total went from %g to %g",
             kernels[i], first, total_of(out, 1));
    }
  }
}

static void a_ghost_is_mirrored_with_colour_fringes(void) {
  g_autoptr(Picture) in = dark_picture(1200, 300);
  light_up(in, 200, 80, 65535);
  g_autoptr(Picture) out = filter_once(
      "cudaflare kernel=streak size=0.01 threshold=0 intensity=1000 ghosts=1 flare-only=true", in);
  double centre_x[3];
  for (int c = 0; c < 3; c++) {
    double sums[3] = {0};
    FOR_EACH_PIXEL (out, c, x, y) {
      const double code = x > 600 && y > 150 ? *picture_at(out, c, x, y) : 0;
      sums[0] += code;
      sums[1] += code * x;
      sums[2] += code * y;
    }
    centre_x[c] = sums[1] / sums[0];
    expect(c != 1 || hypot(centre_x[c] - 999, sums[2] / sums[0] - 219) < 1,
           "the ghost lies at (%g, %g)", centre_x[c], sums[2] / sums[0]);
  }
  expect(centre_x[0] > centre_x[1] + 1 && centre_x[1] > centre_x[2] + 1, "no fringes");
}

static void tint_is_an_srgb_colour(void) {
  g_autoptr(Picture) in = picture_flat("RGBA64_LE", 8, 8, 1);
  g_autoptr(Picture) expected = picture_flat("RGBA64_LE", 8, 8, 1);
  FOR_EACH_PIXEL (expected, 0, x, y) {
    *picture_at(expected, 1, x, y) = 0x8080;
    *picture_at(expected, 2, x, y) = 0;
  }
  g_autoptr(Picture) out = filter_once(
      "cudaflare kernel=tent threshold=0 intensity=1 flare-only=true tint=0xff8000", in);
  expect_close(out, expected, 8, "an orange flare");
}

static void the_back_ends_agree_on_every_kernel(void) {
  g_autoptr(GRand) random = seeded_random(43);
  for (int i = 0; all_formats[i]; i++) {
    g_autoptr(Picture) in = picture_random(all_formats[i], 113, 75, random);
    g_autofree char *description =
        g_strdup_printf("cudaflare ghosts=%d kernel=%s", i % 9, kernels[i % 3]);
    expect_same_on_cpu(description, in, picture_tolerance(in));
    expect_same_on_cpu("cudaflare kernel=tent threshold=0.3 ghosts=1 adapt=0.5", in,
                       picture_tolerance(in));
  }
}

/* Between them these take every radix of the GPU's FFT both ways, lines too long for shared memory,
 * more of those than one launch takes, and rows of every length that the tent tells apart. */
static void the_back_ends_agree_on_long_lines(void) {
  static const int sizes[][2] = {{9, 64},    {20, 96},   {5, 500},    {7, 720},   {12, 1080},
                                 {2, 40},    {3, 5000},  {290, 7300}, {4099, 3},  {4095, 2},
                                 {16384, 2}, {64, 9},    {96, 20},    {128, 5},   {80, 3},
                                 {140, 72},  {280, 141}, {240, 120},  {256, 128}, {384, 216}};
  g_autoptr(GRand) random = seeded_random(44);
  for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
    g_autoptr(Picture) in = picture_random("GRAY16_LE", sizes[i][0], sizes[i][1], random);
    expect_same_on_cpu("cudaflare kernel=glow size=0.01 flare-only=true", in,
                       picture_tolerance(in));
    expect_same_on_cpu("cudaflare kernel=tent flare-only=true", in, picture_tolerance(in));
  }
}

static const Test tests[] = {
    TEST(tent_equals_definition, ON_BOTH),
    TEST(tent_keeps_faint_light_far_from_a_highlight, ON_BOTH),
    TEST(decoding_agrees_with_published_values, ON_BOTH),
    TEST(nothing_bright_changes_nothing, ON_BOTH),
    TEST(built_in_kernels_do_not_wrap_and_sum_to_one, ON_BOTH),
    TEST(the_star_follows_blades_and_angle, ON_BOTH),
    TEST(size_is_a_share_of_the_height, ON_BOTH),
    TEST(the_glow_equals_its_definition_at_each_depth, ON_BOTH),
    TEST(a_light_moving_by_fractions_keeps_its_flare, ON_BOTH),
    TEST(a_ghost_is_mirrored_with_colour_fringes, ON_BOTH),
    TEST(tint_is_an_srgb_colour, ON_BOTH),
    TEST(the_back_ends_agree_on_every_kernel, ON_GPU),
    TEST(the_back_ends_agree_on_long_lines, ON_GPU),
    {0},
};
SUITE("flare", tests)
