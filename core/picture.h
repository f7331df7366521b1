/* A plane, or one field of it, as a picture of its own. */
#pragma once

#include "core/filter.h"

CF_BEGIN_DECLS

typedef struct {
  int index; /* of the plane */
  int field;
  CfShift shift;
  CfStack src;
  CfPlane dst;
} CfPicture;

enum { CF_MAX_PICTURES = 2 * CF_MAX_PLANES };

/* 2 for a plane of an interlaced frame, if it has the rows. */
int cf_task_fields(const CfTask *task, int plane);
CfPicture cf_task_picture(const CfTask *task, int plane, int field);

/* Every field of every plane. */
int cf_task_pictures(const CfTask *task, CfPicture pictures[CF_MAX_PICTURES]);

/* A component's picture, whose data points at its channel. */
CfPicture cf_task_component(const CfTask *task, int component, int field);

/* A radius in luma pixels, as it applies to this picture. */
CfRadius cf_picture_radius(const CfPicture *picture, int radius);

/* Copies a plane of the current frame unfiltered. */
void cf_task_keep_plane(const CfTask *task, int plane);

CF_END_DECLS
