#include "command/plugin/decoder.h"

#include "command/plugin/clock.h"

#include <libavcodec/avcodec.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavutil/hwcontext.h>
#include <libavutil/pixdesc.h>

static const AVRational NANOSECOND = {1, 1000000000};

struct CfDecoder {
  CfDecoding decoding;
  AVFormatContext *input;
  CfClock clock;
  AVPacket *packet;
  bool wants_key_frame;
  AVCodecContext *codec;
  AVFrame *decoded;

  AVFilterGraph *graph;
  AVFilterContext *graph_input, *graph_output;
  char *graph_layout; /* of the frames that it was made for */

  int64_t first_time, next_time; /* in nanoseconds */
  GPtrArray *sizes;
  char *complaint;
  bool was_silent; /* when the GPU was last tried */
};

static _Thread_local CfDecoder *decoder_of_thread;

/* The codec's own threads complain too. */
static void complain(CfDecoder *self, char *text) {
  if (!g_atomic_pointer_compare_and_exchange(&self->complaint, NULL, text))
    g_free(text);
}

static int checked(CfDecoder *self, int status) {
  if (status < 0 && status != AVERROR_EOF)
    complain(self, g_strdup(av_err2str(status)));
  return status;
}

void cf_decoder_log(void *context, int level, const char *format, va_list arguments) {
  const bool is_codec = context && *(const AVClass **)context == avcodec_get_class();
  CfDecoder *self = is_codec ? ((AVCodecContext *)context)->opaque : NULL;
  self = self ? self : decoder_of_thread;
  if (!self || (level & UINT8_MAX) > AV_LOG_ERROR) /* the higher bits are a colour */
    return;
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  complain(self, g_utf8_make_valid(g_strchomp(text), -1));
}

/* FFmpeg's default choice is the GPU's format. Where the card cannot decode the stream, it asks
 * again without that, after logging an error that tells of no damage. */
static enum AVPixelFormat choose_format(AVCodecContext *codec, const enum AVPixelFormat *offered) {
  CfDecoder *self = codec->opaque;
  const enum AVPixelFormat format = avcodec_default_get_format(codec, offered);
  if (format != AV_PIX_FMT_CUDA && self->was_silent)
    g_free(g_atomic_pointer_exchange(&self->complaint, NULL));
  self->was_silent = format == AV_PIX_FMT_CUDA && !cf_decoder_complaint(self);
  return format;
}

static void offer_gpu(CfDecoder *self) {
  enum { MOST_THREADS = 8 }; /* NVDEC has 32 surfaces. A stream takes up to 23, and a thread one */
  decoder_of_thread = NULL;  /* having no GPU is nothing to complain of */
  if (av_hwdevice_ctx_create(&self->codec->hw_device_ctx, AV_HWDEVICE_TYPE_CUDA, NULL, NULL, 0) ==
      0) {
    self->codec->thread_count = (int)MIN(g_get_num_processors(), MOST_THREADS);
    self->codec->get_format = choose_format;
  }
  decoder_of_thread = self;
}

static int open_codec(CfDecoder *self, const AVStream *stream) {
  const AVCodec *codec = self->decoding.codec ? avcodec_find_decoder_by_name(self->decoding.codec)
                                              : avcodec_find_decoder(stream->codecpar->codec_id);
  if (!codec)
    return AVERROR_DECODER_NOT_FOUND;
  self->codec = avcodec_alloc_context3(codec);
  const int status = avcodec_parameters_to_context(self->codec, stream->codecpar);
  self->codec->opaque = self;
  self->codec->pkt_timebase = stream->time_base;
  self->codec->thread_count = 0; /* one for each core */
  if (self->decoding.on_gpu)
    offer_gpu(self);
  return status < 0 ? status : avcodec_open2(self->codec, codec, NULL);
}

/* To a key frame before the start. A seek may go by decoding times, which are earlier, and in a
 * broadcast it lands on any packet. An input that cannot seek is decoded from its beginning. */
static void seek(CfDecoder *self) {
  enum {
    REORDERING = AV_TIME_BASE / 2,   /* 12 frames of film */
    LONGEST_GOP = 20 * AV_TIME_BASE, /* x264's 250 frames, at 12.5 a second */
  };
  const int64_t margin = self->input->iformat->flags & AVFMT_TS_DISCONT ? LONGEST_GOP : REORDERING;
  const int64_t time = -self->clock.offset - margin;
  const AVIOContext *file = self->input->pb;
  if (self->decoding.start > margin && self->input->start_time != AV_NOPTS_VALUE &&
      (!file || file->seekable))
    self->wants_key_frame = avformat_seek_file(self->input, -1, INT64_MIN, time, time, 0) >= 0;
}

static int open_input(CfDecoder *self) {
  const CfDecoding *decoding = &self->decoding;
  AVDictionary *options = NULL;
  av_dict_set(&options, "framerate", decoding->stills_rate, 0);
  av_dict_set(&options, "scan_all_pmts", "1", 0); /* as ffprobe does, which numbered the tracks */
  int status =
      avformat_open_input(&self->input, decoding->url,
                          decoding->stills_rate ? av_find_input_format("image2") : NULL, &options);
  av_dict_free(&options);
  if (status >= 0)
    status = avformat_find_stream_info(self->input, NULL);
  if (status < 0)
    return status;
  if ((unsigned)decoding->track >= self->input->nb_streams)
    return AVERROR_STREAM_NOT_FOUND;
  if (!decoding->keeps_clock)
    self->clock = cf_clock_new(self->input, decoding->start);
  for (int i = 0; i < (int)self->input->nb_streams; i++)
    if (i != decoding->track && !self->clock.tracks)
      self->input->streams[i]->discard = AVDISCARD_ALL;
  seek(self);
  return open_codec(self, self->input->streams[decoding->track]);
}

/* Gives the codec the track's next packet, or tells it that there are no more. */
static void feed_codec(CfDecoder *self) {
  AVPacket *packet = self->packet;
  do {
    av_packet_unref(packet);
    if (checked(self, av_read_frame(self->input, packet)) < 0) {
      checked(self, avcodec_send_packet(self->codec, NULL));
      return;
    }
    cf_clock_restamp(&self->clock, self->input->streams[packet->stream_index], packet);
  } while (packet->stream_index != self->decoding.track ||
           (self->wants_key_frame && !(packet->flags & AV_PKT_FLAG_KEY) && packet->pts < 0));
  self->wants_key_frame = false;
  checked(self, avcodec_send_packet(self->codec, packet));
}

static int decode(CfDecoder *self) {
  int status = 0;
  while ((status = avcodec_receive_frame(self->codec, self->decoded)) < 0 &&
         status != AVERROR_EOF && status != AVERROR(ENOMEM)) {
    if (status != AVERROR(EAGAIN))
      checked(self, status);
    feed_codec(self);
  }
  return status;
}

/* Decodes up to the next frame within the part. */
static int decode_wanted(CfDecoder *self, int64_t *time) {
  const CfDecoding *decoding = &self->decoding;
  do {
    const int status = decode(self);
    if (status < 0)
      return status;
    const int64_t ticks = self->decoded->best_effort_timestamp;
    *time = ticks == AV_NOPTS_VALUE ? self->next_time
                                    : av_rescale_q(ticks, self->codec->pkt_timebase, NANOSECOND);
    self->next_time = *time + av_rescale_q(1, av_inv_q(decoding->rate), NANOSECOND);
  } while (decoding->start > 0 && *time < 0);

  if (self->first_time == AV_NOPTS_VALUE)
    self->first_time = *time;
  const int64_t elapsed = av_rescale_q(*time - self->first_time, NANOSECOND, AV_TIME_BASE_Q);
  *time = MAX(*time - MIN(self->first_time, 0), 0); /* GStreamer has no negative times */
  return decoding->duration > 0 && elapsed >= decoding->duration ? AVERROR_EOF : 0;
}

static int download(AVFrame **frame) {
  AVFrame *on_host = av_frame_alloc();
  const int status = av_hwframe_transfer_data(on_host, *frame, 0);
  av_frame_copy_props(on_host, *frame);
  av_frame_free(frame);
  *frame = on_host;
  return status;
}

/* A graph is made for one size and format, and both may change in mid-stream. */
static int fit_graph(CfDecoder *self, const AVFrame *frame) {
  g_autofree char *size = g_strdup_printf("%dx%d", frame->width, frame->height);
  g_autofree char *layout = g_strdup_printf("video_size=%s:pix_fmt=%d", size, frame->format);
  if (g_strcmp0(layout, self->graph_layout) == 0)
    return 0;
  if (!g_ptr_array_find_with_equal_func(self->sizes, size, g_str_equal, NULL))
    g_ptr_array_add(self->sizes, g_strdup(size));
  g_free(self->graph_layout);
  self->graph_layout = g_strdup(layout);

  avfilter_graph_free(&self->graph);
  self->graph = avfilter_graph_alloc();
  g_autofree char *kind = g_strdup_printf("%s %s", size, av_get_pix_fmt_name(frame->format));
  g_autofree char *text =
      g_strdup_printf("buffer@in=%s:time_base=1,%s,buffersink@out", layout,
                      g_strcmp0(kind, self->decoding.as_is) == 0 ? "null" : self->decoding.filters);
  const int status = avfilter_graph_parse_ptr(self->graph, text, NULL, NULL, NULL);
  self->graph_input = avfilter_graph_get_filter(self->graph, "buffer@in");
  self->graph_output = avfilter_graph_get_filter(self->graph, "buffersink@out");
  return status < 0 ? status : avfilter_graph_config(self->graph, NULL);
}

int cf_decoder_next(CfDecoder *self, AVFrame *frame) {
  decoder_of_thread = self;
  int64_t time = 0;
  int status = self->codec ? 0 : open_input(self);
  if (status >= 0)
    status = decode_wanted(self, &time);
  if (status >= 0 && self->decoded->hw_frames_ctx)
    status = download(&self->decoded);
  if (status >= 0)
    status = fit_graph(self, self->decoded);
  if (status >= 0)
    status = av_buffersrc_add_frame(self->graph_input, self->decoded);
  if (status >= 0)
    status = av_buffersink_get_frame(self->graph_output, frame);
  frame->pts = time;
  decoder_of_thread = NULL;
  return MIN(checked(self, status), 0);
}

const char *cf_decoder_complaint(CfDecoder *self) {
  return g_atomic_pointer_get(&self->complaint);
}

char *cf_decoder_sizes(const CfDecoder *self) {
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < self->sizes->len; i++)
    g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", (char *)self->sizes->pdata[i]);
  return g_string_free(text, FALSE);
}

CfDecoder *cf_decoder_new(const CfDecoding *decoding) {
  CfDecoder *self = g_new(CfDecoder, 1);
  *self = (CfDecoder){.decoding = *decoding,
                      .packet = av_packet_alloc(),
                      .decoded = av_frame_alloc(),
                      .first_time = AV_NOPTS_VALUE,
                      .next_time = -decoding->start * 1000,
                      .sizes = g_ptr_array_new_with_free_func(g_free)};
  return self;
}

void cf_decoder_free(CfDecoder *self) {
  avfilter_graph_free(&self->graph);
  av_frame_free(&self->decoded);
  avcodec_free_context(&self->codec);
  av_packet_free(&self->packet);
  cf_clock_clear(&self->clock);
  avformat_close_input(&self->input);
  g_ptr_array_unref(self->sizes);
  g_free(self->graph_layout);
  g_free(self->complaint);
  g_free(self);
}
