/* cudaflare with a kernel from a PNG. */
#include "tests/flare/light.h"

#include <glib/gstdio.h>
#include <png.h>

typedef struct {
  int width, height, depth, color_type;
  bool interlaced;
  /* Filled in by psf_save(). */
  char *path;
  guint8 *bytes;
  png_color palette[256];
  int channels;
  double total;
} Psf;

static void psf_clear(Psf *psf) {
  g_unlink(psf->path);
  g_free(psf->path);
  g_free(psf->bytes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Psf, psf_clear)

static double psf_sample(const Psf *psf, int c, int x, int y) {
  const size_t pixel = (size_t)y * psf->width + x;
  if (psf->color_type == PNG_COLOR_TYPE_PALETTE) {
    const png_color color = psf->palette[psf->bytes[pixel]];
    return c == 0 ? color.red : c == 1 ? color.green : color.blue;
  }
  const size_t index = pixel * psf->channels + (psf->channels >= 3 ? c : 0);
  return psf->depth == 16 ? GST_READ_UINT16_BE(psf->bytes + 2 * index) : psf->bytes[index];
}

static double psf_weight(const void *data, int c, int dx, int dy) {
  const Psf *psf = data;
  const int x = psf->width / 2 + dx;
  const int y = psf->height / 2 + dy;
  const bool inside = x >= 0 && x < psf->width && y >= 0 && y < psf->height;
  return inside ? psf_sample(psf, c, x, y) * 3 / psf->total : 0;
}

/* Random samples, or black without `random`. The file claims a gamma, which must be ignored. */
static void psf_save(Psf *psf, GRand *random) {
  FILE *file = fdopen(g_file_open_tmp("it's a \"psf\" ! XXXXXX.png", &psf->path, NULL), "wb");
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
  png_infop info = png_create_info_struct(png);
  png_init_io(png, file);
  png_set_IHDR(png, info, psf->width, psf->height, psf->depth, psf->color_type, psf->interlaced,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_gAMA(png, info, 1 / 2.2);
  for (int i = 0; i < 256; i++)
    psf->palette[i] = (png_color){(png_byte)i, (png_byte)(i * 7), (png_byte)(255 - i)};
  if (psf->color_type == PNG_COLOR_TYPE_PALETTE) {
    png_set_PLTE(png, info, psf->palette, 256);
    png_set_tRNS(png, info, (const png_byte[]){0, 128}, 2, NULL);
  }
  psf->channels = png_get_channels(png, info);
  const size_t stride = png_get_rowbytes(png, info);
  psf->bytes = g_malloc0(stride * psf->height);
  for (size_t i = 0; random && i < stride * psf->height; i++)
    psf->bytes[i] = (guint8)g_rand_int(random);
  g_autofree png_bytep *rows = g_new(png_bytep, psf->height);
  for (int y = 0; y < psf->height; y++)
    rows[y] = psf->bytes + y * stride;
  png_set_rows(png, info, rows);
  png_write_png(png, info, PNG_TRANSFORM_IDENTITY, NULL);
  png_destroy_write_struct(&png, &info);
  expect(fclose(file) == 0, "cannot write %s", psf->path);
  for (int i = 0; i < 3 * psf->width * psf->height; i++)
    psf->total += psf_sample(psf, i % 3, i / 3 % psf->width, i / 3 / psf->width);
}

static void check_convolution(Harness *harness, const Psf *psf, const Picture *in,
                              const Flare *flare) {
  g_object_set(harness->element, "psf-location", psf->path, "threshold", flare->threshold, "knee",
               flare->knee, "intensity", flare->intensity, "flare-only", flare->flare_only, NULL);
  g_autoptr(Picture) actual = harness_filter(harness, in);
  g_autoptr(Picture) expected = flare_by_definition(in, flare);
  expect_close(actual, expected, picture_tolerance(in), "a convolution");
}

/* One element takes them all in turn, so a kernel that is kept for too long shows too. */
static void every_kind_of_png_equals_the_direct_sum(void) {
  static const Psf kinds[] = {
      {9, 9, 8, PNG_COLOR_TYPE_GRAY, .interlaced = false},
      {8, 5, 16, PNG_COLOR_TYPE_GRAY, .interlaced = true},
      {1, 1, 8, PNG_COLOR_TYPE_GRAY_ALPHA, .interlaced = false},
      {2, 31, 8, PNG_COLOR_TYPE_RGB, .interlaced = true},
      {150, 120, 16, PNG_COLOR_TYPE_RGB, .interlaced = false},
      {17, 12, 16, PNG_COLOR_TYPE_RGB_ALPHA, .interlaced = false},
      {12, 17, 8, PNG_COLOR_TYPE_PALETTE, .interlaced = true},
  };
  static const char *const formats[] = {"RGBA64_LE", "P010_10LE", "GRAY8"};
  g_autoptr(GRand) random = seeded_random(51);
  g_autoptr(Harness) harness = harness_new("cudaflare kernel=tent");
  for (size_t f = 0; f < G_N_ELEMENTS(formats); f++) {
    g_autoptr(Picture) in = picture_random(formats[f], f == 2 ? 1 : 37, f == 2 ? 1 : 23, random);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
      g_auto(Psf) psf = kinds[i];
      psf_save(&psf, random);
      check_convolution(harness, &psf, in, &(Flare){0.3, 0.2, 0.8, false, psf_weight, &psf});
    }
  }
}

/* In PQ the faintest stray light would show, so the rest must be exactly black. */
static void one_bright_pixel_reproduces_the_kernel(void) {
  g_autoptr(GRand) random = seeded_random(52);
  g_auto(Psf) psf = {14, 11, 8, PNG_COLOR_TYPE_RGB, .interlaced = false};
  psf_save(&psf, random);
  g_autoptr(Harness) harness = harness_new("cudaflare");
  for (int place = 0; place < 9; place++) {
    g_autoptr(Picture) in = dark_picture(41, 29);
    picture_set_colorimetry(in, "1:1:14:7");
    const int light_x = place % 3 * 20;
    const int light_y = place / 3 * 14;
    for (int c = 0; c < 3; c++)
      *picture_at(in, c, light_x, light_y) = 65535;
    check_convolution(harness, &psf, in, &(Flare){0, 0, 1, true, psf_weight, &psf});
    g_autoptr(Picture) out = harness_filter(harness, in);
    FOR_EACH_PIXEL (out, 0, x, y)
      expect(psf_weight(&psf, 0, x - light_x, y - light_y) > 0 || *picture_at(out, 0, x, y) == 0,
             "stray light at (%d, %d)", x, y);
  }
}

static void expect_refusal(const char *path, const char *cause) {
  g_autoptr(Harness) harness = harness_new("cudaflare");
  g_autoptr(Picture) in = dark_picture(16, 16);
  g_object_set(harness->element, "psf-location", path, NULL);
  expect(harness_try_push(harness, in) == GST_FLOW_ERROR && harness_waiting(harness) == 0,
         "%s was used", path);
  expect_error(harness->bus, path, cause, NULL);
}

static void a_bad_file_is_named_with_its_cause(void) {
  g_autoptr(GRand) random = seeded_random(53);
  g_auto(Psf) black = {8, 8, 8, PNG_COLOR_TYPE_RGB, .interlaced = false};
  g_auto(Psf) wide = {8193, 1, 8, PNG_COLOR_TYPE_GRAY, .interlaced = false};
  g_auto(Psf) psf = {32, 32, 8, PNG_COLOR_TYPE_GRAY, .interlaced = false};
  psf_save(&black, NULL);
  psf_save(&wide, random);
  psf_save(&psf, random);
  expect_refusal("/no/such/kernel.png", g_strerror(ENOENT));
  expect_refusal(g_get_tmp_dir(), g_strerror(EISDIR));
  expect_refusal(black.path, "all black");
  expect_refusal(wide.path, "8193x1");

  g_autofree char *bytes = NULL;
  gsize size = 0;
  g_file_get_contents(psf.path, &bytes, &size, NULL);
  g_file_set_contents(psf.path, bytes, (gssize)size / 2, NULL);
  expect_refusal(psf.path, "cut short");
  bytes[size / 2] ^= 1;
  g_file_set_contents(psf.path, bytes, (gssize)size, NULL);
  expect_refusal(psf.path, "damaged");
  g_file_set_contents(psf.path, "GIF89a and more", -1, NULL);
  expect_refusal(psf.path, "not a PNG");
  g_file_set_contents(psf.path, "", 0, NULL);
  expect_refusal(psf.path, "not a PNG");
}

static void the_file_is_read_once(void) {
  g_autoptr(GRand) random = seeded_random(54);
  g_auto(Psf) psf = {5, 5, 8, PNG_COLOR_TYPE_GRAY, .interlaced = false};
  psf_save(&psf, random);
  g_autoptr(Picture) in = picture_random("RGB", 20, 20, random);
  g_autoptr(Harness) harness = harness_new("cudaflare");
  check_convolution(harness, &psf, in, &(Flare){0.5, 0.2, 1, false, psf_weight, &psf});
  g_unlink(psf.path);
  element_set(harness->element, "size=0.5 angle=3");
  check_convolution(harness, &psf, in, &(Flare){0.2, 0.5, 2, false, psf_weight, &psf});
}

static const Test tests[] = {
    TEST(every_kind_of_png_equals_the_direct_sum, ON_BOTH),
    TEST(one_bright_pixel_reproduces_the_kernel, ON_BOTH),
    TEST(a_bad_file_is_named_with_its_cause, ON_BOTH),
    TEST(the_file_is_read_once, ON_BOTH),
    {0},
};
SUITE("flare-psf", tests)
