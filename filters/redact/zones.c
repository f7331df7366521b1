#include "filters/redact/zones.h"

#include "core/device.h"

static bool parse_number(const char *word, int whole, double *number) {
  const double farthest = 1e9;
  char *end = NULL;
  *number = g_ascii_strtod(word, &end);
  const char *rest = end + strspn(end, " \t\r\n");
  if (*rest == '%')
    *number = *number * whole / 100;
  return end > word && !rest[*rest == '%'] && fabs(*number) <= farthest;
}

/* Returns what is wrong with it, or NULL. */
static char *parse_shape(const char *text, const int size[2], GArray *numbers) {
  g_auto(GStrv) words = g_strsplit(text, ",", 2 * CF_MAX_CORNERS + 1);
  const guint count = g_strv_length(words);
  if (count > 2 * CF_MAX_CORNERS)
    return g_strdup_printf("it has more than %d corners", CF_MAX_CORNERS);
  g_array_set_size(numbers, count);
  double *values = (double *)numbers->data;
  for (guint i = 0; i < count; i++)
    if (!parse_number(g_strstrip(words[i]), size[i % 2], &values[i]))
      return g_strdup_printf("\"%.20s\" is no number of pixels or percent", words[i]);
  if (count < 4 || count % 2 != 0)
    return g_strdup_printf("it has %u numbers", count);
  return count == 4 && MIN(values[2], values[3]) < 0 ? g_strdup("its size is negative") : NULL;
}

GPtrArray *cf_zones_parse(const char *text, int width, int height, GError **error) {
  g_autoptr(GPtrArray) shapes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
  g_auto(GStrv) parts = g_strsplit(text && !g_str_equal(text, "none") ? text : "", ";", -1);
  for (char **part = parts; *part; part++) {
    if (!*g_strstrip(*part))
      continue;
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(double));
    g_ptr_array_add(shapes, numbers);
    g_autofree char *problem = shapes->len > CF_MAX_REGIONS
                                   ? g_strdup_printf("there are more than %d", CF_MAX_REGIONS)
                                   : parse_shape(*part, (int[]){width, height}, numbers);
    if (!problem)
      continue;
    g_autofree char *message = g_strdup_printf(
        "Shape %u of 'zones', \"%.60s\", is wrong: %s. Write x,y,width,height or a polygon's "
        "x,y,x,y,x,y, with ; between shapes.",
        shapes->len, *part, problem);
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    g_set_error_literal(error, CF_ERROR, CF_ERROR_SETTINGS, valid);
    return NULL;
  }
  return g_steal_pointer(&shapes);
}
