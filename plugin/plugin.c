/* An element for each filter of lib/filters.c. Its properties are the filter's parameters. */
#include "lib/config.h"
#include "plugin/element.h"
#include "plugin/pairing.h"

GST_DEBUG_CATEGORY(cf_debug);

static gboolean add_element(GstPlugin *plugin, const CfListedFilter *listed) {
  g_autofree char *type_name = g_strconcat("GstCuda", listed->element, NULL);
  g_autofree char *name = g_ascii_strdown(type_name + strlen("Gst"), -1);
  const GType type = listed->klass->takes_pair ? cf_pairing_type_new(type_name, listed->klass)
                                               : cf_element_type_new(type_name, listed->klass);
  return gst_element_register(plugin, name, GST_RANK_NONE, type);
}

static gboolean plugin_init(GstPlugin *plugin) {
  GST_DEBUG_CATEGORY_INIT(cf_debug, "cudafilters", 0, "CUDA video filters");
  for (const CfListedFilter *listed = cf_filters; listed->klass; listed++)
    if (!add_element(plugin, listed))
      return FALSE;
  return TRUE;
}

#define PACKAGE "gst-cuda-filters"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudafilters,
                  "Heavy video filters in real time, on CUDA or the CPU", plugin_init, CF_VERSION,
                  "MIT/X11", PACKAGE, CF_PACKAGE_ORIGIN)
