#include "filters/flare/psf.h"

#include "core/device.h"

#include <errno.h>
#include <png.h>
#include <stdio.h>

typedef struct {
  FILE *file;
  png_structp png;
  png_infop info;
  int width, height;
  uint8_t *pixels; /* RGB, 16 bits, big-endian */
  char *problem;
} Reader;

enum { PIXEL_BYTES = 6, SIGNATURE_BYTES = 8 };

static void on_png_error(png_structp png, png_const_charp message) {
  Reader *reader = png_get_error_ptr(png);
  reader->problem = feof(reader->file) ? g_strdup("it is cut short")
                                       : g_strdup_printf("it is damaged (%s)", message);
  png_longjmp(png, 1);
}

static void on_png_warning(png_structp png G_GNUC_UNUSED, png_const_charp message G_GNUC_UNUSED) {}

/* The samples are taken as they are, whatever gamma the file claims. */
static void decode(Reader *reader) {
  png_structp png = reader->png;
  png_init_io(png, reader->file);
  png_set_sig_bytes(png, SIGNATURE_BYTES);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(png, reader->info);
  reader->width = (int)png_get_image_width(png, reader->info);
  reader->height = (int)png_get_image_height(png, reader->info);
  if (reader->width > CF_MAX_PSF_SIZE || reader->height > CF_MAX_PSF_SIZE) {
    reader->problem = g_strdup_printf("it is too large, at %dx%d", reader->width, reader->height);
    return;
  }
  png_set_expand_16(png);
  png_set_gray_to_rgb(png);
  png_set_strip_alpha(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, reader->info);

  const size_t stride = (size_t)reader->width * PIXEL_BYTES;
  reader->pixels = g_try_malloc0(stride * reader->height);
  if (!reader->pixels) {
    reader->problem = g_strdup(g_strerror(ENOMEM));
    return;
  }
  for (int pass = 0; pass < passes; pass++)
    for (int y = 0; y < reader->height; y++)
      png_read_row(png, reader->pixels + y * stride, NULL);
  png_read_end(png, NULL);
}

static void read_png(Reader *reader, const char *path) {
  reader->file = fopen(path, "rbe");
  if (!reader->file) {
    reader->problem = g_strdup(g_strerror(errno));
    return;
  }
  uint8_t signature[SIGNATURE_BYTES] = {0};
  const size_t length = fread(signature, 1, sizeof signature, reader->file);
  if (ferror(reader->file)) {
    reader->problem = g_strdup(g_strerror(errno));
  } else if (png_sig_cmp(signature, 0, length) != 0) {
    reader->problem = g_strdup("it is not a PNG");
  } else {
    reader->png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, reader, on_png_error, on_png_warning);
    reader->info = png_create_info_struct(reader->png);
    if (!reader->info)
      reader->problem = g_strdup(g_strerror(ENOMEM));
    else if (setjmp(png_jmpbuf(reader->png)) == 0)
      decode(reader);
    png_destroy_read_struct(&reader->png, &reader->info, NULL);
  }
  (void)fclose(reader->file);
}

static int sample_at(const Reader *reader, size_t index) {
  return reader->pixels[2 * index] << 8 | reader->pixels[2 * index + 1];
}

static void normalise_and_crop(Reader *reader, CfRadius reach, CfPsf *psf) {
  double total = 0;
  for (size_t i = 0; i < (size_t)3 * reader->width * reader->height; i++)
    total += sample_at(reader, i);
  if (total == 0) {
    reader->problem = g_strdup("it is all black");
    return;
  }

  psf->centre = (CfRadius){MIN(reader->width / 2, reach.x), MIN(reader->height / 2, reach.y)};
  const int left = reader->width / 2 - psf->centre.x;
  const int top = reader->height / 2 - psf->centre.y;
  const int width = MIN(2 * psf->centre.x + 1, reader->width - left);
  const int height = MIN(2 * psf->centre.y + 1, reader->height - top);
  psf->light = (CfLight){g_try_new(float, (size_t)3 * width * height), width, height, width};
  if (!psf->light.data) {
    reader->problem = g_strdup(g_strerror(ENOMEM));
    return;
  }
  float *next = psf->light.data;
  for (size_t y = top; y < (size_t)top + height; y++)
    for (int c = 0; c < 3; c++)
      for (int x = left; x < left + width; x++)
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the size is never 0. */
        *next++ = (float)(sample_at(reader, 3 * (y * reader->width + x) + c) * 3 / total);
}

bool cf_psf_load(const char *path, CfRadius reach, CfPsf *psf, GError **error) {
  Reader reader = {0};
  read_png(&reader, path);
  if (reader.pixels && !reader.problem)
    normalise_and_crop(&reader, reach, psf);
  g_free(reader.pixels);
  if (!reader.problem)
    return true;

  g_autofree char *name = g_filename_display_name(path);
  g_set_error(error, CF_ERROR, CF_ERROR_FILE,
              "Cannot use \"%s\" as the flare's kernel: %s. Set psf-location to a PNG of at most "
              "%dx%d pixels with some light in it.",
              name, reader.problem, CF_MAX_PSF_SIZE, CF_MAX_PSF_SIZE);
  g_free(reader.problem);
  return false;
}
