#include "plugin/video.h"

static double decode_transfer(int transfer, double signal) {
  return gst_video_transfer_function_decode(transfer, signal);
}

static double encode_transfer(int transfer, double light) {
  return gst_video_transfer_function_encode(transfer, light);
}

static double reference_white(GstVideoTransferFunction transfer) {
  if (transfer == GST_VIDEO_TRANSFER_SMPTE2084)
    return CF_PQ_WHITE;
  if (transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67)
    return gst_video_transfer_function_decode(transfer, CF_HLG_WHITE_SIGNAL);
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

static CfPacking packing_of(const GstStructure *structure) {
  guint flags = 0;
  gst_structure_get_flagset(structure, "multiview-flags", &flags, NULL);
  const char *name = gst_structure_get_string(structure, "multiview-mode");
  const GstVideoMultiviewMode mode =
      name ? gst_video_multiview_mode_from_caps_string(name) : GST_VIDEO_MULTIVIEW_MODE_NONE;
  const bool has_halves = mode <= GST_VIDEO_MULTIVIEW_MODE_MONO ||
                          mode == GST_VIDEO_MULTIVIEW_MODE_SIDE_BY_SIDE ||
                          mode == GST_VIDEO_MULTIVIEW_MODE_TOP_BOTTOM;
  return (CfPacking){
      .top_bottom = mode == GST_VIDEO_MULTIVIEW_MODE_TOP_BOTTOM,
      .right_first = flags & GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_VIEW_FIRST,
      .flipped = {flags & GST_VIDEO_MULTIVIEW_FLAGS_LEFT_FLIPPED,
                  flags & GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_FLIPPED},
      .flopped = {flags & GST_VIDEO_MULTIVIEW_FLAGS_LEFT_FLOPPED,
                  flags & GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_FLOPPED},
      .half_aspect = flags & GST_VIDEO_MULTIVIEW_FLAGS_HALF_ASPECT,
      .unsplittable = has_halves ? NULL : gst_video_multiview_mode_to_caps_string(mode),
  };
}

static CfCamera camera_of(const GstStructure *structure) {
  CfCamera camera = {0};
  gst_structure_get_double(structure, "focal-length", &camera.focal_length);
  gst_structure_get_double(structure, "center-x", &camera.center_x);
  gst_structure_get_double(structure, "center-y", &camera.center_y);
  gst_structure_get_double(structure, "disparity-offset", &camera.disparity_offset);
  gst_structure_get_double(structure, "baseline", &camera.baseline);
  gst_structure_get_int(structure, "calibrated-width", &camera.width);
  gst_structure_get_int(structure, "calibrated-height", &camera.height);
  return camera;
}

void cf_structure_set_camera(GstStructure *structure, const CfCamera *camera) {
  gst_structure_remove_fields(structure, "focal-length", "center-x", "center-y", "disparity-offset",
                              "baseline", "calibrated-width", "calibrated-height", NULL);
  if (!(camera->focal_length > 0))
    return;
  gst_structure_set(structure, "focal-length", G_TYPE_DOUBLE, camera->focal_length, "center-x",
                    G_TYPE_DOUBLE, camera->center_x, "center-y", G_TYPE_DOUBLE, camera->center_y,
                    "disparity-offset", G_TYPE_DOUBLE, camera->disparity_offset, "calibrated-width",
                    G_TYPE_INT, camera->width, "calibrated-height", G_TYPE_INT, camera->height,
                    NULL);
  if (camera->baseline > 0)
    gst_structure_set(structure, "baseline", G_TYPE_DOUBLE, camera->baseline, NULL);
}

CfVideo cf_shape_from_structure(const GstStructure *structure) {
  CfVideo video = {.packing = packing_of(structure), .camera = camera_of(structure)};
  gst_structure_get_int(structure, "width", &video.width);
  gst_structure_get_int(structure, "height", &video.height);
  gst_structure_get_fraction(structure, "pixel-aspect-ratio", &video.pixel_width,
                             &video.pixel_height);
  return video;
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
  port->video = cf_shape_from_structure(gst_caps_get_structure(caps, 0));
  port->video.format = cf_format_find(GST_VIDEO_INFO_NAME(info));
  port->video.color = colorimetry_of(info);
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
  if (GST_BUFFER_PTS_IS_VALID(mapping->buffer))
    mapped->frame.time = (double)GST_BUFFER_PTS(mapping->buffer) / GST_SECOND;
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
