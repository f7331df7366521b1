#include "filters/stereo/calibration-file.h"

#include "core/device.h"

#include <errno.h>
#include <sys/stat.h>
#include <yaml.h>

#define refuse(error, ...) g_set_error(error, CF_ERROR, CF_ERROR_FILE, __VA_ARGS__)

enum { MAX_DEPTH = 16, MAX_KEY = 64, MAX_ENTRIES = 10000 };

static void clear_entry(void *entry) {
  g_free(((CfEntry *)entry)->text);
}

static void release_entry(void *entry) {
  g_rc_box_release_full(entry, clear_entry);
}

static GHashTable *table_new(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, release_entry);
}

static void add_scalar(CfEntry *entry, const char *text) {
  char *end = NULL;
  const double number = g_ascii_strtod(text, &end);
  const bool is_number = end > text && !end[strspn(end, " \t")] && isfinite(number);
  if (!is_number && !entry->text)
    entry->text = g_strndup(text, MAX_KEY);
  if (entry->count < CF_MAX_ENTRY_NUMBERS)
    entry->numbers[entry->count] = number;
  entry->count++;
}

/* A later value of a key replaces the earlier. */
static CfEntry *add_entry(GHashTable *table, const char *key) {
  CfEntry *entry = g_rc_box_new0(CfEntry);
  g_hash_table_insert(table, g_ascii_strdown(key, -1), entry);
  return entry;
}

/* As UTF-8, without a byte-order mark. */
static char *read_text(const char *path, GError **error) {
  struct stat status;
  g_autofree char *bytes = NULL;
  gsize size = 0;
  if (stat(path, &status) != 0)
    refuse(error, "it cannot be opened (%s)", g_strerror(errno));
  else if (!S_ISREG(status.st_mode))
    refuse(error, "it is not a plain file");
  else if (status.st_size > CF_MAX_CALIBRATION_MIB << 20)
    refuse(error, "it is too large, at over %d MiB", CF_MAX_CALIBRATION_MIB);
  else if (!g_file_get_contents(path, &bytes, &size, NULL))
    refuse(error, "it cannot be read");
  if (!bytes)
    return NULL;

  const bool is_wide = g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff");
  char *text =
      is_wide ? g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, NULL, NULL)
      : strlen(bytes) < size
          ? NULL
          : g_utf8_make_valid(bytes + (g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0), -1);
  if (!text)
    refuse(error, "it is not text");
  return text;
}

/* OpenCV's "%YAML:1.0" is not YAML, and GKeyFile does not know INI's ";". Returns the first
 * character that is in no comment. */
static char convert_comments(char *text) {
  char first = '\0';
  for (char *line = text; *(line += strspn(line, " \t\r\n")); line += strcspn(line, "\r\n")) {
    if (*line == ';' || g_str_has_prefix(line, "%YAML"))
      *line = '#';
    if (!first && *line != '#')
      first = *line;
  }
  return first;
}

static bool read_ini(const char *text, GHashTable *table, GError **error) {
  g_autoptr(GKeyFile) file = g_key_file_new();
  g_autoptr(GError) reason = NULL;
  if (!g_key_file_load_from_data(file, text, -1, G_KEY_FILE_NONE, &reason)) {
    refuse(error, "it is cut short or is no INI file (%.200s)", reason->message);
    return false;
  }
  g_auto(GStrv) sections = g_key_file_get_groups(file, NULL);
  for (char **section = sections; *section; section++) {
    g_auto(GStrv) keys = g_key_file_get_keys(file, *section, NULL, NULL);
    for (char **key = keys; *key && g_hash_table_size(table) < MAX_ENTRIES; key++) {
      g_autofree char *name = g_strdup_printf("%.*s/%.*s", MAX_KEY, *section, MAX_KEY, *key);
      g_autofree char *value = g_key_file_get_value(file, *section, *key, NULL);
      value[strcspn(value, "#;")] = '\0';
      add_scalar(add_entry(table, name), g_strstrip(g_strdelimit(value, "\"'", ' ')));
    }
  }
  return true;
}

typedef struct {
  yaml_parser_t parser;
  GHashTable *table, *anchors;
} Yaml;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

static bool next_event(Yaml *yaml, yaml_event_t *event, GError **error) {
  if (yaml_parser_parse(&yaml->parser, event))
    return true;
  refuse(error, "it is cut short or is no YAML, at line %zu (%s)",
         yaml->parser.problem_mark.line + 1, yaml->parser.problem);
  return false;
}

/* A matrix's `data` stands for the matrix. */
static char *key_below(const char *parent, const char *key) {
  if (*parent && g_str_equal(key, "data"))
    return g_strdup(parent);
  return g_strdup_printf("%s%s%.*s", parent, *parent ? "/" : "", MAX_KEY, key);
}

/* The entry that a scalar or a list begins. */
static CfEntry *begin_value(Yaml *yaml, const yaml_event_t *event, const char *key) {
  CfEntry *entry = add_entry(yaml->table, key);
  const yaml_char_t *anchor = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                                                               : event->data.sequence_start.anchor;
  if (anchor && g_hash_table_size(yaml->anchors) < MAX_ENTRIES)
    g_hash_table_insert(yaml->anchors, g_strdup((const char *)anchor), g_rc_box_acquire(entry));
  return entry;
}

/* Reads the node that `first` begins, which is the value of `key` or a part of `list`. */
/* NOLINTNEXTLINE(misc-no-recursion): it is no deeper than MAX_DEPTH. */
static bool read_node(Yaml *yaml, const yaml_event_t *first, const char *key, CfEntry *list,
                      int depth, GError **error) {
  if (depth > MAX_DEPTH || g_hash_table_size(yaml->table) > MAX_ENTRIES) {
    refuse(error, "it has too many keys or levels");
    return false;
  }
  const bool is_mapping = first->type == YAML_MAPPING_START_EVENT;
  if (first->type == YAML_ALIAS_EVENT) {
    CfEntry *original = g_hash_table_lookup(yaml->anchors, first->data.alias.anchor);
    if (original && !list)
      g_hash_table_insert(yaml->table, g_ascii_strdown(key, -1), g_rc_box_acquire(original));
    return true;
  }
  if (!list && !is_mapping)
    list = begin_value(yaml, first, key);
  if (first->type == YAML_SCALAR_EVENT) {
    add_scalar(list, (const char *)first->data.scalar.value);
    return true;
  }

  g_autofree char *member = NULL;
  for (int i = 0;; i++) {
    g_auto(yaml_event_t) event = {0};
    if (!next_event(yaml, &event, error))
      return false;
    if (event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT)
      return true;
    const bool is_key = is_mapping && !list && i % 2 == 0;
    if (is_key) {
      g_free(member);
      member = key_below(
          key, event.type == YAML_SCALAR_EVENT ? (const char *)event.data.scalar.value : "");
    }
    if (!(is_key && event.type == YAML_SCALAR_EVENT) &&
        !read_node(yaml, &event, member ? member : key, list, depth + 1, error))
      return false;
  }
}

static bool read_yaml(const char *text, GHashTable *table, GError **error) {
  Yaml yaml = {.table = table, .anchors = table_new()};
  yaml_parser_initialize(&yaml.parser);
  yaml_parser_set_input_string(&yaml.parser, (const unsigned char *)text, strlen(text));
  bool goes_on = true;
  for (bool has_ended = false; goes_on && !has_ended;) {
    g_auto(yaml_event_t) event = {0};
    goes_on = next_event(&yaml, &event, error);
    has_ended = event.type == YAML_STREAM_END_EVENT;
    if (event.type >= YAML_ALIAS_EVENT)
      goes_on = read_node(&yaml, &event, "", NULL, 0, error);
  }
  yaml_parser_delete(&yaml.parser);
  g_hash_table_unref(yaml.anchors);
  return goes_on;
}

/* OpenCV's XML has an element for each key, whose text is its scalars. */
typedef struct {
  GHashTable *table;
  GPtrArray *keys; /* of the open elements; the root's is empty */
} Xml;

static void open_element(GMarkupParseContext *context G_GNUC_UNUSED, const char *name,
                         const char **attributes G_GNUC_UNUSED, const char **values G_GNUC_UNUSED,
                         void *data, GError **error) {
  Xml *xml = data;
  const char *parent = xml->keys->len > 0 ? xml->keys->pdata[xml->keys->len - 1] : NULL;
  if (xml->keys->len > MAX_DEPTH || g_hash_table_size(xml->table) > MAX_ENTRIES) {
    refuse(error, "it has too many keys or levels");
    return;
  }
  const bool is_item = parent && g_str_equal(name, "_");
  char *key = !parent ? g_strdup("") : is_item ? g_strdup(parent) : key_below(parent, name);
  g_ptr_array_add(xml->keys, key);
  if (!is_item)
    add_entry(xml->table, key);
}

static void close_element(GMarkupParseContext *context G_GNUC_UNUSED,
                          const char *name G_GNUC_UNUSED, void *data,
                          GError **error G_GNUC_UNUSED) {
  Xml *xml = data;
  g_ptr_array_remove_index(xml->keys, xml->keys->len - 1);
}

static void read_scalars(GMarkupParseContext *context G_GNUC_UNUSED, const char *text, gsize length,
                         void *data, GError **error G_GNUC_UNUSED) {
  static const char separators[] = " \t\r\n\"";
  const Xml *xml = data;
  g_autofree char *key = g_ascii_strdown(xml->keys->pdata[xml->keys->len - 1], -1);
  g_autofree char *words = g_strndup(text, length);
  char *rest = NULL;
  for (char *word = strtok_r(words, separators, &rest); word;
       word = strtok_r(NULL, separators, &rest))
    add_scalar(g_hash_table_lookup(xml->table, key), word);
}

static bool read_xml(const char *text, GHashTable *table, GError **error) {
  static const GMarkupParser parser = {open_element, close_element, .text = read_scalars};
  g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
  Xml xml = {table, keys};
  g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &xml, NULL);
  g_autoptr(GError) reason = NULL;
  if (g_markup_parse_context_parse(context, text, -1, &reason) &&
      g_markup_parse_context_end_parse(context, &reason))
    return true;
  if (reason->domain == CF_ERROR)
    g_propagate_error(error, g_steal_pointer(&reason));
  else
    refuse(error, "it is cut short or is no XML (%.200s)", reason->message);
  return false;
}

GHashTable *cf_calibration_file_read(const char *path, GError **error) {
  g_autofree char *text = read_text(path, error);
  if (!text)
    return NULL;
  g_autoptr(GHashTable) table = table_new();
  const char first = convert_comments(text);
  if (first == '\0')
    refuse(error, "it is empty");
  else if ((first == '<' ? read_xml : first == '[' ? read_ini : read_yaml)(text, table, error))
    return g_steal_pointer(&table);
  return NULL;
}
