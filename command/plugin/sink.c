/* Writes frames for an FFmpeg to encode, in NUT, which carries their timestamps, or as Y4M, which
 * needs no encoder. Its properties are set once it has prerolled, and their format is known. */
#include "command/plugin/elements.h"

#include <errno.h>
#include <fcntl.h>
#include <gst/base/gstbasesink.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libavutil/parseutils.h>
#include <libavutil/pixdesc.h>
#include <unistd.h>

#if LIBAVFORMAT_VERSION_MAJOR < 61
typedef uint8_t *WrittenBytes;
#else
typedef const uint8_t *WrittenBytes;
#endif

enum {
  PROP_FD = 1,
  PROP_PIXEL_FORMAT,
  PROP_TIME_BASE,
  PROP_Y4M_HEADER,
  PROP_COMPARE_WITH,
  PROP_FRAMES
};

typedef struct {
  GstBaseSink parent;
  int fd;
  int capacity; /* of the pipe, if its reader is known to copy what it reads */
  enum AVPixelFormat format;
  AVRational time_base;
  char *y4m_header;
  GAsyncQueue *originals; /* the frames before they were filtered, if they are compared */

  GstVideoInfo info;
  AVFormatContext *output;
  GstBuffer *packed; /* for a frame that has gaps, or is compared */
  int64_t latest_tick;
  guint64 frames;
} CfCommandSink;

typedef GstBaseSinkClass CfCommandSinkClass;
G_DEFINE_TYPE(CfCommandSink, cf_command_sink, GST_TYPE_BASE_SINK)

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

/* The same video with no gap between rows, as FFmpeg packs it. */
static GstVideoInfo packed_like(const GstVideoInfo *info) {
  GstVideoInfo packed = *info;
  packed.size = 0;
  for (int plane = 0; plane < (int)GST_VIDEO_INFO_N_PLANES(info); plane++) {
    packed.offset[plane] = packed.size;
    packed.stride[plane] = row_bytes(info, plane, info->width);
    packed.size += (size_t)packed.stride[plane] * rows_of(info, plane);
  }
  return packed;
}

/* The leftmost `width` pixels, between two frames of one format. */
static void copy_columns(GstVideoFrame *to, const GstVideoFrame *from, int width) {
  for (int plane = 0; plane < (int)GST_VIDEO_FRAME_N_PLANES(to); plane++)
    for (ptrdiff_t y = 0; y < rows_of(&to->info, plane); y++)
      memcpy((uint8_t *)to->data[plane] + y * to->info.stride[plane],
             (const uint8_t *)from->data[plane] + y * from->info.stride[plane],
             row_bytes(&to->info, plane, width));
}

static gboolean set_caps(GstBaseSink *sink, GstCaps *caps) {
  CfCommandSink *self = (CfCommandSink *)sink;
  const GstVideoInfo before = self->info;
  return gst_video_info_from_caps(&self->info, caps) &&
         (!self->output || (before.finfo == self->info.finfo && before.width == self->info.width &&
                            before.height == self->info.height));
}

static gboolean propose_allocation(GstBaseSink *sink G_GNUC_UNUSED, GstQuery *query) {
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

/* The kernel can pass pages into a pipe without copying them, but they must then stay as they are
 * until they have been read. Once a pipe's capacity has been written behind them, they have. */
static int write_bytes(void *data, WrittenBytes bytes, int size) {
  const CfCommandSink *self = data;
  for (int done = 0; done < size;) {
    const int lent = self->capacity > 0 ? size - self->capacity - done : 0;
    const ssize_t count =
        lent > 0 ? vmsplice(self->fd, &(struct iovec){(void *)(bytes + done), lent}, 1, 0)
                 : write(self->fd, bytes + done, size - done);
    if (count < 0 && errno != EINTR)
      return AVERROR(errno);
    done += (int)MAX(count, 0);
  }
  return size;
}

/* These return one of FFmpeg's errors, or at least 0. */
static int open_output(CfCommandSink *self) {
  g_autofree char *rate = g_strdup_printf("%d/%d", self->info.fps_n, self->info.fps_d);
  /* The default of 64 KiB would wake the other process fifty times for each frame of HD. */
  enum { WIDEST_WITHOUT_PRIVILEGE = 1 << 20, BUFFERED = 4096 };
  fcntl(self->fd, F_SETPIPE_SZ, WIDEST_WITHOUT_PRIVILEGE);
  self->capacity = self->y4m_header ? 0 : fcntl(self->fd, F_GETPIPE_SZ);
  const int status = avformat_alloc_output_context2(&self->output, NULL, "nut", NULL);
  if (status < 0)
    return status;
  self->output->pb =
      avio_alloc_context(av_malloc(BUFFERED), BUFFERED, true, self, NULL, write_bytes, NULL);
  self->output->pb->direct = true; /* frames go past that buffer */
  if (self->y4m_header) {
    avio_write(self->output->pb, (const uint8_t *)self->y4m_header, (int)strlen(self->y4m_header));
    return 0;
  }
  AVStream *stream = avformat_new_stream(self->output, NULL);
  stream->time_base = self->time_base;
  stream->codecpar->codec_type = AVMEDIA_TYPE_VIDEO;
  stream->codecpar->codec_id = AV_CODEC_ID_RAWVIDEO;
  stream->codecpar->codec_tag = avcodec_pix_fmt_to_codec_tag(self->format);
  stream->codecpar->format = self->format;
  stream->codecpar->width = self->info.width;
  stream->codecpar->height = self->info.height;
  stream->avg_frame_rate = (AVRational){self->info.fps_n, self->info.fps_d};
  av_dict_set(&stream->metadata, "r_frame_rate", rate, 0);
  /* A pipe cannot seek, and the notes for that would grow with every frame: the index here, and the
   * syncpoints in the reader. */
  av_opt_set(self->output->priv_data, "write_index", "0", 0);
  av_opt_set(self->output->priv_data, "syncpoints", "none", 0);
  self->output->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
  return avformat_write_header(self->output, NULL);
}

static int write_frame(CfCommandSink *self, uint8_t *data, size_t size, GstClockTime time) {
  AVIOContext *pipe = self->output->pb;
  if (self->y4m_header) {
    avio_printf(pipe, "FRAME\n");
    avio_write(pipe, data, (int)size);
    return pipe->error;
  }
  /* No container takes two frames of one time. */
  const int64_t tick = av_rescale_q((int64_t)time, (AVRational){1, GST_SECOND}, self->time_base);
  self->latest_tick = self->frames > 0 ? MAX(tick, self->latest_tick + 1) : tick;
  AVPacket *packet = av_packet_alloc();
  packet->data = data;
  packet->size = (int)size;
  packet->flags = AV_PKT_FLAG_KEY;
  packet->pts = packet->dts =
      av_rescale_q(self->latest_tick, self->time_base, self->output->streams[0]->time_base);
  const int status = av_write_frame(self->output, packet);
  av_packet_free(&packet);
  return status;
}

static bool is_packed(const GstVideoFrame *frame, const GstVideoInfo *packed) {
  bool is = true;
  for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(frame); plane++)
    is &= frame->info.stride[plane] == packed->stride[plane] &&
          frame->data[plane] == (uint8_t *)frame->data[0] + packed->offset[plane];
  return is;
}

/* The latest frame that went into the elements no later than this time. */
static GstBuffer *take_original(GAsyncQueue *originals, GstClockTime time) {
  GstBuffer *original = g_async_queue_try_pop(originals);
  while (original && GST_BUFFER_PTS(original) < time && g_async_queue_length(originals) > 0) {
    gst_buffer_unref(original);
    original = g_async_queue_pop(originals);
  }
  return original;
}

static int write_copy(CfCommandSink *self, const GstVideoFrame *frame, const GstVideoInfo *packed) {
  const GstClockTime time = GST_BUFFER_PTS(frame->buffer);
  if (!self->packed)
    self->packed = gst_buffer_new_allocate(NULL, packed->size, NULL);
  GstVideoFrame copy, before;
  gst_video_frame_map(&copy, packed, self->packed, GST_MAP_READWRITE);
  copy_columns(&copy, frame, packed->width);
  g_autoptr(GstBuffer) original = self->originals ? take_original(self->originals, time) : NULL;
  if (original && gst_video_frame_map(&before, &self->info, original, GST_MAP_READ)) {
    copy_columns(&copy, &before, packed->width / 2);
    gst_video_frame_unmap(&before);
  }
  const int status = write_frame(self, copy.data[0], packed->size, time);
  gst_video_frame_unmap(&copy);
  return status;
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer) {
  CfCommandSink *self = (CfCommandSink *)sink;
  const GstVideoInfo packed = packed_like(&self->info);
  GstVideoFrame frame;
  int status = self->output ? 0 : open_output(self);
  if (status >= 0 && !gst_video_frame_map(&frame, &self->info, buffer, GST_MAP_READ))
    status = AVERROR(ENOMEM);
  if (status >= 0) {
    status = is_packed(&frame, &packed) && !self->originals
                 ? write_frame(self, frame.data[0], packed.size, GST_BUFFER_PTS(buffer))
                 : write_copy(self, &frame, &packed);
    gst_video_frame_unmap(&frame);
  }
  if (status >= 0) {
    avio_flush(self->output->pb);
    status = self->output->pb->error;
  }
  if (status < 0) {
    GST_ELEMENT_ERROR_WITH_DETAILS(self, RESOURCE, WRITE, ("%s", av_err2str(status)), (NULL),
                                   ("errno", G_TYPE_INT, AVUNERROR(status), NULL));
    return GST_FLOW_ERROR;
  }
  self->frames++;
  return GST_FLOW_OK;
}

static GstPadProbeReturn keep_original(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info,
                                       void *originals) {
  g_async_queue_push(originals, gst_buffer_ref(GST_PAD_PROBE_INFO_BUFFER(info)));
  return GST_PAD_PROBE_OK;
}

static void set_property(GObject *object, guint id, const GValue *value,
                         GParamSpec *spec G_GNUC_UNUSED) {
  CfCommandSink *self = (CfCommandSink *)object;
  if (id == PROP_FD) {
    self->fd = g_value_get_int(value);
  } else if (id == PROP_PIXEL_FORMAT) {
    self->format = av_get_pix_fmt(g_value_get_string(value));
  } else if (id == PROP_TIME_BASE) {
    av_parse_ratio_quiet(&self->time_base, g_value_get_string(value), G_MAXINT);
  } else if (id == PROP_Y4M_HEADER) {
    g_free(self->y4m_header);
    self->y4m_header = g_value_dup_string(value);
  } else if (!self->originals) {
    self->originals = g_async_queue_new_full((GDestroyNotify)gst_buffer_unref);
    gst_pad_add_probe(g_value_get_object(value), GST_PAD_PROBE_TYPE_BUFFER, keep_original,
                      g_async_queue_ref(self->originals), (GDestroyNotify)g_async_queue_unref);
  }
}

static void get_property(GObject *object, guint id G_GNUC_UNUSED, GValue *value,
                         GParamSpec *spec G_GNUC_UNUSED) {
  g_value_set_uint64(value, ((CfCommandSink *)object)->frames);
}

static void finalize(GObject *object) {
  CfCommandSink *self = (CfCommandSink *)object;
  if (self->output) {
    av_free(self->output->pb->buffer);
    avio_context_free(&self->output->pb);
  }
  avformat_free_context(self->output);
  g_free(self->y4m_header);
  gst_clear_buffer(&self->packed);
  g_clear_pointer(&self->originals, g_async_queue_unref);
  G_OBJECT_CLASS(cf_command_sink_parent_class)->finalize(object);
}

static void cf_command_sink_class_init(CfCommandSinkClass *klass) {
  GObjectClass *object = G_OBJECT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = finalize;
  GParamSpec *specs[] = {
      [PROP_FD] =
          g_param_spec_int("fd", NULL, "The pipe or file", 0, G_MAXINT, 1, G_PARAM_WRITABLE),
      [PROP_PIXEL_FORMAT] = g_param_spec_string(
          "pixel-format", NULL, "FFmpeg's name for the caps' format", NULL, G_PARAM_WRITABLE),
      [PROP_TIME_BASE] = g_param_spec_string("time-base", NULL, "Seconds a tick, as in 1/1000",
                                             NULL, G_PARAM_WRITABLE),
      [PROP_Y4M_HEADER] = g_param_spec_string("y4m-header", NULL, "Write Y4M with this first line",
                                              NULL, G_PARAM_WRITABLE),
      [PROP_COMPARE_WITH] = g_param_spec_object(
          "compare-with", NULL,
          "Show the left half as it passed this pad, with the same caps. Set it before preroll",
          GST_TYPE_PAD, G_PARAM_WRITABLE),
      [PROP_FRAMES] = g_param_spec_uint64("frames", NULL, "Count of the frames written", 0,
                                          G_MAXUINT64, 0, G_PARAM_READABLE),
  };
  g_object_class_install_properties(object, G_N_ELEMENTS(specs), specs);
  cf_command_describe(GST_ELEMENT_CLASS(klass), "Writes raw frames for FFmpeg", GST_PAD_SINK);
  klass->set_caps = set_caps;
  klass->propose_allocation = propose_allocation;
  klass->render = render;
}

static void cf_command_sink_init(CfCommandSink *self) {
  gst_base_sink_set_sync(GST_BASE_SINK(self), FALSE);
}
