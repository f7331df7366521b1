/* The stereo matcher: semi-global matching, and the stages that clean its result. */
#include "filters/blur/operations.h"
#include "filters/median/operations.h"
#include "filters/stereo/history.h"
#include "filters/stereo/operations.h"
#include "filters/stereo/views.h"

typedef struct {
  CfViewSettings views;
  int output, disparity_scale;
  double focal_length, baseline;
  int fill_holes;
  CfSgm sgm;
  int speckle_size;
  double min_confidence, disparity_offset, depth_unit;
  int aligns_rows, matches_brightness, finds_sky;
  double stability;
} Settings;

typedef struct {
  CfBuffer planes;
  CfViewHistory history;
} State;

enum { MEDIAN_RADIUS = 2 };

static const CfChoice outputs[] = {
    {"disparity", "GRAY16_LE: (d - min-disparity) * disparity-scale, 0 where invalid"},
    {"depth", "GRAY16_LE: millimetres / depth-unit, 0 where invalid or too far"},
    {"color", "A colour map over the range of disparities, black where invalid"},
    {"confidence", "GRAY16_LE: 0 for a guess, to 65535 for certain"},
    {"all", "RGBA64_LE: disparity, depth, confidence and the left view's intensity"},
    {0},
};

static const CfParam params[] = {
    CF_VIEW_PARAMS(Settings),
    {"output", CF_PARAM_CHOICE, offsetof(Settings, output), 0, 0, CF_OUTPUT_DISPARITY,
     "What is put out for each pixel of the left view", outputs, false},
    {"disparity-scale", CF_PARAM_INT, offsetof(Settings, disparity_scale), 0, UINT16_MAX, 0,
     "Codes for one pixel of disparity (0 = 256, or 128 above 256 disparities)", NULL, false},
    {"focal-length", CF_PARAM_DOUBLE, offsetof(Settings, focal_length), 0, 1e6, 0,
     "The cameras' focal length in pixels, for depth (0 = the caps')", NULL, false},
    {"baseline", CF_PARAM_DOUBLE, offsetof(Settings, baseline), 0, 1e6, 0,
     "Distance between the cameras in millimetres, for depth (0 = the caps')", NULL, false},
    {"fill-holes", CF_PARAM_BOOL, offsetof(Settings, fill_holes), 0, 1, true,
     "Fill invalid pixels from the surfaces around them", NULL, false},
    {"paths", CF_PARAM_INT, offsetof(Settings, sgm.paths), 4, 8, 4,
     "Count of the directions along which costs are summed: 4 or 8", NULL, false},
    {"p1", CF_PARAM_INT, offsetof(Settings, sgm.p1), 0, CF_MAX_P2, 28,
     "Penalty for a step of one disparity between neighbours, on the scale of costs, 0 to 30", NULL,
     false},
    {"p2", CF_PARAM_INT, offsetof(Settings, sgm.p2), 0, CF_MAX_P2, 85,
     "Penalty for a larger step, on the same scale and at least p1; both fall at edges", NULL,
     false},
    {"uniqueness", CF_PARAM_INT, offsetof(Settings, sgm.uniqueness), 0, 99, 5,
     "By how many percent a match must cost less than any other to be valid", NULL, false},
    {"speckle-size", CF_PARAM_INT, offsetof(Settings, speckle_size), 0, 1 << 20, 25,
     "Islands of up to this many pixels are invalid (0 = keep all)", NULL, false},
    {"min-confidence", CF_PARAM_DOUBLE, offsetof(Settings, min_confidence), 0, 1, 0,
     "Pixels of less confidence are invalid, filled or not; 0.5 suits a robot", NULL, false},
    {"disparity-offset", CF_PARAM_OPTIONAL, offsetof(Settings, disparity_offset), -CF_MAX_SIZE,
     CF_MAX_SIZE, 0, "The right principal point's x less the left's, for depth (unset = the caps')",
     NULL, false},
    {"depth-unit", CF_PARAM_DOUBLE, offsetof(Settings, depth_unit), 0.001, 1000, 1,
     "Millimetres for one code of depth", NULL, false},
    {"align-rows", CF_PARAM_BOOL, offsetof(Settings, aligns_rows), 0, 1, true,
     "Remove up to 2 pixels of vertical drift between the views", NULL, false},
    {"match-brightness", CF_PARAM_BOOL, offsetof(Settings, matches_brightness), 0, 1, true,
     "Remove differences of exposure and shading between the views", NULL, false},
    {"sky", CF_PARAM_BOOL, offsetof(Settings, finds_sky), 0, 1, true,
     "Take blank areas at the top for sky, if the scene reaches to about infinity", NULL, false},
    {"stability", CF_PARAM_DOUBLE, offsetof(Settings, stability), 0, 1, 0,
     "How far earlier frames steady the result, against flicker", NULL, false},
    {0},
};

static int scale_of(const Settings *settings) {
  if (settings->disparity_scale > 0)
    return settings->disparity_scale;
  return settings->views.disparities <= 256 ? 256 : 128;
}

static bool check(const void *data, GError **error) {
  const Settings *settings = data;
  const CfSgm *sgm = &settings->sgm;
  const int last = settings->views.disparities - 1;
  if (sgm->paths != 4 && sgm->paths != 8)
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS, "paths=%d must be 4 or 8.", sgm->paths);
  else if (sgm->p1 > sgm->p2)
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS, "p1=%d must not exceed p2=%d.", sgm->p1,
                sgm->p2);
  else if ((settings->output == CF_OUTPUT_DISPARITY || settings->output == CF_OUTPUT_ALL) &&
           last * scale_of(settings) > UINT16_MAX)
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "disparity-scale=%d overflows 16 bits with disparities=%d. Use at most %d.",
                scale_of(settings), last + 1, UINT16_MAX / last);
  else
    return true;
  return false;
}

static const char *const *output_formats(const void *settings) {
  static const char *const numbers[] = {"GRAY16_LE", "GRAY_F32", NULL};
  static const char *const colors[] = {"RGBA", "BGRA", "RGBx", "BGRx", NULL};
  static const char *const four[] = {"RGBA64_LE", NULL};
  static const char *const any[] = {"RGBA", "BGRA", "RGBx", "BGRx", "GRAY16_LE", "RGBA64_LE", NULL};
  if (!settings)
    return any;
  const int output = ((const Settings *)settings)->output;
  return output == CF_OUTPUT_COLOR ? colors : output == CF_OUTPUT_ALL ? four : numbers;
}

static bool output_size(const void *settings, const CfVideo *in, CfVideo *out, GError **error) {
  return cf_view_size(((const Settings *)settings)->views.layout, in, out, error);
}

/* The camera of the caps, overridden by the properties. It is adjusted for scaling, but not for
 * cropping, whose position is unknown. */
static CfCamera camera_of(const Settings *settings, const CfVideo *in) {
  CfCamera camera = in->camera;
  CfVideo view = {0};
  cf_view_size(settings->views.layout, in, &view, NULL);
  const double scale = camera.width > 0 ? (double)view.width / camera.width : 1;
  if (fabs(scale * camera.height - view.height) <= 1) {
    camera.focal_length *= scale;
    camera.disparity_offset *= scale;
    camera.center_x = (camera.center_x + 0.5) * scale - 0.5;
    camera.center_y = (camera.center_y + 0.5) * scale - 0.5;
    camera.width = view.width;
    camera.height = view.height;
  }
  if (settings->focal_length > 0)
    camera.focal_length = settings->focal_length;
  if (settings->baseline > 0)
    camera.baseline = settings->baseline;
  if (!isnan(settings->disparity_offset))
    camera.disparity_offset = settings->disparity_offset;
  return camera;
}

static bool output_camera(const void *settings, const CfVideo *in, CfCamera *camera,
                          GError **error G_GNUC_UNUSED) {
  if (camera->focal_length > 0)
    *camera = camera_of(settings, in);
  return true;
}

typedef struct {
  CfMatches matches;
  CfPlane margins, spare_map;
} Planes;

static bool lay_out(const CfTask *task, Planes *out) {
  CfSgmViews *views = &out->matches.views;
  const int width = views->pair.width;
  const int height = views->pair.height;
  CfPlane padded[4];
  for (int i = 0; i < 4; i++)
    padded[i] =
        cf_plane_describe(width + 2 * CF_VIEW_MARGIN, height + 2 * CF_VIEW_MARGIN, 1, CF_U16);
  CfPlane guides = cf_plane_describe(width, 2 * height, 1, CF_U8);
  CfPlane facts = cf_plane_describe(sizeof(CfViewFacts), 1, 1, CF_U8);
  CfPlane horizon = cf_plane_describe(width, 1, 1, CF_U16);
  out->matches.map = out->spare_map = cf_plane_describe(width, height, 1, CF_U16);
  out->matches.support = out->margins = cf_plane_describe(width, height, 1, CF_U8);
  CfPlane *planes[] = {
      &padded[0],   &padded[1], &padded[2],        &padded[3],      &guides,
      &facts,       &horizon,   &out->matches.map, &out->spare_map, &out->matches.support,
      &out->margins};
  if (!cf_buffer_hold_planes(task->device, &((State *)task->state)->planes, planes,
                             G_N_ELEMENTS(planes), "the views"))
    return false;
  for (int view = CF_LEFT; view <= CF_RIGHT; view++) {
    views->intensities[view] = cf_u16_row(&padded[view], CF_VIEW_MARGIN) + CF_VIEW_MARGIN;
    views->smoothed[view] = cf_u16_row(&padded[2 + view], CF_VIEW_MARGIN) + CF_VIEW_MARGIN;
    views->guides[view] = cf_row(&guides, view * height);
  }
  views->pitch = (int)(padded[0].stride / sizeof(uint16_t));
  views->facts = (CfViewFacts *)facts.data;
  out->matches.horizon = (uint16_t *)horizon.data;
  return true;
}

static void swap_maps(Planes *planes) {
  const CfPlane map = planes->matches.map;
  planes->matches.map = planes->spare_map;
  planes->spare_map = map;
}

/* The index of the disparity of what is infinitely far. It may lie outside the range. */
static int infinity_of(const Settings *settings, const CfCamera *camera) {
  return (int)lround(-camera->disparity_offset) - settings->views.min_disparity;
}

/* A range that stops short of infinity cannot show more than that the scene reaches its end. */
static int sky_within(const Settings *settings, const CfCamera *camera) {
  const int within = MAX(infinity_of(settings, camera), 0) + CF_ABOUT_INFINITY;
  return settings->finds_sky ? MIN(within, settings->views.disparities) : 0;
}

static void prepare_views(const CfTask *task, CfSgmViews *views) {
  const Settings *settings = task->settings;
  const CfStereoOperations *stereo = cf_stereo_operations(task->device);
  if (views->is_deep)
    stereo->count_spare_bits(task->device, views);
  if (settings->stability > 0) {
    const CfPlane steadied =
        cf_history_add(&((State *)task->state)->history, task, views, settings->stability);
    views->pair = cf_split_plane(&settings->views, task, &steadied);
  }
  stereo->smooth_views(task->device, views);
  stereo->measure_mismatches(task->device, views);
  stereo->correct_views(task->device, views);
}

static void render(const CfTask *task, const CfMatches *matches, const CfCamera *camera) {
  const Settings *settings = task->settings;
  const int infinity = infinity_of(settings, camera);
  const bool shows_sky =
      settings->fill_holes && infinity >= 0 && infinity < settings->views.disparities;
  CfRendering rendering = {
      .matches = *matches,
      .given = cf_split_views(&settings->views, task),
      .output = settings->output,
      .scale = scale_of(settings),
      .depth_at_one_subpixel =
          (float)(camera->focal_length * camera->baseline * CF_SUBPIXELS / settings->depth_unit),
      .offset = (float)(camera->disparity_offset * CF_SUBPIXELS),
      .sky = shows_sky ? 1 + infinity * CF_SUBPIXELS : 0,
      .min_confidence = (int)ceil(settings->min_confidence * UINT16_MAX),
      .dst = task->out.planes[0],
  };
  memcpy(rendering.components, task->out.format->components, sizeof rendering.components);
  cf_stereo_operations(task->device)->render(task->device, &rendering);
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  CfDevice *device = task->device;
  const CfStereoOperations *stereo = cf_stereo_operations(device);
  const CfCamera camera = camera_of(settings, task->video);
  if (settings->output == CF_OUTPUT_DEPTH && camera.focal_length * camera.baseline == 0)
    cf_device_fail(device, CF_ERROR_SETTINGS,
                   "output=depth needs both focal-length, in pixels, and baseline, in millimetres. "
                   "Set what no calibration gives: OpenCV's files have no unit for the baseline.");
  const CfStereoPair pair = cf_split_views(&settings->views, task);
  Planes planes = {
      .matches = {
          {pair,
           pair.coding.depth > 8,
           {[CF_DRIFT] = settings->aligns_rows, [CF_SHADING] = settings->matches_brightness},
           .readings = device->readings},
          .sky_within = sky_within(settings, &camera)}};
  CfMatches *matches = &planes.matches;
  if (!lay_out(task, &planes))
    return;

  prepare_views(task, &matches->views);
  stereo->match(device, &matches->views, &settings->sgm, &matches->map, &planes.margins);
  cf_blur_box(device, &planes.margins, &matches->support,
              (CfRadius){CF_SUPPORT_RADIUS, CF_SUPPORT_RADIUS}, CF_AFTER_PREVIOUS);
  stereo->find_horizon(device, matches);
  if (settings->speckle_size > 0)
    stereo->remove_speckles(device, &matches->map, settings->speckle_size, CF_BESIDE_PREVIOUS);
  stereo->remove_too_far(device, matches);
  if (settings->fill_holes) {
    stereo->fill_holes(device, matches, &planes.spare_map);
    swap_maps(&planes);
  }
  const CfRadius radius = {MEDIAN_RADIUS, MEDIAN_RADIUS};
  const CfSelection median = {cf_stack_of_one(&matches->map), planes.spare_map, radius,
                              cf_window_area(radius) / 2};
  cf_median_operations(device)->select_rank(device, &median, CF_AFTER_PREVIOUS);
  swap_maps(&planes);
  render(task, matches, &camera);
  cf_device_chose(device, "semi-global matching");
}

static const char *warning(const float *readings) {
  static const char *const warnings[] = {
      [CF_VIEWS_SWAPPED] = "The views look swapped: they match at the opposite disparities. The "
                           "left camera's picture must come first.",
      [CF_VIEWS_UNRECTIFIED] = "The views look not rectified: few of their details match along the "
                               "rows. Put cudarectify in front, or check the calibration and the "
                               "range of disparities.",
  };
  return warnings[(int)readings[CF_READING_VERDICT]];
}

static const CfReport report = {
    .message = "cudafilters-stereo",
    .fields = {[CF_READING_MATCHED] = "matched", [CF_READING_ROW_ERROR] = "row-error"},
    .warning = warning,
};

static void release(CfDevice *device, void *state) {
  cf_buffer_release(device, &((State *)state)->planes);
  cf_history_release(&((State *)state)->history, device);
}

static bool remembers(const void *settings) {
  return ((const Settings *)settings)->stability > 0;
}

const CfFilterClass cf_stereo = {
    .name = "stereo",
    .title = "stereo matcher",
    .summary = "Disparity or depth from a rectified stereo pair, by semi-global matching",
    .params = params,
    .settings_size = sizeof(Settings),
    .state_size = sizeof(State),
    .run = run,
    .release = release,
    .check = check,
    .remembers = remembers,
    .output_formats = output_formats,
    .output_size = output_size,
    .output_is_left_view = true,
    .output_camera = output_camera,
    .report = &report,
};
