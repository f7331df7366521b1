#include "filters/redact/mask.h"

#include "core/device.h"

#include <png.h>

enum { HALF = UINT8_MAX / 2 };

/* In that format, or NULL with the problem in the image's message. */
static uint8_t *read_as(png_image *image, const char *path, png_uint_32 format, bool *has_color) {
  *image = (png_image){.version = PNG_IMAGE_VERSION};
  const bool exists = g_file_test(path, G_FILE_TEST_IS_REGULAR);
  if (exists && !png_image_begin_read_from_file(image, path))
    return NULL;
  const char *problem = !exists ? "there is no such file"
                        : MAX(image->width, image->height) > CF_MAX_SIZE
                            ? "it is over 16384 pixels wide or high"
                            : NULL;
  *has_color = image->format & PNG_FORMAT_FLAG_COLOR;
  image->format = format;
  image->flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  uint8_t *pixels = problem ? NULL : g_try_malloc(PNG_IMAGE_SIZE(*image));
  if (!problem && !pixels)
    problem = "there is not enough memory";
  if (!problem && !png_image_finish_read(image, NULL, pixels, 0, NULL))
    problem = "it is damaged or cut short";
  png_image_free(image);
  if (problem) {
    g_strlcpy(image->message, problem, sizeof image->message);
    g_clear_pointer(&pixels, g_free);
  }
  return pixels;
}

/* Turns gray and alpha into a byte for each pixel. Returns whether alpha decided. */
static bool threshold(uint8_t *pixels, size_t count) {
  bool has_transparency = false;
  for (size_t i = 0; i < count; i++)
    has_transparency |= pixels[2 * i + 1] < UINT8_MAX;
  for (size_t i = 0; i < count; i++)
    pixels[i] = pixels[2 * i + has_transparency] > HALF;
  return has_transparency;
}

static bool leaves_color(const uint8_t *mask, const uint8_t *rgb, size_t count) {
  enum { BRIGHT = UINT8_MAX * 3 / 4 }; /* above the colour fringes of a gray edge */
  bool does = false;
  for (size_t i = 0; i < 3 * count; i++)
    does |= !mask[i / 3] && rgb[i] > BRIGHT;
  return does;
}

bool cf_mask_load(const char *path, CfDetection *mask, bool *is_colored, GError **error) {
  png_image image, colored;
  bool has_color = false;
  g_autofree uint8_t *pixels = read_as(&image, path, PNG_FORMAT_GA, &has_color);
  const size_t count = (size_t)image.width * image.height;
  const bool checks_color = pixels && !threshold(pixels, count) && has_color;
  g_autofree uint8_t *rgb =
      checks_color ? read_as(&colored, path, PNG_FORMAT_RGB, &has_color) : NULL;
  if (!pixels || (checks_color && !rgb)) {
    g_autofree char *name = g_filename_display_name(path);
    g_set_error(error, CF_ERROR, CF_ERROR_FILE,
                "Cannot use \"%s\" as the mask: %s. Set mask-location to a PNG.", name,
                pixels ? colored.message : image.message);
    return false;
  }
  *is_colored =
      rgb && leaves_color(pixels, rgb, MIN(count, (size_t)colored.width * colored.height));
  mask->mask = g_bytes_new(pixels, count);
  mask->mask_width = (int)image.width;
  mask->mask_height = (int)image.height;
  return true;
}
