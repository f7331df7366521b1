#include "filters/stereo/rectification.h"

#include "core/device.h"

/* A plane cannot show all of a fisheye's view, so it ends 65 degrees from the axis. */
static const double WIDEST_TANGENT = 2.14;

static void scale_projection(CfProjection *projection, CfPoint scale) {
  *projection = (CfProjection){
      {projection->focal.x * scale.x, projection->focal.y * scale.y},
      {(projection->center.x + 0.5) * scale.x - 0.5, (projection->center.y + 0.5) * scale.y - 0.5}};
}

static bool fit_to_size(CfCalibration *calibration, int i, const CfVideo *view, bool is_squeezed,
                        GError **error) {
  CfLens *lens = &calibration->lenses[i];
  const CfPoint center = lens->projection.center;
  const char *what = calibration->cameras == 2 ? "each of the frame's two views" : "the frame";
  if (lens->width == 0) {
    if (center.x > 0 && center.x < view->width && center.y > 0 && center.y < view->height)
      return true;
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "The calibration has its centre at (%.0f, %.0f), but %s is only %dx%d. Add its "
                "image_width and image_height to the file.",
                center.x, center.y, what, view->width, view->height);
    return false;
  }
  const CfPoint scale = {(double)view->width / lens->width, (double)view->height / lens->height};
  const double stretch = scale.y / scale.x;
  const double expected = !is_squeezed ? 1 : stretch > 1 ? 2 : 0.5;
  if (fabs(stretch / expected - 1) > 1.0 / MIN(view->width, view->height)) {
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "The calibration is for %dx%d, but %s is %dx%d, which is another aspect ratio.",
                lens->width, lens->height, what, view->width, view->height);
    return false;
  }
  scale_projection(&lens->projection, scale);
  scale_projection(&calibration->projections[i], scale);
  return true;
}

/* Bouguet's method: each camera turns half the way to the other, and then both turn until the line
 * between them is a row. */
static void find_rotations(CfCalibration *calibration) {
  calibration->rotations[0] = cf_identity;
  if (calibration->cameras == 1)
    return;
  const CfMatrix half = cf_rotation(cf_scaled(cf_turn_of(&calibration->pose.rotation), 0.5));
  const CfMatrix back = cf_transposed(half);
  const CfRay line = cf_applied(&back, calibration->pose.shift);
  const CfRay axis = cf_scaled((CfRay){0, line.z, -line.y}, line.x > 0 ? 1 : -1);
  const double off = cf_length(axis);
  const CfMatrix level = cf_rotation(cf_scaled(axis, off > 0 ? atan2(off, fabs(line.x)) / off : 0));
  calibration->rotations[0] = cf_product(level, half);
  calibration->rotations[1] = cf_product(level, back);
}

/* Where a camera's pixel lies on the rectified plane at a distance of 1. */
static CfPoint on_plane(const CfCalibration *calibration, int i, CfPoint pixel) {
  const CfRay ray =
      cf_applied(&calibration->rotations[i], cf_lens_ray(&calibration->lenses[i], pixel));
  const double depth = fmax(ray.z, fmax(fabs(ray.x), fabs(ray.y)) / WIDEST_TANGENT);
  return (CfPoint){ray.x / depth, ray.y / depth};
}

/* As OpenCV chooses it: the middle of all the pictures' corners goes to the middle of the view. */
static CfPoint find_center(const CfCalibration *calibration, CfPoint last, double stretch) {
  const int cameras = calibration->cameras;
  CfPoint mean = {0};
  double focal = 0;
  for (int i = 0; i < 4 * cameras; i++) {
    const CfPoint corner =
        on_plane(calibration, i / 4, (CfPoint){i & 1 ? last.x : 0, i & 2 ? last.y : 0});
    mean = (CfPoint){mean.x + corner.x / (4 * cameras), mean.y + corner.y / (4 * cameras)};
    focal += calibration->lenses[i / 4].projection.focal.y / (4 * cameras);
  }
  return (CfPoint){fmin(fmax(last.x / 2 - focal * stretch * mean.x, last.x / 8), last.x * 7 / 8),
                   fmin(fmax(last.y / 2 - focal * mean.y, last.y / 8), last.y * 7 / 8)};
}

/* Each point of the pictures' edges comes onto the view's edge at some focal length. The longest of
 * those shows only valid pixels, and the shortest shows them all. `stretch` is fx / fy. */
static void find_projections(CfCalibration *calibration, const CfVideo *view, double stretch,
                             double crop) {
  enum { POINTS = 32 }; /* along an edge */
  const CfPoint last = {MAX(view->width - 1, 1), MAX(view->height - 1, 1)};
  const CfPoint center = find_center(calibration, last, stretch);
  double longest = 0;
  double shortest = INFINITY;
  for (int i = 0; i < 4 * (POINTS + 1) * calibration->cameras; i++) {
    const double along =
        (double)(i / 4 % (POINTS + 1)) / POINTS; /* NOLINT(bugprone-integer-division) */
    const CfPoint pixel = i & 2 ? (CfPoint){along * last.x, (i & 1) * last.y}
                                : (CfPoint){(i & 1) * last.x, along * last.y};
    const CfPoint point = on_plane(calibration, i / (4 * (POINTS + 1)), pixel);
    const double focal =
        fmin((point.x < 0 ? center.x : last.x - center.x) / fabs(point.x * stretch),
             (point.y < 0 ? center.y : last.y - center.y) / fabs(point.y));
    longest = fmax(longest, focal);
    shortest = fmin(shortest, focal);
  }
  const double focal = shortest + crop * (longest - shortest);
  calibration->projections[0] = calibration->projections[1] =
      (CfProjection){{focal * stretch, focal}, center};
}

bool cf_rectification_plan(CfCalibration *calibration, const CfVideo *view, bool is_squeezed,
                           double crop, GError **error) {
  for (int i = 0; i < calibration->cameras; i++) {
    if (!fit_to_size(calibration, i, view, is_squeezed, error))
      return false;
    cf_lens_prepare(&calibration->lenses[i]);
  }
  const CfPoint focal = calibration->lenses[0].projection.focal;
  if (!calibration->is_rectified)
    find_rotations(calibration);
  if (!calibration->is_rectified || !isnan(crop))
    find_projections(calibration, view, exp2(round(log2(focal.x / focal.y))),
                     isnan(crop) ? 1 : crop);
  const CfProjection *left = &calibration->projections[0];
  if (isnormal(left->focal.x) && isfinite(left->center.x + left->center.y))
    return true;
  g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
              "The calibration's numbers describe no lens that could have taken a picture.");
  return false;
}

CfPoint cf_rectification_source(const CfCalibration *calibration, int view, CfPoint pixel) {
  const CfProjection *from = &calibration->projections[view];
  const CfMatrix back = cf_transposed(calibration->rotations[view]);
  const CfRay ray = {(pixel.x - from->center.x) / from->focal.x,
                     (pixel.y - from->center.y) / from->focal.y, 1};
  return cf_lens_pixel(&calibration->lenses[view], cf_applied(&back, ray));
}
