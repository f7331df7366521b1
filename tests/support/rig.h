/* One element in a harness, fed with pictures. */
#pragma once

#include "core/device.h"
#include "tests/support/picture.h"

#include <gst/check/gstharness.h>

typedef struct {
  GstHarness *harness;
  GstElement *element;
  GstBus *bus;
  GRand *strides; /* if set, input gets random strides and offsets */
  int pushed;
} Rig;

enum { FRAME_NS = 40000000 };

/* Descriptions that between them use every element and most operations; ends with NULL. */
extern const char *const typical_elements[];

/* From "name key=value ...", on the back end under test unless it names one. */
GstElement *element_new(const char *description);
void element_set(GstElement *element, const char *assignments);

Rig *rig_new(const char *description);
void rig_free(Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

void rig_set_caps(Rig *rig, const Picture *picture);

/* Stamped as the next frame at 25 a second. */
GstBuffer *rig_buffer(Rig *rig, const Picture *picture);

/* Sends caps first, if the picture needs others. */
GstFlowReturn rig_try_push(Rig *rig, const Picture *picture);
void rig_push(Rig *rig, const Picture *picture);
void rig_end(Rig *rig);
void rig_send_segment(Rig *rig);

/* And a new segment. */
void rig_flush(Rig *rig);
int rig_waiting(const Rig *rig);
Picture *rig_pull(Rig *rig);
Picture *rig_filter(Rig *rig, const Picture *picture);

const CfDevice *rig_device(const Rig *rig);

/* Expects `name` to be one of the algorithms of the latest frame. */
void expect_algorithm(const Rig *rig, const char *name);

/* Gives the element a bus that keeps only errors and warnings. */
GstBus *watch_for_problems(GstElement *element);

/* The text of the next message of that type, or NULL. */
char *pop_message(GstBus *bus, GstMessageType type);

/* Expects an error on the bus that holds each of the words, which end with NULL. */
void expect_error(GstBus *bus, ...) G_GNUC_NULL_TERMINATED;

Picture *filter_once(const char *description, const Picture *picture);
void expect_same_on_cpu(const char *description, const Picture *picture, int tolerance);

/* The outputs for a whole clip, whose frames have random strides if `strides` is given. */
GPtrArray *filter_clip(const char *description, const GPtrArray *clip, GRand *strides);
GPtrArray *rig_filter_clip(Rig *rig, const GPtrArray *clip);
GPtrArray *clip_new(void);
GPtrArray *clip_random(const char *format, int width, int height, int frames, GRand *random);

/* The frames that exist of frame `current`'s window. */
typedef struct {
  Picture **frames;
  int count;
  const Picture *current;
} Window;

Window window_of(const GPtrArray *clip, int current, int frames, int lookahead);
