#include "core/frame.h"

#include "core/packing.h"

enum { CACHE_LINE = 128, PLANE_ALIGNMENT = 256 };

static ptrdiff_t aligned_stride(const CfPlane *plane) {
  const int bytes = cf_row_bytes(plane);
  return cf_round_up(bytes, bytes >= 8 * CACHE_LINE ? CACHE_LINE : CF_ROW_ALIGNMENT);
}

CfPlane cf_plane_describe(int width, int height, int channels, CfSampleType type) {
  CfPlane plane = {.width = width,
                   .height = height,
                   .channels = channels,
                   .type = type,
                   .depth = type == CF_F32 ? 0 : 8 * cf_sample_bytes(type),
                   .alpha = CF_NO_ALPHA};
  plane.stride = aligned_stride(&plane);
  return plane;
}

size_t cf_plane_bytes(const CfPlane *plane) {
  const size_t bytes = (size_t)plane->stride * plane->height;
  return (bytes + PLANE_ALIGNMENT - 1) / PLANE_ALIGNMENT * PLANE_ALIGNMENT;
}

CfFrame cf_frame_describe(const CfVideo *video) {
  const CfFormat *format = video->format;
  CfFrame frame = {format, video->width, cf_format_planes(format), .time = NAN};
  for (int i = 0; i < frame.n_planes; i++) {
    const CfShift shift = cf_format_subsampling(format, i);
    frame.planes[i] = (CfPlane){
        .width = cf_stored_width(format->storage, cf_ceil_div(video->width, 1 << shift.x)),
        .height = cf_ceil_div(video->height, 1 << shift.y),
        .channels = format->planes[i].channels,
        .type = format->type,
        .depth = MIN(format->depth, 8 * cf_sample_bytes(format->type)),
        .shift = format->shift,
        .alpha = format->planes[i].role == CF_ROLE_MAIN && format->alpha.plane == i
                     ? format->alpha.channel
                     : CF_NO_ALPHA,
    };
  }
  return frame;
}

size_t cf_frame_lay_out(CfFrame *frame, uint8_t *data) {
  size_t offset = 0;
  for (int i = 0; i < frame->n_planes; i++) {
    CfPlane *plane = &frame->planes[i];
    plane->data = data ? data + offset : NULL;
    plane->stride = aligned_stride(plane);
    offset += cf_plane_bytes(plane);
  }
  return offset;
}

CfPlane cf_frame_component(const CfFrame *frame, int component) {
  const CfComponent place = frame->format->components[component];
  return cf_plane_at_channel(frame->planes[place.plane], place.channel);
}

double cf_srgb_light(double signal) {
  return signal <= 0.04045 ? signal / 12.92 : pow((signal + 0.055) / 1.055, 2.4);
}

static bool is_chroma(const CfVideo *video, int component) {
  return video->format->model == CF_YUV && component > 0;
}

/* Limited range is that of ITU-R BT.601: luma from 16 to 235, and chroma from 16 to 240. */
float cf_video_code_offset(const CfVideo *video, int component) {
  const int depth = video->format->depth;
  if (is_chroma(video, component))
    return (float)(1 << (depth - 1));
  return video->color.limited_range ? (float)(16 << (depth - 8)) : 0.0F;
}

float cf_video_code_span(const CfVideo *video, int component) {
  const int depth = video->format->depth;
  if (video->format->type == CF_F32)
    return 1.0F;
  if (video->color.limited_range)
    return (float)((is_chroma(video, component) ? 224 : 219) << (depth - 8));
  return (float)((1 << depth) - 1);
}
