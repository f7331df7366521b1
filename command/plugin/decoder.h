/* One video track of an input, decoded and converted by FFmpeg's libraries. */
#pragma once

#include <glib.h>
#include <libavutil/frame.h>
#include <stdbool.h>

typedef struct {
  const char *url;
  const char *stills_rate; /* if the URL is a pattern of numbered stills */
  const char *codec;       /* a decoder's name, in place of the usual one */
  const char *filters;     /* in FFmpeg's syntax. They give every frame one size and format */
  const char *as_is; /* frames that those would only copy, such as "640x480 yuv420p", or NULL */
  int track;
  AVRational rate; /* for frames that have no time */
  gboolean on_gpu; /* where it can */
  gboolean keeps_clock;
  gint64 start, duration; /* of the part to decode, in microseconds, or 0 */
} CfDecoding;

typedef struct CfDecoder CfDecoder;

/* The strings must outlive it. */
CfDecoder *cf_decoder_new(const CfDecoding *decoding);
void cf_decoder_free(CfDecoder *decoder);

/* Gives 0 and a frame whose `pts` is in nanoseconds, AVERROR_EOF, or the error that ends the work.
 * Damage within the input does not end it. */
int cf_decoder_next(CfDecoder *decoder, AVFrame *frame);

/* The first thing that went wrong, or NULL. */
const char *cf_decoder_complaint(CfDecoder *decoder);

/* Each size that a decoded frame had, as in "640x480, 1280x720". */
char *cf_decoder_sizes(const CfDecoder *decoder);

/* For av_log_set_callback(). Only its log tells of the damage that FFmpeg conceals. */
void cf_decoder_log(void *context, int level, const char *format, va_list arguments)
    G_GNUC_PRINTF(3, 0);
