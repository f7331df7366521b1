/* The detections that cover a frame: its own, those held from earlier frames, and those of the
 * lookahead. They come with the frames, or from a file. */
#pragma once

#include "filters/redact/follower.h"

enum { CF_MAX_HOLD = 1000 }; /* frames */

/* It starts zeroed. */
typedef struct {
  GArray *sightings; /* one for each frame that is held or lies ahead, oldest first */
  char **labels;     /* folded in case; NULL for all */

  GArray *file; /* of CfMotBox, or NULL */
  const char *file_location;
  int file_warnings;

  CfFollower forward, backward;
  bool was_following;
  int64_t traced; /* the frames before this one have been followed backwards */

  GArray *scratch; /* of CfDetection, as is the next */
  GArray *current;
  int own; /* the count of those that were detected in the frame itself */
} CfHeld;

void cf_held_note(CfHeld *self, const CfFrame *frame, int64_t number);

/* Reads the labels and the file, or fails the device. Returns a bit for each CfRedactWarning. */
int cf_held_prepare(CfHeld *self, const CfTask *task);
void cf_held_forget_file(CfHeld *self);

/* Fills `current`, or fails the device. `room` is how many detections a frame may have. */
void cf_held_gather(CfHeld *self, const CfTask *task, int room);

/* What the frame after the latest would hold. */
GArray *cf_held_next(const CfHeld *self);
void cf_held_release(CfHeld *self, CfDevice *device);
