/* An element for each filter of lib/filters.c. Its properties are the filter's parameters. */
#include "plugin/element.h"

GST_DEBUG_CATEGORY(cf_debug);

static gboolean plugin_init(GstPlugin *plugin) {
  GST_DEBUG_CATEGORY_INIT(cf_debug, "cudafilters", 0, "CUDA video filters");
  for (const CfListedFilter *listed = cf_filters; listed->klass; listed++)
    if (!cf_element_register(plugin, listed))
      return FALSE;
  return TRUE;
}

#define PACKAGE "gst-cuda-filters"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudafilters,
                  "Heavy video filters in real time, on CUDA or the CPU", plugin_init, CF_VERSION,
                  "MIT/X11", PACKAGE, "Unknown package origin")
