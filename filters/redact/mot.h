/* Detections in MOTChallenge's text format: frame,id,left,top,width,height[,confidence,...] */
#pragma once

#include "core/base.h"

/* Frames and pixels count from 0 here, and from 1 in the file. */
typedef struct {
  int frame;
  float x, y, width, height;
  float confidence; /* negative if it has none */
} CfMotBox;

/* The file's boxes, in the order of their frames. */
GArray *cf_mot_load(const char *path, GError **error);

/* The index of the first box of that frame or a later one. */
guint cf_mot_find(const GArray *boxes, gint64 frame);
