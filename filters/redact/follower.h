/* Detections that move with what they cover, from frame to frame in either direction. */
#pragma once

#include "filters/motion/motion.h"
#include "filters/redact/settings.h"

typedef struct {
  GArray *tracks;   /* of CfTrack */
  GArray *subjects; /* the detection that each began with */
  CfBuffer memory;
} CfFollower;

void cf_follower_init(CfFollower *self);
void cf_follower_release(CfFollower *self, CfDevice *device);

/* Drops those that are older than this. */
void cf_follower_keep(CfFollower *self, int oldest);

/* Moves on to a frame of the window, and takes up the detections there. Each of them replaces the
 * track that has come to its place, which is what leaves no trail. With `adopts` false, they only
 * end those tracks. */
void cf_follower_step(CfFollower *self, const CfTask *task, int frame, const GArray *detections,
                      bool adopts);

/* Adds each as it is now, or as it should be `ahead` frames on. */
void cf_follower_list(const CfFollower *self, int ahead, GArray *list);
