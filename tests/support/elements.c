#include "tests/support/elements.h"

#include <math.h>
#include <png.h>
#include <sys/mman.h>
#include <unistd.h>

/* Settings that between them reach most operations. An element that is not here has its defaults.
 * A value that starts with @ stands for one of the files below. */
static const char *const settings[] = {
    "cudablur radius=2",
    "cudablur sigma=9 border=copy",
    "cudamedian3d frames=3 lookahead=1",
    "cudamedian3d threshold=10",
    "cudamedian3d motion=true",
    "cudamedian3d motion=true lookahead=1 threshold=20",
    "cudanlm search-radius=2 patch-radius=1 frames=2",
    "cudadenoise frames=2",
    "cudaflare kernel=tent threshold=0.2",
    "cudaflare adapt=1",
    "cudaflare kernel=star threshold=0.2 ghosts=2",
    "cudaredact method=blur zones=10%,20%,50%,50%;0,0,30,4,9,20 feather=2",
    "cudaredact follow=true hold=40 lookahead=1 detections-location=@boxes",
    "cudarectify calibration-location=@camera",
    "cudastereocost disparities=6 cost=census",
    "cudastereo disparities=12 output=color",
    NULL,
};

/* Every text property needs an entry. Others have one where the values that their type suggests
 * would clash with another property's, or miss an algorithm. The empty text unsets. */
static const struct {
  const char *element, *property, *values;
} chosen_values[] = {
    {"cudablur", "radius", "0 1 6"},
    {"cudablur", "sigma", "-1 1.5 12"},
    {"cudamedian3d", "radius", "0 1 6"},
    {"cudamedian3d", "percentile", "10 50"},
    {"cudanlm", "noise", "-1 8"},
    {"cudanlm", "sigma-r", "30 -1"},
    {"cudanlm", "search-radius", "1 2"},
    {"cudadenoise", "noise", "-1 8"},
    {"cudadenoise", "grain-table-location", " @empty"},
    {"cudadenoise", "show-removed", "false"},
    {"cudaflare", "ghosts", "0 3"},
    {"cudaflare", "threshold", "0.8 0.2"},
    {"cudaflare", "psf-location", "@png "},
    {"cudaredact", "zones", " 5,5,9,9 10%,20%,50%,50%;0,0,30,4,9,20"},
    {"cudaredact", "mask-location", " @png"},
    {"cudaredact", "detections-location", "@boxes "},
    {"cudaredact", "labels", "none face,car all"},
    {"cudarectify", "calibration-location", "@camera @pair"},
    {"cudarectify", "second-calibration-location", ""},
    {"cudarectify", "cameras", "0,1"},
    {"cudastereocost", "disparities", "3 17"},
    {"cudastereocost", "min-disparity", "0 -2"},
    {"cudastereocost", "window", "3 5"},
    {"cudastereo", "disparities", "3 17"},
    {"cudastereo", "min-disparity", "0 -2"},
    {"cudastereo", "disparity-scale", "64 0"},
    {"cudastereo", "output", "color confidence all disparity"},
    {"cudastereo", "paths", "4 8"},
    {"cudastereo", "p2", "40 85"},
};

/* With no size, a calibration fits any frame that holds its centre. */
static const char CAMERA[] = "%YAML:1.0\ncamera_matrix: [60, 0, 0.5, 0, 60, 0.5, 0, 0, 1]\n"
                             "distortion_coefficients: [0.002, 0, 0, 0]\n";
static const char PAIR[] = "%YAML:1.0\nM1: [60, 0, 4, 0, 60, 4, 0, 0, 1]\nD1: [0.01, 0, 0, 0]\n"
                           "M2: [62, 0, 3, 0, 62, 5, 0, 0, 1]\nD2: [0.02, 0, 0, 0]\n"
                           "R: [1, 0, 0, 0, 1, 0, 0, 0, 1]\nT: [-3, 0.1, 0]\n";

static const char BOXES[] = "1,1,1,1,9,7\n3,1,1,1,20,30\n";

char *file_of(const void *data, size_t size) {
  const int file = memfd_create("test", 0);
  expect(write(file, data, size) == (ssize_t)size, "cannot write a file");
  return g_strdup_printf("/proc/self/fd/%d", file);
}

static char *png_file(void) {
  static const guint8 cross[] = {0, 255, 0, 255, 255, 255, 0, 255, 0};
  png_image image = {.version = PNG_IMAGE_VERSION, .width = 3, .height = 3};
  guint8 data[256];
  png_alloc_size_t size = sizeof data;
  expect(png_image_write_to_memory(&image, data, &size, 0, cross, 0, NULL), "%s", image.message);
  return file_of(data, size);
}

static char *with_files(const char *text) {
  static const char *const names[] = {"@camera", "@pair", "@png", "@empty", "@boxes"};
  static char *paths[G_N_ELEMENTS(names)];
  if (!paths[0]) {
    paths[0] = file_of(CAMERA, strlen(CAMERA));
    paths[1] = file_of(PAIR, strlen(PAIR));
    paths[2] = png_file();
    paths[3] = file_of("", 0);
    paths[4] = file_of(BOXES, strlen(BOXES));
  }
  GString *result = g_string_new(text);
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    g_string_replace(result, names[i], paths[i], 0);
  return g_string_free(result, FALSE);
}

static gboolean describes(const void *description, const void *element) {
  return g_str_has_prefix(description, element) &&
         strchr(" ", ((const char *)description)[strlen(element)]);
}

const char *const *typical_elements(void) {
  static GPtrArray *all;
  if (all)
    return (const char *const *)all->pdata;
  all = g_ptr_array_new();
  for (const char *const *description = settings; *description; description++)
    g_ptr_array_add(all, with_files(*description));
  GList *features = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "cudafilters");
  for (const GList *link = features; link; link = link->next) {
    const char *name = GST_OBJECT_NAME(link->data);
    if (!g_ptr_array_find_with_equal_func(all, name, describes, NULL))
      g_ptr_array_add(all, g_strdup(name));
  }
  expect(features, "the registry has no elements");
  gst_plugin_feature_list_free(features);
  g_ptr_array_add(all, NULL);
  return (const char *const *)all->pdata;
}

bool has_two_inputs(const char *description) {
  g_autofree char *name = g_strndup(description, strcspn(description, " "));
  g_autoptr(GstElementFactory) factory = gst_element_factory_find(name);
  return factory && gst_element_factory_get_num_pad_templates(factory) > 2;
}

bool is_matcher(const char *description) {
  return describes(description, "cudastereo") || describes(description, "cudastereocost");
}

char *linkable(const char *description, const char *name) {
  if (!has_two_inputs(description))
    return g_strdup_printf("%s name=%s", description, name);
  return g_strdup_printf("tee name=%s_tee ! %s.left %s_tee. ! %s.right %s name=%s", name, name,
                         name, name, description, name);
}

static void add_number(GString *values, double number) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append_printf(values, " %s", g_ascii_dtostr(text, sizeof text, number));
}

/* Every choice, or of a number its least value, its default and a little more. */
static char *values_by_type(GParamSpec *spec) {
  g_autoptr(GString) values = g_string_new("");
  double least = NAN, most = NAN;
  if (G_IS_PARAM_SPEC_BOOLEAN(spec)) {
    g_string_append(values, " false true");
  } else if (G_IS_PARAM_SPEC_ENUM(spec)) {
    const GEnumClass *choices = G_PARAM_SPEC_ENUM(spec)->enum_class;
    for (guint i = 0; i < choices->n_values; i++)
      g_string_append_printf(values, " %s", choices->values[i].value_nick);
  } else if (G_IS_PARAM_SPEC_DOUBLE(spec)) {
    least = G_PARAM_SPEC_DOUBLE(spec)->minimum, most = G_PARAM_SPEC_DOUBLE(spec)->maximum;
  } else if (G_IS_PARAM_SPEC_INT(spec)) {
    least = G_PARAM_SPEC_INT(spec)->minimum, most = G_PARAM_SPEC_INT(spec)->maximum;
  } else if (G_IS_PARAM_SPEC_UINT(spec)) {
    least = G_PARAM_SPEC_UINT(spec)->minimum, most = G_PARAM_SPEC_UINT(spec)->maximum;
  } else {
    expect(G_IS_PARAM_SPEC_INT64(spec), "%s needs an entry in chosen_values", spec->name);
    least = (double)G_PARAM_SPEC_INT64(spec)->minimum;
    most = (double)G_PARAM_SPEC_INT64(spec)->maximum;
  }
  if (!isnan(least)) {
    GValue initial = G_VALUE_INIT;
    g_value_transform(g_param_spec_get_default_value(spec), g_value_init(&initial, G_TYPE_DOUBLE));
    add_number(values, least);
    add_number(values, g_value_get_double(&initial));
    add_number(values, MIN(g_value_get_double(&initial) + 1, most));
  }
  return g_strdup(values->str + 1);
}

static bool is_mutable(const GParamSpec *spec) {
  return spec && (spec->flags & G_PARAM_WRITABLE) && (spec->flags & GST_PARAM_MUTABLE_PLAYING) &&
         g_str_has_prefix(g_type_name(spec->owner_type), "GstCuda");
}

GPtrArray *property_changes(GstElement *element) {
  GObjectClass *klass = G_OBJECT_GET_CLASS(element);
  const char *name = GST_OBJECT_NAME(gst_element_get_factory(element));
  g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
  for (size_t i = 0; i < G_N_ELEMENTS(chosen_values); i++) {
    g_autoptr(GstElementFactory) exists = gst_element_factory_find(chosen_values[i].element);
    expect(exists, "there is no %s", chosen_values[i].element);
    if (!g_str_equal(chosen_values[i].element, name))
      continue;
    expect(is_mutable(g_object_class_find_property(klass, chosen_values[i].property)),
           "%s has no %s to change", name, chosen_values[i].property);
    g_hash_table_insert(chosen, (char *)chosen_values[i].property, (char *)chosen_values[i].values);
  }

  GPtrArray *changes = g_ptr_array_new_with_free_func(g_free);
  guint count = 0;
  g_autofree GParamSpec **specs = g_object_class_list_properties(klass, &count);
  for (guint i = 0; i < count; i++) {
    if (!is_mutable(specs[i]))
      continue;
    const char *given = g_hash_table_lookup(chosen, specs[i]->name);
    g_autofree char *text = given ? with_files(given) : values_by_type(specs[i]);
    g_auto(GStrv) values = g_strsplit(text, " ", -1);
    for (guint n = 0; n < MAX(g_strv_length(values), 1); n++)
      g_ptr_array_add(changes, g_strconcat(specs[i]->name, "=", values[n], NULL));
  }
  return changes;
}
