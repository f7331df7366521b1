/* What the stereo family asks of a back end. */
#pragma once

#include "core/filter.h"
#include "filters/motion/motion.h"
#include "filters/stereo/holes.h"
#include "filters/stereo/output.h"
#include "filters/stereo/remap.h"
#include "filters/stereo/runs.h"
#include "filters/stereo/sgm.h"
#include "filters/stereo/steady.h"

CF_BEGIN_DECLS

typedef struct {
  void (*cost_volume)(CfDevice *device, const CfStereoPair *pair, CfCost cost, const CfPlane *dst);
  void (*remap)(CfDevice *device, const CfRemap *job);

  const CfMotionOperations *motion;
  void (*count_spare_bits)(CfDevice *device, const CfSgmViews *views);
  /* Writes the input's bytes. */
  void (*narrow_views)(CfDevice *device, const CfSteadying *job);
  /* Writes the steadied frame, and its bytes over those of the history. */
  void (*steady_views)(CfDevice *device, const CfSteadying *job);

  void (*smooth_views)(CfDevice *device, const CfSgmViews *views);
  void (*measure_mismatches)(CfDevice *device, const CfSgmViews *views);
  void (*correct_views)(CfDevice *device, const CfSgmViews *views);
  /* Up to the left-right check, and the plain runs. */
  void (*match)(CfDevice *device, const CfSgmViews *views, const CfSgm *sgm,
                const CfPlane *disparity, const CfPlane *margins);
  void (*remove_speckles)(CfDevice *device, const CfPlane *disparity, int largest, CfOrder order);
  /* Also finds the farthest surface. */
  void (*find_horizon)(CfDevice *device, const CfMatches *matches);
  /* Also counts the pixels below the sky that stay matched. */
  void (*remove_too_far)(CfDevice *device, const CfMatches *matches);
  void (*fill_holes)(CfDevice *device, const CfMatches *matches, const CfPlane *filled);
  void (*render)(CfDevice *device, const CfRendering *rendering);
} CfStereoOperations;

extern const CfFilterClass cf_stereo, cf_stereo_cost, cf_stereo_pack, cf_rectify;

/* What cf_rectify, with these settings, makes of views of this size. */
bool cf_rectified_camera(const void *settings, const CfVideo *view, CfCamera *camera,
                         double *focal_y, GError **error);

static inline const CfStereoOperations *cf_stereo_operations(const CfDevice *device) {
  return (const CfStereoOperations *)device->operations_of(&cf_stereo);
}

CF_END_DECLS
