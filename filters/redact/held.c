#include "filters/redact/held.h"

#include "filters/redact/mot.h"
#include "filters/redact/zones.h"

typedef struct {
  int64_t number, index; /* of the frame; see CfTask and CfFrame */
  GArray *detections;    /* that came with it, or NULL */
  GArray *foreseen;      /* those of later frames, followed back to here, or NULL */
} Sighting;

static void sighting_clear(void *data) {
  Sighting *sighting = data;
  g_clear_pointer(&sighting->detections, g_array_unref);
  g_clear_pointer(&sighting->foreseen, g_array_unref);
}

static Sighting *sighting_of(const CfHeld *self, int64_t number) {
  Sighting *oldest = (Sighting *)self->sightings->data;
  return oldest + (number - oldest->number);
}

void cf_held_note(CfHeld *self, const CfFrame *frame, int64_t number) {
  if (!self->sightings) {
    self->sightings =
        g_array_sized_new(FALSE, FALSE, sizeof(Sighting), CF_MAX_HOLD + CF_MAX_FRAMES + 1);
    g_array_set_clear_func(self->sightings, sighting_clear);
    self->scratch = cf_detections_new();
    self->current = cf_detections_new();
    cf_follower_init(&self->forward);
    cf_follower_init(&self->backward);
  }
  if (number == 0) {
    g_array_set_size(self->sightings, 0);
    g_array_set_size(self->current, 0);
    self->was_following = false;
    self->traced = 0;
  }
  const Sighting sighting = {number, frame->index,
                             .detections =
                                 frame->detections ? g_array_ref(frame->detections) : NULL};
  g_array_append_val(self->sightings, sighting);
}

static char *folded(const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  return g_strstrip(g_utf8_casefold(valid, -1));
}

static char **labels_of(const char *setting) {
  g_autofree char *text = folded(setting ? setting : "");
  char **labels = g_strsplit(g_str_equal(text, "none") ? "" : *text ? text : "all", ",", -1);
  for (char **label = labels; *label; label++)
    g_strstrip(*label);
  if (g_strv_contains((const char *const *)labels, "all"))
    g_clear_pointer(&labels, g_strfreev);
  return labels;
}

int cf_held_prepare(CfHeld *self, const CfTask *task) {
  const CfRedactSettings *settings = task->settings;
  g_strfreev(self->labels);
  self->labels = labels_of(settings->labels);
  if (self->file && g_strcmp0(settings->detections_location, self->file_location) == 0)
    return self->file_warnings;
  cf_held_forget_file(self);
  cf_text_replace(&self->file_location, settings->detections_location);
  if (self->file_location && !task->device->error)
    self->file = cf_mot_load(self->file_location, &task->device->error);
  self->file_warnings = (self->file && self->file->len == 0) << CF_FILE_EMPTY;
  for (guint i = 0; self->file && i < self->file->len; i++) {
    const CfMotBox box = g_array_index(self->file, CfMotBox, i);
    if (box.x >= (float)task->video->width || box.y >= (float)task->video->height)
      self->file_warnings |= 1 << CF_FILE_OUTSIDE;
  }
  return self->file_warnings;
}

void cf_held_forget_file(CfHeld *self) {
  g_clear_pointer(&self->file, g_array_unref);
}

static bool counts(const CfHeld *self, const CfRedactSettings *settings, const CfDetection *found) {
  if (found->confidence >= 0 && (float)found->confidence < (float)settings->min_confidence)
    return false;
  if (!self->labels)
    return true;
  g_autofree char *label = folded(found->label ? g_quark_to_string(found->label) : "");
  return *label ? g_strv_contains((const char *const *)self->labels, label) : *self->labels != NULL;
}

/* Whether it counts, as it is so many frames later. It is then added to `list`, if there is one. */
static bool offer(const CfHeld *self, const CfTask *task, const CfDetection *found, int64_t later,
                  GArray *list) {
  const CfRedactSettings *settings = task->settings;
  if (found->age + later > settings->hold || !counts(self, settings, found))
    return false;
  if (!list)
    return true;
  g_array_set_size(list, list->len + 1);
  CfDetection *copy = &g_array_index(list, CfDetection, list->len - 1);
  *copy = cf_detection_copy(found);
  copy->age += (int)later;
  if (settings->follows && later > 0) {             /* its way here was not seen */
    const double doubt = MIN((double)later / 4, 1); /* a walker's head moves by a quarter a frame */
    copy->doubt_x += doubt * MIN(copy->width, task->video->width);
    copy->doubt_y += doubt * MIN(copy->height, task->video->height);
  }
  return true;
}

/* Offers the detections of a frame, and returns how many of those that count were found in it. */
static int add_sighting(const CfHeld *self, const CfTask *task, const Sighting *sighting,
                        int64_t later, GArray *list) {
  int own = 0;
  for (guint i = 0; sighting->detections && i < sighting->detections->len; i++) {
    const CfDetection *found = &g_array_index(sighting->detections, CfDetection, i);
    own += offer(self, task, found, later, list) && found->age == 0;
  }
  for (guint i = self->file ? cf_mot_find(self->file, sighting->index) : 0;
       self->file && i < self->file->len; i++) {
    const CfMotBox box = g_array_index(self->file, CfMotBox, i);
    if (box.frame != sighting->index)
      break;
    own += offer(self, task,
                 &(CfDetection){box.x, box.y, box.width, box.height, .confidence = box.confidence},
                 later, list);
  }
  return own;
}

/* After a seek, the file still knows the frames that would be held. */
static void add_unseen_frames(CfHeld *self, const CfTask *task) {
  const Sighting first = *sighting_of(self, 0);
  for (guint i = 0; first.detections && i < first.detections->len; i++)
    if (g_array_index(first.detections, CfDetection, i).age > 0)
      return; /* the stream goes on, and has brought them along */
  for (int back = 1; back <= MIN(((const CfRedactSettings *)task->settings)->hold, first.index);
       back++)
    g_array_prepend_vals(self->sightings, &(Sighting){-back, .index = first.index - back}, 1);
}

static const GArray *detections_in(CfHeld *self, const CfTask *task, int64_t number) {
  add_sighting(self, task, sighting_of(self, number), 0, g_array_set_size(self->scratch, 0));
  return self->scratch;
}

static int place_in_window(const CfTask *task, int64_t number) {
  return task->window[0].current + (int)(number - task->number);
}

/* Until each meets a detection, which is traced in its own turn. */
static void trace_back(CfHeld *self, const CfTask *task, int64_t from) {
  cf_follower_keep(&self->backward, -1);
  for (int64_t number = from; number >= task->number && cf_device_goes_on(task->device); number--) {
    cf_follower_step(&self->backward, task, place_in_window(task, number),
                     detections_in(self, task, number), number == from);
    if (self->backward.tracks->len == 0)
      return;
    GArray **foreseen = &sighting_of(self, number)->foreseen;
    if (number < from)
      cf_follower_list(&self->backward, 0, *foreseen = *foreseen ? *foreseen : cf_detections_new());
  }
}

static void gather_followed(CfHeld *self, const CfTask *task, int64_t newest) {
  const CfRedactSettings *settings = task->settings;
  GArray *found = g_array_set_size(self->scratch, 0);
  const Sighting *own = sighting_of(self, task->number);
  for (const Sighting *sighting = self->was_following ? own : (Sighting *)self->sightings->data;
       sighting <= own; sighting++)
    add_sighting(self, task, sighting, task->number - sighting->number, found);
  cf_follower_keep(&self->forward, self->was_following ? settings->hold - 1 : -1);
  cf_follower_step(&self->forward, task, place_in_window(task, task->number), found, true);
  for (int64_t from = MAX(self->traced, task->number + 1); from <= newest; from++)
    trace_back(self, task, from);
  self->traced = newest + 1;

  cf_follower_list(&self->forward, 0, self->current);
  for (guint i = 0; own->foreseen && i < own->foreseen->len; i++) {
    CfDetection foreseen = g_array_index(own->foreseen, CfDetection, i);
    foreseen.age = 0;
    offer(self, task, &foreseen, 0, self->current);
  }
}

static void check_frame(CfHeld *self, const CfTask *task, const Sighting *sighting, int room) {
  if (self->file && sighting->index == CF_UNKNOWN_INDEX)
    cf_device_fail(task->device, CF_ERROR_SETTINGS,
                   "It is not known which frame of detections-location this is. A stream without a "
                   "constant frame rate must play from its start, and pictures must be one clip.");
  const int count = add_sighting(self, task, sighting, 0, NULL);
  if (count > room)
    cf_device_fail(task->device, CF_ERROR_SETTINGS,
                   "A frame has more than %d regions. Narrow 'labels' or raise 'min-confidence'.",
                   CF_MAX_REGIONS);
  if (sighting->number == task->number)
    self->own = count;
}

void cf_held_gather(CfHeld *self, const CfTask *task, int room) {
  const CfRedactSettings *settings = task->settings;
  if (self->file && task->number == 0)
    add_unseen_frames(self, task);
  const int64_t expired =
      task->number - settings->hold - ((Sighting *)self->sightings->data)->number;
  g_array_remove_range(self->sightings, 0, (guint)MAX(expired, 0));
  const Sighting *oldest = (Sighting *)self->sightings->data;
  const Sighting *newest = oldest + self->sightings->len - 1;
  for (const Sighting *ahead = sighting_of(self, task->number); ahead <= newest; ahead++)
    check_frame(self, task, ahead, room);
  g_array_set_size(self->current, 0);
  if (task->device->error)
    return;
  if (settings->follows)
    gather_followed(self, task, newest->number);
  for (const Sighting *sighting = oldest; sighting <= newest && !settings->follows; sighting++)
    add_sighting(self, task, sighting, MAX(task->number - sighting->number, 0), self->current);
  self->was_following = settings->follows;
}

GArray *cf_held_next(const CfHeld *self) {
  GArray *list = cf_detections_new();
  if (self->was_following)
    cf_follower_list(&self->forward, 1, list);
  for (guint i = 0; self->current && i < self->current->len && !self->was_following; i++) {
    CfDetection held = cf_detection_copy(&g_array_index(self->current, CfDetection, i));
    held.age++;
    g_array_append_val(list, held);
  }
  return list;
}

void cf_held_release(CfHeld *self, CfDevice *device) {
  g_clear_pointer(&self->sightings, g_array_unref);
  cf_held_forget_file(self);
  cf_text_replace(&self->file_location, NULL);
  g_strfreev(self->labels);
  cf_follower_release(&self->forward, device);
  cf_follower_release(&self->backward, device);
  g_clear_pointer(&self->scratch, g_array_unref);
  g_clear_pointer(&self->current, g_array_unref);
}
