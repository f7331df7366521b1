/* cudaredact's pixels against a brute-force definition. */
#include "plugin/element.h"
#include "tests/support/harness.h"

#include <glib/gstdio.h>
#include <png.h>

typedef enum { BOX, ELLIPSE, TRIANGLE } Kind;

typedef struct {
  Kind kind;
  int at[6]; /* x, y, width and height, or the corners */
} Shape;

typedef struct {
  Shape shapes[5];
  int count;
  bool inverts;
} Scene;

/* In system memory the element keeps to the CPU. So on the GPU this has it take its filter there.
 */
static Picture *redact(Harness *harness, const Picture *in, const Scene *scene) {
  harness_set_caps(harness, in);
  CfEngine *engine = &CF_ELEMENT(harness->element)->engine;
  cf_engine_close_filter(engine);
  engine->in.is_cuda = on_gpu();
  GstBuffer *buffer = harness_buffer(harness, in);
  for (const Shape *shape = scene->shapes; shape < scene->shapes + scene->count; shape++)
    if (shape->kind == ELLIPSE)
      gst_buffer_add_video_region_of_interest_meta(buffer, "face", shape->at[0], shape->at[1],
                                                   shape->at[2], shape->at[3]);
  expect(gst_harness_push(harness->gst, buffer) == GST_FLOW_OK, "%s",
         pop_message(harness->bus, GST_MESSAGE_ERROR));
  expect(!engine->host, "it ran on the CPU");
  return harness_pull(harness);
}

static Picture *redact_zones(const char *description, const Picture *in) {
  g_autoptr(Harness) harness = harness_new(description);
  return redact(harness, in, &(Scene){0});
}

/* No axis of the square or of the triangle separates them. */
static bool touches_triangle(const int *at, int x, int y) {
  for (int axis = 0; axis < 5; axis++) {
    const int next = (axis + 1) % 3;
    const int nx = axis < 3 ? at[2 * axis + 1] - at[2 * next + 1] : axis == 3;
    const int ny = axis < 3 ? at[2 * next] - at[2 * axis] : axis == 4;
    int least = G_MAXINT, most = G_MININT;
    for (int i = 0; i < 3; i++) {
      least = MIN(least, nx * (at[2 * i] - x) + ny * (at[2 * i + 1] - y));
      most = MAX(most, nx * (at[2 * i] - x) + ny * (at[2 * i + 1] - y));
    }
    if ((nx || ny) && (most <= MIN(nx, 0) + MIN(ny, 0) || least >= MAX(nx, 0) + MAX(ny, 0)))
      return false;
  }
  return true;
}

static bool touches(const Shape *shape, int x, int y) {
  const int *at = shape->at;
  if (shape->kind == TRIANGLE)
    return touches_triangle(at, x, y);
  if (shape->kind == BOX)
    return x >= at[0] && x < at[0] + at[2] && y >= at[1] && y < at[1] + at[3];
  const double u = at[0] + at[2] / 2.0;
  const double v = at[1] + at[3] / 2.0;
  return 2 * (pow((CLAMP(u, x, x + 1) - u) * at[3], 2) + pow((CLAMP(v, y, y + 1) - v) * at[2], 2)) <
         pow(at[2] * at[3], 2);
}

static bool is_covered(const Scene *scene, const Picture *in, int c, int x, int y) {
  const int across = 1 << in->info.finfo->w_sub[c];
  const int down = 1 << in->info.finfo->h_sub[c];
  bool covered = false;
  for (int i = 0; i < across * down; i++) {
    const int u = x * across + i % across;
    const int v =
        in->interlaced && down == 2 ? y / 2 * 4 + y % 2 + i / across * 2 : y * down + i / across;
    bool is_touched = false;
    for (int n = 0; n < scene->count; n++)
      is_touched |= touches(&scene->shapes[n], u, v);
    covered |= u < in->width[0] && v < in->height[0] && is_touched != scene->inverts;
  }
  return covered;
}

static char *random_scene(Scene *scene, const Picture *in, GRand *random) {
  GString *zones = g_string_new("zones=;");
  scene->count = g_rand_int_range(random, 0, 6);
  for (Shape *shape = scene->shapes; shape < scene->shapes + scene->count; shape++) {
    shape->kind = g_rand_int_range(random, 0, 3);
    for (int i = 0; i < (shape->kind == TRIANGLE ? 6 : 4); i++) {
      const int size = i % 2 ? in->height[0] : in->width[0];
      shape->at[i] = shape->kind != TRIANGLE && i >= 2
                         ? g_rand_int_range(random, 0, g_rand_boolean(random) ? 3 : size)
                         : g_rand_int_range(random, -9, size + 9);
      if (shape->kind != ELLIPSE)
        g_string_append_printf(zones, "%s%d", i ? "," : ";", shape->at[i]);
    }
  }
  return g_string_free(zones, FALSE);
}

static void shapes_cover_what_they_touch_and_nothing_else(void) {
  g_autoptr(GRand) random = seeded_random(91);
  for (int i = 0; i < 160; i++) {
    g_autoptr(Picture) in = picture_random(all_formats[i % 39], g_rand_int_range(random, 1, 150),
                                           g_rand_int_range(random, 1, 60), random);
    if (i % 4 == 0)
      picture_interlace(in);
    Scene scene = {.inverts = i % 5 == 0};
    g_autofree char *zones = random_scene(&scene, in, random);
    g_autoptr(Harness) harness = harness_new("cudaredact shape=ellipse margin=0 hold=0");
    harness->strides = random;
    element_set(harness->element, zones);
    g_object_set(harness->element, "invert", scene.inverts, NULL);
    g_autoptr(Picture) expected = picture_like(in);
    for (int c = 0; c < in->components; c++)
      picture_apply_border(expected, in, c, "black", CF_MAX_SIZE, 0);
    FOR_EACH_SAMPLE (in, c, x, y)
      if (!is_covered(&scene, in, c, x, y))
        *picture_at(expected, c, x, y) = *picture_at(in, c, x, y);
    g_autoptr(Picture) solid = redact(harness, in, &scene);
    expect_close(solid, expected, 0, zones);

    element_set(harness->element, i % 2 ? "method=blur" : "method=pixelate");
    g_autoptr(Picture) soft = redact(harness, in, &scene);
    FOR_EACH_SAMPLE (in, c, x, y)
      expect(is_covered(&scene, in, c, x, y) ||
                 *picture_at(soft, c, x, y) == *picture_at(in, c, x, y),
             "%s leaks out", zones);
  }
}

/* The mean of the samples that a box of pixels touches. */
static double mean_in(const Picture *in, int c, int left, int top, int right, int bottom) {
  const int sx = (int)in->info.finfo->w_sub[c];
  const int sy = (int)in->info.finfo->h_sub[c];
  double sum = 0;
  int count = 0;
  for (int y = top >> sy; y <= (bottom - 1) >> sy; y++)
    for (int x = left >> sx; x <= (right - 1) >> sx; x++, count++)
      sum += *picture_at(in, c, x, y);
  return sum / count;
}

static void a_mosaic_holds_its_cells_means_and_the_coarser_wins(void) {
  g_autoptr(GRand) random = seeded_random(92);
  for (int i = 0; all_formats[i]; i++) {
    const int side = g_rand_int_range(random, 13, 90);
    const int cells = g_rand_int_range(random, 1, 7);
    const int cell = (side + cells - 1) / cells;
    g_autoptr(Picture) in = picture_random(all_formats[i], 99, 100, random);
    g_autofree char *description = g_strdup_printf(
        "cudaredact method=pixelate cells=%d zones=8,6,6,6;5,3,200,%d", cells, side);
    g_autoptr(Picture) out = redact_zones(description, in);
    FOR_EACH_SAMPLE (in, c, x, y) {
      const int u = MAX(x << in->info.finfo->w_sub[c], 5);
      const int v = MAX(y << in->info.finfo->h_sub[c], 3);
      const int left = u - (u - 5) % cell;
      const int top = v - (v - 3) % cell;
      if (is_covered(&(Scene){{{BOX, {5, 3, 200, side}}}, .count = 1}, in, c, x, y))
        expect(fabs(*picture_at(out, c, x, y) - mean_in(in, c, left, top, MIN(left + cell, 99),
                                                        MIN(top + cell, 3 + side))) < 0.51,
               "%s, %s: component %d at (%d, %d)", description, all_formats[i], c, x, y);
    }
  }
}

static void thousands_of_regions_may_share_a_tile(void) {
  g_autoptr(Picture) in = picture_flat("GRAY8", 80, 50, 1);
  g_autoptr(GString) description = g_string_new("cudaredact zones=");
  for (int i = 0; i < 2000; i++)
    g_string_append_printf(description, "%d,%d,1,1;", 2 * i % 80, i / 40);
  g_autoptr(Picture) out = redact_zones(description->str, in);
  FOR_EACH_PIXEL (out, 0, x, y)
    expect(*picture_at(out, 0, x, y) == x % 2 * 255, "(%d, %d)", x, y);
}

static void a_blur_is_a_gaussian_of_its_share_of_the_side(void) {
  static const char *const formats[] = {"GRAY8", "P010_10LE", "YUY2", "RGBA64_LE"};
  for (int i = 0; i < 4; i++) {
    const int sigma = 1 + 3 * i;
    g_autoptr(Picture) in = picture_scene(formats[i], 160, 140, i);
    for (int n = 0; n < 160 * 140 && in->components == 4; n++)
      in->codes[3][n] = in->max_code;
    g_autofree char *hiding =
        g_strdup_printf("cudaredact method=blur zones=0,0,160,140 cells=%d", 140 / sigma);
    g_autofree char *blurring = g_strdup_printf("cudablur sigma=%d", sigma);
    g_autoptr(Picture) out = redact_zones(hiding, in);
    g_autoptr(Picture) expected = filter_once(blurring, in);
    FOR_EACH_SAMPLE (in, c, x, y)
      expect(picture_window_leaves(in, c, x, y, 3 * sigma, 3 * sigma) ||
                 abs(*picture_at(out, c, x, y) - *picture_at(expected, c, x, y)) <=
                     in->max_code / (c ? 30 : 100),
             "%s: component %d at (%d, %d) is %d, not %d", hiding, c, x, y,
             *picture_at(out, c, x, y), *picture_at(expected, c, x, y));
  }
}

static void a_soft_edge_lies_outside_what_is_covered(void) {
  static const char *const shapes[] = {"20,20,30,30", "20,20,50,20,50,50,20,50"};
  g_autoptr(Picture) in = picture_flat("GRAY8", 70, 70, 1);
  for (int i = 0; i < 4; i++) {
    g_autofree char *description =
        g_strdup_printf("cudaredact feather=7 zones=%s invert=%d", shapes[i % 2], i / 2);
    g_autoptr(Picture) out = redact_zones(description, in);
    FOR_EACH_PIXEL (out, 0, x, y) {
      const int across = MAX(20 - x, x - 49);
      const int down = MAX(20 - y, y - 49);
      const double steps =
          i / 2 ? MAX(1 - MAX(across, down), 0) : hypot(MAX(across, 0), MAX(down, 0));
      expect(fabs(*picture_at(out, 0, x, y) - 255 * MIN(steps / 8, 1)) <= (steps == 0 ? 0
                                                                           : i == 1   ? 20
                                                                                      : 1),
             "%s: (%d, %d) is %d", description, x, y, *picture_at(out, 0, x, y));
    }
  }
}

static void the_colour_follows_the_colorimetry(void) {
  static const struct {
    const char *format, *colorimetry, *description;
    int codes[3];
  } cases[] = {
      {"NV12", "bt601", "cudaredact invert=1 color=0xff0000", {81, 90, 240}},
      {"UYVY", "bt709", "cudaredact invert=1 color=0xff0000", {63, 102, 240}},
      {"BGRx", "sRGB", "cudaredact invert=1 color=0x123456", {0x12, 0x34, 0x56}},
      {"P010_10LE", "bt2100-pq", "cudaredact invert=1 color=0xffffff", {573, 512, 512}},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Picture) in = picture_new(cases[i].format, 6, 4);
    picture_set_colorimetry(in, cases[i].colorimetry);
    g_autoptr(Picture) out = redact_zones(cases[i].description, in);
    FOR_EACH_SAMPLE (out, c, x, y)
      expect(*picture_at(out, c, x, y) == cases[i].codes[c], "%s: %d", cases[i].format,
             *picture_at(out, c, x, y));
  }
}

static void a_mask_is_stretched_and_its_white_or_its_opaque_covers(void) {
  static const uint8_t masks[][6] = {{0, 255, 255, 255, 20, 255}, {255, 0, 0, 255, 255, 9}};
  g_autoptr(Picture) in = picture_scene("I420", 50, 20, 0);
  g_autoptr(Picture) expected = redact_zones("cudaredact zones=33.333%,0,33.333%,100%", in);
  g_autofree char *path = NULL;
  g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
  for (int i = 0; i < 2; i++) {
    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = 3, .height = 1, .format = PNG_FORMAT_GA};
    png_image_write_to_file(&image, path, 0, masks[i], 0, NULL);
    g_autoptr(Harness) harness = harness_new("cudaredact");
    g_object_set(harness->element, "mask-location", path, NULL);
    g_autoptr(Picture) out = redact(harness, in, &(Scene){0});
    expect_close(out, expected, 0, "the mask");
  }
  g_remove(path);
}

static const Test tests[] = {
    TEST(shapes_cover_what_they_touch_and_nothing_else, ON_BOTH),
    TEST(a_mosaic_holds_its_cells_means_and_the_coarser_wins, ON_BOTH),
    TEST(thousands_of_regions_may_share_a_tile, ON_BOTH),
    TEST(a_blur_is_a_gaussian_of_its_share_of_the_side, ON_BOTH),
    TEST(a_soft_edge_lies_outside_what_is_covered, ON_BOTH),
    TEST(the_colour_follows_the_colorimetry, ON_BOTH),
    TEST(a_mask_is_stretched_and_its_white_or_its_opaque_covers, ON_BOTH),
    {0},
};
SUITE("redact", tests)
