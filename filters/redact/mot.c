#include "filters/redact/mot.h"

#include "core/device.h"

#include <glib/gstdio.h>

enum { FRAME, ID, LEFT, TOP, WIDTH, HEIGHT, CONFIDENCE, COLUMNS };
enum { MOST_MIB = 1024 };

/* A spreadsheet that writes decimal commas puts semicolons between its cells. Tabs or spaces do
 * too. Of the first COLUMNS cells, each is stripped of its quotes. */
static char **cells_of(char *line) {
  const bool has_semicolons = strchr(line, ';');
  if (has_semicolons)
    g_strdelimit(line, ",", '.');
  const char *between = has_semicolons ? ";" : strchr(line, ',') ? "," : " \t";
  char **cells = g_strsplit_set(line, between, COLUMNS + 1);
  for (char **cell = cells; *cell; cell++)
    g_strstrip(g_strdelimit(*cell, "\"", ' '));
  return cells;
}

/* Returns what is wrong with it, or NULL. */
static const char *parse_box(char *const *cells, CfMotBox *box) {
  const double largest = 1e9;
  double values[COLUMNS] = {[CONFIDENCE] = -1};
  for (int i = 0; i < COLUMNS && (i < CONFIDENCE || (cells[i] && *cells[i])); i++) {
    if (!cells[i])
      return "has fewer than six numbers";
    char *end = NULL;
    values[i] = g_ascii_strtod(cells[i], &end);
    if (i != ID && (end == cells[i] || *end || !(fabs(values[i]) <= largest)))
      return "has something that is no number, or is beyond a billion";
  }
  if (values[FRAME] < 1 || values[FRAME] != floor(values[FRAME]))
    return "must start with a frame, which is a whole number and counts from 1";
  if (MIN(values[WIDTH], values[HEIGHT]) < 0)
    return "has a negative width or height";
  *box = (CfMotBox){(int)values[FRAME] - 1, (float)values[LEFT] - 1, (float)values[TOP] - 1,
                    (float)values[WIDTH],   (float)values[HEIGHT],   (float)values[CONFIDENCE]};
  return NULL;
}

static char *parse_lines(char *text, GArray *boxes) {
  char *line = g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
  for (int number = 1; *line; number++) {
    char *end = line + strcspn(line, "\r\n");
    char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    const bool says_nothing = *line == '#' || !line[strspn(line, " \t,;")];
    g_auto(GStrv) cells = says_nothing ? NULL : cells_of(g_strstrip(line));
    line = next;
    if (!cells || (boxes->len == 0 && g_ascii_strncasecmp(cells[FRAME], "frame", 5) == 0))
      continue;
    CfMotBox box;
    const char *problem = parse_box(cells, &box);
    if (problem)
      return g_strdup_printf("line %d %s", number, problem);
    g_array_append_val(boxes, box);
  }
  return NULL;
}

static char *read_boxes(const char *path, GArray *boxes) {
  GStatBuf facts;
  g_autofree char *text = NULL;
  gsize size = 0;
  if (g_stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
    return g_strdup("there is no such file");
  if (facts.st_size >> 20 >= MOST_MIB)
    return g_strdup_printf("it has more than %d MiB", MOST_MIB);
  if (!g_file_get_contents(path, &text, &size, NULL))
    return g_strdup("it cannot be read");
  if (size >= 2 && memcmp(text, "\xff\xfe", 2) == 0) { /* as PowerShell redirects */
    g_autofree char *wide = text;
    text = g_convert(wide, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
  }
  return text && strlen(text) == size ? parse_lines(text, boxes) : g_strdup("it is not text");
}

static int earlier_first(const void *a, const void *b) {
  return ((const CfMotBox *)a)->frame - ((const CfMotBox *)b)->frame;
}

GArray *cf_mot_load(const char *path, GError **error) {
  g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, sizeof(CfMotBox));
  g_autofree char *problem = read_boxes(path, boxes);
  if (problem) {
    g_autofree char *name = g_filename_display_name(path);
    g_set_error(error, CF_ERROR, CF_ERROR_FILE,
                "Cannot use \"%s\" as detections: %s. Each line must be "
                "frame,id,left,top,width,height, and may go on with a confidence.",
                name, problem);
    return NULL;
  }
  g_array_sort(boxes, earlier_first);
  return g_steal_pointer(&boxes);
}

guint cf_mot_find(const GArray *boxes, gint64 frame) {
  guint first = 0;
  for (guint end = boxes->len; first < end;) {
    const guint middle = first + (end - first) / 2;
    if (g_array_index(boxes, CfMotBox, middle).frame < frame)
      first = middle + 1;
    else
      end = middle;
  }
  return first;
}
