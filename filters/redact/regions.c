#include "filters/redact/regions.h"

#include "filters/redact/mask.h"
#include "filters/redact/operations.h"
#include "filters/redact/zones.h"

/* The side that `cells` divides for a mask or an inverted cover, which has no size of its own. */
static double usual_side(const CfTask *task) {
  return task->video->height / 8.0;
}

static int shorter_side(CfBox box) {
  return MIN(box.right - box.left, box.bottom - box.top);
}

/* A blur's cells are half a sigma wide. Their means and the interpolation each blur a little. */
static inline void add_region(const CfTask *task, GArray *list, CfRegion region, double side) {
  const CfRedactSettings *settings = task->settings;
  region.area = cf_box_within(region.area, cf_frame_box(task));
  if (cf_box_is_empty(region.area))
    return;
  const double size = side / settings->cells;
  region.cell = MAX((int)ceil(size), 2);
  if (settings->method == CF_REDACT_BLUR) {
    const double sigma = MAX(size, 1);
    const int cell = region.cell = (int)lround(sigma / 2);
    region.sigma = (float)(sqrt(sigma * sigma - ((double)cell * cell - 1) / 4) / cell);
  }
  g_array_set_size(list, list->len + 1); /* cheaper than g_array_append_val(), for many regions */
  g_array_index(list, CfRegion, list->len - 1) = region;
}

/* Adds a margin for the soft edge. An inverted one lies inside, and only needs the pixel beyond. */
static CfBox bitmap_box(const CfTask *task, CfBox area) {
  const CfRedactSettings *settings = task->settings;
  return cf_box_within(cf_box_grown(area, settings->inverts ? 1 : settings->feather),
                       cf_frame_box(task));
}

static void fail_for_memory(const CfTask *task) {
  cf_device_fail(task->device, CF_ERROR_MEMORY, "Not enough memory for the polygons and masks.");
}

static CfBitmap bitmap_new(const CfTask *task, CfBox box) {
  const CfBitmap bitmap = {box, g_try_malloc0(cf_box_pixels(box))};
  if (!bitmap.shares)
    fail_for_memory(task);
  return bitmap;
}

/* Feathers it, moves it to the device, and frees it. */
static void hand_over(const CfTask *task, CfBitmap bitmap, const uint8_t *on_device) {
  const CfRedactSettings *settings = task->settings;
  if (bitmap.shares && !cf_bitmap_feather(&bitmap, settings->feather, settings->inverts))
    fail_for_memory(task);
  if (!task->device->error)
    cf_device_copy_bytes(task->device, (void *)on_device, bitmap.shares,
                         (int)cf_box_pixels(bitmap.box));
  g_free(bitmap.shares);
}

/* Its grid keeps to the frame's, so that a mosaic stands still while the mask moves. */
static void add_mask_region(const CfTask *task, GArray *list, CfBox area) {
  if (cf_box_is_empty(area))
    return;
  add_region(task, list, (CfRegion){CF_REGION_BITMAP, bitmap_box(task, area), .area = area},
             usual_side(task));
  CfRegion *region = &g_array_index(list, CfRegion, list->len - 1);
  region->area.left -= region->area.left % region->cell;
  region->area.top -= region->area.top % region->cell;
}

static void add_zone(const CfTask *task, GArray *list, const GArray *zone) {
  const double *at = (const double *)zone->data;
  if (zone->len == 4) {
    const CfBox box = cf_box_touched(at[0], at[1], at[2], at[3]);
    add_region(task, list, (CfRegion){CF_REGION_BOX, box, .area = box}, shorter_side(box));
    return;
  }
  double least[2] = {at[0], at[1]};
  double most[2] = {at[0], at[1]};
  for (guint i = 0; i < zone->len; i++) {
    least[i % 2] = MIN(least[i % 2], at[i]);
    most[i % 2] = MAX(most[i % 2], at[i]);
  }
  const CfBox box = cf_box_touched(least[0], least[1], most[0] - least[0], most[1] - least[1]);
  add_region(
      task, list,
      (CfRegion){CF_REGION_BITMAP, bitmap_box(task, box), (const uint8_t *)zone, .area = box},
      shorter_side(box));
}

/* Before it is drawn, a region's `bitmap` points to its polygon, or is NULL for the mask. */
static void draw_fixed(CfRegions *regions, const CfTask *task, const CfDetection *mask) {
  CfRegion *list = (CfRegion *)regions->fixed->data;
  size_t size = 0;
  for (guint i = 0; i < regions->fixed->len; i++)
    size += list[i].kind == CF_REGION_BITMAP ? cf_box_pixels(list[i].box) : 0;
  const uint8_t *next =
      cf_buffer_reserve(task->device, &regions->fixed_bitmaps, size, "the polygons and the mask");
  for (guint i = 0; i < regions->fixed->len && cf_device_goes_on(task->device); i++) {
    if (list[i].kind != CF_REGION_BITMAP)
      continue;
    const GArray *zone = (const GArray *)list[i].bitmap;
    const CfBitmap bitmap = bitmap_new(task, list[i].box);
    if (zone)
      cf_bitmap_add_polygon(&bitmap, (const double *)zone->data, (int)zone->len / 2);
    else
      cf_bitmap_add_mask(&bitmap, mask);
    hand_over(task, bitmap, next);
    list[i].bitmap = next;
    next += cf_box_pixels(list[i].box);
  }
}

static void make_fixed(CfRegions *regions, const CfTask *task) {
  const CfRedactSettings *settings = task->settings;
  const CfBox frame = cf_frame_box(task);
  GError **error = &task->device->error;
  CfDetection mask = {.width = frame.right, .height = frame.bottom};
  g_autoptr(GPtrArray) zones = cf_zones_parse(settings->zones, frame.right, frame.bottom, error);
  bool is_colored = false;
  if (!zones || (settings->mask_location &&
                 !cf_mask_load(settings->mask_location, &mask, &is_colored, error)))
    return;
  g_array_set_size(regions->fixed, 0);
  for (guint i = 0; i < zones->len; i++)
    add_zone(task, regions->fixed, zones->pdata[i]);
  regions->warnings |= (regions->fixed->len < zones->len) << CF_ZONE_OUTSIDE;
  if (mask.mask) {
    const CfBox area = cf_bitmap_add_mask(&(CfBitmap){frame, NULL}, &mask);
    add_mask_region(task, regions->fixed, area);
    regions->warnings |= cf_box_is_empty(area) << CF_MASK_EMPTY | is_colored << CF_MASK_COLORED;
  }
  draw_fixed(regions, task, &mask);
  cf_detection_clear(&mask);
}

static void add_detection(const CfTask *task, GArray *list, const CfDetection *found) {
  const CfRedactSettings *settings = task->settings;
  if (!(found->width > 0 && found->height > 0))
    return;
  const double across = settings->margin * found->width + found->doubt_x;
  const double down = settings->margin * found->height + found->doubt_y;
  const CfBox box =
      cf_box_between(found->x - across, found->y - down, found->x + found->width + across,
                     found->y + found->height + down);
  CfRegion region = {settings->is_ellipse ? CF_REGION_ELLIPSE : CF_REGION_BOX, box, .area = box};
  if (settings->is_ellipse) {
    const double width = G_SQRT2 * (box.right - box.left);
    const double height = G_SQRT2 * (box.bottom - box.top);
    region.area = cf_box_touched((box.left + box.right - width) / 2,
                                 (box.top + box.bottom - height) / 2, width, height);
  }
  add_region(task, list, region, shorter_side(box));
}

static void add_masks(CfRegions *regions, const CfTask *task, const GSList *masks) {
  CfBox area = {0};
  for (const GSList *mask = masks; mask; mask = mask->next)
    area =
        cf_box_union(area, cf_bitmap_add_mask(&(CfBitmap){cf_frame_box(task), NULL}, mask->data));
  if (cf_box_is_empty(area))
    return;
  add_mask_region(task, regions->current, area);
  CfRegion *region = &g_array_index(regions->current, CfRegion, regions->current->len - 1);
  region->bitmap = cf_buffer_reserve(task->device, &regions->moving_bitmap,
                                     cf_box_pixels(cf_frame_box(task)), "the masks");
  const CfBitmap bitmap = bitmap_new(task, region->box);
  for (const GSList *mask = masks; mask; mask = mask->next)
    cf_bitmap_add_mask(&bitmap, mask->data);
  hand_over(task, bitmap, region->bitmap);
}

static int coarser_first(const void *a, const void *b) {
  return ((const CfRegion *)b)->cell - ((const CfRegion *)a)->cell;
}

static bool is_sorted(const GArray *list) {
  guint i = 1;
  while (i < list->len && coarser_first(&g_array_index(list, CfRegion, i - 1),
                                        &g_array_index(list, CfRegion, i)) <= 0)
    i++;
  return i >= list->len;
}

bool cf_regions_gather(CfRegions *regions, const CfTask *task) {
  const CfRedactSettings *settings = task->settings;
  if (!regions->current) {
    regions->fixed = g_array_new(FALSE, FALSE, sizeof(CfRegion));
    regions->current = g_array_new(FALSE, FALSE, sizeof(CfRegion));
  }
  if (cf_settings_copy(&cf_redact, &regions->settings, settings) || !regions->is_ready) {
    regions->warnings = 0;
    make_fixed(regions, task);
    regions->warnings |= cf_held_prepare(&regions->held, task);
  }
  regions->is_ready = !task->device->error;
  if (!regions->is_ready)
    return false;

  GArray *list = g_array_set_size(regions->current, 0);
  const CfBox frame = cf_frame_box(task);
  if (settings->inverts)
    add_region(task, list, (CfRegion){CF_REGION_BOX, frame, .area = frame}, usual_side(task));
  g_array_append_vals(list, regions->fixed->data, regions->fixed->len);
  cf_held_gather(&regions->held, task, CF_MAX_REGIONS - (int)regions->fixed->len);
  g_autoptr(GSList) masks = NULL; /* which become one region */
  for (guint i = 0; i < regions->held.current->len; i++) {
    CfDetection *found = &g_array_index(regions->held.current, CfDetection, i);
    if (found->mask)
      masks = g_slist_prepend(masks, found);
    else
      add_detection(task, list, found);
  }
  add_masks(regions, task, masks);
  if (!settings->inverts && !is_sorted(list))
    g_array_sort(list, coarser_first);
  return !task->device->error;
}

void cf_regions_release(CfRegions *regions, CfDevice *device) {
  cf_held_release(&regions->held, device);
  cf_settings_copy(&cf_redact, &regions->settings, &(CfRedactSettings){0});
  g_clear_pointer(&regions->fixed, g_array_unref);
  g_clear_pointer(&regions->current, g_array_unref);
  cf_buffer_release(device, &regions->fixed_bitmaps);
  cf_buffer_release(device, &regions->moving_bitmap);
}
