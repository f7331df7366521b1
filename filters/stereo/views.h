/* The parameters that both stereo filters share, and the splitting of a frame by them. */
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
#define CF_VIEW_PARAMS(Settings)                                                                   \
  {"layout", CF_PARAM_CHOICE, offsetof(Settings, views.layout), 0, 0, CF_LAYOUT_AUTO,              \
   "How the frame holds its two rectified views", cf_layout_choices, false},                       \
  {"disparities", CF_PARAM_INT, offsetof(Settings, views.disparities), 1, CF_MAX_DISPARITIES, 128, \
   "Count of the disparities that are tried, one pixel apart", NULL, false},                       \
  {"min-disparity", CF_PARAM_INT, offsetof(Settings, views.min_disparity), -CF_MAX_SIZE,           \
   CF_MAX_SIZE, 0, "The first disparity, in pixels: left (x, y) is matched with right (x - d, y)", \
   NULL, false}
/* clang-format on */

/* Sets the size of `view` to that of one view of `video`. */
bool cf_view_size(const CfViewSettings *settings, const CfVideo *video, CfVideo *view,
                  GError **error);

CfStereoPair cf_split_views(const CfViewSettings *settings, const CfTask *task);
