/* The parameters that the stereo filters share, and the splitting of a frame by them. */
#pragma once

#include "core/filter.h"
#include "filters/stereo/pair.h"

typedef enum { CF_LAYOUT_AUTO, CF_LAYOUT_SIDE_BY_SIDE, CF_LAYOUT_TOP_BOTTOM } CfLayout;

typedef struct {
  int layout;
  int disparities, min_disparity;
} CfViewSettings;

extern const CfChoice cf_layout_choices[];

/* clang-format off */
#define CF_LAYOUT_PARAM(Settings, member)                                                          \
  {"layout", CF_PARAM_CHOICE, offsetof(Settings, member), 0, 0, CF_LAYOUT_AUTO,                    \
   "How the frame holds its two views", cf_layout_choices, false}
#define CF_VIEW_PARAMS(Settings)                                                                   \
  CF_LAYOUT_PARAM(Settings, views.layout),                                                         \
  {"disparities", CF_PARAM_INT, offsetof(Settings, views.disparities), 1, CF_MAX_DISPARITIES, 128, \
   "Count of the disparities that are tried, one pixel apart", NULL, false},                       \
  {"min-disparity", CF_PARAM_INT, offsetof(Settings, views.min_disparity), -CF_MAX_SIZE,           \
   CF_MAX_SIZE, 0, "The first disparity, in pixels: left (x, y) is matched with right (x - d, y)", \
   NULL, false}
/* clang-format on */

CfPacking cf_packing_of(CfLayout layout, const CfVideo *video);

/* Gives `view` the size and the pixels' shape of one view of `video`. */
bool cf_view_size(CfLayout layout, const CfVideo *video, CfVideo *view, GError **error);

/* The first or the second half of a plane of a frame of two views. Where subsampling makes that
 * uneven, the first has more. */
CfPlane cf_half_of(const CfFrame *frame, int plane, bool top_bottom, bool is_second);

CfStereoPair cf_split_views(const CfViewSettings *settings, const CfTask *task);

/* The same for a plane that stands in for the frame's intensities. */
CfStereoPair cf_split_plane(const CfViewSettings *settings, const CfTask *task,
                            const CfPlane *plane);
