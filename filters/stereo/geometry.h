/* Points and rotations in space. */
#pragma once

#include <math.h>

typedef struct {
  double x, y;
} CfPoint;

typedef struct {
  double x, y, z;
} CfRay;

typedef struct {
  double at[3][3];
} CfMatrix;

static const CfMatrix cf_identity = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

static inline double cf_length(CfRay v) {
  return sqrt(v.x * v.x + v.y * v.y + v.z * v.z);
}

static inline CfRay cf_scaled(CfRay v, double factor) {
  return (CfRay){v.x * factor, v.y * factor, v.z * factor};
}

static inline CfRay cf_added(CfRay a, CfRay b) {
  return (CfRay){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline CfRay cf_applied(const CfMatrix *m, CfRay v) {
  return (CfRay){m->at[0][0] * v.x + m->at[0][1] * v.y + m->at[0][2] * v.z,
                 m->at[1][0] * v.x + m->at[1][1] * v.y + m->at[1][2] * v.z,
                 m->at[2][0] * v.x + m->at[2][1] * v.y + m->at[2][2] * v.z};
}

static inline CfMatrix cf_product(CfMatrix a, CfMatrix b) {
  CfMatrix product = {0};
  for (int i = 0; i < 27; i++)
    product.at[i / 9][i % 3] += a.at[i / 9][i / 3 % 3] * b.at[i / 3 % 3][i % 3];
  return product;
}

static inline CfMatrix cf_transposed(CfMatrix m) {
  CfMatrix transposed;
  for (int i = 0; i < 9; i++)
    transposed.at[i / 3][i % 3] = m.at[i % 3][i / 3];
  return transposed;
}

/* About `turn`, by its length in radians (Rodrigues' formula). */
static inline CfMatrix cf_rotation(CfRay turn) {
  const double angle = cf_length(turn);
  if (angle == 0)
    return cf_identity;
  const CfRay axis = cf_scaled(turn, 1 / angle);
  const CfMatrix cross = {{{0, -axis.z, axis.y}, {axis.z, 0, -axis.x}, {-axis.y, axis.x, 0}}};
  CfMatrix rotation = cf_product(cross, cross);
  for (int i = 0; i < 9; i++)
    rotation.at[i / 3][i % 3] = cf_identity.at[i / 3][i % 3] + sin(angle) * cross.at[i / 3][i % 3] +
                                (1 - cos(angle)) * rotation.at[i / 3][i % 3];
  return rotation;
}

/* The inverse of that, for less than half a turn. */
static inline CfRay cf_turn_of(const CfMatrix *m) {
  const CfRay axis = {m->at[2][1] - m->at[1][2], m->at[0][2] - m->at[2][0],
                      m->at[1][0] - m->at[0][1]};
  const double twice_sine = cf_length(axis);
  const double angle = atan2(twice_sine, m->at[0][0] + m->at[1][1] + m->at[2][2] - 1);
  return cf_scaled(axis, twice_sine > 0 ? angle / twice_sine : 0);
}

/* From one frame of reference into another: rotation * point + shift. */
typedef struct {
  CfMatrix rotation;
  CfRay shift;
} CfPose;

/* First `inner`, then `outer`. */
static inline CfPose cf_chained(CfPose outer, CfPose inner) {
  return (CfPose){cf_product(outer.rotation, inner.rotation),
                  cf_added(cf_applied(&outer.rotation, inner.shift), outer.shift)};
}

static inline CfPose cf_inverted(CfPose pose) {
  const CfMatrix back = cf_transposed(pose.rotation);
  return (CfPose){back, cf_scaled(cf_applied(&back, pose.shift), -1)};
}
