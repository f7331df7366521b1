/* Between the rays that enter a camera and its pixels, by OpenCV's two models of a lens. */
#pragma once

#include "filters/stereo/geometry.h"

#include <stdbool.h>

enum { CF_LENS_TERMS = 14 };

/* A pinhole, in pixels, whose first has its centre at (0, 0). */
typedef struct {
  CfPoint focal, center;
} CfProjection;

typedef struct {
  CfProjection projection;
  int width, height; /* that it was calibrated at; 0 if unknown */
  bool is_fisheye;
  /* k1 to k4 of an equidistant fisheye; else k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4 tauX tauY. */
  double terms[CF_LENS_TERMS];

  /* From cf_lens_prepare(). */
  double reach; /* the tangent of the angle past which the model folds back */
  CfMatrix tilt;
} CfLens;

void cf_lens_prepare(CfLens *lens);

/* Past the lens's reach, pixels go on outwards, so that no part of the picture shows twice. */
CfPoint cf_lens_pixel(const CfLens *lens, CfRay ray);

/* A pixel past the lens's reach gives the ray at it. */
CfRay cf_lens_ray(const CfLens *lens, CfPoint pixel);
