#include "command/plugin/decoder.h"
#include "command/plugin/elements.h"
#include "lib/config.h"

void cf_command_describe(GstElementClass *klass, const char *summary, GstPadDirection direction) {
  const bool is_source = direction == GST_PAD_SRC;
  g_autoptr(GstCaps) caps = gst_caps_new_empty_simple("video/x-raw");
  gst_element_class_set_static_metadata(klass, summary, is_source ? "Source/Video" : "Sink/Video",
                                        summary, "The gst-cuda-filters authors");
  gst_element_class_add_pad_template(
      klass, gst_pad_template_new(is_source ? "src" : "sink", direction, GST_PAD_ALWAYS, caps));
}

static gboolean plugin_init(GstPlugin *plugin) {
  av_log_set_callback(cf_decoder_log);
  return gst_element_register(plugin, "cudafilterssrc", GST_RANK_NONE,
                              cf_command_source_get_type()) &&
         gst_element_register(plugin, "cudafilterssink", GST_RANK_NONE, cf_command_sink_get_type());
}

#define PACKAGE "gst-cuda-filters"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudafilterscommand,
                  "The source and the sink of the cudafilters command", plugin_init, CF_VERSION,
                  "MIT/X11", PACKAGE, CF_PACKAGE_ORIGIN)
