#include "filters/redact/follower.h"

#include "core/picture.h"
#include "filters/redact/operations.h"

typedef struct {
  CfDetection detection; /* first, so that it clears as one */
  float corner[2];       /* where its track began */
  bool is_claimed;       /* by an earlier track, or as replaced */
} Subject;

void cf_follower_init(CfFollower *self) {
  *self = (CfFollower){g_array_new(FALSE, FALSE, sizeof(CfTrack)),
                       .subjects = g_array_new(FALSE, FALSE, sizeof(Subject))};
  g_array_set_clear_func(self->subjects, cf_detection_clear);
}

void cf_follower_release(CfFollower *self, CfDevice *device) {
  g_clear_pointer(&self->tracks, g_array_unref);
  g_clear_pointer(&self->subjects, g_array_unref);
  cf_buffer_release(device, &self->memory);
}

static CfTrack *track_at(const CfFollower *self, guint index) {
  return &g_array_index(self->tracks, CfTrack, index);
}

static Subject *subject_at(const CfFollower *self, guint index) {
  return &g_array_index(self->subjects, Subject, index);
}

static void drop(CfFollower *self, guint index) {
  g_array_remove_index_fast(self->tracks, index);
  g_array_remove_index_fast(self->subjects, index);
}

void cf_follower_keep(CfFollower *self, int oldest) {
  for (guint i = self->tracks->len; i-- > 0;)
    if (subject_at(self, i)->detection.age > oldest)
      drop(self, i);
}

/* It follows what the frame shows of the detection. A tiny one takes its surroundings along. */
static void begin_track(CfFollower *self, const CfTask *task, const CfDetection *found) {
  const CfBox box =
      found->mask ? cf_bitmap_add_mask(&(CfBitmap){cf_frame_box(task), NULL}, found)
                  : cf_box_within(cf_box_touched(found->x, found->y, found->width, found->height),
                                  cf_frame_box(task));
  const int ends[2][2] = {{box.left, box.right}, {box.top, box.bottom}};
  CfTrack track = {.steps = 0};
  Subject subject = {.detection = cf_detection_copy(found)};
  for (int axis = 0; axis < 2; axis++) {
    track.size[axis] = (float)MAX(ends[axis][1] - ends[axis][0], CF_TEMPLATE_SIDE);
    subject.corner[axis] = track.corner[axis] =
        ((float)(ends[axis][0] + ends[axis][1]) - track.size[axis]) / 2;
  }
  g_array_append_val(self->tracks, track);
  g_array_append_val(self->subjects, subject);
}

/* Their intersection over their union, with the old one anywhere within its doubt. */
static float overlap(const CfTrack *old, const CfTrack *new) {
  float both = 1.0F;
  for (int axis = 0; axis < 2; axis++) {
    const float reach = MIN(old->corner[axis] + old->size[axis] - new->corner[axis],
                            new->corner[axis] + new->size[axis] - old->corner[axis]);
    both *= cf_clampf(reach + old->doubt[axis], 0, MIN(old->size[axis], new->size[axis]));
  }
  return both / (old->size[0] * old->size[1] + new->size[0] * new->size[1] - both);
}

/* One for one, so that someone who passes behind another stays covered. The tracks from `first` on
 * are new, and take over the speeds of those that they replace. */
static void mark_replaced(CfFollower *self, guint first) {
  for (guint i = 0; i < first; i++)
    subject_at(self, i)->is_claimed = false;
  for (guint n = first; n < self->tracks->len; n++) {
    float most = 0.5F; /* from which MOTChallenge counts two boxes as one */
    guint best = first;
    for (guint i = 0; i < first; i++) {
      const float share = overlap(track_at(self, i), track_at(self, n));
      if (share > most && !subject_at(self, i)->is_claimed &&
          subject_at(self, i)->detection.label == subject_at(self, n)->detection.label)
        most = share, best = i;
    }
    if (best == first)
      continue;
    subject_at(self, best)->is_claimed = true;
    memcpy(track_at(self, n)->speed, track_at(self, best)->speed, sizeof track_at(self, n)->speed);
  }
}

void cf_follower_step(CfFollower *self, const CfTask *task, int frame, const GArray *detections,
                      bool adopts) {
  const guint first = self->tracks->len;
  for (guint i = 0; i < first; i++)
    subject_at(self, i)->detection.age++;
  for (guint i = 0; i < detections->len; i++)
    begin_track(self, task, &g_array_index(detections, CfDetection, i));

  const CfComponent intensity = task->in.format->components[cf_format_intensity(task->in.format)];
  const CfPlane picture =
      cf_plane_at_channel(cf_stack_plane(&task->window[intensity.plane], frame), intensity.channel);
  cf_follow_tracks(task->device, cf_redact_operations(task->device)->motion, &picture,
                   (CfTrack *)self->tracks->data, (int)(adopts ? self->tracks->len : first),
                   &self->memory);

  mark_replaced(self, first);
  for (guint i = self->tracks->len; i-- > 0;)
    if (i < first ? subject_at(self, i)->is_claimed : !adopts)
      drop(self, i);
}

void cf_follower_list(const CfFollower *self, int ahead, GArray *list) {
  for (guint i = 0; i < self->tracks->len; i++) {
    const CfTrack *track = track_at(self, i);
    const Subject *subject = subject_at(self, i);
    CfDetection moved = cf_detection_copy(&subject->detection);
    moved.x += track->corner[0] + (float)ahead * track->speed[0] - subject->corner[0];
    moved.y += track->corner[1] + (float)ahead * track->speed[1] - subject->corner[1];
    moved.doubt_x += track->doubt[0];
    moved.doubt_y += track->doubt[1];
    moved.age += ahead;
    g_array_append_val(list, moved);
  }
}
