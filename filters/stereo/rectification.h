/* From a calibration to the views that cudarectify puts out. */
#pragma once

#include "core/frame.h"
#include "filters/stereo/calibration.h"

/* Fits the calibration to views of this size, and gives it rotations and projections. Its own are
 * kept if `crop` is NAN. */
bool cf_rectification_plan(CfCalibration *calibration, const CfVideo *view, bool is_squeezed,
                           double crop, GError **error);

/* Where a pixel of a rectified view lies in its camera's picture. */
CfPoint cf_rectification_source(const CfCalibration *calibration, int view, CfPoint pixel);
