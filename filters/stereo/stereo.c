/* The stereo matcher: semi-global matching, and the stages that clean its result. */
#include "filters/median/operations.h"
#include "filters/stereo/operations.h"
#include "filters/stereo/views.h"

typedef struct {
  CfViewSettings views;
  int output, disparity_scale;
  double focal_length, baseline;
  int fill_holes;
  CfSgm sgm;
  int speckle_size;
} Settings;

typedef struct {
  CfBuffer planes;
} State;

enum { MEDIAN_RADIUS = 2 };

static const CfChoice outputs[] = {
    {"disparity", "GRAY16_LE: (d - min-disparity) * disparity-scale, 0 where invalid"},
    {"depth", "GRAY16_LE: millimetres, 0 where invalid or too far"},
    {"color", "A colour map over the range of disparities, black where invalid"},
    {0},
};

static const CfParam params[] = {
    CF_VIEW_PARAMS(Settings),
    {"output", CF_PARAM_CHOICE, offsetof(Settings, output), 0, 0, CF_OUTPUT_DISPARITY,
     "What is put out for each pixel of the left view", outputs, false},
    {"disparity-scale", CF_PARAM_INT, offsetof(Settings, disparity_scale), 0, UINT16_MAX, 0,
     "Codes for one pixel of disparity (0 = 256, or 128 above 256 disparities)", NULL, false},
    {"focal-length", CF_PARAM_DOUBLE, offsetof(Settings, focal_length), 0, 1e6, 0,
     "The cameras' focal length in pixels, for output=depth (0 = unset)", NULL, false},
    {"baseline", CF_PARAM_DOUBLE, offsetof(Settings, baseline), 0, 1e6, 0,
     "Distance between the cameras in millimetres, for output=depth (0 = unset)", NULL, false},
    {"fill-holes", CF_PARAM_BOOL, offsetof(Settings, fill_holes), 0, 1, true,
     "Fill invalid pixels from the background side", NULL, false},
    {"paths", CF_PARAM_INT, offsetof(Settings, sgm.paths), 4, 8, 4,
     "Count of the directions along which costs are summed: 4 or 8", NULL, false},
    {"p1", CF_PARAM_INT, offsetof(Settings, sgm.p1), 0, CF_MAX_P2, 28,
     "Penalty for a step of one disparity between neighbours, on the scale of costs, 0 to 44", NULL,
     false},
    {"p2", CF_PARAM_INT, offsetof(Settings, sgm.p2), 0, CF_MAX_P2, 85,
     "Penalty for a larger step, on the same scale and at least p1; both fall at edges", NULL,
     false},
    {"uniqueness", CF_PARAM_INT, offsetof(Settings, sgm.uniqueness), 0, 99, 5,
     "By how many percent a match must cost less than any other to be valid", NULL, false},
    {"speckle-size", CF_PARAM_INT, offsetof(Settings, speckle_size), 0, 1 << 20, 25,
     "Islands of up to this many pixels are invalid (0 = keep all)", NULL, false},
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
  else if (settings->output == CF_OUTPUT_DISPARITY && last * scale_of(settings) > UINT16_MAX)
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "disparity-scale=%d overflows 16 bits with disparities=%d. Use at most %d.",
                scale_of(settings), last + 1, UINT16_MAX / last);
  else if (settings->output == CF_OUTPUT_DEPTH && settings->focal_length * settings->baseline == 0)
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "output=depth needs both focal-length, in pixels, and baseline, in millimetres.");
  else
    return true;
  return false;
}

static const char *const *output_formats(const void *settings) {
  static const char *const numbers[] = {"GRAY16_LE", NULL};
  static const char *const all[] = {"GRAY16_LE", "RGBA", "BGRA", "RGBx", "BGRx", NULL};
  if (!settings)
    return all;
  return ((const Settings *)settings)->output == CF_OUTPUT_COLOR ? all + 1 : numbers;
}

static bool output_size(const void *settings, const CfVideo *in, CfVideo *out, GError **error) {
  return cf_view_size(&((const Settings *)settings)->views, in, out, error);
}

/* Places the prepared views and two disparity maps. */
static bool lay_out(const CfTask *task, CfSgmViews *views, CfPlane maps[2]) {
  const int width = views->pair.width;
  const int height = views->pair.height;
  CfPlane left =
      cf_plane_describe(width + 2 * CF_VIEW_MARGIN, height + 2 * CF_VIEW_MARGIN, 1, CF_U16);
  CfPlane right = left;
  CfPlane guide = cf_plane_describe(width, height, 1, CF_U8);
  CfPlane gain = cf_plane_describe(sizeof(int), 1, 1, CF_U8);
  maps[0] = maps[1] = cf_plane_describe(width, height, 1, CF_U16);
  CfPlane *planes[] = {&left, &right, &guide, &gain, &maps[0], &maps[1]};
  if (!cf_buffer_hold_planes(task->device, &((State *)task->state)->planes, planes,
                             G_N_ELEMENTS(planes), "the views"))
    return false;
  views->intensities[CF_LEFT] = cf_u16_row(&left, CF_VIEW_MARGIN) + CF_VIEW_MARGIN;
  views->intensities[CF_RIGHT] = cf_u16_row(&right, CF_VIEW_MARGIN) + CF_VIEW_MARGIN;
  views->pitch = (int)(left.stride / sizeof(uint16_t));
  views->guide = guide.data;
  views->gain = (int *)gain.data;
  return true;
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  CfDevice *device = task->device;
  const CfStereoOperations *stereo = cf_stereo_operations(device);
  CfSgmViews views = {.pair = cf_split_views(&settings->views, task)};
  CfPlane maps[2];
  if (!lay_out(task, &views, maps))
    return;

  stereo->prepare_views(device, &views);
  stereo->match(device, &views, &settings->sgm, &maps[0]);
  if (settings->speckle_size > 0)
    stereo->remove_speckles(device, &maps[0], settings->speckle_size);
  if (settings->fill_holes)
    stereo->fill_holes(device, &views, &maps[0], &maps[1]);
  const CfStack rough = cf_stack_of_one(&maps[settings->fill_holes ? 1 : 0]);
  const CfPlane smoothed = maps[settings->fill_holes ? 0 : 1];
  const CfRadius radius = {MEDIAN_RADIUS, MEDIAN_RADIUS};
  cf_median_operations(device)->select_rank(device, &rough, &smoothed, radius,
                                            cf_window_area(radius) / 2);

  CfRendering rendering = {
      .output = settings->output,
      .min_disparity = views.pair.min_disparity,
      .disparities = views.pair.disparities,
      .scale = scale_of(settings),
      .depth_at_one_subpixel = (float)(settings->focal_length * settings->baseline * CF_SUBPIXELS),
  };
  memcpy(rendering.components, task->out.format->components, sizeof rendering.components);
  stereo->render_disparity(device, &smoothed, &rendering, &task->out.planes[0]);
  cf_device_chose(device, "semi-global matching");
}

static void release(CfDevice *device, void *state) {
  cf_buffer_release(device, &((State *)state)->planes);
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
    .output_formats = output_formats,
    .output_size = output_size,
    .output_is_left_view = true,
};
