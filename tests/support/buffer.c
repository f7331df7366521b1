/* Pictures to and from the bytes of their format. */
#include "tests/support/picture.h"

static guint8 *sample_in(const GstVideoFrame *frame, int c, int x, int y) {
  /* GStreamer 1.22.0 gives P010's V an offset of one byte, not of one sample. */
  const int offset = GST_VIDEO_FRAME_COMP_DEPTH(frame, c) > 8
                         ? GST_ROUND_UP_2(GST_VIDEO_FRAME_COMP_POFFSET(frame, c))
                         : GST_VIDEO_FRAME_COMP_POFFSET(frame, c);
  return (guint8 *)frame->data[GST_VIDEO_FRAME_COMP_PLANE(frame, c)] + offset +
         (ptrdiff_t)y * GST_VIDEO_FRAME_COMP_STRIDE(frame, c) +
         (ptrdiff_t)x * GST_VIDEO_FRAME_COMP_PSTRIDE(frame, c);
}

static bool is_v210(const GstVideoInfo *info) {
  return GST_VIDEO_INFO_FORMAT(info) == GST_VIDEO_FORMAT_v210;
}

/* Which of a deep sample's two bytes is the low one. */
static int low_byte(const GstVideoInfo *info) {
  return GST_VIDEO_INFO_FORMAT(info) == GST_VIDEO_FORMAT_GRAY16_BE;
}

static int row_bytes(const GstVideoInfo *info, int plane) {
  if (is_v210(info))
    return (info->width + 5) / 6 * 16;
  if (GST_VIDEO_INFO_N_PLANES(info) == 1 && GST_VIDEO_INFO_IS_YUV(info))
    return GST_ROUND_UP_2(info->width) * 2;
  return GST_VIDEO_INFO_COMP_WIDTH(info, plane) * GST_VIDEO_INFO_COMP_PSTRIDE(info, plane);
}

/* Each word of a group of six pixels holds three of these, lowest first. */
static void write_v210_row(const Picture *picture, int y, guint8 *row) {
  static const char *const order[] = {"U0", "Y0", "V0", "Y1", "U1", "Y2",
                                      "V1", "Y3", "U2", "Y4", "V2", "Y5"};
  for (int i = 0; i < row_bytes(&picture->info, 0) / 4; i++) {
    guint32 word = 0;
    for (int n = 0; n < 3; n++) {
      const char *name = order[i % 4 * 3 + n];
      const int c = name[0] == 'Y' ? 0 : name[0] == 'U' ? 1 : 2;
      const int x = i / 4 * (c == 0 ? 6 : 3) + name[1] - '0';
      word |= (x < picture->width[c] ? *picture_at(picture, c, x, y) : 0x2a5) << 10 * n;
    }
    word = GUINT32_TO_LE(word);
    memcpy(row + (ptrdiff_t)4 * i, &word, sizeof word); /* rows may start anywhere */
  }
}

/* By GStreamer's own unpacking, to 16-bit AYUV. */
static void read_v210_row(Picture *picture, const GstVideoFrame *frame, int y) {
  g_autofree guint16 *line = g_new(guint16, 4 * (size_t)(picture->width[0] + 6));
  const GstVideoFormatInfo *format = frame->info.finfo;
  format->unpack_func(format, 0, line, frame->data, frame->info.stride, 0, y, picture->width[0]);
  for (int c = 0; c < 3; c++)
    for (int x = 0; x < picture->width[c]; x++)
      *picture_at(picture, c, x, y) = line[4 * (x << format->w_sub[c]) + 1 + c] >> 6;
}

static void write_sample(const GstVideoFrame *frame, int c, int x, int y, int code) {
  const int stored = code << frame->info.finfo->shift[c];
  guint8 *sample = sample_in(frame, c, x, y);
  sample[low_byte(&frame->info)] = (guint8)stored;
  if (GST_VIDEO_FRAME_COMP_DEPTH(frame, c) > 8)
    sample[!low_byte(&frame->info)] = (guint8)(stored >> 8);
}

static int read_sample(const GstVideoFrame *frame, int c, int x, int y) {
  const guint8 *sample = sample_in(frame, c, x, y);
  const int low = low_byte(&frame->info);
  const int stored =
      GST_VIDEO_FRAME_COMP_DEPTH(frame, c) > 8 ? sample[low] | sample[!low] << 8 : sample[0];
  expect(stored % (1 << frame->info.finfo->shift[c]) == 0, "the low bits of %#x are not 0", stored);
  return stored >> frame->info.finfo->shift[c];
}

static void scatter_planes(GstVideoInfo *info, GRand *random) {
  info->size = 0;
  for (guint i = 0; i < GST_VIDEO_INFO_N_PLANES(info); i++) {
    const int rows = GST_VIDEO_INFO_COMP_HEIGHT(info, i);
    const int stride =
        row_bytes(info, (int)i) + (g_rand_boolean(random) ? g_rand_int_range(random, 1, 70) : 0);
    const bool bottom_up = g_rand_int_range(random, 0, 8) == 0;
    info->size += g_rand_int_range(random, 0, 40);
    info->stride[i] = bottom_up ? -stride : stride;
    info->offset[i] = info->size + (bottom_up ? (size_t)(rows - 1) * stride : 0);
    info->size += (size_t)rows * stride;
  }
}

GstBuffer *picture_to_buffer(const Picture *picture, GRand *random) {
  GstVideoInfo info = picture->info;
  if (random)
    scatter_planes(&info, random);
  GstBuffer *buffer = gst_buffer_new_allocate(NULL, info.size, NULL);
  gst_buffer_memset(buffer, 0, 0xa5, info.size);
  if (random)
    gst_buffer_add_video_meta_full(buffer, 0, GST_VIDEO_INFO_FORMAT(&info), info.width, info.height,
                                   GST_VIDEO_INFO_N_PLANES(&info), info.offset, info.stride);
  if (picture->interlaced)
    GST_BUFFER_FLAG_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);

  GstVideoFrame frame;
  expect(gst_video_frame_map(&frame, &info, buffer, GST_MAP_WRITE), "cannot map the input");
  if (is_v210(&info))
    for (int y = 0; y < info.height; y++)
      write_v210_row(picture, y, (guint8 *)frame.data[0] + (ptrdiff_t)y * frame.info.stride[0]);
  else
    FOR_EACH_SAMPLE (picture, c, x, y)
      write_sample(&frame, c, x, y, *picture_at(picture, c, x, y));
  gst_video_frame_unmap(&frame);
  return buffer;
}

Picture *picture_from_buffer(GstBuffer *buffer, const GstCaps *caps) {
  GstVideoInfo info;
  GstVideoFrame frame;
  expect(gst_video_info_from_caps(&info, caps), "bad output caps");
  expect(gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ), "cannot map the output");
  Picture *picture = picture_for(&info);
  if (is_v210(&info))
    for (int y = 0; y < info.height; y++)
      read_v210_row(picture, &frame, y);
  else
    FOR_EACH_SAMPLE (picture, c, x, y)
      *picture_at(picture, c, x, y) = read_sample(&frame, c, x, y);
  gst_video_frame_unmap(&frame);
  return picture;
}
