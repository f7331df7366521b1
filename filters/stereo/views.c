#include "filters/stereo/views.h"

const CfChoice cf_layout_choices[] = {
    {"auto", "As the caps' multiview mode and flags say, else side by side"},
    {"side-by-side", "The left view, then the right"},
    {"top-bottom", "The left view above the right"},
    {0},
};

CfPacking cf_packing_of(CfLayout layout, const CfVideo *video) {
  if (layout == CF_LAYOUT_AUTO)
    return video->packing;
  return (CfPacking){.top_bottom = layout == CF_LAYOUT_TOP_BOTTOM,
                     .half_aspect = video->packing.half_aspect};
}

bool cf_view_size(CfLayout layout, const CfVideo *video, CfVideo *view, GError **error) {
  const CfPacking packing = cf_packing_of(layout, video);
  const bool top_bottom = packing.top_bottom;
  if (packing.unsplittable) {
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "Frames with multiview-mode=%s cannot be split into two views. Pack them side by "
                "side or top and bottom, or if the caps are wrong, set 'layout'.",
                packing.unsplittable);
    return false;
  }
  if ((top_bottom ? video->height : video->width) % 2 != 0) {
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "A frame of %dx%d cannot be split into two equal views, %s. Give it an even %s, or "
                "set 'layout'.",
                video->width, video->height, top_bottom ? "top and bottom" : "side by side",
                top_bottom ? "height" : "width");
    return false;
  }
  view->width = top_bottom ? video->width : video->width / 2;
  view->height = top_bottom ? video->height / 2 : video->height;
  view->pixel_width = MAX(video->pixel_width, 1) << (packing.half_aspect && !top_bottom);
  view->pixel_height = MAX(video->pixel_height, 1) << (packing.half_aspect && top_bottom);
  return true;
}

CfPlane cf_half_of(const CfFrame *frame, int plane, bool top_bottom, bool is_second) {
  const CfPlane whole = frame->planes[plane];
  const int length = top_bottom ? whole.height : whole.width;
  const int start = is_second ? cf_ceil_div(length, 2) : 0;
  const int size = is_second ? length / 2 : cf_ceil_div(length, 2);
  return top_bottom ? cf_plane_part(whole, 0, start, whole.width, size)
                    : cf_plane_part(whole, start, 0, size, whole.height);
}

CfStereoPair cf_split_views(const CfViewSettings *settings, const CfTask *task) {
  const CfPlane intensity = cf_frame_component(&task->in, cf_format_intensity(task->in.format));
  return cf_split_plane(settings, task, &intensity);
}

CfStereoPair cf_split_plane(const CfViewSettings *settings, const CfTask *task,
                            const CfPlane *plane) {
  const CfPacking packing = cf_packing_of(settings->layout, task->video);
  const int sample_bytes = cf_sample_bytes(plane->type);
  CfVideo size = {0};
  cf_view_size(settings->layout, task->video, &size, NULL);

  CfStereoPair pair = {.coding = *plane,
                       .width = size.width,
                       .height = size.height,
                       .min_disparity = settings->min_disparity,
                       .disparities = settings->disparities};
  for (int view = CF_LEFT; view <= CF_RIGHT; view++) {
    const bool is_second = (view == CF_RIGHT) != packing.right_first;
    const int x = (is_second && !packing.top_bottom ? size.width : 0) +
                  (packing.flopped[view] ? size.width - 1 : 0);
    const int y = (is_second && packing.top_bottom ? size.height : 0) +
                  (packing.flipped[view] ? size.height - 1 : 0);
    pair.views[view] = (CfView){
        .data = cf_row(plane, y) + (ptrdiff_t)x * plane->channels * sample_bytes,
        .stride = packing.flipped[view] ? -plane->stride : plane->stride,
        .step = (packing.flopped[view] ? -1 : 1) * plane->channels * sample_bytes,
    };
  }
  return pair;
}
