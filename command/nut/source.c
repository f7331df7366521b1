/* Reads the frames that an FFmpeg has decoded. The stream ends where the pipe does. */
#include "command/nut/nut.h"

#include <gst/base/gstpushsrc.h>
#include <unistd.h>

enum { PROP_FD = 1, PROP_CAPS, PROP_END, PROP_HAS_ENDED };

typedef struct {
  GstPushSrc parent;
  int fd;
  GstCaps *caps;
  AVIOContext *pipe;
  AVFormatContext *input;
  GstVideoInfo info;
  GstClockTime end; /* of the latest frame */
  gboolean has_ended;
} CfNutSource;

typedef GstPushSrcClass CfNutSourceClass;
G_DEFINE_TYPE(CfNutSource, cf_nut_source, GST_TYPE_PUSH_SRC)

/* FFmpeg writes 32 KiB at a time. Waking for each costs more than copying it, so a reader that has
 * caught up lets a few gather. */
static int read_bytes(void *data, uint8_t *bytes, int size) {
  enum { FEW = 256 << 10, GATHERING_MICROSECONDS = 150 };
  const ssize_t count = TEMP_FAILURE_RETRY(read(((CfNutSource *)data)->fd, bytes, size));
  if (count > 0 && count < MIN(size, FEW))
    g_usleep(GATHERING_MICROSECONDS);
  return count > 0 ? (int)count : AVERROR_EOF;
}

/* The caps get their size from the stream, which FFmpeg may have turned. */
static bool open_input(CfNutSource *self) {
  cf_nut_widen_pipe(self->fd);
  self->input = avformat_alloc_context();
  self->input->pb = self->pipe = cf_nut_pipe_new(self, read_bytes, NULL);
  if (avformat_open_input(&self->input, NULL, av_find_input_format("nut"), NULL) < 0)
    return false;
  const AVCodecParameters *video = self->input->streams[0]->codecpar;
  g_autoptr(GstCaps) caps = gst_caps_copy(self->caps);
  gst_caps_set_simple(caps, "width", G_TYPE_INT, video->width, "height", G_TYPE_INT, video->height,
                      NULL);
  return gst_video_info_from_caps(&self->info, caps) &&
         gst_base_src_set_caps(GST_BASE_SRC(self), caps);
}

static void free_packet(void *data) {
  AVPacket *packet = data;
  av_packet_free(&packet);
}

/* Not every element understands a GstVideoMeta, so rows are put where the caps say. */
static GstBuffer *with_usual_rows(const GstVideoInfo *info, GstBuffer *packed) {
  const GstVideoInfo packed_info = cf_nut_packed(info);
  if (packed_info.size == info->size)
    return gst_buffer_ref(packed);
  GstBuffer *buffer = gst_buffer_new_allocate(NULL, info->size, NULL);
  GstVideoFrame from, to;
  gst_video_frame_map(&from, &packed_info, packed, GST_MAP_READ);
  gst_video_frame_map(&to, info, buffer, GST_MAP_WRITE);
  cf_nut_copy_columns(&to, &from, info->width);
  gst_video_frame_unmap(&to);
  gst_video_frame_unmap(&from);
  return buffer;
}

static GstFlowReturn create(GstPushSrc *source, GstBuffer **out) {
  CfNutSource *self = (CfNutSource *)source;
  AVPacket *packet = av_packet_alloc();
  if ((!self->pipe && !open_input(self)) || !self->input ||
      av_read_frame(self->input, packet) < 0 ||
      (size_t)packet->size != cf_nut_packed(&self->info).size) {
    av_packet_free(&packet);
    self->has_ended = TRUE;
    return GST_FLOW_EOS;
  }
  const GstClockTime time =
      av_rescale_q(packet->pts, self->input->streams[0]->time_base, (AVRational){1, GST_SECOND});
  g_autoptr(GstBuffer) packed = gst_buffer_new_wrapped_full(0, packet->data, packet->size, 0,
                                                            packet->size, packet, free_packet);
  *out = with_usual_rows(&self->info, packed);
  g_clear_pointer(&packed, gst_buffer_unref);
  GST_BUFFER_PTS(*out) = time;
  GST_BUFFER_DURATION(*out) =
      gst_util_uint64_scale_int(GST_SECOND, self->info.fps_d, self->info.fps_n);
  self->end = time + GST_BUFFER_DURATION(*out);
  return GST_FLOW_OK;
}

/* The caps are only known with the first frame. */
static gboolean negotiate(GstBaseSrc *source G_GNUC_UNUSED) {
  return TRUE;
}

static void set_property(GObject *object, guint id, const GValue *value,
                         GParamSpec *spec G_GNUC_UNUSED) {
  CfNutSource *self = (CfNutSource *)object;
  if (id == PROP_FD)
    self->fd = g_value_get_int(value);
  else
    gst_caps_replace(&self->caps, g_value_get_boxed(value));
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec G_GNUC_UNUSED) {
  const CfNutSource *self = (CfNutSource *)object;
  if (id == PROP_END)
    g_value_set_uint64(value, self->end);
  else
    g_value_set_boolean(value, self->has_ended);
}

static void finalize(GObject *object) {
  CfNutSource *self = (CfNutSource *)object;
  avformat_close_input(&self->input);
  cf_nut_pipe_free(self->pipe);
  gst_clear_caps(&self->caps);
  G_OBJECT_CLASS(cf_nut_source_parent_class)->finalize(object);
}

static void cf_nut_source_class_init(CfNutSourceClass *klass) {
  GObjectClass *object = G_OBJECT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = finalize;
  GParamSpec *specs[] = {
      [PROP_FD] = g_param_spec_int("fd", NULL, "The pipe", 0, G_MAXINT, 0, G_PARAM_WRITABLE),
      [PROP_CAPS] =
          g_param_spec_boxed("caps", NULL, "All but the size", GST_TYPE_CAPS, G_PARAM_WRITABLE),
      [PROP_END] = g_param_spec_uint64("end", NULL, "When the latest frame ends, or 0", 0,
                                       G_MAXUINT64, 0, G_PARAM_READABLE),
      [PROP_HAS_ENDED] = g_param_spec_boolean("has-ended", NULL, "Whether the pipe has ended",
                                              FALSE, G_PARAM_READABLE),
  };
  g_object_class_install_properties(object, G_N_ELEMENTS(specs), specs);
  cf_nut_describe(GST_ELEMENT_CLASS(klass), "Reads raw frames from FFmpeg", GST_PAD_SRC);
  GST_BASE_SRC_CLASS(klass)->negotiate = negotiate;
  klass->create = create;
}

static void cf_nut_source_init(CfNutSource *self) {
  gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
}
