/* Undistorts one camera's frames, or a pair's, whose rows it also aligns. The maps are made on the
 * host, once for each calibration. */
#include "core/backend.h"
#include "core/border.h"
#include "filters/stereo/operations.h"
#include "filters/stereo/rectification.h"
#include "filters/stereo/views.h"

typedef struct {
  const char *locations[2], *cameras;
  double baseline, crop;
  int layout;
} Settings;

typedef struct {
  Settings settings; /* that the maps are for */
  bool is_ready;
  int views;
  bool is_right_first;
  CfBuffer memory;
  CfPlane maps[2][2]; /* of each view, for luma and for subsampled planes */
} State;

static const CfChoice first_cameras[] = {{"0,1", NULL}};

static const CfParam params[] = {
    {"calibration-location", CF_PARAM_TEXT, offsetof(Settings, locations[0]), 0, 0, 0,
     "A calibration file of OpenCV, ROS, EuRoC, Kalibr or ZED; of two, the left camera's", NULL,
     false},
    {"second-calibration-location", CF_PARAM_TEXT, offsetof(Settings, locations[1]), 0, 0, 0,
     "The right camera's file, or OpenCV's other one", NULL, false},
    {"cameras", CF_PARAM_TEXT, offsetof(Settings, cameras), 0, 0, 0,
     "Which of the calibration's cameras are the left and the right", first_cameras, false},
    {"baseline", CF_PARAM_DOUBLE, offsetof(Settings, baseline), 0, 1e6, 0,
     "Distance between the cameras in millimetres (0 = the file's, if that has a unit)", NULL,
     false},
    {"crop", CF_PARAM_OPTIONAL, offsetof(Settings, crop), 0, 1, 1,
     "1 shows only valid pixels, and 0 every source pixel (unset = as the file says, if it does)",
     NULL, false},
    CF_LAYOUT_PARAM(Settings, layout),
    {0},
};

static bool load(const Settings *settings, const CfVideo *view, CfCalibration *calibration,
                 GError **error) {
  if (!settings->locations[0]) {
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "Set calibration-location to the cameras' calibration file.");
    return false;
  }
  const CfCalibrationSource source = {{settings->locations[0], settings->locations[1]},
                                      settings->cameras,
                                      view->width,
                                      view->height};
  return cf_calibration_load(&source, calibration, error);
}

/* Also gives the size of a view. */
static bool plan(const Settings *settings, const CfVideo *video, CfCalibration *calibration,
                 CfVideo *view, GError **error) {
  *view = *video;
  cf_view_size(settings->layout, video, view, NULL);
  if (!load(settings, view, calibration, error))
    return false;
  const bool is_pair = calibration->cameras == 2;
  *view = *video;
  return (!is_pair || cf_view_size(settings->layout, video, view, error)) &&
         cf_rectification_plan(calibration, view, is_pair && video->packing.half_aspect,
                               settings->crop, error);
}

static CfCamera camera_of(const Settings *settings, const CfCalibration *calibration,
                          const CfVideo *view) {
  const CfProjection *left = &calibration->projections[0];
  return (CfCamera){left->focal.x,
                    left->center.x,
                    left->center.y,
                    calibration->projections[calibration->cameras - 1].center.x - left->center.x,
                    settings->baseline > 0 ? settings->baseline : calibration->baseline,
                    view->width,
                    view->height};
}

static bool output_camera(const void *settings, const CfVideo *in, CfCamera *camera,
                          GError **error) {
  CfCalibration calibration;
  CfVideo view;
  if (!plan(settings, in, &calibration, &view, error))
    return false;
  *camera = camera_of(settings, &calibration, &view);
  return true;
}

bool cf_rectified_camera(const void *data, const CfVideo *view, CfCamera *camera, double *focal_y,
                         GError **error) {
  const Settings *settings = data;
  CfCalibration calibration;
  if (!load(settings, view, &calibration, error) ||
      !cf_rectification_plan(&calibration, view, false, settings->crop, error))
    return false;
  *camera = camera_of(settings, &calibration, view);
  *focal_y = calibration.projections[0].focal.y;
  return true;
}

static CfPlane plane_of_view(const CfTask *task, const CfFrame *frame, int plane, int view) {
  const CfPacking packing = cf_packing_of(((const Settings *)task->settings)->layout, task->video);
  if (((const State *)task->state)->views == 1)
    return frame->planes[plane];
  return cf_half_of(frame, plane, packing.top_bottom, (view == CF_RIGHT) != packing.right_first);
}

/* Between a view as it is stored and as its camera saw it, either way. */
static CfPoint mirrored(const CfPacking *packing, int view, const CfVideo *size, CfPoint point) {
  return (CfPoint){packing->flopped[view] ? size->width - 1 - point.x : point.x,
                   packing->flipped[view] ? size->height - 1 - point.y : point.y};
}

/* Positions far outside are clamped, so that the interpolation's integers do not overflow. */
static int32_t node_coordinate(double position) {
  return (int32_t)lround(fmin(fmax(position, -CF_MAX_SIZE), 2 * CF_MAX_SIZE) * CF_REMAP_UNIT);
}

static void draw_map(const CfTask *task, const CfCalibration *calibration, const CfVideo *size,
                     int view, CfShift shift, const CfPlane *map) {
  const CfPacking packing = cf_packing_of(((const Settings *)task->settings)->layout, task->video);
  const int across = map->width / (int)sizeof(CfPosition);
  g_autofree CfPosition *nodes = g_new(CfPosition, across);
  for (int y = 0; y < map->height && cf_device_goes_on(task->device); y++) {
    for (int x = 0; x < across; x++) {
      const CfPoint pixel = {x * CF_REMAP_CELL << shift.x, y * CF_REMAP_CELL << shift.y};
      const CfPoint source = mirrored(
          &packing, view, size,
          cf_rectification_source(calibration, view, mirrored(&packing, view, size, pixel)));
      nodes[x] = (CfPosition){node_coordinate(source.x / (1 << shift.x)),
                              node_coordinate(source.y / (1 << shift.y))};
    }
    cf_device_copy_bytes(task->device, map->data + (size_t)y * map->width, nodes, map->width);
  }
}

static void draw_maps(const CfTask *task) {
  State *state = task->state;
  CfCalibration calibration;
  CfVideo size;
  if (!plan(task->settings, task->video, &calibration, &size, &task->device->error))
    return;
  state->views = calibration.cameras;
  state->is_right_first = calibration.pose.shift.x > fabs(calibration.pose.shift.y);
  const CfFormat *format = task->in.format;
  const int kinds = format->chroma_shift_x + format->chroma_shift_y > 0 ? 2 : 1;
  CfPlane *maps[4];
  for (int i = 0; i < state->views * kinds; i++) {
    const CfPlane plane = plane_of_view(task, &task->in, i % kinds, i / kinds);
    maps[i] = &state->maps[i / kinds][i % kinds];
    *maps[i] = cf_plane_describe(cf_remap_nodes_along(plane.width) * (int)sizeof(CfPosition),
                                 cf_remap_nodes_along(plane.height), 1, CF_U8);
  }
  cf_buffer_hold_planes(task->device, &state->memory, maps, state->views * kinds, "the maps");
  for (int i = 0; i < state->views * kinds; i++)
    draw_map(task, &calibration, &size, i / kinds, cf_format_subsampling(format, i % kinds),
             maps[i]);
}

static void run(const CfTask *task) {
  State *state = task->state;
  if (cf_settings_copy(&cf_rectify, &state->settings, task->settings) || !state->is_ready)
    draw_maps(task);
  state->is_ready = !task->device->error;
  if (!state->is_ready)
    return;
  task->device->readings[0] = state->is_right_first;
  CfRemap job = {0};
  for (int i = 0; i < state->views * task->in.n_planes; i++) {
    const int plane = i / state->views;
    const int view = i % state->views;
    const CfShift shift = cf_format_subsampling(task->in.format, plane);
    CfRemapPiece *piece = &job.pieces[job.count];
    *piece = (CfRemapPiece){
        plane_of_view(task, &task->in, plane, view), plane_of_view(task, &task->out, plane, view),
        .nodes = (const CfPosition *)state->maps[view][shift.x + shift.y > 0].data};
    cf_plane_black(task->video, plane, piece->black);
    job.count += MIN(piece->dst.width, piece->dst.height) > 0;
  }
  cf_stereo_operations(task->device)->remap(task->device, &job);
  cf_device_chose(task->device, "bilinear remap");
}

static const char *warning(const float *readings) {
  return readings[0] == 0
             ? NULL
             : "The calibration's first camera is the right one. If the left camera's picture "
               "comes first, exchange the two numbers of 'cameras', as in cameras=1,0.";
}

static const CfReport report = {.warning = warning};

static void release(CfDevice *device, void *data) {
  State *state = data;
  cf_buffer_release(device, &state->memory);
  cf_settings_copy(&cf_rectify, &state->settings, &(Settings){0});
}

static void forget_files(void *state) {
  ((State *)state)->is_ready = false;
}

const CfFilterClass cf_rectify = {
    .name = "rectify",
    .title = "rectifier",
    .summary =
        "Undistorts a camera or a stereo pair by its calibration, and aligns the pair's rows",
    .params = params,
    .settings_size = sizeof(Settings),
    .state_size = sizeof(State),
    .run = run,
    .release = release,
    .forget_files = forget_files,
    .output_camera = output_camera,
    .report = &report,
    .moves_pixels = true,
    .takes_floats = true,
};
