#include "command/nut/nut.h"

#include "plugin/config.h"

#include <fcntl.h>

AVIOContext *cf_nut_pipe_new(void *element, int (*reader)(void *, uint8_t *, int),
                             int (*writer)(void *, CfWrittenBytes, int)) {
  enum { BUFFERED = 4096 };
  AVIOContext *pipe = avio_alloc_context(av_malloc(BUFFERED), BUFFERED, writer != NULL, element,
                                         reader, writer, NULL);
  pipe->direct = writer != NULL; /* A reader goes past it anyway, and must be able to look ahead. */
  return pipe;
}

void cf_nut_pipe_free(AVIOContext *pipe) {
  if (pipe)
    av_free(pipe->buffer);
  avio_context_free(&pipe);
}

void cf_nut_widen_pipe(int fd) {
  enum { MOST_WITHOUT_PRIVILEGE = 1 << 20 };
  fcntl(fd, F_SETPIPE_SZ, MOST_WITHOUT_PRIVILEGE);
}

static int component_in(const GstVideoInfo *info, int plane) {
  int components[GST_VIDEO_MAX_COMPONENTS];
  gst_video_format_info_component(info->finfo, plane, components);
  return components[0];
}

static int row_bytes(const GstVideoInfo *info, int plane, int width) {
  const int component = component_in(info, plane);
  return GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(info->finfo, component, width) *
         GST_VIDEO_INFO_COMP_PSTRIDE(info, component);
}

static int rows_of(const GstVideoInfo *info, int plane) {
  return GST_VIDEO_INFO_COMP_HEIGHT(info, component_in(info, plane));
}

GstVideoInfo cf_nut_packed(const GstVideoInfo *info) {
  GstVideoInfo packed = *info;
  packed.size = 0;
  for (int plane = 0; plane < (int)GST_VIDEO_INFO_N_PLANES(info); plane++) {
    packed.offset[plane] = packed.size;
    packed.stride[plane] = row_bytes(info, plane, info->width);
    packed.size += (size_t)packed.stride[plane] * rows_of(info, plane);
  }
  return packed;
}

void cf_nut_copy_columns(GstVideoFrame *to, const GstVideoFrame *from, int width) {
  for (int plane = 0; plane < (int)GST_VIDEO_FRAME_N_PLANES(to); plane++)
    for (ptrdiff_t y = 0; y < rows_of(&to->info, plane); y++)
      memcpy((uint8_t *)to->data[plane] + y * to->info.stride[plane],
             (const uint8_t *)from->data[plane] + y * from->info.stride[plane],
             row_bytes(&to->info, plane, width));
}

void cf_nut_describe(GstElementClass *klass, const char *summary, GstPadDirection direction) {
  const bool is_source = direction == GST_PAD_SRC;
  g_autoptr(GstCaps) caps = gst_caps_new_empty_simple("video/x-raw");
  gst_element_class_set_static_metadata(klass, summary, is_source ? "Source/Video" : "Sink/Video",
                                        summary, "The gst-cuda-filters authors");
  gst_element_class_add_pad_template(
      klass, gst_pad_template_new(is_source ? "src" : "sink", direction, GST_PAD_ALWAYS, caps));
}

static gboolean plugin_init(GstPlugin *plugin) {
  av_log_set_level(AV_LOG_QUIET); /* the process at the other end tells what went wrong */
  return gst_element_register(plugin, "cudafiltersnutsrc", GST_RANK_NONE,
                              cf_nut_source_get_type()) &&
         gst_element_register(plugin, "cudafiltersnutsink", GST_RANK_NONE, cf_nut_sink_get_type());
}

#define PACKAGE "gst-cuda-filters"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, cudafiltersnut,
                  "The pipes of the cudafilters command", plugin_init, CF_VERSION, "MIT/X11",
                  PACKAGE, CF_PACKAGE_ORIGIN)
