#include "filters/stereo/lens.h"

enum { K1, K2, P1, P2, K3, K4, K5, K6, S1, S2, S3, S4, TAU_X, TAU_Y };

static double radial_factor(const CfLens *lens, double r) {
  const double *k = lens->terms;
  if (lens->is_fisheye) {
    const double angle = atan(r);
    const double a2 = angle * angle;
    return r > 0 ? angle / r * (1 + a2 * (k[0] + a2 * (k[1] + a2 * (k[2] + a2 * k[3])))) : 1;
  }
  const double r2 = r * r;
  return (1 + r2 * (k[K1] + r2 * (k[K2] + r2 * k[K3]))) /
         (1 + r2 * (k[K4] + r2 * (k[K5] + r2 * k[K6])));
}

void cf_lens_prepare(CfLens *lens) {
  enum { STEPS = 900 }; /* of a right angle */
  lens->reach = tan(M_PI_2 / STEPS);
  for (int step = 2; step < STEPS; step++) {
    const double r = tan(M_PI_2 * step / STEPS);
    if (!(r * radial_factor(lens, r) > lens->reach * radial_factor(lens, lens->reach)))
      break;
    lens->reach = r;
  }

  /* The sensor is turned, and the picture projected onto it along the axis (Louhichi et al. 2007).
   */
  const double *k = lens->terms;
  const CfMatrix turn =
      cf_product(cf_rotation((CfRay){0, -k[TAU_Y], 0}), cf_rotation((CfRay){-k[TAU_X], 0, 0}));
  const CfMatrix onto = {
      {{turn.at[2][2], 0, -turn.at[0][2]}, {0, turn.at[2][2], -turn.at[1][2]}, {0, 0, 1}}};
  lens->tilt = cf_product(onto, turn);
}

static CfPoint distort(const CfLens *lens, double x, double y) {
  const double *k = lens->terms;
  const double r2 = x * x + y * y;
  const double factor = radial_factor(lens, sqrt(r2));
  if (lens->is_fisheye)
    return (CfPoint){x * factor, y * factor};
  const CfRay flat = {
      x * factor + 2 * k[P1] * x * y + k[P2] * (r2 + 2 * x * x) + r2 * (k[S1] + r2 * k[S2]),
      y * factor + k[P1] * (r2 + 2 * y * y) + 2 * k[P2] * x * y + r2 * (k[S3] + r2 * k[S4]), 1};
  const CfRay tilted = cf_applied(&lens->tilt, flat);
  return (CfPoint){tilted.x / tilted.z, tilted.y / tilted.z};
}

CfPoint cf_lens_pixel(const CfLens *lens, CfRay ray) {
  const double depth = fmax(ray.z, 1e-9); /* What lies behind the camera is far outside. */
  const double beyond = fmax(sqrt(ray.x * ray.x + ray.y * ray.y) / depth / lens->reach, 1);
  const CfPoint point = distort(lens, ray.x / depth / beyond, ray.y / depth / beyond);
  const CfProjection *to = &lens->projection;
  return (CfPoint){to->center.x + to->focal.x * point.x * beyond,
                   to->center.y + to->focal.y * point.y * beyond};
}

/* Bisects for the distance from the axis, and then corrects the direction, which a lens hardly
 * changes. */
CfRay cf_lens_ray(const CfLens *lens, CfPoint pixel) {
  enum { ROUNDS = 3, HALVINGS = 30 };
  const CfProjection *from = &lens->projection;
  const CfPoint target = {(pixel.x - from->center.x) / from->focal.x,
                          (pixel.y - from->center.y) / from->focal.y};
  double direction = atan2(target.y, target.x);
  CfRay ray = {0, 0, 1};
  for (int round = 0; round < ROUNDS; round++) {
    const CfPoint unit = {cos(direction), sin(direction)};
    CfPoint reached = {0};
    double angle = 0;
    for (int i = 1; i <= HALVINGS; i++) {
      const double trial = angle + ldexp(atan(lens->reach), -i);
      ray = (CfRay){unit.x * tan(trial), unit.y * tan(trial), 1};
      reached = distort(lens, ray.x, ray.y);
      angle = hypot(reached.x, reached.y) < hypot(target.x, target.y) ? trial : angle;
    }
    direction += atan2(target.y, target.x) - atan2(reached.y, reached.x);
  }
  return ray;
}
