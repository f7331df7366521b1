/* cudarectify's pixels, and its reader on damaged files. tests/calibrations.py holds its geometry
 * to OpenCV's. */
#include "filters/stereo/rectification.h"
#include "tests/support/harness.h"

#include <glib/gstdio.h>

typedef char TempFile;

static void temp_file_free(TempFile *path) {
  g_remove(path);
  g_free(path);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TempFile, temp_file_free)

static TempFile *temp_file_new(const char *text) {
  char *path = NULL;
  g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
  g_file_set_contents(path, text, -1, NULL);
  return path;
}

/* Perfect lenses, whose rectified views are magnified by 8/7 and by 8/9, and shifted. */
static const char OPENCV[] =
    "%YAML:1.0\n---\n"
    "M1: !!opencv-matrix\n  rows: 3\n  cols: 3\n  dt: d\n  data: [70, 0, 12, 0, 70, 8, 0, 0, 1]\n"
    "M2: [90, 0, 12, 0, 90, 8, 0, 0, 1]\nD1: &none [0, 0, 0, 0]\nD2: *none\n"
    "R: &same [[1, 0, 0], [0, 1, 0], [0, 0, 1]]\nT: [-3, 0, 0]\nR1: *same\nR2: *same\n"
    "P1: [80, 0, 16, 0, 0, 80, 8, 0, 0, 0, 1, 0]\nP2: [80, 0, 8, -240, 0, 80, 8, 0, 0, 0, 1, 0]\n";

static int defined_sample(const Picture *in, bool top_bottom, int c, int x, int y) {
  const int length = top_bottom ? in->height[c] : in->width[c];
  const int view = (top_bottom ? y : x) >= (length + 1) / 2;
  const int start = view * ((length + 1) / 2);
  const int origin[] = {top_bottom ? 0 : start, top_bottom ? start : 0};
  const int size[] = {top_bottom ? in->width[c] : (length + 1 - view) / 2,
                      top_bottom ? (length + 1 - view) / 2 : in->height[c]};
  const double steps[] = {1 << in->info.finfo->w_sub[c], 1 << in->info.finfo->h_sub[c]};
  const double zoom = (view ? 9 : 7) / 8.0;
  const double u = (12 + ((x - origin[0]) * steps[0] - (view ? 8 : 16)) * zoom) / steps[0];
  const double v = (8 + ((y - origin[1]) * steps[1] - 8) * zoom) / steps[1];
  if (u < -0.5 || u > size[0] - 0.5 || v < -0.5 || v > size[1] - 0.5)
    return -1;
  double sum = 0;
  for (int i = 0; i < 4; i++) {
    const int column = (int)floor(u) + i % 2;
    const int row = (int)floor(v) + i / 2;
    sum += (1 - fabs(u - column)) * (1 - fabs(v - row)) *
           *picture_at(in, c, origin[0] + CLAMP(column, 0, size[0] - 1),
                       origin[1] + CLAMP(row, 0, size[1] - 1));
  }
  return (int)floor(sum + 0.5);
}

static void every_format_is_interpolated_and_black_outside(void) {
  g_autoptr(GRand) random = seeded_random(86);
  g_autoptr(TempFile) file = temp_file_new(OPENCV);
  for (int i = 0; all_formats[i]; i++) {
    const bool top_bottom = i % 3 == 0;
    const int width = g_rand_int_range(random, 13, 90);
    const int height = g_rand_int_range(random, 9, 40);
    g_autoptr(Picture) in =
        picture_random(all_formats[i], width << !top_bottom, height << top_bottom, random);
    g_autoptr(Harness) harness =
        harness_new(top_bottom ? "cudarectify layout=top-bottom" : "cudarectify");
    g_object_set(harness->element, "calibration-location", file, NULL);
    harness->strides = random;
    g_autoptr(Picture) actual = harness_filter(harness, in);
    g_autoptr(Picture) expected = picture_like(in);
    for (int c = 0; c < in->components; c++)
      picture_apply_border(expected, in, c, "black", CF_MAX_SIZE, 0);
    FOR_EACH_SAMPLE (in, c, x, y)
      if (defined_sample(in, top_bottom, c, x, y) >= 0)
        *picture_at(expected, c, x, y) = defined_sample(in, top_bottom, c, x, y);
    expect_close(actual, expected, 0, all_formats[i]);
  }
}

static void the_caps_follow_the_settings_while_playing(void) {
  g_autoptr(TempFile) file = temp_file_new(OPENCV);
  g_autoptr(Picture) in = picture_flat("GRAY8", 50, 17, 1);
  g_autoptr(Harness) harness = harness_new("cudarectify");
  g_object_set(harness->element, "calibration-location", file, NULL);
  g_autoptr(Picture) own = harness_filter(harness, in);
  expect(harness_output_field(harness, "focal-length") == 80 &&
             harness_output_field(harness, "disparity-offset") == -8 &&
             isnan(harness_output_field(harness, "baseline")) && *own->codes[0] == 0,
         "the file's own projections are not in use");
  element_set(harness->element, "crop=1 baseline=75");
  g_autoptr(Picture) cropped = harness_filter(harness, in);
  expect_close(cropped, in, 0, "only valid pixels");
  expect(fabs(harness_output_field(harness, "focal-length") - 90) < 0.01 &&
             harness_output_field(harness, "baseline") == 75,
         "a focal length of %g", harness_output_field(harness, "focal-length"));
  g_object_set(harness->element, "calibration-location", "/nowhere.yaml", NULL);
  expect(harness_try_push(harness, in) != GST_FLOW_OK, "a frame passed");
  expect_error(harness->bus, "/nowhere.yaml", "No such file", NULL);
}

static const char *const samples[] = {
    OPENCV,
    "cam0:\n  camera_model: pinhole\n  intrinsics: [50, 50, 16, 12]\n  resolution: [32, 24]\n"
    "  distortion_model: equidistant\n  distortion_coeffs: [0.1, 0, 0, 0]\ncam1:\n"
    "  intrinsics: [50, 50, 16, 12]\n  distortion_coeffs: [-0.3, 0.1, 0, 0]\n  T_cn_cnm1:\n"
    "  - [1, 0, 0, -0.1]\n  - [0, 1, 0, 0]\n  - [0, 0, 1, 0]\n  - [0, 0, 0, 1]\n",
    "[LEFT_CAM_HD]\nfx=700\nfy=700\ncx=640\ncy=360\nk1=-0.1\nk2=0\n[RIGHT_CAM_HD]\nfx=700\nfy=700\n"
    "cx=640\ncy=360\nk1=-0.1\nk2=0\n[STEREO]\nBaseline=120\nCV_HD=0\nRX_HD=0.01\nRZ_HD=0\n",
    "image_width: 32\nimage_height: 24\ncamera_matrix: {data: [50, 0, 16, 0, 50, 12, 0, 0, 1]}\n"
    "distortion_model: plumb_bob\ndistortion_coefficients: {data: [-0.2, 0, 0, 0, 0]}\n",
};

static void damage(GString *text, GRand *random) {
  static const char *const pieces[] = {"[",  "]",    "{",     "}",   ": ",    "\n",      ",",
                                       "\"", "-",    "1e308", "nan", "e-300", "0",       "&a ",
                                       "*a", "\xff", "#",     "=",   "? ",    "\n---\n", "data"};
  const int at = g_rand_int_range(random, 0, (int)text->len + 1);
  const int kind = g_rand_int_range(random, 0, 8);
  if (kind == 0)
    g_string_truncate(text, at);
  else if (kind < 3)
    g_string_erase(text, at, MIN(kind * kind, (int)text->len - at));
  else
    g_string_insert(text, at, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
}

static void a_damaged_file_gives_a_message_or_a_usable_calibration(void) {
  g_autoptr(GRand) random = seeded_random(87);
  g_autoptr(TempFile) file = temp_file_new("");
  int usable = 0;
  for (int i = 0; i < 4000; i++) {
    g_autoptr(GString) text = g_string_new(samples[i % 4]);
    for (int n = 0; n < i / 4 % 4; n++)
      damage(text, random);
    g_remove(file);
    g_file_set_contents_full(file, text->str, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    const CfVideo view = {.width = 32, .height = i % 4 == 2 ? 18 : 24};
    const CfCalibrationSource source = {{file, i % 7 ? NULL : file}, "0,1", 32, view.height};
    CfCalibration calibration;
    g_autoptr(GError) error = NULL;
    const bool works = cf_calibration_load(&source, &calibration, &error) &&
                       cf_rectification_plan(&calibration, &view, false, NAN, &error);
    expect(works ? calibration.projections[0].focal.x > 0
                 : g_utf8_validate(error->message, -1, NULL),
           "%s", text->str);
    expect(works || i / 4 % 4 > 0 || source.paths[1], "a whole file fails: %s", error->message);
    usable += works;
  }
  expect(usable > 1000 && usable < 3000, "%d were usable", usable);
}

static const Test tests[] = {
    TEST(every_format_is_interpolated_and_black_outside, ON_BOTH),
    TEST(the_caps_follow_the_settings_while_playing, ON_BOTH),
    TEST(a_damaged_file_gives_a_message_or_a_usable_calibration, ON_CPU),
    {0},
};
SUITE("rectify", tests)
