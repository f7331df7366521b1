#include "plugin/video.h"

static double decode_transfer(int transfer, double signal) {
  return gst_video_transfer_function_decode(transfer, signal);
}

static double encode_transfer(int transfer, double light) {
  return gst_video_transfer_function_encode(transfer, light);
}

/* As in ITU-R BT.2408. */
static double reference_white(GstVideoTransferFunction transfer) {
  if (transfer == GST_VIDEO_TRANSFER_SMPTE2084)
    return 203.0 / 10000.0;
  if (transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67)
    return gst_video_transfer_function_decode(transfer, 0.75);
  return 1.0;
}

static CfColorimetry colorimetry_of(const GstVideoInfo *info) {
  const GstVideoColorimetry *given = &info->colorimetry;
  const GstVideoTransferFunction transfer =
      given->transfer == GST_VIDEO_TRANSFER_UNKNOWN ? GST_VIDEO_TRANSFER_SRGB : given->transfer;
  CfColorimetry color = {
      .limited_range = given->range == GST_VIDEO_COLOR_RANGE_UNKNOWN
                           ? GST_VIDEO_INFO_IS_YUV(info)
                           : given->range == GST_VIDEO_COLOR_RANGE_16_235,
      .transfer = (int)transfer,
      .white = reference_white(transfer),
  };
  if (transfer != GST_VIDEO_TRANSFER_GAMMA10) {
    color.decode = decode_transfer;
    color.encode = encode_transfer;
  }
  if (!gst_video_color_matrix_get_Kr_Kb(given->matrix, &color.kr, &color.kb))
    gst_video_color_matrix_get_Kr_Kb(GST_VIDEO_COLOR_MATRIX_BT709, &color.kr, &color.kb);
  return color;
}

CfPacking cf_packing_from_structure(const GstStructure *structure) {
  guint flags = 0;
  gst_structure_get_flagset(structure, "multiview-flags", &flags, NULL);
  return (CfPacking){
      .top_bottom =
          g_strcmp0(gst_structure_get_string(structure, "multiview-mode"), "top-bottom") == 0,
      .right_first = flags & GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_VIEW_FIRST,
      .flipped = {flags & GST_VIDEO_MULTIVIEW_FLAGS_LEFT_FLIPPED,
                  flags & GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_FLIPPED},
      .flopped = {flags & GST_VIDEO_MULTIVIEW_FLAGS_LEFT_FLOPPED,
                  flags & GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_FLOPPED},
  };
}

bool cf_caps_are_cuda(const GstCaps *caps) {
  const GstCapsFeatures *features = gst_caps_get_features(caps, 0);
  return !gst_caps_features_is_any(features) &&
         gst_caps_features_contains(features, CF_CUDA_FEATURE);
}

bool cf_port_from_caps(CfPort *port, const GstCaps *caps, GError **error) {
  GstVideoInfo *info = &port->info;
  if (!gst_video_info_from_caps(info, caps)) {
    g_autofree char *text = gst_caps_to_string(caps);
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "GStreamer cannot carry frames of %s. They must be valid and under 4 GiB.", text);
    return false;
  }
  port->is_cuda = cf_caps_are_cuda(caps);
  port->video = (CfVideo){.format = cf_format_find(GST_VIDEO_INFO_NAME(info)),
                          .width = info->width,
                          .height = info->height,
                          .color = colorimetry_of(info),
                          .packing = cf_packing_from_structure(gst_caps_get_structure(caps, 0))};
  return true;
}

/* GStreamer takes a GstVideoMeta's strides on trust. */
static bool lies_within(const CfPlane *plane, const GstMapInfo *map) {
  const ptrdiff_t first_row = plane->data - map->data;
  const ptrdiff_t last_row = first_row + (plane->height - 1) * plane->stride;
  return MIN(first_row, last_row) >= 0 &&
         MAX(first_row, last_row) + cf_row_bytes(plane) <= (ptrdiff_t)map->size;
}

static bool find_planes(CfMappedFrame *mapped) {
  const GstVideoFrame *mapping = &mapped->mapping;
  for (int i = 0; i < mapped->frame.n_planes; i++) {
    CfPlane *plane = &mapped->frame.planes[i];
    plane->data = GST_VIDEO_FRAME_PLANE_DATA(mapping, i);
    plane->stride = GST_VIDEO_FRAME_PLANE_STRIDE(mapping, i);
    if (!lies_within(plane, &mapping->map[mapping->meta ? i : 0]))
      return false;
  }
  mapped->frame.interlaced = GST_VIDEO_FRAME_IS_INTERLACED(mapping);
  return true;
}

static bool meta_matches(GstBuffer *buffer, const GstVideoInfo *info) {
  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  return !meta || (meta->format == GST_VIDEO_INFO_FORMAT(info) && (int)meta->width >= info->width &&
                   (int)meta->height >= info->height);
}

bool cf_frame_map(CfMappedFrame *mapped, GstBuffer *buffer, GstMapFlags access, const CfPort *port,
                  CfGpu *gpu, CfDevice *device) {
  const GstVideoInfo *info = &port->info;
  const GstMapFlags on_device = gpu ? cf_gpu_map_flags(gpu, buffer) : 0;
  mapped->frame = cf_frame_describe(&port->video);
  mapped->frame.memory = on_device ? CF_MEMORY_DEVICE_PADDED : CF_MEMORY_HOST;
  if (!meta_matches(buffer, info) ||
      !gst_video_frame_map(&mapped->mapping, info, buffer, access | on_device))
    mapped->mapping.buffer = NULL;
  if (mapped->mapping.buffer && find_planes(mapped)) {
    if (on_device)
      cf_gpu_follow_buffer(device, buffer);
    return true;
  }

  cf_frame_unmap(mapped);
  cf_device_fail(device, CF_ERROR_SETTINGS,
                 "A buffer of %" G_GSIZE_FORMAT " bytes cannot be mapped as a %dx%d %s frame. "
                 "Check that the caps and any video meta describe it.",
                 gst_buffer_get_size(buffer), info->width, info->height, GST_VIDEO_INFO_NAME(info));
  return false;
}

void cf_frame_unmap(CfMappedFrame *mapped) {
  if (mapped->mapping.buffer)
    gst_video_frame_unmap(&mapped->mapping);
  mapped->mapping.buffer = NULL;
}

bool cf_buffer_needs_video_meta(GstBuffer *buffer, const GstVideoInfo *info) {
  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  for (guint i = 0; meta && i < meta->n_planes; i++)
    if (meta->stride[i] != info->stride[i] || meta->offset[i] != info->offset[i])
      return true;
  return false;
}
