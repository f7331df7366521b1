/* GObject properties: the two that all elements share, and those made from a filter's table. */
#include "plugin/engine.h"

/* A filter's parameter i is property FIRST_PARAM + i. */
enum { PROP_BACKEND = 1, PROP_DEVICE_ID, PROP_READING, PROP_POST_MESSAGES, FIRST_PARAM };

static const GParamFlags WHEN_READY =
    G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
static const GParamFlags WHILE_PLAYING =
    G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;

/* Elements that have a parameter of the same name share its type. */
static GType enum_type(const char *name, const CfChoice *choices) {
  g_autofree char *type_name =
      g_strdup_printf("GstCudaFilters%c%s", g_ascii_toupper(*name), name + 1);
  const GType existing = g_type_from_name(type_name);
  if (existing)
    return existing;
  GArray *values = g_array_new(TRUE, TRUE, sizeof(GEnumValue));
  for (int i = 0; choices[i].name; i++)
    g_array_append_vals(values, &(GEnumValue){i, choices[i].meaning, choices[i].name}, 1);
  return g_enum_register_static(type_name, (GEnumValue *)g_array_free(values, FALSE));
}

void cf_engine_install_shared_properties(GObjectClass *klass) {
  static const CfChoice backends[] = {
      {"auto", "CUDA where a device works, else the CPU with a warning"},
      {"cuda", "CUDA, or an error"},
      {"cpu", "The CPU"},
      {0},
  };
  g_object_class_install_property(klass, PROP_BACKEND,
                                  g_param_spec_enum("backend", NULL, "Where the filter runs",
                                                    enum_type("backend", backends), CF_BACKEND_AUTO,
                                                    WHEN_READY));
  g_object_class_install_property(
      klass, PROP_DEVICE_ID,
      g_param_spec_int("cuda-device-id", NULL,
                       "Index of the GPU to use (-1 = the pipeline's, else the first)", -1,
                       G_MAXINT, -1, WHEN_READY));
}

static void write_param(const CfParam *param, void *settings, const GValue *value) {
  switch (param->type) {
  case CF_PARAM_INT:
    cf_param_set(param, settings, g_value_get_int(value));
    break;
  case CF_PARAM_COLOR: /* GStreamer's colours often come with alpha on top */
    cf_param_set(param, settings, g_value_get_uint(value) & 0xffffff);
    break;
  case CF_PARAM_BOOL:
    cf_param_set(param, settings, g_value_get_boolean(value));
    break;
  case CF_PARAM_CHOICE:
    cf_param_set(param, settings, g_value_get_enum(value));
    break;
  case CF_PARAM_DOUBLE:
  case CF_PARAM_OPTIONAL:
    cf_param_set(param, settings, g_value_get_double(value));
    break;
  case CF_PARAM_TEXT:
    cf_param_set_text(param, settings, g_value_get_string(value));
    break;
  }
}

static void read_param(const CfParam *param, const void *settings, GValue *value) {
  switch (param->type) {
  case CF_PARAM_INT:
    g_value_set_int(value, (int)cf_param_get(param, settings));
    break;
  case CF_PARAM_COLOR:
    g_value_set_uint(value, (guint)cf_param_get(param, settings));
    break;
  case CF_PARAM_BOOL:
    g_value_set_boolean(value, cf_param_get(param, settings) != 0);
    break;
  case CF_PARAM_CHOICE:
    g_value_set_enum(value, (int)cf_param_get(param, settings));
    break;
  case CF_PARAM_DOUBLE:
  case CF_PARAM_OPTIONAL:
    g_value_set_double(value, isnan(cf_param_get(param, settings)) ? param->initial
                                                                   : cf_param_get(param, settings));
    break;
  case CF_PARAM_TEXT:
    g_value_set_string(value, cf_param_get_text(param, settings));
    break;
  }
}

void cf_engine_set_property(CfEngine *self, guint id, const GValue *value) {
  GST_OBJECT_LOCK(self->owner);
  if (id == PROP_BACKEND)
    self->backend = g_value_get_enum(value);
  else if (id == PROP_DEVICE_ID)
    self->device_id = g_value_get_int(value);
  else if (id == PROP_POST_MESSAGES)
    self->posts_messages = g_value_get_boolean(value);
  else
    write_param(&self->klass->params[id - FIRST_PARAM], self->requested, value);
  GST_OBJECT_UNLOCK(self->owner);
}

void cf_engine_get_property(CfEngine *self, guint id, GValue *value) {
  GST_OBJECT_LOCK(self->owner);
  if (id == PROP_BACKEND)
    g_value_set_enum(value, (int)self->backend);
  else if (id == PROP_DEVICE_ID)
    g_value_set_int(value, self->device_id);
  else if (id == PROP_READING)
    g_value_set_double(value, self->reading);
  else if (id == PROP_POST_MESSAGES)
    g_value_set_boolean(value, self->posts_messages);
  else
    read_param(&self->klass->params[id - FIRST_PARAM], self->requested, value);
  GST_OBJECT_UNLOCK(self->owner);
}

static GParamSpec *spec_of(const CfParam *param) {
  const char *name = param->name;
  const GParamFlags flags =
      param->fixed_while_running ? WHEN_READY : WHILE_PLAYING | GST_PARAM_CONTROLLABLE;
  switch (param->type) {
  case CF_PARAM_INT:
    return g_param_spec_int(name, NULL, param->meaning, (int)param->minimum, (int)param->maximum,
                            (int)param->initial, flags);
  case CF_PARAM_COLOR:
    return g_param_spec_uint(name, NULL, param->meaning, 0, G_MAXUINT32, (guint)param->initial,
                             flags);
  case CF_PARAM_BOOL:
    return g_param_spec_boolean(name, NULL, param->meaning, param->initial != 0, flags);
  case CF_PARAM_CHOICE:
    return g_param_spec_enum(name, NULL, param->meaning, enum_type(name, param->choices),
                             (int)param->initial, flags);
  case CF_PARAM_DOUBLE:
  case CF_PARAM_OPTIONAL:
    return g_param_spec_double(name, NULL, param->meaning, param->minimum, param->maximum,
                               param->initial, flags);
  default:
    return g_param_spec_string(name, NULL, param->meaning,
                               param->choices ? param->choices->name : NULL, WHILE_PLAYING);
  }
}

void cf_engine_describe(GstElementClass *element, const CfFilterClass *filter) {
  GObjectClass *klass = G_OBJECT_CLASS(element);
  g_autofree char *long_name = g_strconcat("CUDA ", filter->title, NULL);
  gst_element_class_set_metadata(
      element, long_name, filter->output_formats ? "Filter/Analyzer/Video" : "Filter/Effect/Video",
      filter->summary, "The gst-cuda-filters authors");
  for (int i = 0; filter->params[i].name; i++)
    g_object_class_install_property(klass, FIRST_PARAM + i, spec_of(&filter->params[i]));
  const CfReport *report = filter->report;
  if (report && report->message)
    g_object_class_install_property(
        klass, PROP_POST_MESSAGES,
        g_param_spec_boolean("post-messages", NULL,
                             "Post what is measured in each frame as an element message", FALSE,
                             WHILE_PLAYING));
  if (report && report->property)
    g_object_class_install_property(klass, PROP_READING,
                                    g_param_spec_double(report->property, NULL, report->meaning, 0,
                                                        G_MAXDOUBLE, 0,
                                                        G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
}

void cf_engine_take_settings(CfEngine *self) {
  GST_OBJECT_LOCK(self->owner);
  for (const CfParam *param = self->klass->params; param->name; param++)
    if (!param->fixed_while_running)
      self->has_new_settings |= cf_param_copy(param, self->active, self->requested);
  self->is_posting = self->posts_messages;
  self->is_streaming = true;
  GST_OBJECT_UNLOCK(self->owner);
}
