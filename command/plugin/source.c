/* The frames of a CfDecoder. Where the next element takes any strides, it gets the decoder's own
 * memory, so that the one copy on the way to the GPU is made in another thread. */
#include "command/plugin/decoder.h"
#include "command/plugin/elements.h"

#include <gst/base/gstpushsrc.h>
#include <libavutil/imgutils.h>

enum { PROP_CAPS = 1, PROP_DECODING, PROP_OUTCOME };

typedef struct {
  GstPushSrc parent;
  GstCaps *caps;
  GstVideoInfo info;
  GstStructure *decoding;
  char *url;
  CfDecoder *decoder;
  bool takes_strides;    /* the next element */
  GstClockTime end;      /* of the latest frame */
  GstStructure *outcome; /* once the input has ended */
} CfCommandSource;

typedef GstPushSrcClass CfCommandSourceClass;
G_DEFINE_TYPE(CfCommandSource, cf_command_source, GST_TYPE_PUSH_SRC)

static gboolean start(GstBaseSrc *source) {
  CfCommandSource *self = (CfCommandSource *)source;
  const GstStructure *fields = self->decoding;
  self->url = g_uri_unescape_string(gst_structure_get_string(fields, "url"), NULL);
  CfDecoding decoding = {.url = self->url,
                         .stills_rate = gst_structure_get_string(fields, "stills-rate"),
                         .codec = gst_structure_get_string(fields, "codec"),
                         .filters = gst_structure_get_string(fields, "filters"),
                         .as_is = gst_structure_get_string(fields, "as-is"),
                         .rate = {self->info.fps_n, self->info.fps_d}};
  double from = 0, duration = 0;
  const bool is_whole =
      gst_structure_get(fields, "track", G_TYPE_INT, &decoding.track, "on-gpu", G_TYPE_BOOLEAN,
                        &decoding.on_gpu, "keeps-clock", G_TYPE_BOOLEAN, &decoding.keeps_clock,
                        "start", G_TYPE_DOUBLE, &from, "duration", G_TYPE_DOUBLE, &duration, NULL);
  decoding.start = llrint(from * G_USEC_PER_SEC);
  decoding.duration = llrint(duration * G_USEC_PER_SEC);
  self->decoder = cf_decoder_new(&decoding);
  return is_whole;
}

/* Only the first seek, which every source makes. It tells the elements where in the input they are.
 */
static gboolean do_seek(GstBaseSrc *source, GstSegment *segment) {
  double skipped = 0;
  gst_structure_get_double(((CfCommandSource *)source)->decoding, "skipped", &skipped);
  segment->time = llrint(skipped * GST_SECOND);
  return TRUE;
}

static gboolean stop(GstBaseSrc *source) {
  CfCommandSource *self = (CfCommandSource *)source;
  g_clear_pointer(&self->decoder, cf_decoder_free);
  g_clear_pointer(&self->url, g_free);
  return TRUE;
}

static GstCaps *get_caps(GstBaseSrc *source, GstCaps *filter) {
  GstCaps *caps = ((CfCommandSource *)source)->caps;
  return filter ? gst_caps_intersect(filter, caps) : gst_caps_ref(caps);
}

static gboolean decide_allocation(GstBaseSrc *source, GstQuery *query) {
  ((CfCommandSource *)source)->takes_strides =
      gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  while (gst_query_get_n_allocation_pools(query) > 0)
    gst_query_remove_nth_allocation_pool(query, 0);
  return TRUE;
}

static GstBuffer *copy_of(const GstVideoInfo *info, const AVFrame *frame) {
  GstBuffer *buffer = gst_buffer_new_allocate(NULL, info->size, NULL);
  GstVideoFrame to;
  gst_video_frame_map(&to, info, buffer, GST_MAP_WRITE);
  av_image_copy((uint8_t **)to.data, to.info.stride, (const uint8_t **)frame->data, frame->linesize,
                frame->format, frame->width, frame->height);
  gst_video_frame_unmap(&to);
  return buffer;
}

static void give_back(void *lent) {
  av_buffer_unref((AVBufferRef **)&lent);
}

/* It is read-only, because the codec may still predict from it. */
static GstBuffer *wrapping(const GstVideoInfo *info, AVFrame *frame) {
  GstBuffer *buffer = gst_buffer_new();
  gsize offsets[GST_VIDEO_MAX_PLANES] = {0};
  for (int plane = 0; plane < (int)GST_VIDEO_INFO_N_PLANES(info); plane++) {
    AVBufferRef *lent = av_buffer_ref(av_frame_get_plane_buffer(frame, plane));
    const gsize skipped = frame->data[plane] - lent->data;
    offsets[plane] = gst_buffer_get_size(buffer);
    gst_buffer_append_memory(buffer, gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, lent->data,
                                                            lent->size, skipped,
                                                            lent->size - skipped, lent, give_back));
  }
  gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT(info),
                                 info->width, info->height, GST_VIDEO_INFO_N_PLANES(info), offsets,
                                 frame->linesize);
  return buffer;
}

static void conclude(CfCommandSource *self, bool failed) {
  g_autofree char *sizes = cf_decoder_sizes(self->decoder);
  const char *complaint = cf_decoder_complaint(self->decoder);
  GstStructure *outcome =
      gst_structure_new("outcome", "failed", G_TYPE_BOOLEAN, failed, "complaint", G_TYPE_STRING,
                        complaint ? complaint : "", "sizes", G_TYPE_STRING, sizes, "end",
                        G_TYPE_DOUBLE, (double)self->end / GST_SECOND, NULL);
  g_atomic_pointer_set(&self->outcome, outcome);
}

static GstFlowReturn create(GstPushSrc *source, GstBuffer **made) {
  CfCommandSource *self = (CfCommandSource *)source;
  AVFrame *frame = av_frame_alloc();
  const int status = cf_decoder_next(self->decoder, frame);
  const bool is_made =
      status == 0 && frame->width == self->info.width && frame->height == self->info.height;
  if (is_made) {
    const bool is_flipped = frame->linesize[0] < 0;
    GstBuffer *buffer = *made = self->takes_strides && !is_flipped ? wrapping(&self->info, frame)
                                                                   : copy_of(&self->info, frame);
    GST_BUFFER_PTS(buffer) = frame->pts;
    GST_BUFFER_DURATION(buffer) =
        gst_util_uint64_scale_int(GST_SECOND, self->info.fps_d, self->info.fps_n);
    self->end = frame->pts + GST_BUFFER_DURATION(buffer);
  } else {
    conclude(self, status != AVERROR_EOF);
  }
  av_frame_free(&frame);
  return is_made ? GST_FLOW_OK : GST_FLOW_EOS;
}

static void set_property(GObject *object, guint id, const GValue *value,
                         GParamSpec *spec G_GNUC_UNUSED) {
  CfCommandSource *self = (CfCommandSource *)object;
  if (id == PROP_CAPS) {
    gst_caps_replace(&self->caps, g_value_get_boxed(value));
    gst_video_info_from_caps(&self->info, self->caps);
  } else {
    gst_structure_take(&self->decoding, g_value_dup_boxed(value));
  }
}

static void get_property(GObject *object, guint id G_GNUC_UNUSED, GValue *value,
                         GParamSpec *spec G_GNUC_UNUSED) {
  g_value_set_boxed(value, g_atomic_pointer_get(&((CfCommandSource *)object)->outcome));
}

static void finalize(GObject *object) {
  CfCommandSource *self = (CfCommandSource *)object;
  gst_clear_caps(&self->caps);
  gst_clear_structure(&self->decoding);
  gst_clear_structure(&self->outcome);
  G_OBJECT_CLASS(cf_command_source_parent_class)->finalize(object);
}

static void cf_command_source_class_init(CfCommandSourceClass *klass) {
  GObjectClass *object = G_OBJECT_CLASS(klass);
  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = finalize;
  GParamSpec *specs[] = {
      [PROP_CAPS] = g_param_spec_boxed("caps", NULL, "Of the frames that the filters give",
                                       GST_TYPE_CAPS, G_PARAM_WRITABLE),
      [PROP_DECODING] =
          g_param_spec_boxed("decoding", NULL,
                             "A CfDecoding's fields, and the video that is skipped, in seconds. "
                             "The URL is percent-encoded, as it may not be UTF-8",
                             GST_TYPE_STRUCTURE, G_PARAM_WRITABLE),
      [PROP_OUTCOME] = g_param_spec_boxed(
          "outcome", NULL, "Once the input has ended: failed, complaint, sizes, and its end",
          GST_TYPE_STRUCTURE, G_PARAM_READABLE),
  };
  g_object_class_install_properties(object, G_N_ELEMENTS(specs), specs);
  cf_command_describe(GST_ELEMENT_CLASS(klass), "Decodes with FFmpeg's libraries", GST_PAD_SRC);
  GstBaseSrcClass *base = GST_BASE_SRC_CLASS(klass);
  base->start = start;
  base->stop = stop;
  base->do_seek = do_seek;
  base->get_caps = get_caps;
  base->decide_allocation = decide_allocation;
  klass->create = create;
}

static void cf_command_source_init(CfCommandSource *self) {
  gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
}
