/* What OpenCV's, ROS's, EuRoC's, Kalibr's and ZED's files say of one camera or two. */
#pragma once

#include "filters/stereo/lens.h"

#include <glib.h>

typedef struct {
  int cameras;
  CfLens lenses[2];
  CfPose pose;     /* from the left camera into the right */
  double baseline; /* millimetres; 0 where the file has no unit */

  bool is_rectified;           /* The file has these too, */
  CfMatrix rotations[2];       /* from each camera into its rectified view, */
  CfProjection projections[2]; /* and from there to pixels. */
} CfCalibration;

typedef struct {
  const char *paths[2]; /* the second may be NULL */
  const char *cameras;  /* the left and the right, as in "0,1" */
  int width, height;    /* of one of two views, which chooses among a ZED's sizes */
} CfCalibrationSource;

bool cf_calibration_load(const CfCalibrationSource *source, CfCalibration *calibration,
                         GError **error);
