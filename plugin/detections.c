#include "plugin/detections.h"

#include <gst/video/video.h>
#ifdef CF_HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

/* Detectors put it in a parameter of their own naming. */
static double confidence_of(const GstVideoRegionOfInterestMeta *region) {
  g_auto(GValue) confidence = G_VALUE_INIT;
  g_value_set_double(g_value_init(&confidence, G_TYPE_DOUBLE), -1);
  for (const GList *param = region->params; param; param = param->next)
    if (gst_structure_has_field(param->data, "confidence"))
      g_value_transform(gst_structure_get_value(param->data, "confidence"), &confidence);
  return g_value_get_double(&confidence);
}

/* A box that begins left of or above the frame has wrapped around in its unsigned fields. */
static void add_regions(GstBuffer *buffer, GArray **detections) {
  void *state = NULL;
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta_filtered(
                           buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE));) {
    const GstVideoRegionOfInterestMeta *region = (const GstVideoRegionOfInterestMeta *)meta;
    cf_detections_add(detections,
                      (CfDetection){(int)region->x, (int)region->y, region->w, region->h,
                                    region->roi_type, .confidence = confidence_of(region)});
  }
}

#ifdef CF_HAVE_ANALYTICS
/* `shaped` lists the ids of those that a mask stands for. */
static void add_objects(GstAnalyticsRelationMeta *meta, GSList *shaped, GArray **detections) {
  void *state = NULL;
  GstAnalyticsMtd object;
  while (gst_analytics_relation_meta_iterate(meta, &state, gst_analytics_od_mtd_get_mtd_type(),
                                             &object)) {
    int x = 0, y = 0, width = 0, height = 0;
    float confidence = -1;
    gst_analytics_od_mtd_get_location(&object, &x, &y, &width, &height, &confidence);
    if (!g_slist_find(shaped, GUINT_TO_POINTER(object.id)))
      cf_detections_add(detections, (CfDetection){x, y, width, height,
                                                  gst_analytics_od_mtd_get_obj_type(&object),
                                                  .confidence = confidence});
  }
}

#if GST_CHECK_VERSION(1, 26, 0)
/* Either may have been related to the other. */
static bool find_related(GstAnalyticsMtd *from, GstAnalyticsMtdType type,
                         GstAnalyticsMtd *related) {
  void *state = NULL;
  while (gst_analytics_relation_meta_iterate(from->meta, &state, type, related))
    if (gst_analytics_relation_meta_get_relation(from->meta, from->id, related->id) |
        gst_analytics_relation_meta_get_relation(from->meta, related->id, from->id))
      return true;
  return false;
}

/* By the classes that go with the regions one for one, or else by the object that it belongs to. */
static void name_segment(GstAnalyticsMtd *segmentation, gsize index, CfDetection *segment) {
  GstAnalyticsMtd related;
  float confidence = -1;
  if (find_related(segmentation, gst_analytics_cls_mtd_get_mtd_type(), &related) &&
      index < gst_analytics_cls_mtd_get_length(&related)) {
    segment->label = gst_analytics_cls_mtd_get_quark(&related, index);
    confidence = gst_analytics_cls_mtd_get_level(&related, index);
  } else if (find_related(segmentation, gst_analytics_od_mtd_get_mtd_type(), &related)) {
    segment->label = gst_analytics_od_mtd_get_obj_type(&related);
    gst_analytics_od_mtd_get_confidence_lvl(&related, &confidence);
  }
  segment->confidence = confidence;
}

/* The samples that have this id, or for 0 those that have any other. NULL if there are none. */
static GBytes *mask_of(const GstVideoFrame *ids, guint id) {
  const int width = GST_VIDEO_FRAME_WIDTH(ids);
  const int height = GST_VIDEO_FRAME_HEIGHT(ids);
  const GstVideoFormat format = GST_VIDEO_FRAME_FORMAT(ids);
  bool has_any = false;
  g_autofree uint8_t *mask = g_malloc((size_t)width * height);
  for (ptrdiff_t y = 0; y < height; y++) {
    const uint8_t *row = (const uint8_t *)ids->data[0] + y * GST_VIDEO_FRAME_PLANE_STRIDE(ids, 0);
    for (ptrdiff_t x = 0; x < width; x++) {
      const guint own = format == GST_VIDEO_FORMAT_GRAY8       ? row[x]
                        : format == GST_VIDEO_FORMAT_GRAY16_LE ? GST_READ_UINT16_LE(row + 2 * x)
                                                               : GST_READ_UINT16_BE(row + 2 * x);
      has_any |= mask[y * width + x] = own != 0 && (own == id || id == 0);
    }
  }
  return has_any ? g_bytes_new_take(g_steal_pointer(&mask), (size_t)width * height) : NULL;
}

/* Region 0 is the background. yolosegtensordec lists no other, and relates the mask to its box. The
 * mask then stands for that, unless it is empty. */
static bool add_segments(GstAnalyticsMtd *segmentation, GSList **shaped, GArray **detections) {
  int x = 0, y = 0;
  guint width = 0, height = 0;
  g_autoptr(GstBuffer) mask =
      gst_analytics_segmentation_mtd_get_mask(segmentation, &x, &y, &width, &height);
  const GstVideoMeta *shape = mask ? gst_buffer_get_video_meta(mask) : NULL;
  GstVideoInfo info;
  GstVideoFrame ids;
  if (!shape || !gst_video_info_set_format(&info, shape->format, shape->width, shape->height) ||
      !GST_VIDEO_INFO_IS_GRAY(&info) || !gst_video_frame_map(&ids, &info, mask, GST_MAP_READ))
    return false;
  const gsize count = gst_analytics_segmentation_mtd_get_region_count(segmentation);
  for (gsize i = 0; i < count; i++) {
    const guint id = gst_analytics_segmentation_mtd_get_region_id(segmentation, i);
    CfDetection segment = {x,
                           y,
                           width,
                           height,
                           .mask = id != 0 || count == 1 ? mask_of(&ids, id) : NULL,
                           info.width,
                           info.height};
    if (!segment.mask)
      continue;
    name_segment(segmentation, i, &segment);
    cf_detections_add(detections, segment);
    GstAnalyticsMtd object;
    if (id == 0 && find_related(segmentation, gst_analytics_od_mtd_get_mtd_type(), &object))
      *shaped = g_slist_prepend(*shaped, GUINT_TO_POINTER(object.id));
  }
  gst_video_frame_unmap(&ids);
  return true;
}
#endif

static void add_analytics(GstAnalyticsRelationMeta *meta, GArray **detections,
                          CfDevice *device G_GNUC_UNUSED) {
  g_autoptr(GSList) shaped = NULL;
#if GST_CHECK_VERSION(1, 26, 0)
  void *state = NULL;
  GstAnalyticsMtd segmentation;
  while (gst_analytics_relation_meta_iterate(
      meta, &state, gst_analytics_segmentation_mtd_get_mtd_type(), &segmentation))
    if (!add_segments(&segmentation, &shaped, detections))
      cf_device_fail(device, CF_ERROR_SETTINGS, "A segmentation mask is no readable gray picture.");
#endif
  add_objects(meta, shaped, detections);
}
#endif

void cf_detections_add_metas(GArray **detections, GstBuffer *buffer,
                             CfDevice *device G_GNUC_UNUSED) {
  add_regions(buffer, detections);
#ifdef CF_HAVE_ANALYTICS
  void *state = NULL;
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta_filtered(
                           buffer, &state, GST_ANALYTICS_RELATION_META_API_TYPE));)
    add_analytics((GstAnalyticsRelationMeta *)meta, detections, device);
#endif
}
